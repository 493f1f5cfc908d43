"""All that a person needs to decide on a merge. The terminal and the board only lay it out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from helm_tools.git.repo import Repo
from helm_tools.proof.model import Evidence, ProbeResult, Proof
from helm_tools.review.model import Verdict
from helm_tools.review.report import criterion_rows
from helm_tools.review.rules import FLAG_OPEN, objections
from helm_tools.run import artifacts
from helm_tools.run.commands import awaits_approval
from helm_tools.run.record import Run
from helm_tools.run.reports import caveats_of, headings, pr_title_and_body
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.stage import Stage
from helm_tools.shared.text import count, one_line, some

MOST_FILES = 8
MOST_NAMED = 5
LONGEST = 400
Mark = Literal["plain", "good", "doubt", "bad"]
_EVIDENCE = {
    Evidence.IMPORT_ONLY: "The new tests failed on the old code only because they could not load",
    Evidence.NONE: "No test fails on the old code and passes on the new",
}
_UNCHECKED = {
    ProbeResult.UNREACHED: "No test reaches",
    ProbeResult.STUB_PASSES: "The tests pass with a stub in place of",
    ProbeResult.NOT_PROBED: "Helm could not check the tests of",
}


@dataclass(frozen=True)
class Line:
    mark: Mark
    text: str
    detail: str = ""
    topic: Literal["", "criterion", "pin", "file"] = ""  # the board gives these a place of their own


@dataclass(frozen=True)
class Section:
    title: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Approval:
    commit: str
    sections: tuple[Section, ...]
    scope: str  # what an approval would hold for


def approval_of(run: Run) -> Approval | None:
    """None unless the run waits for a decision on its head."""
    if not awaits_approval(run):
        return None
    parts = {
        "Asked": list(_asked(run)),
        "Changed": list(_changed(run)),
        "Evidence": list(_evidence(run)),
        "Doubts": list(_doubts(run)) or [Line("plain", "No flag, caveat or nit")],
    }
    sections = (Section(title, tuple(map(_shown, lines))) for title, lines in parts.items())
    return Approval(run.head, tuple(sections), _scope(run))


def _shown(line: Line) -> Line:
    """A doubt is never cut short."""
    longest = LONGEST if line.mark in ("plain", "good") else 5 * LONGEST
    text, detail = (one_line(redact(each), longest) for each in (line.text, line.detail))
    return Line(line.mark, text, detail, line.topic)


def _scope(run: Run) -> str:
    if not run.stack.trees:
        return f"An approval holds for {run.head:.7} only."
    return (
        f"It is stacked on {some(list(run.stack.trees))}. An approval of {run.head:.7} carries over when "
        "Helm updates the stack, if its own diff is unchanged and the new proof has the same evidence and "
        "no new flag."
    )


def _asked(run: Run) -> Iterator[Line]:
    yield Line("plain", run.packet.task)
    yield from (Line("plain", f"Constraint: {each}") for each in run.packet.constraints)
    for each in run.instructions:
        yield Line("plain", "You added: " + each.partition("\nThe options were:")[0])


def _changed(run: Run) -> Iterator[Line]:
    title, body = pr_title_and_body(artifacts.read(run.id, "pr.md"), "")
    if title:
        paragraphs = (part.partition("\n")[2] if headings(part) else part for part in body.split("\n\n"))
        opening = next(filter(None, paragraphs), "")
        yield Line("plain", title, opening and f"Its author says: {opening}")
    try:
        listed = Repo(Path(run.project)).diff(run.base, run.head, options=("--numstat",))
    except (HelmError, OSError):
        yield Line("doubt", "Git cannot read its commits on this machine: see the pull request")
        return
    files = [row for line in listed.splitlines() if len(row := line.split("\t", 2)) == 3]
    files.sort(key=lambda row: -sum(int(each) for each in row[:2] if each.isdigit()))
    for added, removed, name in files[:MOST_FILES]:
        yield Line(
            "plain", f"`{name}` " + (f"+{added} -{removed}" if added.isdigit() else "(binary)"), topic="file"
        )
    if rest := files[MOST_FILES:]:
        names = some([row[2] for row in rest])
        yield Line("plain", f"and {count(len(rest), 'smaller change')}: {names}", topic="file")


def _evidence(run: Run) -> Iterator[Line]:
    proof, verdict = run.candidate.proof, run.candidate.verdict
    if run.packet.untested:
        yield Line("bad", "Unproved: the packet has no test command")
    elif proof:
        yield from _suite(run, proof)
    if proof:
        yield from _checks(proof)
    for pin in run.pins:
        if not pin.lifted and pin.passed_on == run.head:
            text = f"The reviewer's test `{pin.path}` failed on {pin.commit:.7}, and now passes"
            yield Line("good", text, topic="pin")
    if verdict:
        yield from _review(run, verdict)


def _suite(run: Run, proof: Proof) -> Iterator[Line]:
    if not proof.passed:
        yield Line("bad", f"The proof failed: {proof.reason}")
        return
    partly = run.packet.full_suite == "checks"
    ran = "the quick suite, and left the full one to the forge's checks" if partly else "the suite"
    shown = proof.red_to_green and f"Failed before the change: {some(proof.red_to_green)}"
    yield Line("good", f"Helm ran {ran}: it passed on {proof.commit:.7}", shown or "")


def _checks(proof: Proof) -> Iterator[Line]:
    for lint in proof.lint:
        if lint.passed:
            yield Line("good", f"`{lint.command}` passed")
        elif lint.failed_before:
            yield Line("doubt", f"`{lint.command}` fails, as it does on the target")
        else:
            yield Line("bad", f"`{lint.command}` failed")
    functions = proof.functions
    if checked := [each.name for each in functions if each.result is ProbeResult.CHECKED]:
        of_all = f"{len(checked)} of {count(len(functions), 'changed function')}"
        yield Line("good", f"Tests check {of_all}: {some(checked)}")


def _review(run: Run, verdict: Verdict) -> Iterator[Line]:
    for row in criterion_rows(verdict, run.packet):
        mark: Mark = "bad" if not row.met else "good" if row.tests else "doubt"
        shown = f"{some(row.tests)}: {row.before}" if row.tests else row.before
        yield Line(mark, row.criterion, shown if row.met else "not met", "criterion")
    approves = all(each.code == FLAG_OPEN for each in objections(verdict, run.packet, run.candidate.proof))
    carried = run.candidate.carried_from
    commit = f"{carried:.7}, whose own diff is the same" if carried else f"{verdict.commit:.7}"
    text = f"The reviewer {'approved' if approves else 'did not approve'} {commit}"
    yield Line("good" if approves else "bad", text, verdict.summary)


def _doubts(run: Run) -> Iterator[Line]:
    proof, verdict = run.candidate.proof, run.candidate.verdict
    for finding in verdict.blockers if verdict else ():
        yield Line("bad", f"Blocker in {finding.place}: {finding.text}")
    if proof:
        yield from _flags(proof, verdict)
        yield from _gaps(run, proof)
    yield from (Line("bad", f"Flag: {each}") for each in run.candidate.merge_flags)
    for pin in run.pins:
        if pin.lifted:
            yield Line("doubt", f"The reviewer's test `{pin.path}` was lifted {pin.lifted}", pin.objection)
    for each in caveats_of(run):
        yield Line(
            "doubt", f"{'Nit' if each.stage is Stage.REVIEW else each.stage.capitalize()}: {each.text}"
        )


def _flags(proof: Proof, verdict: Verdict | None) -> Iterator[Line]:
    answers = {each.id: each for each in verdict.flags} if verdict else {}
    for flag in proof.flags:
        answer = answers.get(flag.id)
        if answer and answer.justified and answer.why:
            yield Line("doubt", f"Flag: {flag.message}", f"The reviewer accepts it: {answer.why}")
        else:
            said = f"does not accept it: {answer.why}" if answer and answer.why else "gave no answer"
            yield Line("bad", f"Flag: {flag.message}", f"The reviewer {said}")


def _gaps(run: Run, proof: Proof) -> Iterator[Line]:
    if proof.evidence in _EVIDENCE and not run.packet.untested:
        yield Line("doubt", _EVIDENCE[proof.evidence])
    if proof.tolerated:
        yield Line("doubt", f"Still failing, as the packet allows: {some(proof.tolerated)}")
    for result, words in _UNCHECKED.items():
        if names := [each.name for each in proof.functions if each.result is result]:
            yield Line("doubt", f"{words}: {some(names, MOST_NAMED)}")
    if survivors := [f"{each.file}:{each.line} {each.change}" for each in proof.survivors]:
        yield Line(
            "doubt", f"No test noticed {count(len(survivors), 'mutation')}", some(survivors, MOST_NAMED)
        )
    yield from (Line("doubt", note) for note in proof.notes)
