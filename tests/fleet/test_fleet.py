"""Runs on a real Temporal server, through real workers and real Claude Code."""

import base64
import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from helm_tools.demo.script import bash, hang, say
from helm_tools.fleet import client, packing
from helm_tools.fleet.home import is_allowed
from helm_tools.fleet.job import Order
from helm_tools.policy.load import load_policy
from helm_tools.run import storage
from helm_tools.shared.errors import HelmError
from helm_tools.signing.keys import Signers
from helm_tools.signing.verify import verify
from tests.support import repos, runs
from tests.support.fleet import Fleet, free_port
from tests.support.forges import project_on
from tests.support.keys import allowing, new_key
from tests.support.model import scripted_model
from tests.support.programs import helmctl
from tests.support.runs import CHANGED, FIX, committing
from tests.support.sharing import shared

pytestmark = pytest.mark.timeout(600)


def saved_refs(site):
    return repos.git(site.project, "ls-remote", site._person_origin, "refs/helm/*")


def wait_until_listed(run_id, machine):
    """Another machine learns of a run from the server's listing, which lags."""
    runs.until(lambda: run_id in [each["id"] for each in runs.ask("status", env=machine)])


def plain(history):
    return "".join(base64.b64decode(data).decode() for data in re.findall(r'"data": "([^"]*)"', history))


@shared
def takeover(act, tmp_path, monkeypatch):
    """A worker is killed in the middle of a stage, the server restarts, and another worker carries on."""
    seen = SimpleNamespace()
    key, lost = "key-" + "s3cret" * 4, threading.Event()
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)

    def implement(request):
        steps = [bash("git add -A && git commit -qm Notes"), CHANGED]
        return (steps if lost.is_set() else [FIX, bash("echo half > notes.md # a-command"), hang()])[
            request.turn
        ]

    with (
        project_on("gitea", tmp_path, runs.FILES) as site,
        scripted_model({"implementation": implement}) as model,
        Fleet(tmp_path, [site.origin]) as fleet,
    ):
        run_id = runs.run(site.project, "--fleet", "--detach")["id"]
        elsewhere = fleet.machine("laptop")
        with act("another machine learns of the run"):
            wait_until_listed(run_id, elsewhere)
        seen.queued = runs.ask("status", run_id, env=elsewhere)
        first = fleet.worker("one")

        def notes_are_saved():
            subprocess.run(
                ["git", "fetch", "-q", site._person_origin, "+refs/helm/fleet/*:refs/helm/seen/*"],
                cwd=site.project,
            )
            return site.repo.read(f"refs/helm/seen/{run_id}^", "notes.md")

        with act("uncommitted work is saved on origin"):
            runs.until(notes_are_saved)
        with act("a worker's processes die with it"):
            seen.spent = runs.ask("status", run_id)["cost_usd"]
            first.kill()
            runs.until(lambda: not runs.processes_of(fleet.store_of("one")))
            lost.set()
        fleet.stop_server()
        seen.while_down = helmctl("status").stderr
        fleet.start_server()
        fleet.worker("two")

        seen.ended, seen.logs = runs.ask("wait", run_id, env=elsewhere, timeout=400), fleet.logs()
        seen.notes, seen.pulls = site.read("main", "notes.md"), len(site.pulls())
        seen.plans, seen.refs = len(model.requests_of("planning")), saved_refs(site)
        seen.log, seen.history = helmctl("logs", run_id).stdout, plain(fleet.history(run_id))
    return seen


def test_another_machine_sees_that_a_run_has_no_worker(takeover):
    assert takeover.queued["blockers"][0]["code"] == "no_worker"


def test_status_says_that_the_server_is_down(takeover):
    assert "cannot use the fleet" in takeover.while_down


def test_another_worker_takes_over_and_merges(takeover):
    ended = takeover.ended
    assert (ended["state"], ended["fleet"]["worker"], takeover.pulls) == ("merged", "two", 1), takeover.logs
    assert "taken over by two" in takeover.log


def test_a_takeover_keeps_the_work_and_the_spending_so_far(takeover):
    assert (takeover.notes, takeover.plans) == ("half\n", 1)
    assert takeover.ended["cost_usd"] > takeover.spent > 0


def test_a_merged_fleet_run_leaves_no_ref_on_origin(takeover):
    assert takeover.refs == ""


def test_the_history_holds_no_key_and_no_command(takeover):
    assert takeover.history and not re.search("s3cret|a-command", takeover.history)


