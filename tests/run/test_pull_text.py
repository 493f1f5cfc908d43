"""Helm's section of a pull request."""

from dataclasses import replace

from helm_tools.policy.model import Policy
from helm_tools.run.steps.pull_text import with_facts
from tests.support.records import VERDICT, at_the_gate


def test_an_approval_that_authorises_nothing_is_not_shown_as_one():
    assert "**approve**" in with_facts("", at_the_gate(), Policy(), None)
    unanswered = at_the_gate(verdict=replace(VERDICT, criteria=()))
    assert "**not approved, as points are open**" in with_facts("", unanswered, Policy(), None)
