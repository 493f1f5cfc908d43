"""Ruby, with Bundler, RSpec and Minitest."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from helm_tools.languages.common.functions import SCALARS, Functions, Kind
from helm_tools.languages.common.language import REPORTS, TEST_NAME, Language, Report, Runner
from helm_tools.languages.common.project import Commands, Tree, near_top, version_of
from helm_tools.languages.common.results import (
    Case,
    Outcome,
    Results,
    Sources,
    by_totals,
    counted,
    totals,
    unloaded_files,
)
from helm_tools.languages.common.selection import Selection, with_files
from helm_tools.languages.common.syntax import (
    Node,
    calls_of,
    calls_with_title,
    functions_named,
    only_inserts,
    text_of,
    with_flag,
)
from helm_tools.shared.text import readable

# Drafting commands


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


# Reading source

_REACHES_OUT = re.compile(
    r"\$\w+ *=|@@|\b[A-Z][\w:.]*(?:\[.*\])? *=[^=>~]|focus|_eval\b|define_\w*method|\bexit|\bdef (?!test_)"
    r"|\b(?:f(?:it|describe|context)|class|module|before|after|around|include|prepend|require)[ (]"
)


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    yield from calls_with_title(root, "x?(?:it|test|specify)", "call", "method")
    yield from functions_named(root, r"test\w*", "method")


def _only_adds_tests(path: str, old: Node, new: Node) -> bool:
    return bool(TEST_NAME.search(path)) and only_inserts(
        old, new, _is_harmless_test, lambda node: node.kind() == "comment" and ":" not in node.text()
    )


def _is_harmless_test(node: Node) -> bool:
    is_method = node.kind() == "method" and text_of(node, "name").startswith("test_")
    is_block = node.kind() == "call" and text_of(node, "method") in ("it", "test", "describe", "context")
    return (is_method or is_block) and not _REACHES_OUT.search(node.text())


# Running the suite

# `--format json` would replace the project's formatters, and parallel processes would share its file.
_RSPEC_REPORTER = """\
ENV["SPEC_OPTS"] = ENV.delete("HELM_SPEC_OPTS")
RSpec.configure do |config|
  config.before(:suite) do
    require "rspec/core/formatters/json_formatter"
    file = File.open(File.join(__dir__, "rspec-#{Process.pid}.json"), "w")
    file.sync = true
    config.reporter.register_listener(RSpec::Core::Formatters::JsonFormatter.new(file), :stop, :close)
  end
