"""Ruby."""

import re
from collections.abc import Iterator

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.project import Commands, Tree
from helm_tools.languages.common.syntax import Node, calls_with_title, functions_named


def _commands(tree: Tree) -> Commands | None:
    bundled = tree.first("Gemfile", "gems.rb")
    run = "bundle exec " if bundled else ""
    found = {}
    if tree.matching("spec/*_spec.rb") and not tree.mentions("minitest/(autorun|spec)", "spec/*"):
        found[f"{run}rspec"] = "spec/ holds RSpec's files"
    elif tree.matching("spec/*_spec.rb"):
        found[_minitest(tree, run, "spec")] = "spec/ holds Minitest's files"
    if tree.matching("test/*_test.rb", "test/test_*.rb", "test/*/test_*.rb", "test/spec_*.rb") and (
        not found or tree.mentions("def test_|^ *(test|it) ", "test/*.rb")
    ):
        found[_minitest(tree, run, "test")] = "test/ holds Ruby tests"
    if not found:
        return None
    test, source = " && ".join(found), "; ".join(found.values())
    if not bundled:
        return Commands(test, source, incidental=not tree.matching("*.gemspec"))
    return Commands(test, source, "bundle install", f"{bundled} is Bundler's")


def _minitest(tree: Tree, run: str, folder: str) -> str:
    if "bin/rails" in tree.files:
        return "bin/rails test"
    if task := re.search(r"TestTask\.(?:new|create)[ (]*(?:[:'\"](\w+))?", tree.text("Rakefile")):
        return f"{run}rake {task[1] or 'test'}"
    files = f"./{folder}/**/{{*_{folder},test_*,spec_*}}.rb"
    return f"""{run}ruby -Ilib -I{folder} -e 'Dir["{files}"].sort.each {{ |file| require file }}'"""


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
    infer_commands=_commands,
    project_files=("Gemfile",),
    toolchain_folders=(".rbenv",),
)
