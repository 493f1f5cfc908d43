"""How often the whole suite and set-up run, and when Helm runs the suite in an agent's place."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from helm_tools.demo.script import bash, verdict
from helm_tools.harness.model import ToolCall
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Policy
from helm_tools.proof.queue import Answer
from helm_tools.proof.receipts import receipts_of
from helm_tools.run import environment, storage
from helm_tools.run import events as e
from helm_tools.run.record import Run
from helm_tools.run.session.suite import UNFINISHED, SuiteCalls
from helm_tools.run.steps.prepare import prepare
from helm_tools.run.work import Work
from helm_tools.shared.process import Tree, has_strays
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.sharing import shared


@shared
def repaired(tmp_path):
    """A small fix with all five stages and probes, and one repair. Only the whole suite reaches test_far."""
    suites, setups, counts = tmp_path / "suites", tmp_path / "setups", []
    far = "import unittest\n\n\nclass Far(unittest.TestCase):\n    def test_far(self):\n"
    far += f"        with open({str(suites)!r}, 'a') as file:\n            file.write('.')\n"

    def counting(step):
        return lambda _: counts.append((len(suites.read_text()), len(setups.read_text()))) or step

    objection = verdict("fix", findings=[{"file": "cart.py", "severity": "blocker", "text": "No comment."}])
    repair = runs.committing({"cart.py": f"# All of them.\n{runs.FIXED}"})
    script = {
        "implementation": [[runs.FIX, bash(runs.TEST_COMMAND)], [repair]],
        "testing": [[bash(f"{runs.TEST_COMMAND} 2>&1 | tail -n 5; echo code=$?")]],
        "review": [[counting(objection)], [counting(verdict())]],
    }
    with scripted_model(script) as model:
        checkout = runs.project(tmp_path, runs.FILES | {"test_far.py": far})
        status = runs.run(checkout, setup_command=f"echo >>{setups}", probes=True)
    return SimpleNamespace(status=status, counts=counts, told=model.requests_of("testing")[1].news)


def test_a_small_fix_runs_the_whole_suite_and_set_up_twice(repaired):
    assert repaired.counts[0] == (2, 2)


def test_a_repair_runs_each_once_more(repaired):
    assert repaired.counts[1] == (3, 3)


def test_the_proof_is_as_strong_for_it(repaired):
    proof = repaired.status["proof"]
    assert (repaired.status["state"], proof["evidence"], proof["flags"]) == ("merged", "red_to_green", [])
    assert [each["result"] for each in proof["functions"]] == ["checked"]


def test_the_agent_gets_the_output_and_the_counts(repaired):
    assert all(text in repaired.told for text in ("OK", "3 passed (before the change: 2 passed)", "code=0"))


class Stage:
    """An agent's calls in this process, on a commit of its own. The shell suite is in `check.sh`."""

    def __init__(self, work):
        self.work, self.calls = work, SuiteCalls(work)
        self.answer_file = work.folders.suite_output / "answer.json"

    def commit(self, check):
        return repos.commit(self.work.worktree.path, {"check.sh": check})

    def call(self, command="sh check.sh", is_alone=True):
        self.last = ToolCall("1", "Bash", {}, str(self.work.worktree.path), command)
        return self.calls.before_call(self.last, is_alone=is_alone).command

    def answer(self):
        assert "--answer" in self.call()
        answer = Answer.awaited(self.answer_file)
        assert self.calls.after_call(self.last) == ""
        return answer


@pytest.fixture
def stage(tmp_path):
    checkout = str(runs.project(tmp_path, {"check.sh": "true\n"}))
    packet = Packet("Fix it", checkout, ("it works",), (), "fix", "sh check.sh", "main", quick=True)
    kept = environment.capture(os.environ, packet, Policy())
    storage.create(
        Run(id="shop-1", project=checkout, created_at=time.time(), packet=packet, environment=kept)
    )
    storage.apply("shop-1", e.Admitted())
    with Work("shop-1") as work:
        prepare(work)
        yield (made := Stage(work))
        made.calls.end()


def test_the_agent_runs_it_itself_unless_all_is_committed_and_nothing_else_is_at_work(stage):
    def is_its_own(command):
        return "suite -- " in command

    stage.commit("true; true\n")
    assert is_its_own(stage.call(is_alone=False))
    assert is_its_own(stage.call("MODE=easy sh check.sh"))
    with Tree(["sh", "-c", "(sleep 60 &); exec sleep 60"], cwd=Path("/"), env=os.environ):
        runs.until(lambda: has_strays("HELMCTL_HOME", os.environ["HELMCTL_HOME"]))
        assert is_its_own(stage.call())
    (stage.work.worktree.path / "loose").touch()
    assert is_its_own(stage.call())
    assert receipts_of("shop-1") == []


def test_a_failure_comes_with_the_worktrees_paths_and_trying_again_cannot_hide_it(stage, tmp_path):
    head = stage.commit(
        f'[ -e {tmp_path}/tried ] && exit; touch {tmp_path}/tried; echo "$PWD/a.py"; exit 7\n'
    )

    failed, passed = stage.answer(), stage.answer()

    assert (failed.exit_code, passed.exit_code) == (7, 0)
    assert f"{stage.work.worktree.path}/a.py" in failed.text
    assert "flaky:suite" in [flag.id for flag in stage.work.prover().prove(stage.work.run.base, head).flags]


def test_another_call_or_a_timeout_ends_helms_run_with_no_receipt(stage):
    stage.commit("sleep 60\n")
    assert "--answer" in stage.call()
    stage.call("ls")
    assert Answer.awaited(stage.answer_file).exit_code is None

    assert "--answer" in stage.call()
    assert stage.calls.after_call(stage.last) == UNFINISHED
    assert "--answer" not in stage.call()
    assert receipts_of("shop-1") == []
