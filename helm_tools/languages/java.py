"""Java and Kotlin, with Maven and Gradle."""

import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from helm_tools.languages.common.functions import SCALARS, Functions, declared_kind
from helm_tools.languages.common.language import Language, Report, Runner
from helm_tools.languages.common.project import Commands, Tree, version_of
from helm_tools.languages.common.results import Results, Sources, by_totals, summed, unloaded_files
from helm_tools.languages.common.selection import Selection
from helm_tools.languages.common.syntax import (
    Node,
    annotated,
    name_node,
    only_adds_methods,
    text_of,
    with_flag,
)

_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


def _commands(tree: Tree) -> Commands | None:
    """Both tools fetch what they need as they go, so there is no set-up."""
    gradle = tree.first(*_GRADLE)
    if "pom.xml" in tree.files and not (gradle and "gradlew" in tree.files):
        return Commands(f"{'./mvnw' if 'mvnw' in tree.files else 'mvn'} -B test", "pom.xml is Maven's")
    if not gradle:
        return None
    # Kotlin Multiplatform has no task named `test`.
    task = "jvmTest" if tree.matching("*src/commonTest/*", "*src/jvmTest/*") else "test"
    return Commands(f"{'./gradlew' if 'gradlew' in tree.files else 'gradle'} {task}", f"{gradle} is Gradle's")


# Reading source

_TEST = r"@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b"
_REACHES_OUT = (
    r"System\.(?:exit|set)|\b[A-Z]\w*\.\w+ *=[^=]|mockStatic|setAccessible|\bstatic *\{|@Before(?:All|Class)"
)


def _test_nodes(root: Node) -> Iterator[Node]:
    return annotated(root, _TEST, "method_declaration", "function_declaration")


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    return ((name.text().strip("`"), node.text()) for node in _test_nodes(root) if (name := name_node(node)))


# Running the suite. Both tools write JUnit reports unasked.


def _verbose_command(command: str, checkout: Path) -> str:
    """A failure in one module should not hide the tests of the others."""
    command = with_flag(command, "mvnw?", "--fail-at-end", unless=r" -f(?:ae|f|n)\b| --fail-")
    return with_flag(command, "gradlew?", "--continue", unless="--continue")


_MAVEN_TOTALS = r"^(?:\[\w+\] )?Tests (run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+)(?:, Flakes: \d+)?$"
_MAVEN_ERROR = r"^\[ERROR\] (?:file://)?(.*?\.(?:java|kt)): ?[\[(]?\d+[,:]"
_GRADLE_ERROR = r"^(?:e: (?:file://)?|(?=.*: error: ))(.*?\.(?:java|kt)): ?\(?\d+[:,]"
MAVEN = re.compile(f"{_MAVEN_TOTALS}|{_MAVEN_ERROR}", re.MULTILINE)
GRADLE = re.compile(r"^Execution failed for task '\S*:compile\w*'", re.MULTILINE)


def read_maven(lines: Iterable[str], sources: Sources) -> Results:
    kept = list(filter(MAVEN.match, lines))
    count = summed(_MAVEN_TOTALS, kept)
    unloaded, failed = unloaded_files(_MAVEN_ERROR, kept, sources), count["failures"] + count["errors"]
    return by_totals("Maven", unloaded, total=count["run"], failed=failed, skipped=count["skipped"])


def read_gradle(lines: Iterable[str], sources: Sources) -> Results:
    """What did not compile. It prints no totals for a suite that passes."""
    return Results("Gradle", tuple(unloaded_files(_GRADLE_ERROR, lines, sources)), partial=True)


_SUREFIRE = Report("target/*-reports/TEST-*.xml", module=r"((?:.*/)?)pom\.xml")
_TEST_RESULTS = Report(
    "build/test-results/**/TEST-*.xml", module=r"((?:.*?/)??)(?:src/.*|[^/]*\.gradle(?:\.kts)?)"
)


