"""The reports, as lines for a terminal."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from helm_tools.shared.text import table
from helm_tools.shared.times import local

if TYPE_CHECKING:  # each command loads only its own report
    from helm_tools.history.audit import Audit
    from helm_tools.history.projects import Project
    from helm_tools.history.search import Results
    from helm_tools.history.sessions import Sessions, Window
    from helm_tools.history.transcripts.model import Skipped
    from helm_tools.history.usage import Spent, Usage
    from helm_tools.history.why import Why

LONGEST_MESSAGE = 1500
_LINKS = {
    "merged_as": "the run was merged as this",
    "own_commit": "one of the run's commits",
    "copy": "a rebased or cherry-picked copy of the run's commit",
}


def _dollars(usd: float, estimated: bool = False) -> str:
    return f"{'~' if estimated else ''}${usd:,.2f}"


def _skipped(skipped: Skipped) -> Iterator[str]:
    if skipped.half_written or skipped.unknown:
        yield f"Lines skipped: {skipped.half_written} half-written, {skipped.unknown} of an unknown type."


def audit_lines(audit: Audit) -> Iterator[str]:
    yield from (f"broken: {each.message}" for each in audit.breaks)
    if audit.intact:
        yield f"intact: {audit.entries:,} entries" + (f", head {audit.head}" if audit.head else "")
        yield from (f"  entry {head.entry} fits {head.source}" for head in audit.heads_checked)
    yield audit.limits


def why_lines(why: Why) -> Iterator[str]:
    yield f"{why.run}  {why.state}, begun {local(why.created_at)}"
    for label, value in _why_rows(why):
        if value:
            yield f"  {label:9}  " + value.strip().replace("\n", "\n" + " " * 13)


def _why_rows(why: Why) -> Iterator[tuple[str, str | None]]:
    if why.line:
        yield "line", f"{why.line.path}:{why.line.number}  {why.line.text.strip():.200}"
    yield "read at", why.read_at and f"{why.read_at:.7}, not in the checkout"
    yield "commit", f"{why.commit} ({_LINKS[why.link]})"
    yield "since", "\n".join(f"changed by {commit}" for commit in why.later)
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
