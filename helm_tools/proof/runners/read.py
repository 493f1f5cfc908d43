"""Turns a command's log and reports into per-test results, whichever runners it started."""

import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from helm_tools.proof import log as logs
from helm_tools.proof.results import Case, Results, combined
from helm_tools.proof.runners import compiled, javascript, python, tap, workspaces
from helm_tools.proof.runners.junit import read_report
from helm_tools.proof.runners.sources import Sources
from helm_tools.shared.secrets import redact

Reader = Callable[[Iterable[str], Sources], Results]
# A reader is used only if its runner's summary is there: a test may print anything.
READERS: dict[Reader, re.Pattern[str]] = {
    python.read_pytest: python.PYTEST,
    python.read_unittest: python.UNITTEST,
    tap.read_tap: tap.TAP,
    tap.read_spec: tap.SPEC,
    javascript.read_jest: javascript.JEST,
    javascript.read_vitest: javascript.VITEST,
    javascript.read_mocha: javascript.MOCHA,
    compiled.read_go: compiled.GO,
    compiled.read_cargo: compiled.CARGO,
}
_STOPPED_EARLY = re.compile(
    r"^!+ (?:stopping after|Interrupted|_pytest\.outcomes\.Exit)|^\W*ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL",
    re.MULTILINE,
)
_RERUN = re.compile(
    r"^RERUN (\S+)|^(\S+::\S+) RERUN\b|^(?:=+ )?\d+ passed, .*\b(\d+ rerun) in ", re.MULTILINE
)


def read_results(
    log: Path, reports: Sequence[Path], sources: Sources, checkout: Path, *, reports_only: bool = False
) -> Results:
    """`reports_only`: the reports cover the whole command, so its output would count each test again."""
    readers: set[Reader] = set()
    partial, in_packages, reruns = False, False, []
    for block in logs.blocks(log):
        readers.update(reader for reader, summary in READERS.items() if summary.search(block))
        partial = partial or bool(_STOPPED_EARLY.search(block))
        in_packages = in_packages or bool(workspaces.STARTED.search(block))
        reruns += ["".join(groups) for groups in _RERUN.findall(block)]
    reported = combined(read_report(report, sources) for report in reports)
    if reported.runner:
        readers = set() if reports_only else readers - {python.read_pytest}
    prefix = f"{checkout}/"
    printed = [
        reader((line.replace(prefix, "") for line in logs.lines(log)), sources)
        for reader in READERS
        if reader in readers
    ]
    if in_packages and not reported.runner:
        printed += _by_package(log, sources, checkout)
    results = combined([reported, *printed])
    return replace(
        results,
        cases=tuple(_portable(case, checkout) for case in results.cases),
        partial=results.partial or partial,
        retried=(*results.retried, *([test for test in reruns if "::" in test] or reruns)),
    )


def _by_package(log: Path, sources: Sources, checkout: Path) -> list[Results]:
    with tempfile.TemporaryDirectory() as scratch:
        return [
            workspaces.of_package(read_results(own, [], sources.within(folder), checkout), folder)
            for folder, own in workspaces.split(logs.lines(log), Path(scratch))
        ]


def _portable(case: Case, checkout: Path) -> Case:
    """An id must be the same in another run's checkout, and safe to publish."""
    if len(case.id) < 12:
        return case
    return replace(case, id=redact(case.id.replace(f"{checkout}/", "").replace(str(checkout), ".")))
