"""Picks, of all that CI runs, one set-up, one test command and the linters, and says what is left."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from helm_tools.draft.ci import github, gitlab, local, tox
from helm_tools.draft.ci.kinds import Kind, Purpose, Reader, unwrapped
from helm_tools.draft.ci.model import DEPLOYS, MAY_FAIL, Job, NotRun, Place, Unreadable
from helm_tools.draft.ci.script import NOT_KNOWN, Call, calls_of, commands_in
from helm_tools.languages.common.project import Tree

# In the name of a job, its file or its row of the matrix: not the everyday run of the suite.
_UNUSUAL = re.compile(
    r"(?i)cov|e2e|end.to.end|integration|acceptance|browser|bench|fuzz|miri|\bdocs?\b|example|nightly|beta"
    r"|alpha|canary|\bhead\b|-dev\b"
    r"|pypy|jruby|truffle|lowest|\bmin|msrv|old|legacy|wasm|cross|sanitiz|address|[atm]san|valgrind"
    r"|experimental|downstream|macos|arm|bsd"
    r"|mingw|cygwin|\d\.\d+t\b|release|wheel|compat|smoke|mutation|\bbun\b|deno|android|i686|x86\b|32.?bit"
    r"|gemfile[.s_-]"
)
_REFUSALS = {
    Kind.DEPLOY: DEPLOYS,
    Kind.MACHINE: "it installs or starts something outside the checkout",
    Kind.UNKNOWN: "Helm does not know it as a test or a linter",
}
# These runners compile for themselves.
_NEEDLESS_BUILD = re.compile(r"(?:go build|cargo(?: \+\S+)? (?:build|check)|(?:\./)?(?:mvnw?|gradlew?))\b")


@dataclass(frozen=True)
class Known:
    """A call, as Helm would run it."""

    call: Call
    purpose: Purpose

    @property
    def source(self) -> str:
        through = self.purpose.through
        return f"{self.call.place}" + (f", which calls {through}" if through else "")

    def is_a(self, *kinds: Kind) -> bool:
        return self.purpose.kind in kinds and not self.call.refusal

    def not_run(self, reason: str = "") -> NotRun:
        return NotRun(self.call.place, str(self.call), self.call.refusal or reason)


@dataclass(frozen=True)
class Lint:
    check: Known
    installs: tuple[Known, ...]
    builds: tuple[Known, ...]


@dataclass
class Choice:
    installs: list[Known] = field(default_factory=list)
    tests: list[Known] = field(default_factory=list)  # with the builds that they need
    lints: list[Lint] = field(default_factory=list)
    doubts: list[NotRun] = field(default_factory=list)  # left out, though the tests may depend on it
    others: list[Known] = field(default_factory=list)  # every step, taken or not
    unreadable: list[str] = field(default_factory=list)


_Run = tuple[Job, list[Known]]


def choose(tree: Tree, folder: str = ".") -> Choice:
    """With a `folder`, only the jobs that work in it count."""
    choice, reader = Choice(), Reader(tree)
    runs = [(job, list(_known(job, reader))) for job in _jobs(tree, choice.unreadable)]
    if folder != ".":
        runs = [
            run for run in runs if any(f"{each.call.folder}/".startswith(f"{folder}/") for each in run[1])
        ]
    runs.sort(key=_rank)
    for job, steps in _test_jobs(runs):
        _take_tests(job, steps, choice)
    if not choice.tests:
        refused = (each for _, steps in runs for each in steps if each.purpose.tests)
        choice.doubts += [each.not_run() for each in refused if each.call.refusal != MAY_FAIL][:1]
    choice.lints = _lints(runs, choice.tests)
    also_on_linux = {job.place for job, steps in runs if all(each.call.place != job.place for each in steps)}
    choice.others = [
        each
        for _, steps in runs
        for each in steps
        if each.purpose.kind is not Kind.NOISE and each.call.place not in also_on_linux
    ]
    return choice


def _jobs(tree: Tree, unreadable: list[str]) -> Iterator[Job]:
    seen = set()
    for forge in (github, gitlab):
        for file in tree.matching(*forge.FILES):
            try:
                for job in forge.jobs(tree, file):
                    if (key := (repr(job.steps), len(_UNUSUAL.findall(job.row)))) not in seen:
                        seen.add(key)
                        yield job
            except Unreadable as error:
                unreadable.append(f"{file} was not read, as {error}")
            except (RecursionError, TypeError):  # such as a list where a name belongs
                unreadable.append(f"{file} was not read, as it does not have the shape of a CI file")


def _known(job: Job, reader: Reader) -> Iterator[Known]:
    has_cmake = False
    for call in calls_of(job, reader.top):
        if not call.is_shell:
            yield Known(call, Purpose(Kind.UNKNOWN))
            continue
        purpose = reader.purpose(call.text, call.folder)
        text = call.text
        if (env := call.env.get("TOXENV")) and text.endswith("tox"):
            text += f" -e {env}"
            purpose = reader.purpose(text, call.folder)
        has_cmake = has_cmake or text.startswith("cmake")
        if has_cmake and re.fullmatch(r"(make|ninja) test", text) and not reader.tree(call.folder).files:
            text = "ctest --output-on-failure"
            purpose = reader.purpose(text, call.folder)
        text = local.adapted(text, purpose.kind is Kind.INSTALL)
        purpose = reader.purpose(text, call.folder) if call.text.startswith("pipx run ") else purpose
        refusal = "" if call.refusal == NOT_KNOWN and "$" not in text + call.folder else call.refusal
        if purpose.kind is Kind.DEPLOY or not refusal:
            refusal = _REFUSALS.get(purpose.kind, "it is a script of several lines" if "\n" in text else "")
        yield from _past_tox(Known(replace(call, text=text, refusal=refusal), purpose), reader)
        if text.endswith(" -e py") and " -e" not in call.text and "TOXENV" not in call.env and not refusal:
            yield from _linters_of_tox(replace(call, text=text), reader)


def _linters_of_tox(call: Call, reader: Reader) -> Iterator[Known]:
    """With no `-e`, tox runs all of its list."""
    for name in tox.listed_names(reader.tree(call.folder)):
        text = call.text.removesuffix("py") + name
        if (purpose := reader.purpose(text, call.folder)).kind is not Kind.TEST:
            refusal = "" if purpose.kind is Kind.LINT else _REFUSALS[Kind.UNKNOWN]
            yield Known(replace(call, text=text, refusal=refusal), purpose)


def _past_tox(known: Known, reader: Reader) -> Iterator[Known]:
    words = unwrapped(next(iter(commands_in(known.call.text)), [""]))
    is_plain = words[0] == "tox" and tox.chosen(words[1:]) == ["py"] and "--" not in words
    direct = tox.without_tox(reader.tree(known.call.folder)) if is_plain and known.is_a(Kind.TEST) else None
    if not direct:
        yield known
        return
    for text, kind in zip(direct, (Kind.INSTALL, Kind.TEST), strict=True):
        purpose = replace(reader.purpose(text, known.call.folder), kind=kind, through=known.purpose.through)
        yield Known(replace(known.call, text=text), purpose)


def _rank(run: _Run) -> tuple[int, ...]:
    job, steps = run
    name = f"{job.place.file.rpartition('/')[2]} {job.name}"
    tests = [each for each in steps if each.is_a(Kind.TEST)]
    is_narrow = any(re.search(r"(?i)e2e|integration|browser|--target ", each.call.text) for each in tests[:1])
    return (
        2 * len(_UNUSUAL.findall(name)) + len(_UNUSUAL.findall(job.row)) + 2 * is_narrow,
        len(job.services),
        not any(
            re.fullmatch(r"\S+ (run )?(test|check)", each.call.text) or each.purpose.languages
            for each in tests
        ),
        not re.search(r"(?i)test|unit|spec|full", job.name),
        len(_doubts(job, steps)),
    )


def _test_jobs(runs: list[_Run]) -> Iterator[_Run]:
    """The best one, and the best of each further language or part of the repository."""
    languages: set[str] = set()
    folders: set[str] = set()
    tasks: dict[Place, set[str]] = {}  # a matrix may run another task in each row
    for job, steps in runs:
        if tests := [each for each in steps if each.is_a(Kind.TEST)]:
            its_languages = {name for each in tests for name in each.purpose.languages}
            its_folders = {each.call.folder for each in tests}
            is_new_language = languages and its_languages and not its_languages & languages
            is_new_part = (
                "." not in folders | its_folders and not its_folders & folders and "c" not in its_languages
            )
            is_usual = not _UNUSUAL.search(f"{job.name} {job.place.file} {' '.join(its_folders)}")
            its_tasks = {_task_name(each) for each in tests}
            is_new_task = (
                job.place in tasks and not its_tasks & tasks[job.place] and not _UNUSUAL.search(job.row)
            )
            if not folders or (is_usual and (is_new_language or is_new_part or is_new_task)):
                tasks.setdefault(job.place, set()).update(its_tasks)
                languages |= its_languages
                folders |= its_folders
                yield job, steps


def _task_name(known: Known) -> str:
    return " ".join(unwrapped(known.call.text.split())).partition(" -")[0] if known.purpose.through else ""


def _distinct_tests(steps: list[Known]) -> list[Known]:
    """Without those that run the same tests again with other options."""
    found: dict[tuple[str, ...], Known] = {}
    for each in (each for each in steps if each.is_a(Kind.TEST)):
        head, *options = re.split(r" (?=-)", " ".join(unwrapped(each.call.text.split())))
        parts = re.findall(
            r"--doc\b|(?:-p|--package|--filter|-e|-s|-C) \S+| (?:\./)?\w+/\S*", " ".join(options)
        )
        found.setdefault((each.call.folder, head, *parts), each)
    return list(found.values())


def _before_the_last_test(steps: list[Known]) -> list[Known]:
    tests = _distinct_tests(steps)
    return steps[: steps.index(tests[-1]) + 1] if tests else []


def _doubts(job: Job, steps: list[Known]) -> list[NotRun]:
    left = [each for each in _before_the_last_test(steps) if each.call.refusal not in ("", DEPLOYS, MAY_FAIL)]
    found = [each.not_run() for each in left if each.purpose.kind not in (Kind.NOISE, Kind.LINT)]
    return found + [NotRun(job.place, name, "it is a service that CI starts") for name in job.services]


def _take_tests(job: Job, steps: list[Known], choice: Choice) -> None:
    tests, needed = _distinct_tests(steps), _before_the_last_test(steps)
    uses_tox = any("tox" in each.call.text.split() for each in tests)
    had = {(each.call.folder, each.call.text) for each in (*choice.installs, *choice.tests)}
    for each in (each for each in needed if (each.call.folder, each.call.text) not in had):
        is_needless = not uses_tox and re.fullmatch(r".* install( -\S+| tox\S*| pip)+", each.call.text)
        if each.is_a(Kind.INSTALL) and not (is_needless and " tox" in each.call.text):
            choice.installs.append(each)
        elif each in tests or _is_needed_build(each):
            choice.tests.append(each)
    # A script that only writes its output is judged by the comparison that follows it.
    if not tests[-1].purpose.languages:
        rest = [each for each in steps[len(needed) :] if each.call.step == tests[-1].call.step]
        if any(each.call.text.startswith("git diff --exit-code") for each in rest[-1:]):
            choice.tests += [
                replace(each, call=replace(each.call, refusal=""))
                for each in rest
                if each is rest[-1] or each.is_a(Kind.PREPARE, Kind.BUILD)
            ]
    choice.doubts += _doubts(job, steps)


def _is_needed_build(known: Known) -> bool:
    return known.is_a(Kind.BUILD, Kind.PREPARE) and not _NEEDLESS_BUILD.match(known.call.text)


def _lints(runs: list[_Run], tests: list[Known]) -> list[Lint]:
    """A linter that another job or the test command runs already is not run twice."""
    owners = {(each.call.folder, tool): Place("", 0) for each in tests for tool in each.purpose.tools}
    lines: set[tuple[object, object]] = set()
    found = []
    for job, steps in runs:
        for index, each in enumerate(steps):
            tools = [(each.call.folder, tool) for tool in each.purpose.tools]
            is_new = any(owners.get(tool, job.place) == job.place for tool in tools)
            task = (each.purpose.tools, each.purpose.through)
            keys = {(each.call.folder, each.call.text), (each.call.place, task)}
            if each.is_a(Kind.LINT) and is_new and not keys & lines:
                lines |= keys
                owners = dict.fromkeys(tools, job.place) | owners
                installs = tuple(step for step in steps[:index] if step.is_a(Kind.INSTALL))
                found.append(Lint(each, installs, tuple(filter(_is_needed_build, steps[:index]))))
    return sorted(found, key=lambda lint: lint.check.call.place)
