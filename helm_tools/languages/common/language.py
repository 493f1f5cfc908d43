"""The protocol: each language's module has one `LANGUAGE`, and sets the fields that apply to it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from helm_tools.languages.common.functions import Functions
from helm_tools.languages.common.project import Commands, Toolbox, Tree
from helm_tools.languages.common.results import Case, Results, Sources
from helm_tools.languages.common.selection import Selection
from helm_tools.languages.common.syntax import Node, parse

# How most languages name a file of tests.
TEST_NAME = re.compile(r"(?:^|/)tests?(?:[_-][^/]*|\.\w+)$|[._-](?:test|tests|spec)\.\w+$")

Read = Callable[[str], str]  # a file's text by its path, or "" if there is none
# From a manifest's text, another version of it, and the tasks that the suite runs, to that text with
# the other's test settings. It is returned as it is if they do not differ.
SwapTestSettings = Callable[[str, str, Collection[str]], str]
# From a task runner's arguments to each task that they run, with its shell script.
FindTasks = Callable[[list[str], Read], Iterable[tuple[str, str]]]


@dataclass(frozen=True)
class Report:
    """The files in which a runner leaves its results. Only those written during the command are read."""

    glob: str  # from the top of the checkout
    read: Callable[[Path, Sources], Results] | None = None  # None for JUnit XML
    # For a runner that writes inside each module: a pattern for tracked files, whose group is that folder.
    module: str = ""


@dataclass(frozen=True)
class Runner:
    """Its output is read only if `summary` is in it: a test may print anything."""

    name: str
    summary: re.Pattern[str]
    read: Callable[[Iterable[str], Sources], Results]
    has_report: bool = False  # a JUnit report, if there is one, takes the place of its output
    report: Report | None = None  # with one, the output is read only for files that could not be loaded


@dataclass(frozen=True)
class Language:
    """A field of type `str` is a regular expression, unless its comment says otherwise."""

    # Files
    suffixes: Mapping[str, str] = field(default_factory=dict)  # each with ast-grep's grammar, or ""
    test_files: str = ""  # paths that are tests even if no runner reports one in them
    runner_config: str = ""  # names, or paths from the top
    build_config: str = ""  # names: the product is built with it, and it can swap one module for another
    dependency_files: str = ""  # names: set-up runs again when one changes
    not_product: str = ""  # paths of code that no suite is expected to run
    manifests: Mapping[str, SwapTestSettings] = field(default_factory=dict)  # by name

    # Source
    find_tests: Callable[[Node], Iterable[tuple[str, str]]] = lambda root: ()  # each name, with its source
    # From a test file's path, old tree and new tree. In doubt no, which costs one more run of the suite.
    only_adds_tests: Callable[[str, Node, Node], bool] = lambda path, old, new: False
    # By suffix: from a source file or a document to the tests inside it.
    inline_tests: Mapping[str, Callable[[str], Iterable[str]]] = field(default_factory=dict)
    # From a source file and another version of it, to the first with the tests of the second.
    swap_tests: Callable[[str, str], str] | None = None
    tests_in_source: bool = False  # unit tests live in source files, and the runner does not say in which
    marks_test_file: Callable[[Case], bool] = lambda case: bool(case.name)  # unlike a doctest, say
    imports_by_path: bool = False  # so old tests look for a moved file where it was
    detects_runner: str = ""  # product code that knows it is under test
    # A format string for a file that fails, if possible when it is run, so that a linter does not count.
    broken_source: str = "<?php ) {notice} (\n"  # a syntax error in PHP, and in every other language too

    # Running the suite. Asking for results must not change which tests there are, or whether one passes.
    launchers: str = ""  # words that come before the script that a command runs
    task_runners: Mapping[str, FindTasks] = field(default_factory=dict)  # by program
    verbose_command: Callable[[str, Path], str] = lambda command, checkout: command
    variables: Callable[[Path, Mapping[str, str]], Mapping[str, str]] = lambda checkout, environ: {}
    report: str = ""  # the path in the checkout, under REPORTS, at which those two ask for JUnit XML
    report_option: str = ""  # by which a command names a report of its own; one group, for the path
    runner_variables: str = ""  # a receipt is not reused once one of these has changed
    unset_variables: tuple[str, ...] = ()  # these would let one run of the suite reach into another
    dependency_folders: tuple[str, ...] = ()  # as in .gitignore: they outlast a wipe of the checkout
    # Before a wipe: removes what tools remember of the project's own code, and names more to keep.
    prune_caches: Callable[[Path], Iterable[str]] = lambda checkout: ()
    fetches_dependencies: bool = False  # its test command does, so a new one needs no set-up
    installs_a_copy: str = ""  # a set-up command that copies the project in among its dependencies

    # Probes
    functions: Functions = field(default_factory=Functions)  # with none, nothing is probed
    fail_fast: Callable[[str], str] = lambda command: command  # to stop at the first failure
    only_tests: Callable[[str, Selection], str] = lambda command, selection: command

    # Reading the output
    runners: tuple[Runner, ...] = ()
    cannot_start: str = ""
    cannot_load: str = ""  # the tests could not be imported or compiled
    load_error: str = ""  # the same, as the message of one test that failed
    parameters: str = ""  # what follows a test's name in a JUnit report
    not_a_failure: str = ""  # the type of an error in a JUnit report that does not fail the suite
    report_refused: str = ""  # the suite then runs again without `variables`
    stopped_early: str = ""
    rerun: str = ""  # a test that the runner tried again; its groups name the test, or else count them
    low_coverage: str = ""

    # Tools
    programs: tuple[str, ...] = ()  # a receipt is not reused once one of these has been replaced
    installed: Callable[[Path], Iterable[str]] = lambda program: ()  # or once its list of packages changes
    versions: Callable[[str, str, Toolbox], Mapping[str, str]] = lambda command, runner, toolbox: {}
    # Of some changed files, those that the command loads from outside the checkout, each with the cure.
    loaded_elsewhere: Callable[[list[str], str, Toolbox], Mapping[str, str]] = lambda *_: {}

    # Drafting a packet
    project_files: tuple[str, ...] = ()  # names that mark the top of a project
    infer_commands: Callable[[Tree], Commands | None] = lambda tree: None

    # The sandbox
    caches: Mapping[str, str] = field(default_factory=dict)  # each variable, with a folder's name
    toolchain_folders: tuple[str, ...] = ()  # under the home folder; never a place for a login
    toolchain_variables: tuple[str, ...] = ()

    def parse(self, path: str, text: str) -> Node | None:
        """A file with no suffix of this language, such as a script, gets its first grammar."""
        grammar = self.suffixes.get(
            PurePosixPath(path).suffix.lower(), next(iter(self.suffixes.values()), "")
        )
        return parse(text, grammar) if grammar else None


REPORTS = ".helm-reports"  # inside the checkout, where a sandbox can write
