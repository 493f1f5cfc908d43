"""Asks test runners for per-test results, and reads what they report, whichever a command starts."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from helm_tools.languages import LANGUAGES, any_of, language_of
from helm_tools.languages.common.language import REPORTS, Runner
from helm_tools.languages.common.results import Case, Outcome, Results, Sources, combined, failure_kind
from helm_tools.proof import log
from helm_tools.shared.secrets import redact

RUNNERS = [runner for language in LANGUAGES for runner in language.runners]
_LOAD_ERROR = any_of(language.load_error for language in LANGUAGES).pattern
_NOT_A_FAILURE = any_of(language.not_a_failure for language in LANGUAGES)
_UNKNOWN = "JUnit XML"  # as the name of a runner
_STOPPED_EARLY = any_of(language.stopped_early for language in LANGUAGES)
_RERUN = any_of(language.rerun for language in LANGUAGES)
_REPORT_OPTION = any_of(language.report_option for language in LANGUAGES)
# A shell takes these for one star, and `Path.glob` refuses them.
_STARS_IN_A_NAME = re.compile(r"(?<=[^/])\*\*+|\*\*+(?=[^/])")
# pnpm runs a workspace's packages at once, and starts each line of their output with the package.
_PACKAGE_STARTED = re.compile(r"^(\S+) ([\w:.-]+)\$ ", re.MULTILINE)


def verbose_command(command: str, checkout: Path) -> str:
    for language in LANGUAGES:
        command = language.verbose_command(command, checkout)
    return command


def _groups(pattern: re.Pattern[str], text: str) -> list[str]:
    return ["".join(found.groups("")) for found in pattern.finditer(text)]


def _is_report(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return b"<testsuite" in file.read(4096)
    return False


class Reports:
    """The JUnit reports of one cell: those that Helm asks for, and those that the packet or command names."""

    def __init__(self, checkout: Path, command: str, junit_xml: str | None) -> None:
        self._checkout = checkout
        self._patterns = [junit_xml] if junit_xml else _groups(_REPORT_OPTION, command)
        self.folder = checkout / REPORTS
        self.collected: list[Path] = []
        self.folder.mkdir(exist_ok=True)
        (self.folder / ".gitignore").write_text("*\n")
        for stale in self.named():  # a report that was committed proves nothing
            stale.unlink()

    def collect(self) -> None:
        """Set a finished report aside, or a second runner in the same command would overwrite it."""
        for path in (self._checkout / language.report for language in LANGUAGES if language.report):
            with contextlib.suppress(OSError), path.open("rb") as report:
                report.seek(max(report.seek(0, os.SEEK_END) - 20, 0))
                if report.read().rstrip().endswith(b"</testsuites>"):
                    self.collected.append(path.rename(self.folder / f"{len(self.collected)}.xml"))

    def named(self) -> list[Path]:
        found: list[Path] = []
        for pattern in self._patterns:
            if Path(pattern).is_absolute() or not Path(pattern).parts:
                found.append(Path(pattern))
            elif (self._checkout / pattern).is_dir():
                found += sorted((self._checkout / pattern).rglob("*.xml"))
            else:
                found += sorted(self._checkout.glob(_STARS_IN_A_NAME.sub("*", pattern)))
        return [path for path in found if _is_report(path)]


def read_results(
    output: Path, reports: Sequence[Path], sources: Sources, checkout: Path, *, reports_only: bool = False
) -> Results:
    """`reports_only`: the reports cover the whole command, so its output would count each test again."""

    reported = combined(read_report(report, sources) for report in reports)
    runners = [runner for runner in RUNNERS if not (reported.runner and (reports_only or runner.has_report))]
    for index, runner in enumerate(runners):
        own = _own_reports(runner, checkout, sources, reports)
        if own.runner or (runner.report and _UNKNOWN in reported.runner):
            reported, runners[index] = combined([reported, own]), _only_unloaded(runner)

    def blocks() -> Iterator[str]:
        return (block.replace(f"{checkout}/", "") for block in log.blocks(output))

    results = _read_output(blocks, runners, sources, reported)
    return replace(results, cases=tuple(_portable(case, checkout) for case in results.cases))


def _own_reports(runner: Runner, checkout: Path, sources: Sources, done: Sequence[Path]) -> Results:
    """Those written since the command began: one that was committed, or left by set-up, proves nothing."""
    if not (report := runner.report):
        return Results()
    matches = filter(None, map(re.compile(report.module).fullmatch, sources))
    folders = sorted({found[1] for found in matches}) if report.module else [""]
    parts = []
    with contextlib.suppress(OSError):
        began = (checkout / REPORTS / ".gitignore").stat().st_mtime_ns
        for path in sorted(path for folder in folders for path in (checkout / folder).glob(report.glob)):
            if path.stat().st_mtime_ns > began and path not in done:
                parts.append((report.read or read_report)(path, sources))
    results = combined(parts)
    return replace(results, runner=runner.name) if results.runner else results


def _only_unloaded(runner: Runner) -> Runner:
    """Its report has the tests that ran, and nothing of those that did not compile."""

    def read(lines: Iterable[str], sources: Sources) -> Results:
        results = runner.read(lines, sources)
        cases = tuple(case for case in results.cases if case.outcome is Outcome.UNLOADED)
        return Results(runner.name, cases, partial=results.partial) if cases else Results()

    return replace(runner, read=read)


def _read_output(
    blocks: Callable[[], Iterable[str]], runners: list[Runner], sources: Sources, reported: Results
) -> Results:
    seen: set[Runner] = set()
    partial, in_packages, reruns = False, False, []
    for block in blocks():
        seen.update(runner for runner in runners if runner.summary.search(block))
        partial = partial or bool(_STOPPED_EARLY.search(block))
        in_packages = in_packages or bool(_PACKAGE_STARTED.search(block))
        reruns += _groups(_RERUN, block)
    parts = [reported, *(runner.read(_lines(blocks()), sources) for runner in runners if runner in seen)]
    if in_packages and not reported.runner:
        parts += [
            _read_package(name, lines, sources) for name, lines in _by_package(_lines(blocks())).items()
        ]
    results = combined(parts)
    retried = (*results.retried, *([test for test in reruns if "::" in test] or reruns))
    return replace(results, partial=results.partial or partial, retried=retried)


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    for block in blocks:
        yield from (line[: log.LONGEST_LINE].rstrip() for line in block.removesuffix("\n").split("\n"))


def _by_package(lines: Iterable[str]) -> dict[str, list[str]]:
    """The lines under each prefix, which is a package's folder and its script."""
    packages: dict[str, list[str]] = {}
    for line in lines:
        prefix, _, rest = f"{line} ".partition(": ")
        if prefix in packages:
            packages[prefix].append(rest[:-1])
        elif found := _PACKAGE_STARTED.match(line):
            packages.setdefault(f"{found[1]} {found[2]}", [])
    return packages


