"""Reads a stage's final message, and what it admits: its caveats, or a failure.

The reader is strict about what a message is, and lenient about how it is written.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from helm_tools.review.model import Finding, Verdict
from helm_tools.run.record import Caveat, Run
from helm_tools.shared.stage import ARTIFACTS, WRITING_STAGES, Stage
from helm_tools.shared.text import one_line

QUESTION_KINDS = ("judgment", "credentials", "authority", "irreversible")
HEADINGS = {
    Stage.DISCOVERY: ("Summary", "Relevant files", "Risks"),
    Stage.PLANNING: ("Steps", "Verification"),
    Stage.IMPLEMENTATION: ("Changes",),
    Stage.TESTING: ("Result",),
}
_AFTERTHOUGHT = 200  # anything shorter, with no heading, is a remark such as "sorry, done"
_FENCED = re.compile(r"^[ \t]*(```+(?![^\n]*`)|~~~+).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}(?:#{1,6}[ \t]*(\w.*)|#*[ \t]*\*\*(.+?)\*\*:?[ \t]*)$", re.MULTILINE)
_OPTIONS = re.compile(r"^[#* \t]*Options\b[*: \t]*$", re.MULTILINE | re.IGNORECASE)
_KIND = re.compile(r"^[ \t*_>-]*Kind[*_]*:[ \t*_`]*\w+[*_`.]*", re.MULTILINE | re.IGNORECASE)
_NUMBER = r"\d+[.)]"
TITLE = re.compile(r"^# +(\S.*)$", re.MULTILINE)
MAX_TITLE = 200  # forges take about 255 characters
MOST_OF_A_STAGE = 20
LONGEST = 600

_NONE = re.compile(r"\W*(?:none|nothing|n/?a|no caveats)?(?: known| to (?:report|add|note))?\W*", re.I)
_UNCHECKED = re.compile(r"\bnot (?:checked|tested|verified)\b", re.I)
# The word alone, and not as in "Failed logins are counted" or "Failed: 0".
_OPENS_WITH_FAILURE = re.compile(
    r"\W*(?:(?i:result|status)\W+)?"
    r"(?:FAIL(?:ED|URE|ING|S)?\b(?!:? (?i:before|on the old|without|first|as exp))"
    r"|(?i:fail(?:ed|ure|ing|s)?|not passed|did not pass)[*_]*(?:$|[.,:;!]| ?[-\u2013\u2014(]))"
    r"(?!\W*(?:0|none)\b)"
)
_OPENS_WITH_A_PASS = re.compile(r"\W*(?:(?:result|status)\W+)?pass(?:ed|es)?\b", re.I)
_TELLS_OF_FAILURE = re.compile(
    r"\bFAILED\b|\bNOT MET\b|(?i:\b[1-9]\d* (?:failed|failing|failures?)\b|\b(?:tests?|suite|test_\w+`?) "
    r"(?:still |is |are )*(?:fail(?:s|ed|ing)?|red|(?:do|does|did)(?: not|n't) pass)\b)"
)
# A test that failed before the fix is the evidence that Helm asks for.
_EXCUSED = re.compile(
    r"\b(?:before|prior|previously|initially|first|until|without|when|if|(?:old|original|unfixed|base) \w+"
    r"|on (?:the )?(?:base|main|master|target)|expected|should|tolerate\w*|pre-?existing|already|revert\w*"
    r"|no (?:\w+ )?tests?|none|0 tests?)\b",
    re.I,
)
_PUT_RIGHT = re.compile(r"(?<!not )(?<!n't )\b(?:fixed|now pass\w*|pass\w* (?:now|after|with the))\b", re.I)


class ReportKind(StrEnum):
    WORK = "work"
    ESCALATION = "escalation"
    QUESTION = "question"
    EMPTY = "empty"


@dataclass(frozen=True)
class Report:
    kind: ReportKind
    text: str = ""
    question_kind: str | None = None  # as the model gave it, in lower case

    @property
    def valid_question(self) -> bool:
        return self.question_kind in QUESTION_KINDS


def read_report(stage: Stage, messages: Sequence[str]) -> Report:
    """How a subagent ended, from each of its final messages, oldest first. It has several if sent back."""
    chosen = Report(ReportKind.EMPTY)
    for report in (_read(stage, message) for message in messages):
        if report.kind is not ReportKind.EMPTY:
            chosen = _after(stage, chosen, report)
    return chosen


def _after(stage: Stage, earlier: Report, later: Report) -> Report:
    was_sent_back = earlier.kind is ReportKind.QUESTION and not earlier.valid_question
    if later.kind is not ReportKind.WORK or earlier.kind is ReportKind.EMPTY or was_sent_back:
        return later
    missing = _missing(stage, later.text)
    adds_a_heading = len(missing) < len(_missing(stage, ""))
    if earlier.kind is not ReportKind.WORK:
        return later if adds_a_heading else earlier
    if not missing:
        return later
    if stage is not Stage.PR and (adds_a_heading or len(later.text) >= _AFTERTHOUGHT):
        return Report(ReportKind.WORK, f"{earlier.text}\n\n{later.text}")
    return later if _missing(stage, earlier.text) and len(later.text) > len(earlier.text) else earlier


def _read(stage: Stage, message: str) -> Report:
    text = unwrapped(message)
    if not text:
        return Report(ReportKind.EMPTY)
    word, _, rest = next(iter(headings(text)), "").partition(":")
    if stage is Stage.PR and rest and TITLE.match(text):  # a title such as "Escalation: page the owner"
        word = ""
    if word == "escalation":
        return Report(ReportKind.ESCALATION, text)
    if word == "question":
        found = re.search(r"^[ \t*_>-]*Kind[*_]*:[ \t*_`]*(\w+)", text, re.MULTILINE | re.IGNORECASE)
        return Report(
            ReportKind.QUESTION, text, found[1].lower().replace("judgem", "judgm") if found else None
        )
    return Report(ReportKind.WORK, text)


def _missing(stage: Stage, text: str) -> list[str]:
    if stage is Stage.PR:
        return [] if TITLE.search(without_code(text)) else ["# <title>"]
    found = headings(text)
    wanted = HEADINGS.get(stage, ())
    return [f"## {name}" for name in wanted if not any(name.lower().rstrip("s") in each for each in found)]


def reminder(stage: Stage, message: str) -> str | None:
    """What to tell a stage whose final message is not in its form."""
    report = _read(stage, message)
    if report.kind is ReportKind.QUESTION and not report.valid_question:
        return (
            "A stage may stop to ask only if the line after `## Question` is `Kind:` and one of "
            f"{', '.join(QUESTION_KINDS)}. If yours is one of these, send it again with that line. "
            "If not, decide it yourself, note the assumption in your report, and finish the stage."
        )
    if report.kind in (ReportKind.WORK, ReportKind.EMPTY) and (missing := _missing(stage, report.text)):
        return (
            f"Helm saves your final message as this stage's report, and it lacks {', '.join(missing)}. "
            "Send the whole report again in the form that you were given. Do not redo the work."
        )
    return None


def from_its_heading(text: str) -> str:
    """A question or an escalation, without any remark that comes before it."""
    heading = _HEADING.search(without_code(text))
    return text[heading.start() :].lstrip() if heading else text


def question_asked(text: str) -> str:
    """What stands under the heading of a question or an escalation, up to its options."""
    body = "".join(sections(text, "question|escalation")[:1])
    prose = without_code(body)
    end = _OPTIONS.search(prose)
    if not end and not _OPTIONS.search(without_code(text)):
        end = re.search(rf"^ ?{_NUMBER} ", prose, re.MULTILINE)
    return _KIND.sub("", body[: end.start() if end else None], count=1).strip()


def question_options(text: str) -> list[str]:
    """The items under `Options` in a question or an escalation, or else its numbered items."""
    text = from_its_heading(unwrapped(text))
    heading = _OPTIONS.search(without_code(text))
    if not heading:
        return list_items(text, _NUMBER)
    text = text[heading.end() :]
    text = text[: len(without_code(text).partition("\n#")[0])]
    return list_items(text, rf"{_NUMBER}|[A-Za-z][.)]") or list_items(text)


def list_items(text: str, marker: str = rf"{_NUMBER}|[-*+•]") -> list[str]:
    """Each one whole: its prose on one line, and its code blocks as they are."""
    prose = without_code(text)
    # An item goes on over lines that follow it directly, indented paragraphs, and code blocks.
    item = rf"^ ?(?:{marker}) +(\S.*(?:\n(?! ?(?:{marker}) |#).*\S.*|\n+ {{2,}}\S.*)*\n*)"
    return [_joined(text[slice(*found.span(1))]) for found in re.finditer(item, prose, re.MULTILINE)]


def _joined(item: str) -> str:
    parts, done = [], 0
    for block in _FENCED.finditer(item):
        parts += [" ".join(item[done : block.start()].split()), textwrap.dedent(block[0]).strip()]
        done = block.end()
    return "\n".join(filter(None, [*parts, " ".join(item[done:].split())]))


def sections(text: str, names: str) -> list[str]:
    """What stands under each heading that fits the pattern, with any words after a colon in the heading."""
    found = list(_HEADING.finditer(without_code(text)))
    bodies = []
    for place, heading in enumerate(found):
        name, _, rest = (heading[1] or heading[2]).partition(":")
        if re.fullmatch(names, name.strip(" #*"), re.IGNORECASE):
            # Under a real heading, a line in bold is a part of the text, as in "**FAILED**".
            ends = (each.start() for each in found[place + 1 :] if each[1] or not heading[1])
            bodies.append(f"{rest.strip(' *')}{text[heading.end() : next(ends, len(text))]}".strip())
    return bodies


def unwrapped(message: str) -> str:
    """Models sometimes put the whole message in the fence that its template stood in."""
    text = message.replace("\r\n", "\n").strip()
    remark = r"(?:[^\n#`]{1,80}:\n+(?=```+(?:markdown|md)\n))?"
    fenced = re.fullmatch(rf"{remark}(```+)(?:markdown|md)?\n(#.*)\n\1", text, re.DOTALL)
    return fenced[2].strip() if fenced else text


def without_code(text: str) -> str:
    """Of the same length, so that positions hold."""
    return _FENCED.sub(lambda block: "\n" * len(block[0]), text)


def headings(text: str) -> list[str]:
    return [(hashed or bold).strip(" #*:").lower() for hashed, bold in _HEADING.findall(without_code(text))]


def pr_title_and_body(text: str, fallback_title: str) -> tuple[str, str]:
    """A remark before the title is dropped. With no title, all of the text is the body."""
    text = unwrapped(text)
    prose = without_code(text)
    found = TITLE.search(prose)
    if not found or headings(prose[: found.start()]):
        return _one_line(fallback_title), text
    title = _one_line(found[1].removeprefix("Title:")) or _one_line(fallback_title)
    return title, text[found.end() :].strip()


def _one_line(text: str) -> str:
    line = " ".join(text.strip().partition("\n")[0].split())
    return line if len(line) <= MAX_TITLE else line[: MAX_TITLE - 1].rsplit(" ", 1)[0] + "…"


def caveats_in(stage: Stage, report: str) -> tuple[str, ...] | None:
    """None if the report says nothing on the matter, so that the stage's earlier caveats stand."""
    parts = sections(report, "caveats?|assumptions" + "|notes" * (stage in WRITING_STAGES))
    found = [item for part in parts for item in list_items(part) or part.split("\n\n")]
    if stage is Stage.TESTING:
        criteria = (item for part in sections(report, "criteria") for item in list_items(part))
        found += filter(_UNCHECKED.search, criteria)
    if not found:
        return None
    texts = list(dict.fromkeys(one_line(text, LONGEST) for text in found if not _NONE.fullmatch(text)))
    rest = len(texts) - MOST_OF_A_STAGE
    return (*texts[:MOST_OF_A_STAGE], *([f"{rest} more are in {ARTIFACTS[stage]}"] if rest > 0 else []))


