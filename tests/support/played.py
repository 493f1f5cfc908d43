"""Runs in this process, on a real forge and real git, with plain functions in place of the models."""

import os
import time

from helm_tools.packet.model import Packet
from helm_tools.policy.model import Limits
from helm_tools.proof.model import Proof
from helm_tools.review.model import Criterion, Verdict
from helm_tools.run import control, environment, storage, supervisor
from helm_tools.run import events as e
from helm_tools.run.look import look, tidy_late
from helm_tools.run.record import Run
from helm_tools.run.work import Work
from helm_tools.shared.stage import Stage
from tests.support import repos
from tests.support.night import stand_in

MOST_WAITS = 40


class Played:
    """Each proof passes unless `real_proofs` is set. A run that waits too often is taken to hang."""

    def __init__(self, site, monkeypatch):
        self.site, self.commits, self.repairs, self.waits = site, {}, [], []
        self.real_proofs, self.while_waiting = False, lambda run: None
        real = Work.prover
        stand_in(monkeypatch, self)
        monkeypatch.setattr(Work, "prover", lambda work: real(work) if self.real_proofs else self)
        monkeypatch.setattr(Work, "rest", lambda work, _: self._rest(work))

    def run(self, *commits, test_command="true", **fields):
        """Each of `commits` is a dict of files. It returns once the run has stopped."""
        number, project = len(self.commits) + 1, str(self.site.project)
        name = f"shop-{number:04}"
        self.commits[name] = commits or [{f"feature-{number}.py": "new\n"}]
        packet = Packet(
            "Add it", project, ("ok",), (), f"fix-{number}", test_command, "main", quick=True, **fields
        )
        kept = environment.capture(os.environ, packet, self.site.policy)
        run = Run(
            id=name, project=project, created_at=time.time(), packet=packet, limits=Limits(), environment=kept
        )
        storage.create(run)
        return self.drive(name)

    def drive(self, run_id):
        self.waits.clear()
        with Work(run_id) as work:
            supervisor.Supervisor(work).drive()
        tidy_late(run_id)
        stop = (run := storage.load(run_id)).hold.escalation
        assert not (stop and stop.code == "helm_error"), stop.evidence
        return run

    def approve(self, run):
        control.approve(run.id, run.head)
        return self.drive(run.id)

    def look(self, run):
        look(run.id)
        return self.drive(run.id)

    def _rest(self, work):
        self.waits.append(work.run.hold.blockers[0].code)
        assert len(self.waits) < MOST_WAITS, f"it waits for ever: {work.run.hold.blockers}"
        self.while_waiting(work.run)

    def build(self, work):
        run, tree = work.run, work.worktree.path
        assert not run.reverts, "a revert called an agent"
        if run.stage is Stage.IMPLEMENTATION:
            self.repairs += filter(None, [run.round.repair])
            commits = [{"repaired": f"{len(self.repairs)}\n"}] if run.round.repair else self.commits[run.id]
            for files in map(dict, commits):
                message = files.pop("MESSAGE", f"Change {', '.join(files)}")
                repos.commit(tree, files, message)
        work.apply(e.StageFinished(run.stage, work.save_branch()))

    def review(self, work):
        assert not work.run.reverts, "a revert called a reviewer"
        work.apply(e.Reviewed(Verdict(work.run.head, "approve", "So.", (Criterion(True),))))

    def prove(self, base, head):
        return Proof(head, base, True)

    def prove_merged(self, commit):
        return Proof(commit, commit, True)


def codes(run):
    return [blocker.code for blocker in run.hold.blockers]
