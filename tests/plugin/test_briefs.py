"""What a role is told when it is not the first to play it."""

from dataclasses import replace
from pathlib import Path

from helm_tools.packet.model import Packet
from helm_tools.review.brief import write_brief
from helm_tools.review.model import FlagAnswer
from helm_tools.run.session.briefs import Brief, render_brief
from helm_tools.shared.stage import Stage
from tests.review.cases import APPROVAL, request_for, shop

PACKET = Packet("Round once", "/shop", ("1.005 is 1.01",), (), "fix", "make test", "main")


def brief_of(stage, **facts):
    return render_brief(Brief(stage, "shop-1", PACKET, Path("/w"), "abc123", **facts))


def test_only_a_stage_that_has_reported_before_is_told_that_it_replaces_the_report():
    artifacts = {Stage.IMPLEMENTATION: Path("/w/.helm/implementation.md")}
    assert "replaces the earlier one" in brief_of(Stage.IMPLEMENTATION, artifacts=artifacts)
    assert "replaces the earlier one" not in brief_of(Stage.TESTING, artifacts=artifacts)


def test_testing_checks_a_repair_or_a_follow_up_that_implementation_makes():
    assert "fix only what is still open" in brief_of(Stage.TESTING, repair="Round up")
    assert "fix only what is still open" not in brief_of(Stage.IMPLEMENTATION, repair="Round up")
    assert "Add it on top" in brief_of(Stage.IMPLEMENTATION, follow_up=True)
    assert "Add it on top" not in brief_of(Stage.TESTING, follow_up=True)


def test_a_later_reviewer_learns_which_flags_are_settled(tmp_path):
    answers = (FlagAnswer("tests_lost:a.py", True, "Asked for"), FlagAnswer("flaky:b.py", False, "A race"))
    request = request_for(shop(tmp_path / "shop"), previous=replace(APPROVAL, flags=answers))
    text = write_brief(request, request.base, tmp_path / "checkout", tmp_path)
    assert "found justified:\n- `tests_lost:a.py`: Asked for\n\n" in text


def test_a_long_report_is_named_and_never_cut():
    paths = {Stage.DISCOVERY: Path("/w/findings.md"), Stage.PLANNING: Path("/w/plan.md")}
    reports = {Stage.DISCOVERY: "A finding.\n" * 1000, Stage.PLANNING: "## Steps\nRound."}
    brief = brief_of(Stage.IMPLEMENTATION, artifacts=paths, reports=reports)
    assert "too long to give here.\n- discovery: /w/findings.md\n" in brief
    assert "A finding." not in brief
    assert "> ## Steps\n> Round." in brief


def test_advice_on_trouble_comes_with_the_trouble():
    assert "How to deal with it" not in brief_of(Stage.TESTING)
    assert "`stub_passes`" in brief_of(Stage.TESTING, failure="A flag")
    assert "`## Dispute`" in brief_of(Stage.IMPLEMENTATION, repair="Round up")
    assert "A pinned test" in brief_of(Stage.TESTING, has_pins=True)
