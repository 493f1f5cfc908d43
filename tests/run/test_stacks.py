"""Runs that are built on one another, on a forge that squashes."""

from helm_tools.run import control, storage
from helm_tools.run.look import look
from helm_tools.signing.keys import Signers
from helm_tools.signing.verify import verify
from tests.support.keys import allowing, new_key
from tests.support.night import create
from tests.support.repos import git
from tests.support.runs import set_policy


def stacked(night, **below):
    for name, lower in below.items():
        create(night.site, name, below=lower.split(), merge="ask")
    assert night.play(*below) == ["ready"] * len(below)


def added(night, name):
    """The lines that its pull request shows."""
    pull = night.site.forge().pull(storage.load(name).published.pull.number)
    patch = git(night.site.repository.path, "diff", f"{pull.target}...{pull.branch}")
    return [line for line in patch.splitlines() if line[0] in "+-" and line[1] not in "+-"]


def test_a_diamond_that_shares_a_file_is_ready_and_lands_from_the_bottom_up(night):
    key, start = new_key(), night.site.tip("main")
    set_policy(sign={"key": str(key)})
    stacked(night, one="", two="one", three="one", four="two three")
    names = ["one", "two", "three", "four"]
    assert [added(night, name) for name in names] == [[f"+{name}"] for name in names]
    reviews = night.visits.copy()

    for name in reversed(names[1:]):
        control.approve(name)
    assert night.play(*names) == ["ready"] * 4
    assert night.site.read("main", "NEWS") == "start\n"
    control.approve("one")

    assert night.play(*names) == ["merged"] * 4
    assert night.site.read("main", "NEWS").split() == ["four", "three", "two", "one", "start"]
    assert (night.visits, night.resolutions) == (reviews, {"three": 1})
    assert git(night.site.repository.path, "branch") == "* main"
    signed = verify(night.site.repo, f"{start}..{night.site.tip('main')}", Signers.read(str(allowing(key))))
    assert sorted(each.statement.run for each in signed.commits if each.proved) == sorted(names)


def test_a_revision_below_reaches_those_above_and_only_an_unchanged_diff_keeps_its_approval(night):
    night.edits = {"far": {"far": "away\n"}}
    stacked(night, one="", near="one", far="one")
    before = {name: storage.load(name).head for name in ("near", "far")}
    for name in before:
        control.approve(name)
    night.play(*before)

    night.edits = {"one": {"NEWS": "one\nstart\nend\n"}}
    control.revise("one", "Add an end")

    assert night.play("one", "near", "far") == ["ready"] * 3
    for name, kept in (("near", False), ("far", True)):
        run = storage.load(name)
        assert night.site.read(name, "NEWS").endswith("end\n") and night.site.repo.is_ancestor(
            before[name], run.head
        )
        assert (run.candidate.approved, night.visits[name, "review"], run.is_proved) == (kept, 2 - kept, True)


def test_a_cancelled_run_holds_those_above_until_its_work_is_taken_out(night):
    night.edits = {"two": {"two": "own\n"}}
    stacked(night, one="", two="one")

    control.cancel("one")
    assert night.play("two") == ["escalated"]
    assert "stacked on one, which was cancelled" in storage.load("two").hold.escalation.message
    control.resume("two")
    night.play("two")
    control.approve("two")

    assert night.play("two") == ["merged"]
    assert (night.site.read("main", "NEWS"), night.site.read("main", "two")) == ("start\n", "own\n")


def test_a_merge_by_hand_into_the_base_branch_is_not_taken_for_a_landing(night):
    stacked(night, one="", two="one")

    night.site.merge(storage.load("two").published.pull.number)
    look("two")

    assert storage.load("two").hold.escalation.code == "retargeted"
