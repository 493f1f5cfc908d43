"""What memory's commands say: each report as lines for a terminal, and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from helm_tools.memory.views import entry_json, row, said, who
from helm_tools.shared.wording import some

if TYPE_CHECKING:  # each command loads only its own work
    from helm_tools.memory.drift import Drifted
    from helm_tools.memory.importing import Imported
    from helm_tools.memory.inbox import Filed
    from helm_tools.memory.model import Lesson
    from helm_tools.memory.selection import Selection

Json = dict[str, Any]


def selection_json(chosen: Selection) -> list[Json]:
    return [entry_json(match.entry) | {"score": match.score, "why": match.why} for match in chosen.given]


def selection_lines(chosen: Selection, budget: int) -> Iterator[str]:
    yield from (f"{row(match.entry)}\n  score {match.score}, {match.why}" for match in chosen.given)
    more = f"; {chosen.left_out} more did not fit" if chosen.left_out else ""
    used = f"{chosen.characters:,} of {budget:,} characters{more}."
    yield used if chosen.given or more else "Nothing bears on that, so nothing would be given."


def inbox_lines(lessons: Collection[Lesson]) -> Iterator[str]:
    yield from (f"{who(lesson.note.source)}: {said(lesson.note)}" for lesson in lessons)
    yield "`helmctl memory drain` files them." if lessons else "The inbox is empty."


def filed_json(filed: list[Filed]) -> list[Json]:
    return [entry_json(each.entry) | {"outcome": each.outcome} for each in filed]


def filed_lines(filed: list[Filed]) -> Iterator[str]:
    yield from (f"{each.outcome:13} {row(each.entry)}" for each in filed)
    if not filed:
        yield "The inbox is empty."
    elif not all(each.entry.confirmed for each in filed):
        yield "A model's note stays unconfirmed until you `helmctl memory accept` it."


def drift_json(found: list[Drifted]) -> list[Json]:
    return [entry_json(each.entry) | {"reasons": each.reasons} for each in found]


def drift_lines(found: list[Drifted]) -> Iterator[str]:
    yield from ("\n  ".join([row(each.entry), *each.reasons]) for each in found)
    if found:
        yield "For each: `helmctl memory accept ID`, `retire ID`, or `add TEXT --supersedes ID`."


def import_json(imported: Imported) -> Json:
    changes = [entry_json(entry) | {"outcome": outcome} for outcome, entry in imported.changes]
    return {"entries": changes, "unread_lines": imported.unread_lines, "not_in_file": imported.absent}


def import_lines(imported: Imported, *, dry_run: bool) -> Iterator[str]:
    yield from (f"{outcome:9}{row(entry)}" for outcome, entry in imported.changes if outcome != "unchanged")
    counts = Counter(outcome for outcome, _ in imported.changes)
    parts = [", ".join(f"{count} {outcome}" for outcome, count in counts.items()) or "No entries"]
    if imported.absent:
        parts.append(f"{imported.absent} not in the file, and kept: strike an entry out to retire it")
    if lines := [str(number) for number in imported.unread_lines]:
        parts.append(f"In no list item, and so not read: line {some(lines, 10)}")
    if dry_run:
        parts.append("This was a dry run: nothing was stored")
    yield ". ".join(parts) + "."
