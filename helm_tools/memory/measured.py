"""What Helm saw with its own eyes. It needs no one's word, so it is filed whenever it is wanted."""

import re
from collections.abc import Collection

from helm_tools.memory import entries, inbox
from helm_tools.memory.model import Author, Entry, Evidence, Note, Source
from helm_tools.memory.scope import Scope

WHOLE_SUITE = "commands"
SOME_TESTS = "commands for some tests"
_SELECTS = re.compile(
    r"\b(?:py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|test)\s[^&;|]*?"
    r"(?:::|(?<!\S)(?:-k|-m|-t|-run|--grep|--filter|--testNamePattern|--lf)\b"
    r"|\btest_\w+|[_.](?:test|spec)\.\w+(?!\S))"
)


def commands_note(test: str, setup: str | None, source: Source) -> Note:
    """A command that picks out one task's tests must not displace the one that runs them all."""
    text = f"`{test}` runs the tests and passed" + (f", after `{setup}`." if setup else ".")
    measured = {"test_command": test} | ({"setup_command": setup} if setup else {})
    return Note(text, source, subject=SOME_TESTS if _SELECTS.search(test) else WHOLE_SUITE, measured=measured)


def flaky_note(test: str, source: Source) -> Note:
    text = f"The test {test} is flaky: it failed, then passed on the same tree."
    return Note(text, source, subject=f"flaky {test}", measured={"flaky": test})


def file_measurements(scope: Scope) -> None:
    inbox.drain(scope, only=Author.HELM)


def measurements(scope: Scope) -> list[Entry]:
    """Those that still stand."""
    file_measurements(scope)
    return [each for each in entries.own(scope) if each.note.subject and not each.contradiction]


def flaky_tests(scope: Scope) -> list[Entry]:
    return [each for each in entries.own(scope) if "flaky" in each.note.measured]


def note_passes(scope: Scope, passed: Collection[str], evidence: Evidence) -> None:
    for entry in flaky_tests(scope):
        if entry.note.measured["flaky"] in passed:
            entries.weigh(entry.id, evidence, f"{evidence.source.run} passed")


def note_command(scope: Scope, test: str, setup: str | None, evidence: Evidence) -> None:
    """Weighs what Helm measured of the same commands, and what people and models said that quotes them."""
    same = commands_note(test, setup, evidence.source).measured
    for entry in entries.own(scope):
        if entry.note.subject:
            concerned = not evidence.supports and entry.note.measured == same
        else:
            # That a command works confirms nothing else that a model said around it.
            concerned = _recommends(entry.text, test) and (entry.confirmed or not evidence.supports)
        if concerned:
            entries.weigh(entry.id, evidence, f"{evidence.source.run} ran it {evidence.supports}")


def _recommends(text: str, command: str) -> bool:
    warns = re.search(r"\b(?:not|never|no|avoid|fails?|broken)\b|n't\b", text, re.IGNORECASE)
    return f"`{command}`" in text and not warns