def test_a_worker_that_comes_back_can_no_longer_push(act, tmp_path):
    frozen, at_pr = threading.Event(), threading.Event()

    def describe(request):
        if "/one/" not in str(request.worktree):
            return None
        at_pr.set()
        return hang(frozen, then=say("# From the lost worker"))

    script = runs.HONEST | {"pr": describe}
    with (
        project_on("local", tmp_path, runs.FILES) as site,
        scripted_model(script),
        Fleet(tmp_path, [site.origin], takeover_seconds=15) as fleet,
    ):
        runs.set_policy(sign={"key": str(key := new_key())})
        first = fleet.worker("one")
        run_id = runs.run(site.project, "--fleet", "--detach", quick=True, merge="ask")["id"]
        runs.until(lambda: at_pr.is_set() and runs.ask("status", run_id)["stage"] == "pr")
        with act("a frozen worker does not push, and another takes over"):
            first.send_signal(signal.SIGSTOP)  # its shift goes on, up to the push
            frozen.set()
            old = {"HELMCTL_HOME": str(fleet.store_of("one"))}
            runs.until(lambda: "pushing" in helmctl("logs", run_id, env=old).stdout)
            assert site.tip("count-first") is None
            second = fleet.worker("two")
            assert runs.ask("wait", run_id)["state"] == "ready"

        with act("once thawed it drops the run"):
            first.send_signal(signal.SIGCONT)
            runs.until(
                lambda: (
                    not [each for each in runs.processes_of(fleet.store_of("one")) if each.pid != first.pid]
                )
            )
            assert "pushed" not in helmctl("logs", run_id, env=old).stdout

        with act("a drained worker leaves, and the other merges"):
            assert [each["draining"] for each in runs.ask("workers", "--drain", "two")] == [False, True]
            assert second.wait(60) == 0
            status = runs.ask("approve", run_id)
            assert (status["fleet"]["worker"], status["merged_commit"]) == ("one", site.tip("main")), (
                fleet.logs()
            )
        with act("the worker that merged has signed the proof"):
            signers = Signers.read(str(allowing(key)))
            repos.git(site.project, "fetch", "-q", "origin")
            assert verify(site.repo, "origin/main", signers).verified


@shared
def steered(act, tmp_path):
    """A person steers three fleet runs from two machines. One of the two workers is for other origins."""
    go, seen = threading.Event(), SimpleNamespace()

    def implement(request):
        if "`later`" in request.text:
            return [committing({"later.md": "later\n"}), hang()][request.turn]
        plan = bash("cat .helm/plan.md")
        return [hang(go, then=plan), FIX, CHANGED][request.turn]

    with (
        project_on("local", tmp_path, runs.FILES) as site,
        scripted_model({"implementation": implement}) as model,
        Fleet(tmp_path, [f"{tmp_path}/*"]) as fleet,
    ):
        fleet.worker("stranger", "--label", "gpu", repositories=["https://git.example.org/*"])
        fleet.worker("able", "--label", "gpu", "--capacity", "1")
        laptop = fleet.machine("laptop")
        planned = runs.run(site.project, "--fleet", approve_plan=True, labels=["gpu"], code=3)
        run_id = planned["id"]
        later = runs.run(
            site.project, "--fleet", "--detach", quick=True, branch_name="later", after=[run_id]
        )["id"]
        nowhere = runs.run(site.project, "--fleet", "--detach", branch_name="mac", labels=["macos"])["id"]
        seen.run_id, seen.report = run_id, Path(planned["escalation"]["report"]).read_text()
        with act("a run with no worker can be cancelled from elsewhere"):
            wait_until_listed(nowhere, laptop)
            seen.unclaimed = runs.ask("cancel", nowhere, env=laptop)

        with act("an approved plan is carried out"):
            Path(planned["artifacts_dir"], "plan.md").write_text("Edited by the person.\n")
            runs.ask("approve", run_id, "--detach")
            runs.until(lambda: model.requests_of("implementation"))
            seen.workers = {each["name"]: each["runs"] for each in runs.ask("workers")}
        with act("a message reaches the worker"):
            runs.ask("chat", "post", "--to", run_id, "Keep the `old` API", env=laptop)
            cache = {"HELMCTL_HOME": str(fleet.store_of("able"))}
            runs.until(lambda: "old" in helmctl("logs", run_id, env=cache).stdout)
        go.set()
        seen.merged, seen.told = (
            runs.ask("wait", run_id, env=laptop),
            model.requests_of("implementation")[1].text,
        )
        seen.room = runs.ask("chat", "read", "--dir", site.project, env=laptop)

        with act("the run that came after it starts"):
            runs.until(lambda: any("`later`" in each.text and each.turn for each in model.requests))
        seen.paused, seen.cancelled = runs.ask("pause", later), runs.ask("cancel", later)
        seen.refs, seen.stranger_cloned = saved_refs(site), (fleet.store_of("stranger") / "clones").exists()
    return seen


