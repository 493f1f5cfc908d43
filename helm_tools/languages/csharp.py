"""C#, with `dotnet test`."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

from helm_tools.languages.common.functions import SCALARS, Functions, declared_kind
from helm_tools.languages.common.language import REPORTS, Language, Report, Runner
from helm_tools.languages.common.project import Commands, Tree, near_top, version_of
from helm_tools.languages.common.results import (
    Case,
    Outcome,
    Results,
    Sources,
    by_totals,
    summed,
    unloaded_files,
)
from helm_tools.languages.common.selection import Selection
from helm_tools.languages.common.syntax import (
    Node,
    annotated,
    only_adds_methods,
    text_of,
    with_flag,
)

_TEST_PROJECT = r"Microsoft\.NET\.Test\.Sdk|<IsTestProject>true|MSTest|[\"'](xunit|NUnit|TUnit)"


def _commands(tree: Tree) -> Commands | None:
    projects = tree.matching("*.csproj")
    if not (projects and tree.mentions(_TEST_PROJECT, "*.csproj", "*.props", "*.targets")):
        return None
    solutions = sorted(tree.matching("*.sln", "*.slnx"), key=lambda path: (path.count("/"), len(path)))
    targets = solutions[:1] or [path for path in projects if tree.mentions(_TEST_PROJECT, path)]
    if not targets:
        return None
    # `dotnet test` restores packages itself, into folders that no cell keeps.
    test = " && ".join(f"dotnet test {shlex.quote(path)}" for path in targets)
    return Commands(test, f"{targets[0]} has tests", incidental="/" in targets[0])


_TEST = r"[\[,] *(?:\w*Fact|\w*Theory|Test|TestCase(?:Source)?|(?:Data)?TestMethod)\b"
_REACHES_OUT = r"Environment\.(?:Exit|Set)|\b[A-Z]\w*\.\w+ *=[^=>]|Initializer?\b|SetUpFixture"


def _test_nodes(root: Node) -> Iterator[Node]:
    return annotated(root, _TEST, "method_declaration")


def _variables(checkout: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """MSBuild reads these as properties, so they reach through a script, and give way to an option."""
    if not near_top(checkout, "*.sln", "*.slnx", "*.csproj"):
        return {}
    asked = {"VSTestLogger": "trx", "VSTestResultsDirectory": str(checkout / REPORTS)}
    return {name: value for name, value in asked.items() if name not in environ}


_TOTALS = r"^(?:Passed|Failed|Skipped)! +- (Failed: .*)"
_ERROR = r"^ *(.*?\.cs)\(\d+,\d+\): error CS\d+"
DOTNET = re.compile(f"{_TOTALS}|{_ERROR}", re.MULTILINE)
_OUTCOMES = {"Passed": Outcome.PASSED, "Warning": Outcome.PASSED}
_OUTCOMES |= dict.fromkeys(("NotExecuted", "Inconclusive", "Pending"), Outcome.SKIPPED)


def read_dotnet(lines: Iterable[str], sources: Sources) -> Results:
    kept = list(filter(DOTNET.match, lines))
    count, unloaded = summed(_TOTALS, kept), unloaded_files(_ERROR, kept, sources)
    return by_totals(
        "dotnet test", unloaded, total=count["total"], failed=count["failed"], skipped=count["skipped"]
    )


def read_trx(report: Path, sources: Sources) -> Results:
    """Visual Studio's format. It lists the results, and then the class of each test."""
    results, classes = [], {}
    try:
        for _, element in iterparse(report):
            tag = element.tag.rpartition("}")[2]
            if tag == "UnitTestResult":
                results.append([element.get(key, "") for key in ("testId", "testName", "outcome")])
                element.clear()
            elif tag == "UnitTest" and (method := element.find("{*}TestMethod")) is not None:
                classes[element.get("id")] = method.get("className", "").partition(",")[0]
    except (ParseError, OSError, ValueError, LookupError):
        return Results()
    cases = (_case(classes.get(key, ""), title, outcome, sources) for key, title, outcome in results)
    return Results("dotnet test", tuple(cases))


def _case(owner: str, title: str, outcome: str, sources: Sources) -> Case:
    """xUnit puts the class in a test's title, and NUnit and MSTest do not."""
    name, bracket, parameters = title.removeprefix(f"{owner}.").partition("(")
    stem = f"{owner}.{name.strip()}".lstrip(".")
    file = sources.path(owner.rpartition(".")[2].partition("+")[0] + ".cs")
    verdict = _OUTCOMES.get(outcome, Outcome.FAILED)
    return Case(stem + bracket + parameters, verdict, name.strip(), file, stem if bracket else "")


_FUNCTIONS = Functions(
    kinds=("method_declaration", "local_function_statement"),
    abort="System.Environment.Exit(97)",
    abort_expression="throw ((System.Func<System.Exception>)(() => "
    "{ System.Environment.Exit(97); return new System.Exception(); }))()",
    statement='if ("".Length == 0) {{ {}; }}',
    typed_values=lambda name: SCALARS.get(declared_kind(name), ("default!", "new()")),
    left_out=r"\[(?:\w+\.)*GeneratedCode\b",
)


def _only_tests(command: str, selection: Selection) -> str:
    names = "|".join(f"FullyQualifiedName~{path.rpartition('/')[2][:-3]}" for path in selection.keep)
    return with_flag(command, "dotnet test", f"--filter {shlex.quote(names)}", unless="--filter")


LANGUAGE = Language(
    suffixes={".cs": "csharp"},
    test_files=r"[a-z0-9]Tests?\.cs$|[\w.]Tests?/.*\.cs$",
    runner_config=r".*\.runsettings|xunit\.runner\.json",
    dependency_files=r".*\.(?:csproj|slnx?)|Directory\.\w+\.props|global\.json|packages\.lock\.json",
    find_tests=lambda root: ((text_of(node, "name"), node.text()) for node in _test_nodes(root)),
    only_adds_tests=lambda path, old, new: only_adds_methods(path, old, new, _test_nodes(new), _REACHES_OUT),
    detects_runner=r"\"(?i:xunit|nunit\.framework|testhost)",
    variables=_variables,
    fetches_dependencies=True,
    runners=(Runner("dotnet test", DOTNET, read_dotnet, report=Report(f"{REPORTS}/*.trx", read_trx)),),
    cannot_start=r"\berror (?:MSB10\d\d|NU1\d{3}|NETSDK\d+):",
    cannot_load=r": error CS\d+:",
    programs=("dotnet",),
    versions=version_of("dotnet", r"\bdotnet\b"),
    infer_commands=_commands,
    caches={"NUGET_PACKAGES": "nuget", "DOTNET_CLI_HOME": "dotnet"},
    toolchain_variables=("DOTNET_ROOT",),
    functions=_FUNCTIONS,
    only_tests=_only_tests,
)
