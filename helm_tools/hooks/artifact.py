"""Reads a stage's final message: strict about what it is, lenient about how it is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from helm_tools.shared.stage import Stage

QUESTION_KINDS = ("judgment", "credentials", "authority", "irreversible")
HEADINGS = {
    Stage.DISCOVERY: ("Summary", "Relevant files", "Risks"),
    Stage.PLANNING: ("Steps", "Verification"),
    Stage.IMPLEMENTATION: ("Changes",),
    Stage.TESTING: ("Result",),
}
HANDOFF_PARTS = ("DONE", "REMAINING", "NEXT")
HANDOFF_INSTRUCTIONS = """\
This context belongs to an unattended Helm run, and the next one starts from your summary.
End the summary with three sections, each starting on its own line, and none of them empty:
DONE: what is finished, with its commits and files, and what was tried and did not work.
REMAINING: what the stage still has to do, with any uncommitted work and failing tests.
NEXT: the very next action, exactly enough to take it without looking around.
Record what was run and seen, not what was expected. Keep the person's instructions word for word.
"""
MAX_TITLE = 200  # forges take about 255 characters
_AFTERTHOUGHT = 200  # anything shorter, with no heading, is a remark such as "sorry, done"

_FENCED = re.compile(r"^(```+|~~~+).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}(?:#{1,6}[ \t]*(\w.*)|#*[ \t]*\*\*(.+?)\*\*:?[ \t]*)$", re.MULTILINE)
_TITLE = re.compile(r"^# +(\S.*)$", re.MULTILINE)
_HANDOFF_PART = re.compile(r"^[ \t#*\d.-]*(DONE|REMAINING|NEXT)\**[ \t]*(?::\**|$)", re.MULTILINE | re.I)


class EndingKind(StrEnum):
    REPORT = "report"
    ESCALATION = "escalation"
    QUESTION = "question"
    EMPTY = "empty"


@dataclass(frozen=True)
class Ending:
    kind: EndingKind
    text: str = ""
    question_kind: str | None = None  # as the model gave it, in lower case

    @property
    def valid_question(self) -> bool:
        return self.question_kind in QUESTION_KINDS


def read_ending(stage: Stage, messages: Sequence[str]) -> Ending:
    """How a subagent ended, from each of its final messages, oldest first. It has several if sent back."""
    chosen = Ending(EndingKind.EMPTY)
    for ending in (_read(stage, message) for message in messages):
        if ending.kind is not EndingKind.EMPTY:
            chosen = _after(stage, chosen, ending)
    return chosen


def _after(stage: Stage, earlier: Ending, later: Ending) -> Ending:
    was_sent_back = earlier.kind is EndingKind.QUESTION and not earlier.valid_question
    if later.kind is not EndingKind.REPORT or earlier.kind is EndingKind.EMPTY or was_sent_back:
        return later
    missing = _missing(stage, later.text)
    adds_a_heading = len(missing) < len(_missing(stage, ""))
    if earlier.kind is not EndingKind.REPORT:
        return later if adds_a_heading else earlier
    if not missing:
        return later
    if stage is not Stage.PR and (adds_a_heading or len(later.text) >= _AFTERTHOUGHT):
        return Ending(EndingKind.REPORT, f"{earlier.text}\n\n{later.text}")
    return later if _missing(stage, earlier.text) and len(later.text) > len(earlier.text) else earlier


def _read(stage: Stage, message: str) -> Ending:
    text = _tidy(message)
    if not text:
        return Ending(EndingKind.EMPTY)
    word, _, rest = next(iter(_headings(text)), "").partition(":")
    if stage is Stage.PR and rest and _TITLE.match(text):  # a title such as "Escalation: page the owner"
        word = ""
    if word == "escalation":
        return Ending(EndingKind.ESCALATION, text)
    if word == "question":
        found = re.search(r"^[ \t*_>-]*Kind[*_]*:[ \t*_`]*(\w+)", text, re.MULTILINE | re.IGNORECASE)
        return Ending(
            EndingKind.QUESTION, text, found[1].lower().replace("judgem", "judgm") if found else None
        )
    return Ending(EndingKind.REPORT, text)


def _tidy(message: str) -> str:
    """Models sometimes put the whole message in the fence that its template stood in."""
    text = message.replace("\r\n", "\n").strip()
    remark = r"(?:[^\n#`]{1,80}:\n+(?=```+(?:markdown|md)\n))?"
    fenced = re.fullmatch(rf"{remark}(```+)(?:markdown|md)?\n(#.*)\n\1", text, re.DOTALL)
    return fenced[2].strip() if fenced else text


def _without_code(text: str) -> str:
    """Of the same length, so that positions hold."""
    return _FENCED.sub(lambda block: "\n" * len(block[0]), text)


def _headings(text: str) -> list[str]:
    return [(hashed or bold).strip(" #*:").lower() for hashed, bold in _HEADING.findall(_without_code(text))]


def _missing(stage: Stage, text: str) -> list[str]:
    if stage is Stage.PR:
        return [] if _TITLE.search(_without_code(text)) else ["# <title>"]
    found = _headings(text)
    wanted = HEADINGS.get(stage, ())
    return [f"## {name}" for name in wanted if not any(name.lower().rstrip("s") in each for each in found)]


def reminder(stage: Stage, message: str) -> str | None:
    """What to tell a stage whose final message is not in its form."""
    ending = _read(stage, message)
    if ending.kind is EndingKind.QUESTION and not ending.valid_question:
        return (
            "A stage may stop to ask only if the line after `## Question` is `Kind:` and one of "
            f"{', '.join(QUESTION_KINDS)}. If yours is one of these, send it again with that line. "
            "If not, decide it yourself, note the assumption in your report, and finish the stage."
        )
    if ending.kind in (EndingKind.REPORT, EndingKind.EMPTY) and (missing := _missing(stage, ending.text)):
        return (
            f"Helm saves your final message as this stage's report, and it lacks {', '.join(missing)}. "
            "Send the whole report again in the form that you were given. Do not redo the work."
        )
    return None


def pr_title_and_body(text: str, fallback_title: str) -> tuple[str, str]:
    """A remark before the title is dropped. With no title, all of the text is the body."""
    text = _tidy(text)
    prose = _without_code(text)
    found = _TITLE.search(prose)
    if not found or _headings(prose[: found.start()]):
        return _one_line(fallback_title), text
    return _one_line(found[1].removeprefix("Title:")) or _one_line(fallback_title), text[
        found.end() :
    ].strip()


def _one_line(text: str) -> str:
    line = " ".join(text.strip().partition("\n")[0].split())
    return line if len(line) <= MAX_TITLE else line[: MAX_TITLE - 1].rsplit(" ", 1)[0] + "…"


def question_options(text: str) -> list[str]:
    """The items under `Options` in a question or an escalation, or else its numbered items."""
    prose = _without_code(_tidy(text))
    heading = re.search(r"^[#* \t]*Options\b[*: \t]*$", prose, re.MULTILINE | re.IGNORECASE)
    marker = r"\d+[.)]"
    if heading:
        prose, marker = prose[heading.end() :].partition("\n#")[0], r"(?:\d+[.)]|[A-Za-z][.)]|[-*])"
    items = re.findall(rf"^ ?{marker} +(\S.*(?:\n {{2,}}\S.*)*)", prose, re.MULTILINE)
    return [" ".join(item.split()) for item in items]


def handoff_problem(summary: str) -> str | None:
    """Why this summary is no handoff, as a request to write it again."""
    _, *pieces = _HANDOFF_PART.split(re.sub(r"</?summary>", "", summary.rpartition("</analysis>")[2]))
    filled = {
        name.upper() for name, text in zip(pieces[::2], pieces[1::2], strict=True) if re.search(r"\w", text)
    }
    if missing := [part for part in HANDOFF_PARTS if part not in filled]:
        return (
            f"The handoff has nothing under {', '.join(missing)}. Write it again with three sections, none "
            "empty: `DONE:` what is finished, `REMAINING:` what is not, and `NEXT:` the very next action."
        )
    return None
