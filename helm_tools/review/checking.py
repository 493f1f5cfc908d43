"""Checks a reviewer's word: runs the tests of its blockers, and looks up those of its criteria.

It takes a verdict, so it serves whichever program gave one.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from helm_tools.git.repo import Repo
from helm_tools.git.snapshot import commit_tree
from helm_tools.languages.common.results import Outcome
from helm_tools.proof import log
from helm_tools.proof.files import is_code, is_runner_config, is_test_file
from helm_tools.proof.model import Proof
from helm_tools.proof.passing import CANNOT_LOAD
from helm_tools.proof.report import failure_text
from helm_tools.review.model import Finding, Pin, Reproduction, Verdict
from helm_tools.review.request import ReviewRequest
from helm_tools.review.results import final_receipts, final_results, may_be_in, tied
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import one_line, some

MOST_TESTS = 3  # in one verdict, as each costs a run of the suite
LONGEST_TEST = 20_000  # characters

Prove = Callable[[str, str], Proof]  # from a base and a head


@dataclass(frozen=True)
class Checked:
    verdict: Verdict | None
    problem: str = ""  # why there is none, for the reviewer's next try
    pins: tuple[Pin, ...] = ()  # new ones; they hold though the rest of the answer does not


class Refuted(Exception):
    """A test does not show what its blocker says."""


def check(verdict: Verdict, request: ReviewRequest, prove: Prove) -> Checked:
    named = any(each.tests for each in verdict.criteria)
    results = final_results(request.proof if named else None)
    ties = [tied(each, request.proof, results) for each in verdict.criteria]
    problems = [
        f"criterion {number} names {some(unknown)}, and no such test passed on this commit"
        for number, (_, unknown) in enumerate(ties, 1)
        if unknown
    ]
    new, refuted = _run_objections(verdict, request, prove)
    if problems := [*refuted, *problems]:
        return Checked(None, _told(problems, verdict), new)
    verdict = replace(verdict, criteria=tuple(criterion for criterion, _ in ties))
    fresh = [pin for pin in (*request.pins, *new) if pin.commit == verdict.commit and not pin.lifted]
    return Checked(_with_pins(verdict, fresh), pins=new)


def _run_objections(
    verdict: Verdict, request: ReviewRequest, prove: Prove
) -> tuple[tuple[Pin, ...], list[str]]:
    seen, pins, refuted = {pin.path for pin in request.pins if not pin.lifted}, list[Pin](), list[str]()
    for finding in verdict.blockers if request.proof and not request.packet.untested else ():
        if not (test := finding.test) or test.path in seen:
            continue
        seen.add(test.path)
        try:
            if len(pins) + len(refuted) >= MOST_TESTS:
                raise Refuted(f"was not run, as a verdict may bring {MOST_TESTS} tests")
            failing = _failing(test, request, prove)
            pins.append(
                Pin(replace(test, failing=failing), f"{finding.place}: {finding.text}", verdict.commit)
            )
        except Refuted as why:
            refuted.append(f"the test {one_line(test.path, 200)} {why}")
    return tuple(pins), refuted


def _with_pins(verdict: Verdict, pins: list[Pin]) -> Verdict:
    """A finding keeps only a test that Helm saw fail, and no second answer drops one."""
    tests = {pin.path: pin.test for pin in pins}
    findings = [replace(each, test=each.test and tests.get(each.test.path)) for each in verdict.findings]
    said = {each.test.path for each in findings if each.test and each.severity == "blocker"}
    findings += [
        Finding("", None, "blocker", pin.objection, pin.test) for pin in pins if pin.path not in said
    ]
    return replace(verdict, verdict="fix" if pins else verdict.verdict, findings=tuple(findings))


def _told(problems: list[str], verdict: Verdict) -> str:
    """The next try is a fresh session, which must not lose what was right in this one."""
    findings = [f"- {each.severity}, {each.place}: {each.text}" for each in verdict.findings]
    return "\n".join([*problems, "", f"That answer was {verdict.verdict}: {verdict.summary}", *findings])


def fault_in_test(test: Reproduction, request: ReviewRequest) -> str:
    """Why this file may not join the branch. Empty if it may."""
    path, packet = test.path, request.packet
    parts = path.casefold().split("/")
    if not path.isprintable() or "\\" in path or len(path.encode()) > 240 or {"", ".", ".."} & {*parts}:
        return "needs a plain path from the repository's root, inside the checkout"
    is_test = is_test_file(path) or GitIgnoreSpec.from_lines(packet.test_paths).match_file(path)
    if not (is_test and is_code(path)) or is_runner_config(path) or any(p.startswith(".") for p in parts):
        return "is not named as a file of tests is"
    if GitIgnoreSpec.from_lines(packet.protected_paths).match_file(path):
        return "is in a protected path"
    ours = "/".join(parts)
    for name in (each.casefold() for each in request.repo.files(request.commit)):  # macOS ignores case
        if name == ours or ours.startswith(f"{name}/") or name.startswith(f"{ours}/"):
            return f"must be a new file in a real folder, and the commit has {name}"
    if len(test.content) > LONGEST_TEST:
        return f"is longer than {LONGEST_TEST:,} characters"
    return "holds what looks like a secret" if redact(test.content) != test.content else ""


def _failing(test: Reproduction, request: ReviewRequest, prove: Prove) -> tuple[str, ...]:
    """The file's tests that fail. Just its path, if the runner will not say later that they passed."""
    if fault := fault_in_test(test, request):
        raise Refuted(fault)
    trial = prove(request.commit, _with_file(request.repo, request.commit, test))
    if not final_receipts(trial):  # the author may not edit it, so it must pass the linters as it is
        raise Refuted(f"was not run: {trial.reason}\n{failure_text(trial)}")
    before, after, receipt = final_results(request.proof), final_results(trial), final_receipts(trial)[-1]
    known = {case.stem for case in before.cases}
    own = [c for c in after.cases if c.file == test.path or (c.stem not in known and may_be_in(test.path, c))]
    output = log.tail(Path(receipt.log), 3000)
    if receipt.timed_out or receipt.setup_failed:
        raise Refuted(f"shows nothing: {trial.reason}")
    if failed := tuple(case.id for case in own if case.outcome is Outcome.FAILED):
        return tuple(dict.fromkeys(failed)) if after.named else (test.path,)
    if any(case.outcome is Outcome.PASSED for case in own) and not any(case.failed for case in own):
        raise Refuted("passes on this commit, so it shows no fault")
    if receipt.green or trial.passed:
        raise Refuted(f"{'was not run' if after.named else 'passes, or was not run'} by `{receipt.command}`")
    if after.runner or CANNOT_LOAD.search(output):
        raise Refuted(f"cannot load, so it shows no fault. The suite ended:\n{output}")
    return (test.path,)


def _with_file(repo: Repo, commit: str, test: Reproduction) -> str:
    blob = repo.git("hash-object", "-w", "--stdin", stdin=test.content)
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        repo.git("read-tree", commit, env=index)
        repo.git("update-index", "--add", "--cacheinfo", test.mode, blob, test.path, env=index)
        tree = repo.git("write-tree", env=index)
    return commit_tree(repo, tree, [commit], "Trial of a reviewer's test")
