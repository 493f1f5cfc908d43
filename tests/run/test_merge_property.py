"""Whatever happens around a pull request, Helm merges only what was proved and approved, and opens one.

The supervisor's loop, the machine, the store, the gate and the steps that prepare, prove, publish and merge
are real, on real git and the GitHub stand-in. Dice play the agents, the suite and the reviewer.
MERGE_PROPERTY_SEEDS=200 tries more seeds.
"""

import os
import random
import time

import pytest

from helm_tools.forge.hosted import api
from helm_tools.packet.model import Packet
from helm_tools.policy.model import Limits
from helm_tools.proof.model import Flag, FlagCode, Proof
from helm_tools.review.model import Criterion, Finding, FlagAnswer, Verdict
from helm_tools.run import control, environment, queue, storage, supervisor
from helm_tools.run import events as e
from helm_tools.run.look import look
from helm_tools.run.machine import Step
from helm_tools.run.record import Run
from helm_tools.run.state import ACTIVE, ENDED, State
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from tests.support import repos
from tests.support.bystanders import BRANCH, World, suite_passes
from tests.support.forges import OWNER, project_on

SEEDS = int(os.environ.get("MERGE_PROPERTY_SEEDS", 12))
MOST_STEPS = 200
RUN = "shop-0001"
FLAG = Flag("tests_lost:test_a.py", FlagCode.TESTS_LOST, "a test is gone")
BLOCKER = Finding("feature", 1, "blocker", "wrong")


class Crash(BaseException):
    """The supervisor dies between a deed and its record."""


class Game:
    def __init__(self, site, seed):
        self.dice = dice = random.Random(seed)
        self.world = world = World(site, dice)
        self.has_ci, self.asks_first = dice.random() < 0.3, dice.random() < 0.25
        self.proved, self.approved, self.flagged, self.person_approved = set(), set(), set(), set()
        self.heard, self.wrongs, self.steps = set(), [], 0
        self.crashes_at, self.outrun_accepted = None, set()
        # The first ten seeds do each deed once. Later ones add more, in any order.
        kinds = [*world.between_steps, *world.faults, self.crashes], world.at_any_instant
        self.deeds = [deeds[seed % len(deeds)] for deeds in kinds]
        if seed >= len(world.at_any_instant):
            self.deeds = dice.choices([*kinds[0], *kinds[1]], k=dice.randint(2, 4))
        self._land, site.repository.land = site.repository.land, self._judged_landing

    def crashes(self):
        self.crashes_at = self.dice.choice([e.Published, e.Announced, e.Merged, e.HeadMoved])

    def before(self, step):
        """Trouble can come from the first push on. Each deed is done before the gate can let the run by."""
        self.steps += 1
        assert self.steps < MOST_STEPS, "the run goes round in circles"
        world, run = self.world, storage.load(RUN)
        if run.state is State.WAITING and step is Step.MERGE:
            reported = world.checks.get(world.tip)
            if reported == "running" or (self.has_ci and not reported):
                world.check("green")
        early = step is Step.PUBLISH and self.deeds and self.deeds[0] in (*world.faults, self.crashes)
        if self.deeds and (early or step is Step.MERGE or (world.tip and self.dice.random() < 0.2)):
            deed = self.deeds.pop(0)
            if deed in world.at_any_instant and self.dice.random() < 0.4:
                world.ambush(deed)
            else:
                deed()

    def build(self, work):
        run, tree = work.run, work.worktree.path
        if run.stage is Stage.IMPLEMENTATION:
            self.heard |= set(run.round.repair.feedback if run.round.repair else ())
            if run.round.repair and run.round.repair.merge:
                repos.git(tree, "merge", "--no-edit", "-X", "ours", run.round.repair.merge)
            lie = {"broken": ""} if self.dice.random() < 0.15 else {}
            repos.commit(tree, {"feature": f"{self.dice.random()}\n"} | lie)
        elif run.stage is Stage.TESTING and run.progress.failure:
            repos.commit(tree, {name: None for name in ("broken", "clash") if (tree / name).exists()})
        work.apply(e.StageFinished(run.stage, work.worktree.head()))

    def prove(self, base, head):
        proof = self.prove_merged(head)
        self.proved |= {head} if proof.passed else set()
        self.flagged |= {head} if self.dice.random() < 0.2 else set()
        return Proof(head, base, proof.passed, flags=(FLAG,) if head in self.flagged else ())

    def prove_merged(self, commit):
        return Proof(commit, commit, suite_passes(self.world.site.repo.files(commit)))

    def review(self, work):
        head = work.run.head
        [word] = self.dice.choices(["approve", "fix", "blocker", "no criteria"], [14, 1, 1, 1])
        justified = self.dice.random() < 0.3
        self.approved = self.approved | {head} if word == "approve" else self.approved - {head}
        answers = (FlagAnswer(FLAG.id, True, "Intended."),) if justified and head in self.flagged else ()
        self.flagged -= {head} if justified else set()
        criteria = () if word == "no criteria" else (Criterion(True),)
        findings = (BLOCKER,) if word == "blocker" else ()
        decision = "fix" if word == "fix" else "approve"
        work.apply(e.Reviewed(Verdict(head, decision, "So.", criteria, findings, answers)))

    def person_acts(self, run):
        """Once the run has stopped, people give it what it says it needs."""
        code, world = (run.hold.escalation or run.hold.blockers[0]).code, self.world
        assert code != "helm_error", run.hold.escalation.evidence
        if code in ("needs_approval", "flags", "draft", "target_outruns", "target_rewritten"):
            self.person_approved.add(run.head)
            self.outrun_accepted |= {run.head for each in run.hold.blockers if each.code == "target_outruns"}
            control.approve(RUN, run.head)
        elif code == "changes_requested":
            world.relents()
        elif code == "colleague_question":
            self.heard |= set(run.hold.escalation.feedback)
            control.resume(RUN, "Because.")
        else:
            if code == "protected_path" and "protected" in world.files(BRANCH):
                world.pushes({"protected": None})
            control.resume(RUN, "Fix it." if code == "not_approved" else "")

    def _judged_landing(self, pull, *how):
        """Helm names a method, and a person who merges by hand here does not."""
        world, head = self.world, pull.head
        before = world.files("main")
        commit = self._land(pull, *how)
        files, by_person, check = world.files(commit), head in self.person_approved, world.checks.get(head)
        needs = {
            "a passing proof": head in self.proved,
            "a reviewer's approval": head in self.approved,
            "an answer to its flag": head not in self.flagged or by_person,
            "approval": by_person or not self.asks_first,
            "green checks": check == "green" or (not check and (by_person or not self.has_ci)),
            "the colleague's consent": not world.requests_changes,
            "heeding the comments": world.asked <= self.heard,
            "leaving protected paths alone": "protected" not in files,
            "a target that passes": suite_passes(files) or head in self.outrun_accepted,
            "leaving out what the target dropped": by_person or world.withdrawn not in {*files} - {*before},
        }
        self.wrongs += [f"merged {head} without {need}" for need, met in needs.items() if how and not met]
        return commit


