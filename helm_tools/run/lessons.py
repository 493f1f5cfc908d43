"""Leaves what a run has shown in its project's inbox. Looking at the same record again leaves nothing new."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace

from helm_tools.languages.common.results import Outcome
from helm_tools.memory import inbox
from helm_tools.memory.entries import files_named, shortened
from helm_tools.memory.model import LONGEST_TEXT, Author, Evidence, Kind, Lesson, Note, Source
from helm_tools.memory.scope import Scope
from helm_tools.proof.model import Cell, FlagCode, Proof
from helm_tools.proof.receipts import results_of
from helm_tools.run import artifacts
from helm_tools.run.record import Instructor, Run
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import ARTIFACTS
from helm_tools.shared.stops import Stop
from helm_tools.store import events

MOST_OF_A_SORT = 5
LONGEST_FROM_MODEL = 400
_SECTION = re.compile(r"^#{1,4} *Lessons?\b.*\n((?:(?!#{1,4} ).*\n?)*)", re.IGNORECASE | re.MULTILINE)
_BULLET = re.compile(r"^[-*] +(.+(?:\n +\S.*)*)", re.MULTILINE)
# How the board words a comment on a line of the diff.
_ON_A_LINE = re.compile(r"On (?:removed )?line \d+ of .+, at [0-9a-f]{7}:\n> ")
# "Yes" or "try again", with no question beside it, teaches nothing.
_FEWEST_WORDS = 4


def collect(work: Work) -> None:
    """Called after each step, as the next verdict or proof replaces this one. It never stops a run."""
    run, scope = work.run, Scope(work.repo)
    try:
        _weigh(scope, run)
        for sort in (_measured, _from_the_person, _from_models, _from_colleagues):
            for lesson in sort(work):
                if lesson.note.text and not inbox.has_had(scope, lesson.note):
                    files = work.repo.files(run.head) if run.head else []
                    inbox.leave(scope, replace(lesson, files=files_named(lesson.note.text, files)))
    except (HelmError, OSError) as error:
        events.append(run.id, "unlearnt", f"could not record its lessons: {error}")


def _source(run: Run, author: Author, name: str = "") -> Source:
    return Source(author, run.id, run.head, name)


def _worked(run: Run) -> Proof | None:
    """A command that passes whatever the code says has not worked."""
    proof = run.last_proof
    if (
        not proof
        or not proof.passed
        or any(flag.code is FlagCode.CHANGE_NOT_EXERCISED for flag in proof.flags)
    ):
        return None
    receipt = proof.receipt(Cell.MUST_PASS)
    return proof if receipt and receipt.command == run.packet.test_command else None


def _measured(work: Work) -> Iterator[Lesson]:
    run, now = work.run, time.time()
    if not run.last_proof:
        return
    source = Source(Author.HELM, run.id, run.last_proof.commit)
    if (proof := _worked(run)) and (receipt := proof.receipt(Cell.MUST_PASS)):
        note = inbox.commands_note(run.packet.test_command, run.packet.setup_command, source)
        if shortened(note.text) == " ".join(note.text.split()):  # no secret, and not cut
            note = replace(note, text=shortened(note.text))
            yield Lesson(note, now, Kind.PROCEDURE, remark=f"it passed in {receipt.seconds:.0f} s")
    flaky = [test for flag in run.last_proof.flags if flag.code is FlagCode.FLAKY for test in flag.tests]
    for test in flaky[:MOST_OF_A_SORT]:
        note = inbox.flaky_note(shortened(test, LONGEST_TEXT // 2), source)
        yield Lesson(note, now, Kind.FACT, remark="it failed, then passed")


def _from_the_person(work: Work) -> Iterator[Lesson]:
    """What was said of a line, or to get past a blocker, is spent once the run has acted on it."""
    run = work.run
    unknown = (Instructor(),) * (len(run.instructions) - len(run.instructors))
    for instruction, by in zip(run.instructions, unknown + run.instructors, strict=True):
        text, _, question = instruction.partition("\n(In answer to: ")
        question = question.partition("\nThe options were:")[0].removesuffix(")")
        if by.stop not in ("", Stop.QUESTION, Stop.PLAN) or re.match(r"\w+ cannot go on: ", question):
            continue
        if _ON_A_LINE.match(text):
            continue
        question = shortened(re.sub(r"^\w+ asks \(\w+\): ", "", question), LONGEST_FROM_MODEL)
        if question or len(text.split()) >= _FEWEST_WORDS:
            note = Note(shortened(text), _source(run, Author.PERSON, by.member), question)
            yield Lesson(note, time.time(), Kind.DECISION if question else None, remark="said so")


def _from_models(work: Work) -> Iterator[Lesson]:
    """Never a reviewer's blocker: it is repaired before the merge, or its code does not merge."""
    run = work.run
    for stage, name in ARTIFACTS.items():
        section = _SECTION.search(artifacts.read(run.id, name))
        for text in _BULLET.findall(section[1])[:MOST_OF_A_SORT] if section else ():
            note = Note(shortened(text, LONGEST_FROM_MODEL), _source(run, Author.MODEL, stage))
            yield Lesson(note, time.time(), remark=f"{stage} reported it")


def _from_colleagues(work: Work) -> Iterator[Lesson]:
    """Only comments that Helm acts on, so only those of people with write access and of trusted bots.

    One on a line is about code that the repair replaces.
    """
    run = work.run
    if not (run.round.repair and run.round.repair.feedback and run.published.pull and work.forge):
        return
    bots = {name.lower().removesuffix("[bot]") for name in work.policy.review.trusted_bots}
    for comment in work.forge.feedback(run.published.pull.number):
        is_general = not comment.path and len(comment.text.split()) >= _FEWEST_WORDS
        if comment.id in run.round.repair.feedback and comment.trusted and is_general:
            is_bot = comment.author.endswith("[bot]") or comment.author.lower() in bots
            source = _source(run, Author.MODEL if is_bot else Author.PERSON, shortened(comment.author, 60))
            note = Note(shortened(comment.text), source)
            yield Lesson(note, time.time(), Kind.CORRECTION, remark="asked for it in review")


def _weigh(scope: Scope, run: Run) -> None:
    """Evidence on what is already known."""
    test, setup, now = run.packet.test_command, run.packet.setup_command, time.time()
    source = _source(run, Author.HELM)
    if run.baseline and run.baseline.cannot_start and run.baseline.receipt.command == test:
        remark = shortened(f"`{test}` could not start", 200)
        inbox.note_command(scope, test, setup, Evidence(False, source, now, remark))
    if (proof := _worked(run)) and (receipt := proof.receipt(Cell.MUST_PASS)):
        inbox.note_command(scope, test, setup, Evidence(True, source, now, "its command passed"))
        if inbox.flaky_tests(scope) and (results := results_of(receipt)):
            passed = set(results.ids(Outcome.PASSED))
            passed -= {name for flag in proof.flags for name in flag.tests}
            remark = "it has kept passing since"
            inbox.note_passes(scope, passed, Evidence(False, source, now, remark, slight=True))
