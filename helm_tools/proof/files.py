"""What a file is, going by its path."""

import re
from pathlib import PurePosixPath

CODE = frozenset(
    {
        ".py",
        ".pyx",
        ".js",
        ".jsx",
        ".mjs",
        ".cjs",
        ".ts",
        ".tsx",
        ".mts",
        ".cts",
        ".vue",
        ".svelte",
        ".go",
        ".rs",
    }
    | {
        ".sh",
        ".bash",
        ".zsh",
        ".bats",
        ".rb",
        ".php",
        ".pl",
        ".pm",
        ".lua",
        ".awk",
        ".r",
        ".jl",
        ".ex",
        ".exs",
    }
    | {".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".java", ".kt", ".scala", ".cs", ".swift", ".dart", ".zig"}
    | {".hs", ".ml", ".clj", ".erl"}
)
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")

_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|specs?|e2e|testdata|testsuite|test[_-]\w+|\w+[_.-]tests|__(?:tests|snapshots|mocks|fixtures)__)/"
    r"|^(?:t|testing|cypress)/",
    re.IGNORECASE,
)
_DATA_FOLDER = re.compile(r"(?:^|/)(?:fixtures?|goldens?|snapshots|expected)/")
_DATA_FILE = re.compile(r"\.(?:snap|ambr|golden|expected|approved)(?:\.\w+)?$|^(?:expected|golden)[._-]")
_CASES = re.compile(
    r"^tests?(?:[_-].*|\.\w+)$|[._-](?:test|tests|spec)\.\w+$|[a-z0-9]Tests?\.(?:java|kt|scala|cs|php|swift)$|\.bats$"
)
_RUNNER_CONFIG = re.compile(
    r"(?:conftest|noxfile|sitecustomize|usercustomize|pytest|unittest|runtests)\.py|\.?pytest\.(?:ini|toml)"
    r"|tox\.(?:ini|toml)|\.coveragerc|\.mocharc.*|\.rspec|\.taprc|\.[cn]\w{1,2}rc(?:\.json)?|phpunit\.xml.*"
    r"|(?:jest|vitest|karma|playwright|cypress|ava)[.-].*(?:conf|setup|workspace).*|setupTests\.\w+|nextest\.toml"
)
_BUILD_CONFIG = re.compile(r"(?:vite|babel)\.config\.\w+|\.babelrc.*|\.swcrc|[jt]sconfig.*\.json")
_SHADOWED_RUNNER = re.compile(r"^(?:_?pytest|unittest)/")
_DEPENDENCY_FILE = re.compile(
    r".*\.lockb?|.*-lock\.(?:json|yaml)|npm-shrinkwrap\.json|package\.json|pnpm-workspace\.yaml|\.npmrc"
    r"|.*(?:requirements|constraints).*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|pylock.*\.toml"
    r"|environment\.ya?ml|go\.(?:mod|sum|work)|Cargo\.toml|Gemfile|.*\.gemspec|composer\.json|mix\.exs|pom\.xml"
    r"|.*\.gradle(?:\.kts)?|\.(?:python-version|nvmrc|tool-versions|gitmodules)"
)
_NOT_PRODUCT = re.compile(
    r"(?:^|/)(?:\.[^/]+|docs?|documentation|examples?|samples|benchmarks?|benches|typings|stubs)/|^ci/"
    r"|(?:^|/)(?:\.[^/]+|setup\.py|conf\.py|doc\.go|[Gg](?:ulp|runt)file\.\w+)$"
    r"|\.(?:config|conf|d)\.[cm]?[jt]s$"
)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def is_code(path: str) -> bool:
    return suffix_of(path) in CODE


def is_runner_config(path: str) -> bool:
    return bool(_RUNNER_CONFIG.fullmatch(name_of(path)) or _SHADOWED_RUNNER.match(path))


def is_build_config(path: str) -> bool:
    """The product is built with it, but a runner reads it too, and it can swap one module for another."""
    return bool(_BUILD_CONFIG.fullmatch(name_of(path)))


def holds_cases(path: str) -> bool:
    """Named as runners expect a file of tests to be."""
    return bool(_CASES.search(name_of(path))) and is_code(path) and not is_runner_config(path)


def is_test_file(path: str) -> bool:
    """Tests, and their harness: runner config, fixtures and snapshots."""
    if path.startswith(".github/") or is_dependency_file(path):
        return bool(re.search(r"(?:^|/)(?:testdata|fixtures?|__fixtures__)/", path))
    named = _TEST_FOLDER.search(path) or _CASES.search(name_of(path)) or is_runner_config(path)
    return bool(named) or is_loose_data(path)


def is_loose_data(path: str) -> bool:
    """Fixtures and golden files outside any folder of tests. The product may read them too."""
    found = _DATA_FOLDER.search(path) or (_DATA_FILE.search(name_of(path)) and not is_code(path))
    return bool(found) and not _TEST_FOLDER.search(path)


def is_dependency_file(path: str) -> bool:
    return bool(_DEPENDENCY_FILE.fullmatch(name_of(path)) or re.search(r"(?:^|/)requirements/.*\.txt$", path))


def is_product_code(path: str, text: str) -> bool:
    """Code that a suite should react to: no document, configuration or type stub."""
    script = not suffix_of(path) and text.startswith("#!")
    return (is_code(path) or script) and not _NOT_PRODUCT.search(path)
