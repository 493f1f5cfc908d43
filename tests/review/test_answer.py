"""A reviewer's answer is either refused with a reason, or becomes a verdict that says the same."""

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.review.model import Verdict
from helm_tools.review.report import verdict_markdown
from helm_tools.review.rules import objections
from helm_tools.review.session import fault_in, verdict_from
from tests.review.cases import PACKET
from tests.support.documents import json_values


@st.composite
def answers(draw):
    """An approval with one value replaced or left out."""
    criterion = {"met": True, "evidence": "line 1"}
    finding = {"file": "a.py", "line": 1, "severity": "nit", "text": "vague"}
    flag = {"id": "flaky:a.py", "justified": True, "why": "the clock"}
    answer = {"verdict": "approve", "summary": "Right.", "findings": [finding], "flags": [flag]}
    answer["criteria"] = [dict(criterion), criterion]
    part = draw(st.sampled_from([answer, criterion, finding, flag]))
    key = draw(st.sampled_from(list(part)))
    if draw(st.integers(0, 9)) == 9:
        del part[key]
    else:
        part[key] = draw(st.sampled_from(["fix", "blocker", "false", False]) | json_values(list(part)))
    return answer


@given(answers())
def test_a_damaged_answer_is_refused_or_read_as_it_stands(answer):
    if fault := fault_in(answer, 2):
        assert fault.encode()
        return
    verdict = verdict_from(answer, "c" * 40)
    assert msgspec.json.decode(msgspec.json.encode(verdict), type=Verdict) == verdict
    assert verdict_markdown(verdict, PACKET)
    approves = (
        answer["verdict"] == "approve"
        and all(each["met"] is True for each in answer["criteria"])
        and all(each["severity"] == "nit" for each in answer["findings"])
        and all(each["justified"] is True for each in answer["flags"])
    )
    assert approves == (not objections(verdict, PACKET, None))
