"""Follows the subagents' transcripts: only there does Claude Code say how long their replies were."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from helm_tools.harness.claude.fields import mapping, parse, text
from helm_tools.harness.claude.lines import Lines
from helm_tools.harness.model import Json

CHUNK = 2**18


@dataclass
class _Place:
    offset: int = 0
    lines: Lines = field(default_factory=Lines)


class Transcripts:
    def __init__(self) -> None:
        self._places: dict[Path, _Place] = {}

    def follow(self, hook_event: Json) -> None:
        session, agent = text(hook_event, "transcript_path"), text(hook_event, "agent_id")
        if session and agent:
            path = Path(session.removesuffix(".jsonl"), "subagents", f"agent-{agent}.jsonl")
            self._places.setdefault(path, _Place())

    def finished_replies(self) -> list[Json]:
        """The id and the usage of each reply that was written since the last call."""
        entries = (parse(line) for line in self._new_lines() if b'"usage"' in line)
        messages = (mapping(entry, "message") for entry in entries)
        return [{"id": m.get("id"), "usage": m.get("usage")} for m in messages if m.get("stop_reason")]

    def _new_lines(self) -> Iterator[bytes]:
        for path, place in self._places.items():
            with suppress(OSError), path.open("rb") as file:
                file.seek(place.offset)
                while chunk := file.read(CHUNK):
                    place.offset += len(chunk)
                    yield from place.lines.feed(chunk)
