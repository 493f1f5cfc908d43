"""What the agents admit: the caveats in their reports, the reviewer's nits, and a report of failure."""

import re
from dataclasses import replace

from helm_tools.review.model import Finding, Verdict
from helm_tools.run.record import Caveat, Run
from helm_tools.run.reports import list_items, sections, without_code
from helm_tools.shared.stage import ARTIFACTS, WRITING_STAGES, Stage
from helm_tools.shared.text import one_line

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


def in_report(stage: Stage, report: str) -> tuple[str, ...] | None:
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


def restated(run: Run, stage: Stage, texts: tuple[str, ...] | None) -> Run:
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