def test_the_report_of_an_escalation_comes_to_the_persons_machine(steered):
    assert "plan" in steered.report


def test_a_run_whose_label_no_worker_has_is_never_taken(steered):
    assert (steered.unclaimed["state"], steered.unclaimed["fleet"]["worker"]) == ("cancelled", None)


def test_only_the_worker_with_its_origin_and_labels_takes_a_run(steered):
    assert steered.workers == {"able": [steered.run_id], "stranger": []}
    assert not steered.stranger_cloned


def test_an_edited_plan_reaches_the_agent_on_a_worker(steered):
    assert "Edited by the person." in steered.told


def test_a_message_reaches_the_agent_on_a_worker_and_shows_as_delivered(steered):
    assert "Keep the `old` API" in steered.told
    assert any(message["delivered"] for message in steered.room)


def test_a_fleet_run_starts_on_the_merge_that_it_came_after(steered):
    assert steered.cancelled["head"] == steered.merged["merged_commit"]


def test_a_fleet_run_can_be_paused_and_cancelled_and_keeps_its_work(steered):
    assert (steered.paused["state"], steered.cancelled["state"]) == ("paused", "cancelled")
    assert steered.cancelled["id"] in steered.refs


def test_an_epic_sends_its_runs_to_the_fleet(tmp_path):
    checkout, plan = runs.project(tmp_path), tmp_path / "plan.yaml"
    defaults = {"project_dir": str(checkout), "test_command": runs.TEST_COMMAND, "pr_target": "main"}
    packets = [{"name": "one", "task": "One"}, {"name": "two", "task": "Two", "after": ["one"]}]
    plan.write_text(json.dumps({"title": "Plan", "defaults": defaults, "packets": packets}))

    with Fleet(tmp_path, []) as fleet:
        runs.set_policy(fleet=fleet.settings | {"intake": True})
        runs.ask("epic", plan, "--accept", "--detach")

        [first] = runs.until(lambda: runs.ask("status", env=fleet.machine("laptop")))
        assert (first["task"], first["state"], first["fleet"]["worker"]) == ("One", "queued", None)
        assert len(runs.ask("status")) == 1


def test_an_order_that_a_worker_cannot_read_is_refused_and_holds_up_no_other(tmp_path, monkeypatch):
    checkout = runs.project(tmp_path)
    with Fleet(tmp_path, ["/elsewhere/*"]) as fleet:
        fleet.worker("old")
        run_id = runs.run(checkout, "--fleet", "--detach")["id"]
        fleet_client = client.FleetClient(load_policy().fleet)
        with pytest.raises(HelmError, match="another machine has just given"):
            fleet_client.submit(storage.load(run_id))

        for newer in (Order("1", "Rebased"), Order("2", "Cancelled", {"why": ["a", "list"]})):
            monkeypatch.setattr(packing, "order_for", lambda *_, order=newer: order)
            with pytest.raises(HelmError, match=f"cannot read the command {newer.kind}"):
                fleet_client.command(run_id, None)

        assert runs.status(run_id)["state"] == "queued"
        assert runs.ask("cancel", run_id)["state"] == "cancelled"


def test_an_unreachable_server_gets_a_clear_error_and_nothing_is_stored(tmp_path):
    checkout = runs.project(tmp_path)
    assert "names no fleet" in runs.run(checkout, "--fleet", code=2)["errors"][0]["message"]
    runs.set_policy(fleet={"address": f"127.0.0.1:{free_port()}", "repositories": ["*"]})

    error = runs.run(checkout, "--fleet", code=1)["errors"][0]

    assert error["code"] == "fleet_unreachable"
    assert runs.ask("status") == []
    worker = helmctl("worker")
    assert (worker.returncode, "Traceback" in worker.stderr) == (1, False)


def test_one_machine_never_imports_temporal():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "helm_tools", "status"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "helm_tools.run.fleet_copies" in imports.stderr
    assert "temporalio" not in imports.stderr


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        ("https://git.example.org/team/shop.git", True),
        ("/srv/git/my shop", True),
        ("https://git.example.org/team-b/shop", False),
        ("https://git.example.org/team/../other/shop", False),
        ("https://git.example.org/team/%2e%2e/other", False),
        ("/srv/git/../../home/shop", False),
    ],
)
def test_which_origins_a_worker_takes(origin, allowed):
    assert is_allowed(origin, ("https://git.example.org/team/*", "/srv/git/*")) is allowed
