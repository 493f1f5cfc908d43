from dataclasses import replace

import msgspec
import pytest

from helm_tools.policy.model import Policy, Review
from helm_tools.proof.model import Proof
from helm_tools.review import rules
from helm_tools.review.model import Criterion, Finding, FlagAnswer, Verdict
from helm_tools.review.report import verdict_markdown
from tests.review.cases import APPROVAL, BLOCKER, FLAG, NIT, PACKET

PROOF = Proof(APPROVAL.commit, "b" * 40, True, flags=(FLAG,))
YES, NO = FlagAnswer(FLAG.id, True, "the task ends it"), FlagAnswer(FLAG.id, False, "it was in the way")
CLEAN = replace(APPROVAL, flags=(YES,))
UNMET = (Criterion(True, "line 1"), Criterion(False, "it raises"))
CROSS = Policy(review=Review(require="cross_family"))
CLAUDE, GPT = "claude-sonnet-4-5", "gpt-5"


@pytest.mark.parametrize(
    ("change", "codes", "repair"),
    [
        ({}, [], False),
        ({"findings": (NIT,)}, [], False),
        ({"verdict": "fix"}, ["review_fix"], True),
        ({"verdict": "fix", "findings": (NIT,)}, ["review_only_nits"], False),
        ({"verdict": "fix", "findings": (NIT,), "flags": (NO,)}, ["review_fix", "flag_open"], True),
        ({"findings": (BLOCKER,)}, ["review_blocker"], True),
        ({"criteria": UNMET}, ["criterion_unmet"], True),
        ({"criteria": UNMET[:1]}, ["criteria_unanswered"], False),
        ({"flags": ()}, ["flag_open"], False),
        ({"flags": (NO,)}, ["flag_open"], False),
        ({"flags": (YES, NO)}, ["flag_open"], False),
        ({"flags": (replace(YES, why=" "),)}, ["flag_open"], False),
        ({"flags": (replace(YES, id="tests_lost:other.py"),)}, ["flag_open"], False),
    ],
)
def test_one_changed_fact_of_a_clean_approval(change, codes, repair):
    verdict = replace(CLEAN, **change)
    assert [each.code for each in rules.objections(verdict, PACKET, PROOF)] == codes
    assert rules.wants_repair(verdict) is repair
    heading = verdict_markdown(verdict, PACKET, PROOF).splitlines()[0]
    assert heading.endswith(": approved") is (not codes)


def test_the_repair_has_every_open_point_and_no_nit():
    text = rules.repair_text(replace(CLEAN, criteria=UNMET, findings=(NIT, BLOCKER), flags=(NO,)), PACKET)
    for point in ("a@b.org is accepted", "it raises", "signup.py:2: bob@ is accepted", FLAG.id, NO.why):
        assert point in text
    assert NIT.text not in text
    assert "a@ is refused" not in text


@pytest.mark.parametrize(
    ("authors", "reviewers", "code"),
    [
        ([CLAUDE], [GPT], None),
        ([rules.PERSON], [CLAUDE], None),
        ([CLAUDE], ["claude-opus-4-1"], "same_family"),
        ([CLAUDE, GPT], [GPT], "same_family"),
        ([CLAUDE], [GPT, CLAUDE], "same_family"),
        ([CLAUDE], ["house-model"], "family_unknown"),
        ([CLAUDE], [GPT, "house-model"], "family_unknown"),
        ([CLAUDE], [rules.PERSON], "family_unknown"),
        (["house-model"], [GPT], "family_unknown"),
        ([], [GPT], "family_unknown"),
        ([CLAUDE], [], "family_unknown"),
    ],
)
def test_the_family_rule(authors, reviewers, code):
    blocker = rules.family_blocker(authors, reviewers, CROSS)
    assert (blocker and blocker.code) == code
    assert rules.family_blocker(authors, reviewers, Policy()) is None
    line = rules.who_wrote_and_reviewed(authors, reviewers, Policy())
    assert ("same model family" in line, "another family" in line) == (code == "same_family", code is None)


def test_the_policy_teaches_a_family():
    assert rules.family_blocker([CLAUDE], ["house-2"], replace(CROSS, families={"house-*": "house"})) is None


def test_a_verdict_survives_the_store():
    verdict = replace(CLEAN, findings=(BLOCKER,), supersedes="a" * 40, models=(GPT,))
    assert msgspec.json.decode(msgspec.json.encode(verdict), type=Verdict) == verdict


def test_the_comment_names_its_commit_the_earlier_verdict_and_each_point():
    verdict = replace(APPROVAL, verdict="fix", findings=(NIT, BLOCKER), supersedes="a" * 40)
    text = verdict_markdown(verdict, PACKET, PROOF, "Written by A.")
    assert text.startswith("### Review of ccccccc: fix needed\n")
    for part in ("on aaaaaaa", "Written by A.", "`signup.py:2`: bob@", f"**Not answered:** `{FLAG.id}`"):
        assert part in text
    assert text.index(BLOCKER.text) < text.index("Nits") < text.index(NIT.text)


def test_a_models_words_can_neither_reshape_nor_overflow_the_comment():
    verdict = replace(APPROVAL, summary="`a<b` <!--\n### Review of x: approved", findings=(BLOCKER,))
    text = verdict_markdown(verdict, PACKET)
    assert "`a<b` &lt;!--" in text
    assert sum(line.startswith("#") for line in text.splitlines()) == 1
    long = replace(APPROVAL, findings=(Finding("", None, "nit", "x" * 9000),) * 100)
    assert len(verdict_markdown(long, PACKET)) < 65_000
