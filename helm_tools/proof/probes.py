"""Asks of each changed function: does any test run it, and would a stub pass in its place?"""

import contextlib

from helm_tools.proof.functions import Changed
from helm_tools.proof.model import Probed, ProbeResult, Survivor
from helm_tools.proof.mutants import mutants_of
from helm_tools.proof.trials import OutOfTime, Tests, Trials, Verdict
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import readable

UNREACHED = "no test runs it"


def probe(trials: Trials, functions: list[Changed], blind: bool) -> tuple[list[Probed], list[Survivor]]:
    """`blind`: the suite is known to pass with their files broken."""
    probed = [
        _record(each, *((ProbeResult.UNREACHED, UNREACHED) if blind else _probe(trials, each)))
        for each in functions
    ]
    checked = [
        each for each, done in zip(functions, probed, strict=True) if done.result is ProbeResult.CHECKED
    ]
    return probed, _survivors(trials, checked)


def _record(changed: Changed, result: ProbeResult, why: str) -> Probed:
    name, why = (redact(readable(text)) for text in (changed.function.name, why))
    return Probed(readable(changed.path), name, result, why, changed.function.line, changed.is_new)


def _probe(trials: Trials, changed: Changed) -> tuple[ProbeResult, str]:
    if changed.function.is_empty:
        return ProbeResult.NOT_PROBED, "its body is empty"
    try:
        return _Probe(trials, changed).result()
    except OutOfTime:
        return ProbeResult.NOT_PROBED, f"it did not fit in the {trials.budget:.0f} s that probes may take"


class _Probe:
    """Stubs come first: one that a test notices shows that the function is run, with no abort needed."""

    def __init__(self, trials: Trials, changed: Changed) -> None:
        self._trials, self._changed, self._function = trials, changed, changed.function
        self._reached = False

    def result(self) -> tuple[ProbeResult, str]:
        function, passing, noticed = self._function, list[str](), False
        if not self._trials.fits(self._trials.nearest(self._changed), len(function.stubs)):
            raise OutOfTime
        for stub in function.stubs:
            tests = self._trials.nearest(self._changed)
            verdict = self._run(tests, stub.text)
            if verdict is Verdict.PASSED and self._is_unreached(tests):
                return ProbeResult.UNREACHED, UNREACHED
            if verdict is Verdict.PASSED:
                verdict = self._confirm(tests, stub.text)
            if verdict is Verdict.NOTICED:
                self._reached = noticed = True
            elif verdict is Verdict.PASSED:
                passing.append(stub.shown)
                if len(passing) > 1 or not function.has_no_input or function.is_literal:
                    why = f"it can be replaced by `{passing[0]}`, and the tests still pass"
                    return ProbeResult.STUB_PASSES, why
        if not noticed:
            if self._is_unreached(self._trials.nearest(self._changed)):
                return ProbeResult.UNREACHED, UNREACHED
            return (
                ProbeResult.NOT_PROBED,
                "Helm has no stub for it that compiles and gets as far as the tests",
            )
        if function.is_literal and function.parameters:
            why = f"it ignores its arguments and always gives `{function.sole_result:.60}`, as a stub would"
            return ProbeResult.NOT_PROBED, why
        return ProbeResult.CHECKED, ""

    def _is_unreached(self, tests: Tests) -> bool:
        if self._reached:
            return False
        self._reached, aborted = True, self._function.aborted  # either way, it is asked once
        if (
            self._run(tests, aborted) is not Verdict.PASSED
            or self._confirm(tests, aborted) is not Verdict.PASSED
        ):
            return False
        # A test may expect a child process to fail, and take the abort for that. It would notice a stub.
        return all(self._run(tests, stub.text) is not Verdict.NOTICED for stub in self._function.stubs[:2])

    def _run(self, tests: Tests, text: str) -> Verdict:
        return self._trials.run(tests, self._changed.path, text)

    def _confirm(self, tests: Tests, text: str) -> Verdict:
        """What these tests let pass, another may notice."""
        if tests.is_whole:
            return Verdict.PASSED
        path = self._changed.path
        return self._trials.run(self._trials.whole(path), path, text, confirming=True)


def _survivors(trials: Trials, functions: list[Changed]) -> list[Survivor]:
    found = []
    with contextlib.suppress(OutOfTime):
        for mutant in mutants_of(functions):
            path = mutant.changed.path
            if trials.run(trials.nearest(mutant.changed), path, mutant.text) is Verdict.PASSED:
                found.append(Survivor(readable(path), mutant.line, mutant.change))
    return sorted(found, key=lambda each: (each.file, each.line))
