"""Helm runs the suite itself."""

import contextlib

from helm_tools.proof.model import Cell
from helm_tools.proof.receipts import receipts_of
from helm_tools.proof.report import failure_text, flags_text
from helm_tools.run import change, pins, revert
from helm_tools.run import events as e
from helm_tools.run.change import target_commit
from helm_tools.run.work import Work
from helm_tools.run.worktree import ensure_worktree
from helm_tools.shared.errors import HelmError


def prove(work: Work) -> None:
    ensure_worktree(work)
    pins.remove_lifted(work)
    run = work.run
    base = _base(work)
    _keep_amended(work)
    if not run.packet.needs_proof:
        work.apply(e.Proved(base, None))
        return
    work.baseline.wait()  # it works in the same checkout
    proof = work.prover().prove(base, run.head)
    proof = revert.as_expected(work.repo, run.reverts, proof) if run.reverts else proof
    closed, still_open = pins.seen_in(work, proof)
    trouble = [still_open, flags_text(proof)] if proof.passed else [failure_text(proof), still_open]
    lacks = pins.lacks_named_tests(run, proof)
    work.apply(e.Proved(base, proof, "\n\n".join(filter(None, trouble)), closed, lacks))


def _keep_amended(work: Work) -> None:
    """Receipts name those commits."""
    run = work.run
    commits = {receipt.commit for receipt in receipts_of(run.id) if receipt.cell is Cell.MUST_PASS}
    commits |= {run.earlier.proof.commit} if run.earlier.proof else set()
    for commit in commits - {run.head}:
        with contextlib.suppress(HelmError):
            if not work.repo.is_ancestor(commit, run.head):
                work.keep(commit)


def _base(work: Work) -> str:
    """Where the run's own change starts. What a force-push took off the target is no part of it."""
    run, repo, repair = work.run, work.repo, work.run.round.repair
    if run.stack.trees:
        return run.base
    held = change.own_base(
        run, work.worktree, run.head, repair.merge if repair and repair.of_target else None
    )
    if not (run.published.pushed or repo.git("rev-list", "--merges", "-1", f"{held}..{run.head}")):
        return held
    shared = repo.merge_base(
        target_commit(repo, run.packet.pr_target, on_forge=work.forge is not None), run.head
    )
    return held if not repo.is_ancestor(held, shared) and repo.is_ancestor(held, run.head) else shared