@pytest.fixture
def game(tmp_path, monkeypatch, seed):
    with project_on("github", tmp_path, {"start": ""}) as site:
        site.write_policy({"forges": {site.server.host: {"kind": "github", "token_env": "FORGE_TOKEN"}}})
        monkeypatch.setenv("FORGE_TOKEN", site.server.token(OWNER))
        made = Game(site, seed)
        ci = {".github/workflows/ci.yml": "on: push\n"} if made.has_ci else {}
        site.push("main", {"regretted": "by its author\n"} | ci)
        site.protect("main", up_to_date=made.dice.random() < 0.15)
        _stand_in_for_the_slow_parts(monkeypatch, made)
        _create_run(site, "ask" if made.asks_first else "when_clean")
        yield made


def _stand_in_for_the_slow_parts(monkeypatch, game):
    def apply(work, event, record=Work.apply):
        if type(event) is game.crashes_at:
            game.crashes_at = None
            raise Crash
        return record(work, event)

    def preceded(step, take):
        return lambda work: (game.before(step), take(work))

    played = {Step.BUILD: game.build, Step.REVIEW: game.review, Step.SLEEP: lambda work: work.apply(e.Woke())}
    steps = {step: preceded(step, take) for step, take in (supervisor.STEPS | played).items()}
    monkeypatch.setattr(supervisor, "STEPS", steps)
    monkeypatch.setattr(Work, "apply", apply)
    monkeypatch.setattr(Work, "prover", lambda _: game)
    monkeypatch.setattr(Work, "rest", lambda *_: None)
    monkeypatch.setattr(queue, "dispatch", lambda own=(): None)
    monkeypatch.setattr(api, "READ_PAUSES", (0, 0))


def _create_run(site, merge):
    project, options = str(site.project), {"merge": merge, "quick": True, "protected_paths": ("protected",)}
    packet = Packet("Add it", project, ("it works",), (), BRANCH, "true", "main", **options)
    kept = environment.capture(os.environ, packet, site.policy)
    storage.create(
        Run(id=RUN, project=project, created_at=time.time(), packet=packet, limits=Limits(), environment=kept)
    )


def _take_a_turn(game):
    if storage.load(RUN).state in ACTIVE:
        try:
            with Work(RUN) as work:
                supervisor.Supervisor(work).drive()
        except Crash:
            game.before(Step.MERGE)
            control.revive(RUN)
        return
    game.before(Step.STOP)
    try:
        look(RUN)
    except HelmError as error:
        assert error.code in ("forge_unavailable", "remote_unreachable")
    if (run := storage.load(RUN)).state in (State.READY, State.ESCALATED):
        game.person_acts(run)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_only_a_proved_and_approved_commit_is_merged_through_one_pull_request(game):
    while (run := storage.load(RUN)).state not in ENDED:
        _take_a_turn(game)

    assert game.wrongs == []
    [pull] = game.world.repository.pulls()
    assert (pull.state, pull.merged_commit) == ("closed", run.merged_commit)