def _read_package(prefix: str, lines: list[str], sources: Sources) -> Results:
    folder = prefix.split()[0]
    results = _read_output(lambda: ["\n".join(lines)], RUNNERS, sources.within(folder), Results())

    def placed(name: str) -> str:  # two packages may each have a test of one name
        return name if not name or name.startswith(f"{folder}/") else f"{folder} > {name}"

    cases = tuple(replace(case, id=placed(case.id), parent=placed(case.parent)) for case in results.cases)
    return replace(results, cases=cases, retried=tuple(map(placed, results.retried)))


def _portable(case: Case, checkout: Path) -> Case:
    """An id must be the same in another run's checkout, and safe to publish."""
    if len(case.id) < 12:
        return case
    return replace(case, id=redact(case.id.replace(f"{checkout}/", "").replace(str(checkout), ".")))


def read_report(report: Path, sources: Sources) -> Results:
    """JUnit XML. Nothing, if it is not whole. It is streamed, as it may hold all that the tests printed."""
    cases, retried, runner = [], [], ""
    try:
        for _, element in iterparse(report):
            if element.tag == "testcase":
                cases.append(_case(element, sources))
                if any(child.tag in ("flakyFailure", "flakyError") for child in element):
                    retried.append(cases[-1].id)
                element.clear()
            elif element.tag in ("testsuite", "testsuites"):
                runner = "pytest" if element.get("name") == "pytest" else runner or _UNKNOWN
    except (ParseError, OSError, ValueError, LookupError):
        return Results()
    return Results(runner, tuple(cases), retried=tuple(retried))


def _case(element: Element, sources: Sources) -> Case:
    owner, title = element.get("classname", ""), element.get("name", "")
    outcome = _outcome(element)
    if not owner and outcome is not Outcome.PASSED and (module := sources.module(title)[0]):
        return Case(module, outcome, file=module)  # pytest skipped the whole file, or could not import it
    module, classes = sources.module(owner.replace("$", "."))  # Java's mark for an inner class
    file = module or sources.locate(element.get("file") or owner)
    title = title.removesuffix("()")
    found = any_of([language_of(file).parameters], r"\[(?s:.*)\]$").search(title)
    name, parameters = (title[: found.start()], found[0]) if found else (title, "")
    stem = "::".join(filter(None, [module, *classes, name] if module else [owner, name]))
    declared = (
        name.rpartition(".")[2] if language_of(file).inline_tests else name
    )  # a doctest's name is dotted
    return Case(stem + parameters, outcome, declared, file, stem if parameters else "")


def _outcome(element: Element) -> Outcome:
    for child in element:
        if _NOT_A_FAILURE.match(child.get("type", "")):
            continue
        if child.tag in ("failure", "error") and element.find("skipped[@type='todo']") is None:
            message = child.get("message", "")
            return Outcome.UNLOADED if message == "collection failure" else failure_kind(message, _LOAD_ERROR)
    return Outcome.PASSED if element.find("skipped") is None else Outcome.SKIPPED
