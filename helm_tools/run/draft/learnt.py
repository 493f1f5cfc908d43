"""What memory adds to a draft: the commands that Helm saw work, and the entries that bear on the task."""

import re
from collections.abc import Iterator

from helm_tools.memory import measured, selection
from helm_tools.memory.model import Entry
from helm_tools.memory.scope import Scope
from helm_tools.run.draft.model import Sourced
from helm_tools.run.draft.tree import Tree


def with_measured(inferred: dict[str, Sourced], tree: Tree) -> dict[str, Sourced]:
    """Commands that have worked beat a guess, unless they would run fewer tests than it."""
    known = {each.note.subject: each for each in measured.measurements(Scope(tree.repo)) if _fits(each, tree)}
    guess = inferred["test_command"].value
    entry = known.get(measured.WHOLE_SUITE) or (None if guess else known.get(measured.SOME_TESTS))
    if entry is None or (guess and _narrows(entry.note.measured["test_command"], guess)):
        return inferred
    last = next(each for each in reversed(entry.evidence) if each.supports and each.source.run)
    source = f"Helm measured it in the run {last.source.run}: {last.remark} (memory {entry.id})"
    if guess not in (None, entry.note.measured["test_command"]):
        source += f"; the repository suggests: {guess}"
    return {name: Sourced(command, source) for name, command in entry.note.measured.items()}


def _fits(entry: Entry, tree: Tree) -> bool:
    return all(any(f"{file}/".startswith(f"{name}/") for file in tree.files) for name in entry.files)


def _narrows(command: str, whole: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(whole)}(?: -\S+)* [^-&;|\d][^&;|]*", command))


def flaky_notes(scope: Scope) -> Iterator[str]:
    tests = [test for each in measured.measurements(scope) if (test := each.note.measured.get("flaky"))]
    if tests:
        more = f", and {len(tests) - 3} more" if len(tests) > 3 else ""
        yield f"Earlier runs found these tests flaky: {', '.join(tests[-3:])}{more}"


def bearing_on(scope: Scope, task: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*selection.select(scope, task).lines, *selection.profile().lines]))
