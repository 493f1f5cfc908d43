"""A run's pinned tests: they join the branch, each proof is searched for them, and a lifted one leaves."""

import re
from dataclasses import replace

from helm_tools.git.merging import commit_without_hooks
from helm_tools.proof.model import Proof
from helm_tools.review.model import Pin
from helm_tools.review.results import blob_at, final_results, passing, why_open
from helm_tools.review.rules import wants_repair
from helm_tools.run import events as e
from helm_tools.run.record import Run
from helm_tools.run.reports import without_code
from helm_tools.run.work import Work
from helm_tools.run.worktree import require_own_branch
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.stage import WRITING_STAGES
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import clipped

LONGEST_DISPUTE = 6000
_DISPUTE = re.compile(r"^ {0,3}(?:#{1,3} *\**|\*\*)Disputes?\b[*: ]*(?P<rest>.*)$", re.M | re.I)
_NOTHING = re.compile(r"\W*(?:(?:none|nothing|n/a|no disputes?)\W*)?", re.I)


def join(work: Work) -> None:
    """Commit those that the branch has never held. The hooks would refuse a red test, or rewrite it."""
    worktree = work.worktree
    for pin in work.run.pins if work.run.stage in WRITING_STAGES else ():
        if pin.lifted or (pin.blob and not worktree.attempt("cat-file", "-e", pin.blob).code):
            continue
        require_own_branch(work)
        file = worktree.path.resolve() / pin.path
        if file.resolve() != file or worktree.path.resolve() not in file.parents:
            message = f"the pinned test {pin.path} would be written through a link, or outside the worktree"
            raise HelmError(message, f"remove that link in {worktree.path}", code=Stop.GIT_FAILED)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(pin.test.content, encoding="utf-8")
        file.chmod(int(pin.test.mode[-3:], 8))
        commit_without_hooks(worktree, pin.path, "Add a test from the review")
        work.apply(e.Pinned(replace(pin, blob=blob_at(worktree, work.save_branch(), pin.path))))


def remove_lifted(work: Work) -> None:
    """A test that was ruled wrong leaves the branch, unless the author has made it their own."""
    worktree = work.worktree
    for pin in work.run.pins:
        if not (pin.lifted and pin.blob):
            continue
        require_own_branch(work)
        if blob_at(worktree, "HEAD", pin.path) == pin.blob:
            (worktree.path / pin.path).unlink(missing_ok=True)
            commit_without_hooks(worktree, pin.path, "Remove a test that was ruled wrong")
        if (head := work.save_branch()) != work.run.head:
            work.apply(e.HeadMoved(head, f"removed {pin.path}, whose pin is lifted"))
        work.apply(e.Pinned(replace(pin, blob="")))


def seen_in(work: Work, proof: Proof) -> tuple[tuple[str, ...], str]:
    """The paths of the pins that the proof closes, and what the testing stage is told of the others."""
    pins = [pin for pin in work.run.pins if not pin.lifted]
    results = final_results(proof if pins else None)
    reasons = {pin: why_open(pin, work.repo, proof, results) for pin in pins}
    closed = tuple(pin.path for pin, why in reasons.items() if not why)
    return closed, "\n".join(_trouble(pin, why) for pin, why in reasons.items() if why)


def _trouble(pin: Pin, why: str) -> str:
    restore = f" `git cat-file blob {pin.blob:.12}` prints it as it must be." if pin.blob else ""
    return (
        f"the pinned test {pin.path} is still open: {why}\nIt must run and pass unchanged.{restore} "
        f"If it is wrong, say why under `## Dispute`. The reviewer said: {pin.objection}"
    )


def lacks_named_tests(run: Run, proof: Proof) -> bool:
    """Whether a verdict that was carried over an update rests on a test that did not pass this time."""
    verdict = run.candidate.verdict if run.candidate.carried_from else None
    named = {test for each in (verdict.criteria if verdict else ()) for test in each.tests}
    return bool(named) and not named <= set(passing(final_results(proof)))


def dispute_in(report: str, run: Run) -> e.Disputed | None:
    """It is about the pins that it names, or else about all that are open."""
    prose = without_code(report)
    paths = [pin.path for pin in run.pins if not pin.lifted]
    was_refused = run.last_verdict and wants_repair(run.last_verdict)
    if not (found := _DISPUTE.search(prose)) or not (paths or was_refused):
        return None
    after = re.compile(r"^#{1,2} ", re.M).search(prose, found.end())
    text = report[found.start("rest") : after.start() if after else None].strip()
    if _NOTHING.fullmatch(text):
        return None
    named = [path for path in paths if path.rpartition("/")[2] in text]
    return e.Disputed(
        clipped(redact(text), LONGEST_DISPUTE), tuple(named or (pin.path for pin in run.open_pins))
    )
