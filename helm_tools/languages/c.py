"""C and C++, with CMake and CTest."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher

from helm_tools.languages.common.functions import SCALARS, Functions, declared_kind
from helm_tools.languages.common.language import Language, Runner
from helm_tools.languages.common.project import Commands, Tree, version_of
from helm_tools.languages.common.results import Case, Outcome, Results, Sources
from helm_tools.languages.common.syntax import Node, text_of, walk, with_flag

MANIFEST = "CMakeLists.txt"
# Such as ZLIB_BUILD_TESTS, and not ZLIB_TEST_VALGRIND or ZLIB_FUZZ_TESTS.
_TEST_OPTION = re.compile(
    r"^\s*(?i:option)\s*\(\s*((?i:(?:[a-z\d]+_)??(?:(?:\w+_)?(?:build|enable|with)_?)?(?:unit_?)?test(?:s|ing)?))\s",
    re.MULTILINE,
)
_DECLARES_TESTS = r"^[^#]*(add_test|ADD_TEST|_discover_tests|enable_testing|ENABLE_TESTING) *\("


def _commands(tree: Tree) -> Commands | None:
    """The build belongs to the test command: tests that do not compile are a result, not a broken set-up."""
    if MANIFEST not in tree.files or not tree.mentions(_DECLARES_TESTS, f"*{MANIFEST}", "*.cmake"):
        return None
    options = [name for name in _TEST_OPTION.findall(tree.text(MANIFEST)) if not _is_special(name)]
    folder = "cmake-build" if tree.matching("build", "build/*", "BUILD") else "build"
    steps = [f"cmake -S . -B {folder}" + "".join(f" -D{name}=ON" for name in dict.fromkeys(options))]
    if not re.search(rf"(?m)^[/*]*{folder}[/*]*\s*$", tree.text(".gitignore")):
        steps.append(f"echo '*' > {folder}/.gitignore")
    steps += [f"cmake --build {folder}", f"ctest --test-dir {folder} --output-on-failure --no-tests=error"]
    # Beside another language's manifest, CMake most often builds that project's extension.
    is_extension = bool(tree.first("setup.py", "Cargo.toml", "binding.gyp"))
    return Commands(" && ".join(steps), f"{MANIFEST} declares tests", incidental=is_extension)


def _is_special(option: str) -> bool:
    return bool(re.search(r"(?i)(?:^|_)(?:no|disable|skip|fuzz|cuda|install)_", option))


# CMakeLists.txt, for which ast-grep has no grammar

_TOKEN = re.compile(r'#\[\[.*?\]\]|#[^\n]*|\[\[.*?\]\]|"(?:\\.|[^"\\])*"|\\.|[()]', re.DOTALL)
_BLOCKS = "if|foreach|while|function|macro|block"
_ABOUT_TESTS = re.compile(r"(?<!la)test|catch2", re.IGNORECASE)


def _statements(text: str) -> list[tuple[str, bool]]:
    """Each command, with the text before it, and whether it or a block around it is about tests."""
    found: list[tuple[str, bool]] = []
    blocks: list[bool] = []
    start = depth = 0
    for token in _TOKEN.finditer(text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == ")" and not depth:
            source, start = text[start : token.end()], token.end()
            code = re.sub(r"#.*", "", source).strip()
            is_test = any(blocks) or bool(_ABOUT_TESTS.search(code))
            if re.match(rf"(?i:{_BLOCKS})\s*\(", code):
                blocks.append(is_test)
            elif blocks and re.match(r"(?i:else|end)", code):
                is_test = blocks.pop() if code.lower().startswith("end") else blocks[-1]
            found.append((source, is_test))
    return [*found, (text[start:], False)]


def _swap_test_settings(text: str, donor: str, tasks: Collection[str]) -> str:
    ours, theirs = _statements(text), _statements(donor)
    if [s.strip() for s, is_test in ours if is_test] == [s.strip() for s, is_test in theirs if is_test]:
        return text
    left, right = ([(source.strip(), is_test) for source, is_test in side] for side in (ours, theirs))
    mixed = []
    for kind, start, end, first, last in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
        mixed += [source for source, is_test in ours[start:end] if kind == "equal" or not is_test]
        mixed += [source for source, is_test in theirs[first:last] if kind != "equal" and is_test]
    # A command that began its file has no line break before it.
    return "".join(each if not at or not each[:1].strip() else f"\n{each}" for at, each in enumerate(mixed))


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    """To the grammar, GoogleTest's macro is a function, and Catch2's is a call with a block after it."""
    for node in walk(root, "function_definition", "expression_statement", skip=("compound_statement",)):
        if found := re.match(r"(?:TYPED_)?TEST(?:_[FP])?\(\w+,\s*(\w+)\)", node.text()):
            yield found[1], node.text()
        elif found := re.match(r'(?:TEST_CASE|SCENARIO)\(\s*"([^"]+)"', node.text()):
            yield found[1], node.text() + (body.text() if (body := node.next()) else "")
        elif found := re.match(r"[Tt]est\w*", text_of(node, "declarator")):
            yield found[0], node.text()


CTEST = re.compile(r"^\d+% tests passed(?:, \d+ tests? failed)? out of \d+$", re.MULTILINE)
_CTEST_LINE = re.compile(r" *(\d+/\d+)? +Test +#\d+: (.*?) \.*(?:   |\*\*\*)(\S.*?) +[\d.]+ sec$")
_CTEST_OUTCOMES = {
    "Passed": Outcome.PASSED,
    "Skipped": Outcome.SKIPPED,
    "Not Run (Disabled)": Outcome.SKIPPED,
    "Not Run": Outcome.UNLOADED,
}


def read_ctest(lines: Iterable[str], sources: Sources) -> Results:
    """Not its JUnit report, which calls a test skipped when its program was never built."""
    cases: dict[str, Case] = {}
    retried = []
    for found in filter(None, map(_CTEST_LINE.match, lines)):
        test, outcome = found[2], _CTEST_OUTCOMES.get(found[3], Outcome.FAILED)
        if test in cases and cases[test].failed and outcome is Outcome.PASSED:
            retried.append(test)
        cases[test] = Case(test, outcome, re.sub(r"^[\w/]+\.(\w+)(?:/.*)?$", r"\1", test))
    return Results("CTest", tuple(cases.values()), retried=tuple(retried))


def _result_type(function: Node) -> str:
    is_pointer = text_of(function, "declarator").startswith("*")
    return text_of(function, "type") + "*" * is_pointer


def _values(name: str) -> tuple[str, ...]:
    if name.endswith("*"):
        return ("0", '(char *) "x"') if name == "char*" else ("0",)
    return SCALARS.get(declared_kind(name), (f"({name}) {{0}}", "{}"))


_FUNCTIONS = Functions(
    kinds=("function_definition",),
    abort="__builtin_trap()",
    statement="if (1) {{ {}; }}",
    never="0 && ({})",
    result_type=_result_type,
    typed_values=_values,
)

LANGUAGE = Language(
    suffixes={".c": "c"} | dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), "cpp"),
    test_files=r"(?:_unittest|[a-z0-9]Tests?)\.(?:c|cc|cpp|cxx)$",
    runner_config=r"CTest(?:Config|Custom)\.cmake",
    dependency_files=r"conanfile\.(?:txt|py)|vcpkg\.json",
    manifests={MANIFEST: _swap_test_settings},
    find_tests=_tests,
    broken_source='#error "{notice}"\n',
    runner_variables="CC$|CXX$|(?:C|CXX|LD)FLAGS|CMAKE_|CTEST_|GTEST_",
    runners=(Runner("CTest", CTEST, read_ctest),),
    cannot_start=r"^CMake Error: The source directory|^No CMAKE_\w+_COMPILER|^ +Could NOT find ",
    cannot_load=r"undefined reference to|^Undefined symbols for|^CMake Error"
    r"|^\S.{0,300}\.(?:c|cc|cpp|cxx|h|hh|hpp|hxx):\d+:\d+: (?:fatal )?error: ",
    programs=("cc", "cmake"),
    versions=version_of("cmake", r"\b(?:cmake|ctest)\b"),
    project_files=(MANIFEST,),
    infer_commands=_commands,
    functions=_FUNCTIONS,
    fail_fast=lambda command: with_flag(command, "ctest", "--stop-on-failure", unless="--stop-on"),
)