def reported_failure(stage: Stage, report: str) -> str | None:
    """The words in which a stage that writes code says that its work fails."""
    prose = without_code(report).strip()
    if re.match(r"\W*FAILED\b", prose) and _OPENS_WITH_FAILURE.match(opening := prose.partition("\n")[0]):
        return opening
    result = "".join(sections(prose, "(?:test )?results?")[-1:])
    if _OPENS_WITH_FAILURE.match(opening := result.partition("\n")[0]) and not (
        _EXCUSED.search(opening) and _PUT_RIGHT.search(opening)
    ):
        return opening
    told = [] if _OPENS_WITH_A_PASS.match(result) else [result]
    if stage is Stage.TESTING:
        items = (item for part in sections(prose, "criteria")[-1:] for item in list_items(part))
        told += (item for item in items if re.search(r"\b(?:FAILED|NOT MET)\b", item))
    return next(filter(None, map(_standing_failure, told)), None)


def _standing_failure(text: str) -> str | None:
    for sentence in re.finditer(r"\S.*?(?:[.!](?=\s)|$)", text, re.MULTILINE):
        fails = _TELLS_OF_FAILURE.search(sentence[0]) and not _EXCUSED.search(sentence[0])
        if fails and not _PUT_RIGHT.search(text, sentence.start()):
            return sentence[0]
    return None


def with_caveats(run: Run, stage: Stage, texts: tuple[str, ...] | None) -> Run:
    if texts is None:
        return run
    others = (each for each in run.caveats if each.stage is not stage)
    return replace(run, caveats=(*others, *(Caveat(stage, text) for text in texts)))


def keeping_nits(run: Run, newer: Verdict) -> Run:
    """No repair is told of a nit, and a later review looks at what has changed, so an old one may hold."""
    old, again = run.last_verdict, {nit.text for nit in newer.nits}
    if old is None:
        return run
    kept = [
        Caveat(Stage.REVIEW, f"{_worded(nit)} (said of {old.commit:.7})")
        for nit in old.nits
        if nit.text not in again
    ]
    return replace(run, caveats=tuple(dict.fromkeys([*run.caveats, *kept])))


def caveats_of(run: Run) -> list[Caveat]:
    """In the order of the stages."""
    nits = [Caveat(Stage.REVIEW, _worded(nit)) for nit in run.last_verdict.nits] if run.last_verdict else []
    return sorted([*run.caveats, *nits], key=lambda each: list(Stage).index(each.stage))


def _worded(nit: Finding) -> str:
    return one_line(f"{nit.place}: {nit.text}" if nit.file else nit.text, LONGEST)
