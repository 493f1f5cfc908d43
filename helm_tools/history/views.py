"""The reports, as lines for a terminal."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from helm_tools.shared.text import count, one_line, table
from helm_tools.shared.times import local

if TYPE_CHECKING:  # each command loads only its own report
    from helm_tools.history.audit import Audit
    from helm_tools.history.projects import Project
    from helm_tools.history.search import Results
    from helm_tools.history.sessions import Sessions, Window
    from helm_tools.history.transcripts.model import Skipped
    from helm_tools.history.usage import Spent, Usage
    from helm_tools.history.why import Noted, Why
    from helm_tools.signing.statement import Statement
    from helm_tools.signing.verify import Finding, Verification

LONGEST_MESSAGE = 1500
WIDTH = 90
_TESTED = {
    "tree": "the very files that merged",
    "change": "the same change, but not with all that the target held when it merged",
    "nothing": "not what merged",
}
_MERGED_BY = {"helm": "by Helm", "queue": "by the forge's merge queue"}
_LINKS = {
    "merged_as": "the run was merged as this",
    "own_commit": "one of the run's commits",
    "copy": "a rebased or cherry-picked copy of the run's commit",
}


def _dollars(usd: float, estimated: bool = False) -> str:
    return f"{'~' if estimated else ''}${usd:z,.2f}"


def _skipped(skipped: Skipped) -> Iterator[str]:
    if skipped.half_written or skipped.unknown:
        yield f"Lines skipped: {skipped.half_written} half-written, {skipped.unknown} of an unknown type."


def audit_lines(audit: Audit) -> Iterator[str]:
    yield from (f"broken: {each.message}" for each in audit.breaks)
    if audit.intact:
        yield f"intact: {audit.entries:,} entries" + (f", head {audit.head}" if audit.head else "")
        yield from (f"  entry {head.entry} fits {head.source}" for head in audit.heads_checked)
    yield audit.limits


def verification_lines(report: Verification) -> Iterator[str]:
    if len(report.commits) == 1:
        [only] = report.commits
        yield f'{"verified" if only.proved else "not verified"}: {only.commit:.7} "{only.subject}"'
        yield from _labelled([("why", _wrapped(only.reason)), ("signed by", only.signer)])
        if only.signer and only.statement:  # what nobody vouches for is not repeated
            yield from _labelled([("match", _wrapped(only.shows)), *_statement_rows(only.statement)])
    else:
        for each in report.commits:
            yield f"{'proved  ' if each.proved else 'NO PROOF'}  {each.commit:.7}  {each.subject:.80}"
            yield from _labelled([(" ", _wrapped(each.reason or _in_brief(each)))], width=15)
        total = count(len(report.commits), "commit")
        yield (
            f"not verified: no proof for {len(report.unproved)} of {total}"
            if report.unproved
            else f"verified: {total}"
        )
    if any(each.signer for each in report.commits):
        yield _wrapped(report.limits)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def _in_brief(finding: Finding) -> str:
    said = finding.statement
    if not said or finding.match == "part":
        return finding.shows
    facts = [
        f"{said.run}, signed by {finding.signer}",
        f"tested: {_TESTED[said.tested]}" if said.tested != "tree" else "",
    ]
    facts += [
        count(len(said.flags), "flag") if said.flags else "",
        finding.shows if finding.match != "commit" else "",
    ]
    return "; ".join(filter(None, facts))


def _statement_rows(said: Statement) -> Iterator[tuple[str, str | None]]:
    from helm_tools.proof.model import CELL_NAMES, Cell

    yield "run", f"{said.run}, into {said.target}" + (f", pull request {said.pull}" if said.pull else "")
    yield "task", said.task
    yield "reverts", said.reverts
    yield "tested", _TESTED[said.tested]
    if said.results:
        yield "proof", f"{'passed' if said.passed else 'failed'}, evidence {said.evidence}"
    for command in dict.fromkeys(each.command for each in said.results):
        results = [
            f"  {CELL_NAMES.get(cast(Cell, it.cell), it.cell)}: exit {it.exit_code}"
            + (f", {it.passed} passed, {it.failed} failed" if it.passed or it.failed else "")
            for it in said.results
            if it.command == command
        ]
        yield "command", "\n".join([command, *results])
    yield "flags", "\n".join(said.flags) or "none"
    yield "written", ", ".join(said.written_by)
    yield "reviewed", f"{', '.join(said.reviewed_by)}: {said.verdict}" if said.verdict else "by no model"
    yield "approved", said.approved_by
    yield "plan", said.plan_approved_by and f"approved by {said.plan_approved_by}"
    yield "answered", ", ".join(said.answered_by)
    yield "merged", _MERGED_BY.get(said.merged_by, "on the forge, where Helm saw it only afterwards")


def _labelled(rows: Iterable[tuple[str, str | None]], width: int = 9) -> Iterator[str]:
    for label, value in rows:
        if value:
            yield f"  {label:{width}}  " + value.strip().replace("\n", "\n" + " " * (width + 4))


def noted_lines(noted: Noted) -> Iterator[str]:
    yield f"{one_line(noted.run, 60)}  merged; this machine lacks the run, so this is from its note"
    checked = f"verified: signed by {noted.signer}" if noted.verified else f"NOT VERIFIED: {noted.reason}"
    yield from _labelled(
        [("note", checked), *_place_rows(noted, noted.shows), *_statement_rows(noted.statement)]
    )


def why_lines(why: Why) -> Iterator[str]:
    yield f"{why.run}  {why.state}, begun {local(why.created_at)}"
    yield from _labelled([*_place_rows(why, _LINKS[why.link] if why.link else ""), *_why_rows(why)])


def _place_rows(why: Why | Noted, link: str) -> Iterator[tuple[str, str | None]]:
    if why.line:
        yield "line", f"{why.line.path}:{why.line.number}  {why.line.text.strip():.200}"
    yield "read at", why.read_at and f"{why.read_at:.7}, not in the checkout"
    yield "commit", f"{why.commit} ({link})" if why.commit else None
    yield "since", "\n".join(f"changed by {commit}" for commit in why.later)


def _why_rows(why: Why) -> Iterator[tuple[str, str | None]]:
    yield "task", why.task
    yield "asked by", why.source
    yield "criteria", "\n".join(why.success_criteria)
    yield "change", why.change.removeprefix("# ")
    yield "plan", "it was reworked after plan.md was written" if why.plan and why.reworked else why.plan
    if (proof := why.proof) and not proof.untested:
        yield (
            "proof",
            f"{proof.commit:.7} {'passed' if proof.passed else 'failed'}, evidence {proof.evidence}",
        )
        yield "now pass", "\n".join(proof.red_to_green[:10])
        yield "flags", "\n".join(flag.message for flag in proof.flags)
    else:
        yield "proof", "none"
    yield "lint", "\n".join(f"{each.command}: {each.outcome}" for each in (proof.lint if proof else ()))
    yield "verdict", f"{why.verdict.verdict}: {why.verdict.summary}" if why.verdict else "none"
    yield "caveats", "\n".join(f"{each.stage}: {each.text}" for each in why.caveats)
    yield "approved", "by a person" if why.approved_by_person else ""
    yield "pull", why.pr_url
    yield "cost", f"{_dollars(why.cost_usd, why.cost_estimated)}, {why.minutes:.1f} minutes"
    yield "artifacts", why.artifacts_dir


def usage_lines(usage: Usage, most: int | None) -> Iterator[str]:
    if not usage.total.runs:
        yield "Nothing was spent."
        return
    rows: list[Sequence[str]] = []
    for grouping, spent in usage.by.items():
        rows.append(
            (f"By {grouping}", "cost", "input", "output", "cache read", "cache write", "minutes", "runs")
        )
        rows += [_spent_row(each, "  ") for each in spent[:most]]
        if most and len(spent) > most:
            rows.append((f"  {len(spent) - most} more: --by {grouping}", *[""] * 7))
        rows.append([""] * 8)
    yield from table([*rows, _spent_row(usage.total, "")], right=range(1, 8))
    pulls = usage.pull_requests
    if pulls.usd_each is not None and pulls.usd_each_merged_only is not None:
        yield (
            f"Cost per merged pull request: {_dollars(pulls.usd_each)} ({pulls.merged} merged); "
            f"{_dollars(pulls.usd_each_merged_only)} without the runs that did not merge."
        )
    if usage.total.estimated:
        yield "~ marks a cost that is partly an estimate."


def _spent_row(spent: Spent, indent: str) -> Sequence[str]:
    tokens = (spent.input_tokens, spent.output_tokens, spent.cache_read_tokens, spent.cache_write_tokens)
    cost, minutes = (
        _dollars(spent.cost_usd, spent.estimated),
        f"{spent.minutes:,.1f}" if spent.minutes else "-",
    )
    return (indent + spent.name, cost, *(f"{count:,}" for count in tokens), minutes, str(spent.runs))


def project_lines(projects: Sequence[Project], hidden: int, skipped: Skipped) -> Iterator[str]:
    heading = ("project", "last used", "sessions", "runs", "open", "merged", "cost", "path")
    if projects:
        yield from table([heading, *map(_project_row, projects)], right=range(2, 7))
    if hidden:
        yield f"{hidden} archived; --all lists them."
    elif not projects:
        yield "No projects yet: Helm has no run, and found no session of Claude Code or Codex."
    yield from _skipped(skipped)


def _project_row(project: Project) -> Sequence[str]:
    counts = map(str, (project.sessions, project.runs, project.open_runs, project.merged))
    path = project.path + ("" if project.exists else " (gone)") + (" (archived)" if project.archived else "")
    return (project.name, local(project.updated_at), *counts, _dollars(project.cost_usd), path)


def session_lines(found: Sessions) -> Iterator[str]:
    for project in dict.fromkeys(session.project for session in found.sessions):
        yield project or "(no folder)"
        for each in (session for session in found.sessions if session.project == project):
            title = f"run {each.run}" if each.run else f"{each.title:.80}"
            yield f"  {each.id}  {local(each.updated_at)}  {each.tool:6}  {title}"
            yield f"      {each.resume}"
    if not found.sessions:
        yield "No sessions."
    if found.total > len(found.sessions):
        yield f"{found.total - len(found.sessions)} earlier; --limit shows more."
    yield from _skipped(found.skipped)


def window_lines(window: Window, *, full: bool) -> Iterator[str]:
    session = window.session
    yield f"{session.id}  {session.tool}  {session.cwd or ''}  {session.title:.80}"
    for message in window.messages:
        cut = 0 if full else max(0, len(message.text) - LONGEST_MESSAGE)
        yield f"\n[{message.number}] {message.role}  {local(message.at)}"
        yield "    " + message.text[: len(message.text) - cut].replace("\n", "\n    ")
        if cut:
            yield f"    … {cut:,} more characters; --full shows them"
    yield ""
    if window.messages:
        first, last = window.messages[0].number, window.messages[-1].number
        goes_on = f"; --from {last + 1} goes on" if last < session.messages else ""
        yield f"Messages {first} to {last} of {session.messages}{goes_on}."
    yield from (f"Subagent {agent.id}  {agent.title:.60}" for agent in window.subagents)
    yield from _skipped(session.skipped)
    yield f"Resume: {session.resume}"


def search_lines(results: Results) -> Iterator[str]:
    for hit in results.hits:
        project = Path(hit.project).name if hit.project else "-"
        yield f"{local(hit.at)}  {project}  {hit.run or hit.source}  {hit.place}"
        yield f"    {hit.excerpt}"
        if hit.session:
            yield f"    helmctl transcript {shlex.quote(hit.session)} --around {hit.message}"
    if not results.hits:
        yield "Nothing found."
    if results.more:
        yield "There are more; narrow the search, or raise --limit."
    yield from _skipped(results.skipped)
