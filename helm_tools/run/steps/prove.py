"""Helm runs the suite itself."""

from helm_tools.proof.report import failure_text, flags_text
from helm_tools.run import change
from helm_tools.run import events as e
from helm_tools.run.change import target_commit
from helm_tools.run.work import Work
from helm_tools.run.worktree import ensure_worktree


def prove(work: Work) -> None:
    run = work.run
    ensure_worktree(work)
    base = change.own_base(run, work.worktree, run.head)
    if work.repo.git("rev-list", "--merges", "-1", f"{base}..{run.head}") or run.published.pushed:
        # The branch may have taken in more of the target, which is no part of its change.
        target = target_commit(work.repo, run.packet.pr_target, on_forge=work.forge is not None)
        base = work.repo.merge_base(target, run.head)
        if not work.repo.is_ancestor(run.base, base) and work.repo.is_ancestor(run.base, run.head):
            base = run.base  # what a force-push took off the target must not pass for part of the change
    if not run.packet.needs_proof:
        work.apply(e.Proved(base, None))
        return
    work.baseline.wait()  # it works in the same checkout
    proof = work.prover().prove(base, run.head)
    work.apply(e.Proved(base, proof, flags_text(proof) if proof.passed else failure_text(proof)))
