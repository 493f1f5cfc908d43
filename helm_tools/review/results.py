"""Looks tests up in a proof's receipts: those that a criterion names, and those that are pinned."""

import posixpath
from collections.abc import Collection
from dataclasses import replace

from helm_tools.git.repo import Repo
from helm_tools.languages.common.results import Case, Outcome, Results, combined
from helm_tools.proof.files import holds_cases
from helm_tools.proof.model import Cell, Proof, Receipt
from helm_tools.proof.passing import is_named
from helm_tools.proof.receipts import results_of
from helm_tools.review.model import Criterion, Pin
from helm_tools.shared.text import some

MOST_TESTS = 10  # that are kept for one criterion


def final_receipts(proof: Proof) -> list[Receipt]:
    """Each command's last run of the new tests on the new code."""
    own = (each for each in proof.receipts if each.cell in (Cell.QUICK, Cell.MUST_PASS, Cell.RETRY))
    return list({each.command: each for each in own}.values())


def final_results(proof: Proof | None) -> Results:
    return combined(filter(None, map(results_of, final_receipts(proof) if proof else ())))


def passing(results: Results) -> list[str]:
    """Without their parameters. One set of them may be skipped, and none may fail."""
    failed = {case.stem for case in results.failures}
    passed = dict.fromkeys(case.stem for case in results.cases if case.outcome is Outcome.PASSED)
    return [test for test in passed if test not in failed]


def likely(proof: Proof, results: Results, changed: Collection[str]) -> list[str]:
    """The passing tests that a criterion may name, best first. An inherited one is in no changed file."""
    was_red = _was_red(proof, results)
    near = was_red | {case.stem for case in results.cases if case.file in changed}
    return sorted((test for test in passing(results) if test in near), key=lambda test: test not in was_red)


def _was_red(proof: Proof, results: Results) -> set[str]:
    return {*proof.red_to_green, *(case.stem for case in results.cases if case.id in proof.red_to_green)}


def tied(criterion: Criterion, proof: Proof | None, results: Results) -> tuple[Criterion, list[str]]:
    """The criterion with its tests as the receipts name them, and the names that no passing test has."""
    if not (proof and results.named and criterion.met):
        return replace(criterion, tests=()), []
    passed, found, unknown = set(passing(results)), list[str](), []
    for name in criterion.tests:
        meant = [case.stem for case in results.cases if _is_meant(case, name) and case.stem in passed]
        found += meant
        unknown += [] if meant else [name]
    tests = tuple(dict.fromkeys(found))[:MOST_TESTS]
    was_red = _was_red(proof, results)
    return replace(criterion, tests=tests, failed_before=tuple(t for t in tests if t in was_red)), unknown


def _is_meant(case: Case, name: str) -> bool:
    spellings = (case.stem, case.file, case.name, f"{case.file}::{case.name}")
    if case.outcome is not Outcome.PASSED or not name:
        return False
    return name in spellings or is_named(case.id, [name])


def why_open(pin: Pin, repo: Repo, proof: Proof, results: Results) -> str:
    """Empty if the proof shows the pinned file unchanged, and its tests passing."""
    blob = blob_at(repo, proof.commit, pin.path)
    if not blob:
        return "it is not in the commit"
    if blob != pin.blob:
        return "it was changed"
    if pin.test.failing != (pin.path,):
        missing = [test for test in pin.test.failing if not _passed_in(pin.path, test, results)]
        return f"the suite did not show {some(missing)} passing" if missing else ""
    # This runner names no passing test. So the suite must pass, and select its tests as it did before.
    if not proof.passed:
        return "the suite fails"
    since = repo.changed_files(pin.commit, proof.commit)
    harness = [name for name in proof.test_files if name in since and name != pin.path]
    if harness := [name for name in harness if not holds_cases(name)]:
        return f"the runner does not name its tests, and {some(harness)} changed, which may leave it out"
    return ""


def _passed_in(path: str, test: str, results: Results) -> bool:
    """A test of the same name in another file is not this one."""
    own = (case for case in results.cases if case.id == test and may_be_in(path, case))
    return {case.outcome for case in own} == {Outcome.PASSED}


def may_be_in(path: str, case: Case) -> bool:
    """Some runners give no file, or only its name."""
    return not case.file or posixpath.basename(case.file) == posixpath.basename(path)


def blob_at(repo: Repo, commit: str, path: str) -> str:
    return repo.attempt("rev-parse", "--verify", "--quiet", f"{commit}:{path}").out.strip()
