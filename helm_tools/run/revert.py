"""Undoes a merged run with git alone. `start.reverting` begins such a run, which calls no model."""

from dataclasses import replace

from helm_tools.forge.local.landing import landed_as
from helm_tools.git import submodules
from helm_tools.git.merging import Refused, commit_all, merged_tree
from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import commit_tree
from helm_tools.proof.model import FlagCode, Proof
from helm_tools.run import artifacts, change
from helm_tools.run import events as e
from helm_tools.run.record import Landed, Run
from helm_tools.run.status import title
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import some

_EXPECTED = (FlagCode.TESTS_LOST, FlagCode.OLD_TESTS_FAIL)


def landed(repo: Repo, run: Run) -> Landed:
    """The stretch of the target that a merged run added. A forge names only its last commit."""
    last = str(run.merged_commit)
    has_branch = bool(repo.commit(run.head) and repo.commit(run.base))
    if has_branch and (kept := landed_as(repo, run.head, last)):
        last, before = kept, run.base if kept == run.head else f"{kept}^"
    else:
        before = f"{last}~{_copies(repo, run, last) if has_branch else 1}"
    return Landed(run.id, repo.commit(before) or last, last)


def _copies(repo: Repo, run: Run, last: str) -> int:
    """A squash adds one commit. A rebase adds a copy of each, with its author, date and subject."""
    log = ("log", "--no-show-signature", "--format=%ae %at %s")
    own = repo.git(*log, "--no-merges", f"{run.base}..{run.head}", "--").split("\n")
    there = repo.git(*log, "--first-parent", f"-{len(own)}", last, "--").split("\n")
    most = max(1, next((index for index, each in enumerate(there) if each not in own), len(there)))
    if most == 1:
        return 1
    # The branch of a stacked run also holds the commits of those below it, which landed just before.
    whole = _changed_lines(repo, run.base, run.head)
    return next((n for n in range(1, most) if _changed_lines(repo, f"{last}~{n}", last) == whole), most)


def _changed_lines(repo: Repo, old: str, new: str) -> list[str]:
    patch = repo.diff(repo.commit(old) or old, new, options=("-U0",), whole=True)
    return [line for line in patch.split("\n") if not line.startswith(("@@", "index "))]


def reverted_tree(repo: Repo, what: Landed, tip: str, target: str) -> str:
    """The tree of `tip` without that change."""
    if not repo.is_ancestor(what.last, tip):
        message = f"{target} no longer holds {what.last:.7}, the merge of {what.run}"
        raise HelmError(message, "there is nothing to revert", code=Stop.REVERT_STUCK)
    tree = merged_tree(repo, tip, commit_tree(repo, repo.tree(what.before), [what.last], "Revert"))
    if tree is None:
        shared = set(repo.changed_files(what.before, what.last)) & set(repo.changed_files(what.last, tip))
        message = f"the revert of {what.run} conflicts with later changes to {some(sorted(shared)) or target}"
        task = f"Undo the change from {what.before:.12} to {what.last:.12}, and keep what came later"
        next_step = f'revert the later runs first, or give it to an agent: helmctl packet draft "{task}"'
        raise HelmError(message, next_step, code=Stop.REVERT_STUCK)
    if tree == repo.tree(tip):
        message = f"the change of {what.run} is already undone on {target}"
        raise HelmError(message, "there is nothing to revert", code=Stop.REVERT_STUCK)
    return tree


def commit(work: Work, what: Landed) -> e.Event:
    """In the worktree, so that the project's hooks and signing apply as to any commit."""
    run, worktree = work.run, work.worktree
    body = f"This reverts the run {what.run}: the change from {what.before} to {what.last}."
    artifacts.save(run.id, "pr.md", f"# {title(run)}\n\n{body}\n")
    if worktree.head() == run.base:
        tree = reverted_tree(work.repo, what, run.base, run.packet.pr_target)
        worktree.git("read-tree", "--reset", "-u", tree)
        submodules.update(worktree, only_known=work.policy.sandbox)
        try:
            commit_all(worktree, f"{title(run)}\n\n{body}", change.excludes_file(run, worktree))
        except Refused as refusal:
            message = f"git refused to commit the revert: {refusal.message}"
            raise HelmError(message, f"commit it in {worktree.path}", code=Stop.REVERT_STUCK) from None
    return e.HeadMoved(work.save_branch(), f"reverted {what.run}")


def as_expected(repo: Repo, what: Landed, proof: Proof) -> Proof:
    """A revert takes away the tests that came with the change. Any other flag stays for the person to see."""
    theirs = {*repo.changed_files(what.before, what.last), "suite"}
    expected = [it for it in proof.flags if it.code in _EXPECTED and it.id.partition(":")[2] in theirs]
    if not expected:
        return proof
    files = some(sorted({flag.id.partition(":")[2] for flag in expected}))
    note = f"As expected, the revert undoes what {what.run} did to the tests in {files}."
    flags = tuple(flag for flag in proof.flags if flag not in expected)
    return replace(proof, flags=flags, notes=(*proof.notes, note))
