"""C and C++, with CMake and CTest."""

import re

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.project import Commands, Tree
from helm_tools.languages.common.syntax import functions_named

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


LANGUAGE = Language(
    suffixes={".c": "c"} | dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), "cpp"),
    find_tests=lambda root: functions_named(root, r"[Tt]est\w*", "function_definition"),
    cannot_load="undefined reference to",
    project_files=(MANIFEST,),
    infer_commands=_commands,
)