def _result_type(function: Node) -> str:
    """Kotlin's grammar has no name for it."""
    types = [each for each in function.children() if each.kind() in ("user_type", "nullable_type")]
    after_colon = [each.text() for each in types if (before := each.prev()) and before.text() == ":"]
    return text_of(function, "type") or "".join(after_colon)


def _values(name: str) -> tuple[str, ...]:
    if found := re.match(r"(List|Set|Map)<", name):
        return (f"java.util.Collections.empty{found[1]}()",)
    if name.startswith("Optional<"):
        return ("java.util.Optional.empty()",)
    if name in ("Long", "Double", "Float"):
        return tuple(number + {"Long": "L", "Double": ".0", "Float": "f"}[name] for number in "01")
    return SCALARS.get(declared_kind(name), ("null",)) if name else ("0", "1", "true", '""')


_FUNCTIONS = Functions(
    kinds=("method_declaration", "function_declaration"),
    abort="Runtime.getRuntime().halt(97)",
    abort_expression="run { Runtime.getRuntime().halt(97); TODO() }",
    statement='if ("".equals("")) {{ {}; }};',
    result_type=_result_type,
    typed_values=_values,
    left_out=r"@Generated\b",
)


def _only_tests(command: str, selection: Selection) -> str:
    classes = [re.sub(r"^.*/|\.\w+$", "", path) for path in selection.keep]
    only = shlex.quote(f"-Dtest={','.join(classes)}")
    command = with_flag(command, "mvnw?", f"{only} -Dsurefire.failIfNoSpecifiedTests=false", unless="-Dtest=")
    return with_flag(command, "gradlew? test", shlex.join(f"--tests=*{name}" for name in classes), "--tests")


LANGUAGE = Language(
    suffixes={".java": "java", ".kt": "kotlin"},
    test_files=r"[a-z0-9](?:Tests?|IT)\.(?:java|kt)$|(?:^|/)src/\w+Test/.*\.(?:java|kt)$",
    runner_config=r"junit-platform\.properties|testng\.xml",
    dependency_files=r"pom\.xml|.*\.gradle(?:\.kts)?|.*\.versions\.toml",
    not_product=r"(?:^|/)(?:package|module)-info\.java$",
    find_tests=_tests,
    only_adds_tests=lambda path, old, new: only_adds_methods(path, old, new, _test_nodes(new), _REACHES_OUT),
    detects_runner=r"\"(?:org\.junit|surefire\.|org\.gradle\.test\.worker)",
    verbose_command=_verbose_command,
    runner_variables="JAVA_|MAVEN_|GRADLE_OPTS",
    fetches_dependencies=True,
    runners=(
        Runner("Maven", MAVEN, read_maven, report=_SUREFIRE),
        Runner("Gradle", GRADLE, read_gradle, report=_TEST_RESULTS),
    ),
    cannot_start=r"^\[ERROR\] .*(?:could not be resolved|Could not resolve dependencies|there is no POM"
    r"|Non-(?:resolvable|parseable))|^ *> Could not resolve all"
    r"|^Task '.*' not found in|JAVA_HOME .*not (?:set|defined)",
    cannot_load="cannot find symbol|Unresolved reference",
    parameters=r"(?<=\w)(?:\(.*\)|\{.*\})(?:\[.*\])?$",
    stopped_early=r"^\[INFO\] .* \.+ SKIPPED$",
    programs=("java", "mvn", "gradle"),
    versions=version_of("java", r"\b(?:mvnw?|gradlew?|maven)\b"),
    project_files=("pom.xml", *_GRADLE),
    infer_commands=_commands,
    caches={"GRADLE_USER_HOME": "gradle"},
    toolchain_folders=(".sdkman/candidates",),
    toolchain_variables=("JAVA_HOME",),
    functions=_FUNCTIONS,
    only_tests=_only_tests,
)
