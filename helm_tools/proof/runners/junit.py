"""Reads JUnit XML: pytest's, which Helm asks for, or any runner's that the packet names."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from helm_tools.proof.results import Case, Outcome, Results
from helm_tools.proof.runners.signs import failure_kind
from helm_tools.proof.runners.sources import Sources


def read_report(report: Path, sources: Sources) -> Results:
    """Nothing, if it is not a whole report. It is streamed, as it may hold all that the tests printed."""
    cases, retried, runner = [], [], ""
    try:
        for _, element in iterparse(report):
            if element.tag == "testcase":
                cases.append(_case(element, sources))
                if any(child.tag in ("flakyFailure", "flakyError") for child in element):
                    retried.append(cases[-1].id)
                element.clear()
            elif element.tag in ("testsuite", "testsuites"):
                runner = "pytest" if element.get("name") == "pytest" else runner or "JUnit XML"
    except (ParseError, OSError, ValueError, LookupError):
        return Results()
    return Results(runner, tuple(cases), retried=tuple(retried))


def _case(element: Element, sources: Sources) -> Case:
    owner, title = element.get("classname", ""), element.get("name", "")
    outcome = _outcome(element)
    if not owner and outcome is not Outcome.PASSED and (module := sources.module(title)[0]):
        return Case(module, outcome, file=module)  # pytest skipped the whole file, or could not import it
    file, classes = sources.module(owner)
    name, bracket, parameters = title.partition("[") if title.endswith("]") else (title, "", "")
    stem = "::".join(filter(None, [file, *classes, name] if file else [owner, name]))
    file = file or sources.path(element.get("file") or owner)
    declared = name.rpartition(".")[2] if file.endswith(".py") else name  # a doctest's name is dotted
    return Case(stem + bracket + parameters, outcome, declared, file, stem if bracket else "")


def _outcome(element: Element) -> Outcome:
    for child in element:
        if child.tag in ("failure", "error") and element.find("skipped[@type='todo']") is None:
            message = child.get("message", "")
            return Outcome.UNLOADED if message == "collection failure" else failure_kind(message)
    return Outcome.PASSED if element.find("skipped") is None else Outcome.SKIPPED
