"""Runs in this process, on real git and a forge. Plain functions play the models and the suite."""

import os
import time
from collections import Counter

from helm_tools.demo.script import guess
from helm_tools.forge.hosted import api
from helm_tools.packet.model import Packet
from helm_tools.proof.model import Proof
from helm_tools.review.model import Criterion, Verdict
from helm_tools.run import environment, lock, queue, storage, supervisor
from helm_tools.run import events as e
from helm_tools.run.look import tidy_late
from helm_tools.run.machine import Step
from helm_tools.run.record import Asks, Run, Stack
from helm_tools.run.session import comments
from helm_tools.run.state import ACTIVE
from helm_tools.run.steps import merge
from helm_tools.run.work import Work
from helm_tools.shared.stage import Stage
from tests.support import repos


def create(site, name, branch=None, below=(), test_command="true", **options):
    project = str(site.project)
    packet = Packet(
        "Add it", project, ("it works",), (), branch or name, test_command, "main", quick=True, **options
    )
    kept = environment.capture(os.environ, packet, site.policy)
    stack = Stack(tuple(below))
    storage.create(
        Run(id=name, project=project, created_at=time.time(), packet=packet, environment=kept, stack=stack)
    )


def stand_in(monkeypatch, players, before=lambda work, step: None):
    def preceded(step, take):
        return lambda work: (before(work, step), take(work))

    played = {Step.BUILD: players.build, Step.REVIEW: players.review, Step.SLEEP: lambda w: w.apply(e.Woke())}
    steps = {step: preceded(step, take) for step, take in (supervisor.STEPS | played).items()}
    monkeypatch.setattr(supervisor, "STEPS", steps)
    monkeypatch.setattr(comments, "ask", lambda _, said: [Asks(guess(each.text)) for each in said])
    monkeypatch.setattr(Work, "prover", lambda _: players)
    monkeypatch.setattr(Work, "rest", lambda *_: None)
    monkeypatch.setattr(queue, "dispatch", lambda own=(): None)
    monkeypatch.setattr(merge, "LONGEST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(api, "READ_PAUSES", (0, 0))


class OneStep(supervisor.Supervisor):
    def goes_on(self):
        return False


class Night:
    """Each task adds a line at the top of NEWS. The suite fails where "bad" and NEWS's "one" are together."""

    def __init__(self, site, monkeypatch):
        self.site, self.flags, self.edits = site, (), {}
        self.visits, self.resolutions = Counter(), Counter()
        stand_in(monkeypatch, self)
        monkeypatch.setattr(lock, "is_held", lambda _: True)

    def step(self, name):
        with Work(name) as work:
            OneStep(work).drive()
        if storage.load(name).state not in ACTIVE:
            tidy_late(name)

    def play(self, *names, until=lambda: False):
        """A step of each in turn, until all stand still. Their states."""
        for _ in range(150):
            active = [name for name in names if storage.load(name).state in ACTIVE]
            if not active or until():
                return [storage.load(name).state for name in names]
            for name in active:
                self.step(name)
        raise AssertionError("they go round in circles")

    def build(self, work):
        run, tree, repair = work.run, work.worktree.path, work.run.round.repair
        self.visits[run.id, run.stage] += 1
        if run.stage is Stage.IMPLEMENTATION and repair and repair.merge:
            self.resolutions[run.id] += 1
            work.worktree.attempt("merge", "--no-commit", repair.merge)
            lines = (tree / "NEWS").read_text().splitlines(keepends=True)
            repos.commit(tree, {"NEWS": "".join(line for line in lines if line[0] not in "<=>")})
        elif run.stage is Stage.IMPLEMENTATION:
            news = {"NEWS": f"{run.id}\n" + (tree / "NEWS").read_text()}
            repos.commit(tree, self.edits.pop(run.id, news))
        work.apply(e.StageFinished(run.stage, work.save_branch()))

    def review(self, work):
        self.visits[work.run.id, "review"] += 1
        work.apply(e.Reviewed(Verdict(work.run.head, "approve", "So.", (Criterion(True),))))

    def prove(self, base, head):
        repo = self.site.repo
        return Proof(head, base, not ("bad" in repo.files(head) and "one" in repo.read(head, "NEWS")))

    def prove_merged(self, commit):
        return Proof(commit, commit, self.prove(commit, commit).passed, flags=self.flags)

    def close(self):
        """There is no checkout to remove."""
