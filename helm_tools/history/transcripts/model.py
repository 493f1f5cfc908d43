"""What the two programs' transcripts have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from helm_tools.shared.data import mapping
from helm_tools.shared.text import readable

_LAST_MOMENT = 2**35  # later than this, a date cannot be shown in every time zone


class Tool(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    THINKING = "thinking"
    CALL = "call"
    RESULT = "result"
    CONTEXT = "context"  # what the program itself told the model: a summary, a skill, its instructions


class Skip(StrEnum):
    BROKEN = "broken"  # not a JSON object, or too long to hold
    UNKNOWN = "unknown"  # of a type that Helm does not know
    UNFINISHED = "unfinished"  # the last line, which may yet be completed


@dataclass(frozen=True)
class Skipped:
    """How many lines could not be read."""

    half_written: int = 0
    unknown: int = 0


@dataclass(frozen=True)
class Home:
    """A program's own folder. Each account has one."""

    tool: Tool
    path: str


@dataclass(frozen=True)
class Record:
    """One line. It is a message if it has text, and it may tell something of its session."""

    role: Role = Role.CONTEXT
    text: str = ""
    at: float = 0
    cwd: str = ""
    moved: bool = False  # the person took the session to `cwd` for good
    branch: str = ""
    title: str = ""  # that a person gave
    summary: str = ""  # a title that the program made up
    origin: str = ""  # the repository's remote
    parent: str = ""  # the session that started this one as a subagent


def string(value: object) -> str:
    """A field that should be text. JSON can hold half of a surrogate pair, and SQLite cannot."""
    return readable(value) if isinstance(value, str) else ""


def moment(value: object) -> float:
    try:
        seconds = datetime.fromisoformat(string(value)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
    return seconds if 0 < seconds < _LAST_MOMENT else 0


def joined(texts: Iterable[str]) -> str:
    return "\n".join(filter(None, texts))


def content_text(content: object) -> str:
    """Of a string, or of a list of blocks. Images have none."""
    if isinstance(content, list):
        return joined(string(mapping(block).get("text")) for block in content)
    return string(content)


def call_text(name: object, arguments: object) -> str:
    return f"{string(name)} {_flat(arguments)}".strip()


def _flat(value: object) -> str:
    """Not JSON, whose escapes would glue an `n` to the first word of each line."""
    if isinstance(value, dict):
        return joined(f"{string(key)}: {_flat(inner)}" for key, inner in value.items())
    if isinstance(value, list):
        return " ".join(map(_flat, value))
    return "" if value is None else string(str(value))
