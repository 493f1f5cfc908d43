"""Ruby."""

from collections.abc import Iterator

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.syntax import Node, calls_with_title, functions_named


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    yield from calls_with_title(root, "x?(?:it|test|specify)", "call", "method")
    yield from functions_named(root, r"test\w*", "method")


LANGUAGE = Language(
    suffixes={".rb": "ruby"},
    test_files=r"_(?:spec|test)\.rb$",
    runner_config=r"\.rspec",
    dependency_files=r"Gemfile|.*\.gemspec",
    find_tests=_tests,
    launchers=r"bundle|(?:.*/)?ruby",
    dependency_folders=("vendor", ".bundle"),
    cannot_load=r"\bLoadError\b",
    project_files=("Gemfile",),
    toolchain_folders=(".rbenv",),
)
