"""A worker's own side of a run, with no server."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from helm_tools.fleet import checkpoint, client, home, packing
from helm_tools.fleet.client import FleetClient
from helm_tools.fleet.home import clone_of
from helm_tools.fleet.shift import Backlog
from helm_tools.forge.find import forge_for
from helm_tools.git import clones
from helm_tools.packet.load import packet_from
from helm_tools.policy.model import FleetPolicy, Policy
from helm_tools.review.model import Pin, Reproduction
from helm_tools.review.results import blob_at
from helm_tools.run import events as e
from helm_tools.run import pins, storage
from helm_tools.run.folders import Folders
from helm_tools.run.record import Escalation
from helm_tools.run.steps.prepare import prepare
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.store import events
from tests.support import repos, runs
from tests.support.records import changed, new_run


@pytest.fixture
def checkout(tmp_path):
    return runs.project(tmp_path)


@pytest.fixture
def job(checkout):
    run = new_run(project=str(checkout), packet=packet_from(runs.packet(checkout), "a test"))
    return client.job_for(run, 60)


def import_run(job):
    clone = clone_of(job.origin)
    checkpoint.import_run(job, clone, forge_for(clone, Policy()), "one")


def test_work_that_was_never_reported_is_put_aside_and_does_not_block_the_branch(checkout, job):
    clone = clone_of(job.origin)
    left = clones.add(clone, Folders.of(job.id).worktree, clone.head(), "count-first")
    repos.commit(left.path, {"unreported.md": "kept\n"})

    import_run(job)
    with Work(job.id) as work:
        prepare(work)

    assert (work.run.stage, work.run.head) == ("discovery", runs.origin_tip(checkout))
    assert clone.read(f"refs/helm/runs/{job.id}", "unreported.md") == "kept\n"


def test_a_pin_travels_to_another_worker_and_stays_open(job, tmp_path, monkeypatch):
    test = Reproduction("test_review.py", runs.NEW_TESTS, ("test_review.py::Total::test_counts_the_first",))
    import_run(job)
    with Work(job.id) as work:
        prepare(work)
        work.apply(e.Pinned(Pin(test, "Wrong total.", work.run.head)))
        work.apply(e.SentTo(Stage.IMPLEMENTATION))
        pins.join(work)
        saver = checkpoint.Saver(work.repo, work.forge)
        saver.push(work.run, *saver.prepare(work.run))
    [pin], job.record, job.worker = work.run.pins, packing.pack_record(work.run), "another"

    monkeypatch.setenv("HELMCTL_HOME", str(tmp_path / "second worker"))
    import_run(job)

    with Work(job.id) as arrived:
        assert arrived.worktree.path != work.worktree.path
        assert arrived.run.open_pins == (pin,)
        assert blob_at(arrived.worktree, "HEAD", test.path) == pin.blob != ""


def test_the_person_hears_once_of_a_database_that_the_worker_would_share(job, monkeypatch):
    monkeypatch.setenv("PGDATABASE", "shop")
    backlog = Backlog(job.id)
    import_run(job)
    job.worker = "one"
    import_run(job)
    [line] = backlog.lines()
    assert "on the worker one" in line.text and "PGDATABASE" in line.text


def test_the_backlog_reads_each_event_once_and_keeps_a_line_until_it_is_reported(monkeypatch):
    backlog, read, seen = Backlog("one"), events.read, []
    monkeypatch.setattr(events, "read", lambda *args, **more: seen.append(read(*args, **more)) or seen[-1])
    events.append("one", "pushed", "first")
    events.append("one", "activity", "Read a file")
    assert [line.text for line in backlog.lines()] == [line.text for line in backlog.lines()] == ["first"]
    events.append("one", "merged", "second")
    backlog.clear()
    assert [line.text for line in backlog.lines()] == ["second"]
    assert list(map(len, seen)) == [2, 0, 1]


def test_a_workers_trouble_takes_no_secret_to_temporal():
    token = "ghp_" + "a1" * 18
    progress = packing.after_event(new_run(), e.Escalated(Escalation("error", f"git refused {token}")))
    assert "git refused [redacted]" in progress.texts["escalation.md"]
    assert token not in repr(progress)


def test_a_worker_does_not_start_with_settings_that_would_stop_every_run(scratch_home):
    (scratch_home / ".claude").mkdir()
    (scratch_home / ".claude/settings.json").write_text(json.dumps({"permissions": {"deny": ["Bash"]}}))
    with pytest.raises(HelmError, match="which every run needs"):
        home.check(Policy(fleet=FleetPolicy("127.0.0.1:9", repositories=("*",))), [])


def test_a_packet_from_a_newer_helm_does_not_hide_the_other_runs(job):
    start = packing._unpacked(job.packet)
    newer = replace(job, id="shop-0002", packet=packing._packed(start | {"packet": {"new_key": 1}}))
    client = FleetClient.__new__(FleetClient)
    client.server = SimpleNamespace(memo=lambda _: {"revision": 1}, job={job.id: job, newer.id: newer}.get)

    with pytest.raises(HelmError, match="cannot read shop-0002"):
        client.sync([newer.id, job.id])

    assert runs.status(job.id)["state"] == "queued"


def test_a_stop_waits_for_the_shift_that_leaves_the_merge_queue(job):
    storage.put(changed(packing.unpack(job.packet, job.record), head="1" * 40, enqueued="1" * 40))
    order = packing.order_for(job.id, e.Paused())
    answers = [replace(job, obeyed=[order.id], untidy=untidy) for untidy in (True, False)]
    client = FleetClient.__new__(FleetClient)
    client.server = SimpleNamespace(job=lambda _: answers.pop(0))

    assert not client._once_done_with(job.id, order).untidy
