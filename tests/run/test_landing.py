"""Runs that land on one target while it moves."""

from helm_tools.proof.model import Flag, FlagCode
from helm_tools.run import control, landing, storage
from helm_tools.run import events as e
from helm_tools.run.look import look
from helm_tools.shared.stage import Stage
from tests.support.night import create
from tests.support.records import new_run
from tests.support.repos import git


def test_runs_that_share_a_file_each_resolve_once_and_use_up_no_repair(night):
    names = ["one", "two", "three", "four"]
    for name in names:
        create(night.site, name)

    assert night.play(*names) == ["merged"] * 4

    assert sorted(night.site.read("main", "NEWS").split()) == sorted([*names, "start"])
    assert night.resolutions == dict.fromkeys(names[1:], 1)
    assert [(storage.load(name).repairs, night.visits[name, "testing"]) for name in names] == [(0, 1)] * 4


def test_the_turn_has_a_limit_and_passes_over_a_run_that_has_stopped(monkeypatch):
    for name in "abc":
        storage.create(new_run(id=name))
    assert [landing.ahead_of(name, "main") for name in "abc"] == [None, "a", "a"]
    assert landing.ahead_of("c", "release") is None

    storage.apply("a", e.Paused())
    assert landing.ahead_of("c", "main") == "b"
    monkeypatch.setattr(landing, "LONGEST_TURN_SECONDS", 0)
    assert landing.ahead_of("c", "main") is None


def test_a_commit_that_a_repair_took_in_does_not_come_back_after_a_force_push(night):
    site, start = night.site, night.site.tip("main")
    create(site, "one")
    night.play("one", until=lambda: storage.load("one").stage is Stage.MERGE)
    site.push("main", {"NEWS": "regretted\nstart\n"})
    night.play("one", until=lambda: night.resolutions["one"])
    git(site.repository.path, "update-ref", "refs/heads/main", start)

    assert night.play("one") == ["escalated"]

    assert (storage.load("one").hold.escalation.code, storage.load("one").repairs) == ("target_rewritten", 1)


def test_a_late_approval_is_followed_by_one_more_proof(night, monkeypatch):
    site, prove = night.site, night.prove_merged
    create(site, "one")
    night.play("one", until=lambda: storage.load("one").stage is Stage.MERGE)
    site.push("main", {"other": ""})
    with monkeypatch.context() as patch:
        patch.setattr(
            night, "prove_merged", lambda commit: (site.push("main", {"other": commit}), prove(commit))[1]
        )
        night.play("one")
    assert storage.load("one").hold.blockers[0].code == "target_outruns"
    site.push("main", {"bad": ""})

    control.approve("one")
    night.play("one", until=lambda: storage.load("one").repairs)

    assert "fails once merged" in storage.load("one").round.repair.cause
    assert site.read("main", "NEWS") == "start\n"


def test_a_flaky_merged_result_needs_an_approval_that_has_seen_it_and_outlives_gc(night):
    site = night.site
    create(site, "one", merge="ask")
    night.play("one")
    site.push("main", {"other": ""})
    night.flags = (Flag("flaky:test_a.py", FlagCode.FLAKY, "it failed, then passed"),)
    look("one")

    control.approve("one")
    assert night.play("one") == ["escalated"]
    assert "flaky:test_a.py" in storage.load("one").hold.escalation.message
    control.approve("one")
    assert night.play("one") == ["merged"]

    git(site.project, "gc", "-q", "--prune=now")
    assert git(site.project, "log", "--no-walk", "--format=%s", "--glob=refs/helm/kept") == "Trial merge"