end
"""
_MINITEST_CALL = r"(?:bundle exec )?(?:(?:\S*/)?rails test|ruby(?: -[Iwr]\S*| -I \S+)* \S*test[^\s/]*\.rb)"


def _variables(checkout: Path, environ: Mapping[str, str]) -> dict[str, str]:
    asked: dict[str, str] = {}
    if near_top(checkout, ".rspec", "spec"):
        reporter, given = checkout / REPORTS / "rspec.rb", environ.get("SPEC_OPTS", "")
        reporter.unlink(missing_ok=True)  # it could be a link
        reporter.write_text(_RSPEC_REPORTER)
        asked |= {"SPEC_OPTS": f"{given} --require {shlex.quote(str(reporter))}", "HELM_SPEC_OPTS": given}
    if near_top(checkout, "Rakefile") and "TESTOPTS" not in environ:
        asked["TESTOPTS"] = "-v"
    return asked


def _verbose_command(command: str, checkout: Path) -> str:
    for call, end in calls_of(_MINITEST_CALL, command):
        if not re.search(r" -v\b| --verbose", call["arguments"]):
            command = f"{command[:end]} -v{command[end:]}"
    for call, end in calls_of(r"(?:bundle exec )?ruby .*-e '.*test.*require.*'", command):
        if not call["arguments"]:
            command = f"{command[:end]} -- -v{command[end:]}"
    return command


# Reading results

RSPEC = re.compile(r"^\d+ examples?, \d+ failures?\b.*", re.MULTILINE)
_RSPEC_OUTCOMES = {"passed": Outcome.PASSED, "failed": Outcome.FAILED}
# RSpec makes up a title for an example that has none.
_UNSTEADY = re.compile(r"(?<=\.rb):\d+$|:0x[0-9a-f]{8,}")
MINITEST = re.compile(
    r"^\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips", re.MULTILINE
)
_MINITEST_WHOLE = re.compile(r"(?!.*#test_.*#test_)(\S.*?)#(test_.*) = [\d.]+ s = ([.FES])$")
_MINITEST_STARTED = re.compile(r"(\S.*?)#(test_.*?) =(?: |$)")
_MINITEST_RECAP = re.compile(r" *(?:\d+\) )?(Failure|Error|Skipped):$")
_MINITEST_NAMED = re.compile(r"(.+?)#(test_.*?)(?: \[[^\[]*:\d+\])?:$")


def read_rspec_report(report: Path, sources: Sources) -> Results:
    cases = []
    try:
        for example in json.loads(report.read_bytes())["examples"]:
            file = sources.locate(example["id"].rpartition("[")[0])
            title, name = (
                readable(_UNSTEADY.sub("", example[key])) for key in ("full_description", "description")
            )
            outcome = _RSPEC_OUTCOMES.get(example["status"], Outcome.SKIPPED)
            cases.append(Case(f"{file} > {title}" if file else title, outcome, name, file))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Results()
    return Results("RSpec", tuple(cases))


def read_rspec(lines: Iterable[str], sources: Sources) -> Results:
    kept = [line for line in lines if RSPEC.match(line) or line.startswith("An error occurred while loading")]
    count: Counter[str] = Counter()
    for line in filter(RSPEC.match, kept):
        count.update({word.removesuffix("s"): number for word, number in totals(line).items()})
    unloaded = unloaded_files(r"An error occurred while loading (.*)\.$", kept, sources)
    return by_totals(
        "RSpec", unloaded, total=count["example"], failed=count["failure"], skipped=count["pending"]
    )


def read_minitest(lines: Iterable[str], sources: Sources) -> Results:
    """Tests print, and run in threads, so a mark may be far from its name. The recap is in order."""
    outcomes: dict[tuple[str, str], Outcome] = {}
    count: Counter[str] = Counter()
    heading = None
    for line in lines:
        if heading and (named := _MINITEST_NAMED.match(line)):
            outcomes.pop((named[1], named[2].partition(" = ")[0]), None)  # where it printed, it was cut so
            outcomes[named[1], named[2]] = Outcome.SKIPPED if heading[1] == "Skipped" else Outcome.FAILED
        elif MINITEST.match(line):
            count.update(totals(line))
        elif whole := _MINITEST_WHOLE.match(line):  # Rails leaves skips out of the recap
            outcomes.setdefault((whole[1], whole[2]), Outcome.SKIPPED if whole[3] == "S" else Outcome.PASSED)
        elif "#test_" in line:
            for owner, test in _MINITEST_STARTED.findall(line):
                outcomes.setdefault((owner, test), Outcome.PASSED)
        heading = _MINITEST_RECAP.match(line)
    cases = [_minitest_case(owner, test, outcome) for (owner, test), outcome in outcomes.items()]
    failed = count["failures"] + count["errors"]
    if sum(case.failed for case in cases) < failed:  # another reporter's recap: any of these may have failed
        cases = [case for case in cases if case.outcome is not Outcome.PASSED]
    passed = count["runs"] + count["tests"] - failed - count["skips"]
    return counted("Minitest", cases, passed=passed, skipped=count["skips"], failed=failed)


def _minitest_case(owner: str, test: str, outcome: Outcome) -> Case:
    """An `it` is numbered by its place, which changes when another is put before it."""
    name = re.sub(r"^test_\d{4}_", "", test)
    return Case(f"{owner}#{name}", outcome, name)


_FUNCTIONS = Functions(
    kinds=("method", "singleton_method"),
    abort="Process.exit!(97)",
    values={
        **SCALARS,
        Kind.LIST: ("[]", "[0]"),
        Kind.MAP: ("{}", "{ x: 0 }"),
        Kind.UNKNOWN: ("nil", "0", "1", '"x"', "[]"),
        Kind.NOTHING: ("nil",),
    },
    statement="({}) if true;",
    returns_last_value=True,
    missing_name=r"undefined (?:local variable or )?method [`'](\w+)|uninitialized constant (?:\w+::)*(\w+)",
)
_RSPEC_CALL = r"(?:bundle exec )?(?:\S*/)?rspec"


def _only_tests(command: str, selection: Selection) -> str:
    command = with_files(command, rf"{_RSPEC_CALL}|(?:bundle exec )?(?:\S*/)?rails test", selection)
    files = shlex.quote(f"TEST={{{','.join(selection.keep)}}}")
    return with_flag(command, r"(?:bundle exec )?rake test", files, unless="TEST=")


LANGUAGE = Language(
    suffixes={".rb": "ruby"},
    test_files=r"_(?:spec|test)\.rb$",
    runner_config=r"\.rspec|\.simplecov",
    dependency_files=r"Gemfile|gems\.rb|.*\.gemspec|\.ruby-version",
    not_product=r"(?:^|/)db/(?:migrate/|schema\.rb$|seeds\.rb$)",
    find_tests=_tests,
    only_adds_tests=_only_adds_tests,
    imports_by_path=True,
    detects_runner=r"defined\?[ (]*(?:::)?(?:RSpec|Minitest)|\benv\.test\?",
    broken_source='raise "{notice}"\n',
    launchers=r"bundle|(?:.*/)?ruby",
    verbose_command=_verbose_command,
    variables=_variables,
    runner_variables="RUBY(?:OPT|LIB)|SPEC_OPTS|TESTOPTS|BUNDLE_",
    dependency_folders=("vendor", ".bundle"),
    runners=(
        Runner("RSpec", RSPEC, read_rspec, report=Report(f"{REPORTS}/rspec-*.json", read_rspec_report)),
        Runner("Minitest", MINITEST, read_minitest),
    ),
    cannot_start=r"^Could not locate Gemfile|^Could not find .* in locally installed gems"
    r"|Bundler::GemNotFound|^Don't know how to build task|^No Rakefile found",
    cannot_load=r"\bLoadError\b",
    low_coverage=r"SimpleCov failed with exit 2",
    programs=("ruby",),
    versions=version_of("ruby", r"\b(?:ruby|bundle|rake|rspec|minitest)\b"),
    project_files=("Gemfile",),
    infer_commands=_commands,
    caches={"GEM_HOME": "gems"},
    toolchain_folders=(".rbenv", ".rubies"),
    functions=_FUNCTIONS,
    fail_fast=lambda command: with_flag(command, _RSPEC_CALL, "--fail-fast", unless="fail-fast"),
    only_tests=_only_tests,
)
