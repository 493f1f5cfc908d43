"""Whatever happens around a pull request, Helm merges only what was proved and approved, and opens one.

The supervisor's loop, the machine, the store, the gate and the steps that prepare, prove, publish and merge
are real, on real git and the GitHub stand-in. Dice play the agents, the suite and the reviewer.
In a third of the games the run is stacked on another. In a quarter, CI skips drafts and starts late.
An approval may come after the target has moved on.
MERGE_PROPERTY_SEEDS=200 tries more seeds.
"""

import contextlib
import os
import random

import pytest

from helm_tools.proof.model import Flag, FlagCode, Proof
from helm_tools.review.model import Criterion, Finding, FlagAnswer, Verdict
from helm_tools.run import control, storage, supervisor
from helm_tools.run import events as e
from helm_tools.run.look import look, tidy_late
from helm_tools.run.machine import Step
from helm_tools.run.state import ACTIVE, ENDED, State
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from tests.support import repos
from tests.support.bystanders import BRANCH, World, suite_passes
from tests.support.forges import OWNER, project_on
from tests.support.night import create, stand_in

SEEDS = int(os.environ.get("MERGE_PROPERTY_SEEDS", 12))
MOST_STEPS = 200
RUN, LOWER = "shop-0001", "lower"
OWN_FILES = ("feature", "theirs", "broken", "protected")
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
        self.seed, self.has_late_ci = seed, seed % 4 == 1
        self.has_ci &= not self.has_late_ci
        self.is_stacked, self.lower_approved = seed % 3 == 2, False
        if self.is_stacked:
            self.deeds += dice.choices([self.revises_lower, self.approves_lower, self.approves_early], k=2)
        self._land, site.repository.land = site.repository.land, self._judged_landing

    def crashes(self):
        self.crashes_at = self.dice.choice([e.Published, e.Announced, e.Merged, e.HeadMoved])

    def ci_result(self, commit, job, attempt):
        ours = commit == self.world.tip
        return "failure" if ours and random.Random(f"{self.seed} {self.steps}").random() < 0.15 else "success"

    def serves_lower(self, work):
        self.steps += 1
        assert self.steps < MOST_STEPS, "the lower run goes round in circles"
        if self.has_ci and work.run.state is State.WAITING and (tip := self.world.repository.tip(LOWER)):
            self.world.site.set_check(tip, "ci", "green")

    def revises_lower(self):
        if storage.load(LOWER).state is State.READY:
            self.lower_approved = False
            control.revise(LOWER, "Once more")

    def approves_lower(self):
        if storage.load(LOWER).state is State.READY:
            self.lower_approved = True
            control.approve(LOWER)

    def approves_early(self):
        if (run := storage.load(RUN)).state is State.READY:
            self.approves(run)

    def approves(self, run):
        """Perhaps hours after Helm last looked."""
        if self.dice.random() < 0.4:
            self.dice.choice([self.world.moves_target, self.world.adds_a_clash])()
        self.person_approved.add(run.head)
        outruns = any(each.code == "target_outruns" for each in run.hold.blockers)
        if outruns and "clash" not in self.world.files("main"):
            self.outrun_accepted.add(run.head)
        control.approve(RUN, run.head)

    def holds_for(self, heads, head):
        """In a stack, also for a commit whose own change is the same."""

        def own(commit):
            return self.world.site.repo.git("ls-tree", commit, "--", *OWN_FILES)

        return head in heads or (self.is_stacked and own(head) in map(own, heads))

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
        if run.id == LOWER:
            if run.stage is Stage.IMPLEMENTATION:
                repos.commit(tree, {"lower": f"{self.dice.random()}\n"})
        elif run.stage is Stage.IMPLEMENTATION:
            self.heard |= set(run.round.repair.feedback if run.round.repair else ())
            if run.round.repair and run.round.repair.merge:
                work.worktree.attempt("merge", "--no-edit", "-X", "ours", run.round.repair.merge)
            lie = {"broken": ""} if self.dice.random() < 0.15 else {}
            repos.commit(tree, {"feature": f"{self.dice.random()}\n"} | lie)
        elif run.stage is Stage.TESTING and run.progress.failure:
            repos.commit(tree, {name: None for name in ("broken", "clash") if (tree / name).exists()})
        work.apply(e.StageFinished(run.stage, work.save_branch()))

    def prove(self, base, head):
        proof = self.prove_merged(head)
        self.proved |= {head} if proof.passed else set()
        self.flagged |= (
            {head} if self.dice.random() < 0.2 and "feature" in self.world.site.repo.files(head) else set()
        )
        return Proof(head, base, proof.passed, flags=(FLAG,) if head in self.flagged else ())

    def prove_merged(self, commit):
        return Proof(commit, commit, suite_passes(self.world.site.repo.files(commit)))

    def close(self):
        """The proof has no checkout to remove."""

    def review(self, work):
        head = work.run.head
        if work.run.id == LOWER:
            return work.apply(e.Reviewed(Verdict(head, "approve", "So.", (Criterion(True),))))
        [word] = self.dice.choices(["approve", "fix", "blocker", "no criteria"], [14, 1, 1, 1])
        justified = self.dice.random() < 0.3
        self.approved = self.approved | {head} if word == "approve" else self.approved - {head}
        answers = (FlagAnswer(FLAG.id, True, "Intended."),) if justified and head in self.flagged else ()
        self.flagged -= {head} if justified else set()
        criteria = () if word == "no criteria" else (Criterion(True),)
        findings = (BLOCKER,) if word == "blocker" else ()
        decision = "fix" if word == "fix" else "approve"
        return work.apply(e.Reviewed(Verdict(head, decision, "So.", criteria, findings, answers)))

    def person_acts(self, run):
        """Once the run has stopped, people give it what it says it needs."""
        code, world = (run.hold.escalation or run.hold.blockers[0]).code, self.world
        assert code != "helm_error", run.hold.escalation.evidence
        if code in ("needs_approval", "flags", "draft", "target_outruns", "target_rewritten"):
            self.approves(run)
        elif code == "below":
            self.approves_lower()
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
        if pull.branch == LOWER:
            self.wrongs += [] if self.lower_approved else ["merged the lower run without its approval"]
            return commit
        files, check = world.files(commit), world.checks.get(head)
        by_person = self.holds_for(self.person_approved, head)
        needs = {
            "a passing proof": head in self.proved,
            "a reviewer's approval": self.holds_for(self.approved, head),
            "the target as its base": pull.target == "main",
            "the run below it having merged": not self.is_stacked
            or storage.load(LOWER).state is State.MERGED,
            "leaving the work below as it merged": ("lower" in files) == ("lower" in before)
            or (by_person and bool(world.withdrawn)),
            "an answer to its flag": head not in self.flagged
            or by_person
            or (head not in self.approved and self.is_stacked),
            "approval": by_person or not self.asks_first,
            "green checks": check == "green" or (not check and (by_person or not self.has_ci)),
            "the end of CI": not self.has_late_ci or world.repository.actions.passed(head),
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
        if made.has_late_ci:
            site.late_ci(made.ci_result)
        site.push("main", {"regretted": "by its author\n"} | ci)
        site.protect("main", up_to_date=made.dice.random() < 0.15)
        _stand_in_for_the_slow_parts(monkeypatch, made)
        if made.is_stacked:
            create(site, LOWER, merge="ask")
        merge, below = "ask" if made.asks_first else "when_clean", [LOWER] * made.is_stacked
        create(site, RUN, BRANCH, below, merge=merge, protected_paths=("protected",))
        yield made


def _stand_in_for_the_slow_parts(monkeypatch, game):
    def apply(work, event, record=Work.apply):
        if type(event) is game.crashes_at:
            game.crashes_at = None
            raise Crash
        return record(work, event)

    stand_in(
        monkeypatch,
        game,
        lambda work, step: game.before(step) if work.run.id == RUN else game.serves_lower(work),
    )
    monkeypatch.setattr(Work, "apply", apply)


def _move_lower(game):
    """Its person answers whatever it stops at, and approves only when the game says."""
    run = storage.load(LOWER)
    if run.state is State.ESCALATED:
        control.approve(LOWER) if run.hold.escalation.code == "target_rewritten" else control.resume(LOWER)
        game.lower_approved |= run.hold.escalation.code == "target_rewritten"
    with contextlib.suppress(Crash), Work(LOWER) as work:
        supervisor.Supervisor(work).drive()
    control.revive(LOWER)
    tidy_late(LOWER)


def _take_a_turn(game):
    while game.is_stacked and storage.load(LOWER).state in (*ACTIVE, State.ESCALATED):
        _move_lower(game)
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
    [pull] = [each for each in game.world.repository.pulls() if each.branch == BRANCH]
    assert (pull.state, pull.merged_commit) == ("closed", run.merged_commit)
