"""What a runner reported, test by test."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

_EXTENSION = re.compile(r"\.(?:py|java|kt|scala|cs|php|rb)$")


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNLOADED = "unloaded"  # failed, because it could not be imported or compiled
    SKIPPED = "skipped"  # or expected to fail


@dataclass(frozen=True)
class Case:
    id: str
    outcome: Outcome
    name: str = ""  # as its source declares it: no module, class or parameters
    file: str = ""
    parent: str = ""  # for one set of a test's parameters, the id of that test

    @property
    def failed(self) -> bool:
        return self.outcome in (Outcome.FAILED, Outcome.UNLOADED)

    @property
    def stem(self) -> str:
        """Parameters can be random or hold a path, so tests are counted by what is left without them."""
        return self.parent or self.id


@dataclass(frozen=True)
class Results:
    """Empty if no runner was recognised."""

    runner: str = ""
    cases: tuple[Case, ...] = ()
    unnamed_passed: int = 0  # a quiet runner names only its failures
    unnamed_failed: int = 0
    unnamed_skipped: int = 0
    partial: bool = False  # the runner stopped early, so some tests were never reached
    retried: tuple[str, ...] = ()  # failed, then passed when the runner itself tried again

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.cases if case.failed]

    def ids(self, outcome: Outcome) -> list[str]:
        return [case.id for case in self.cases if case.outcome is outcome]

    @property
    def passed(self) -> int:
        return len(self.ids(Outcome.PASSED)) + self.unnamed_passed

    @property
    def failed(self) -> int:
        return len(self.failures) + self.unnamed_failed

    @property
    def skipped(self) -> int:
        return len(self.ids(Outcome.SKIPPED)) + self.unnamed_skipped

    @property
    def ran(self) -> int:
        return self.passed + self.failed - len(self.ids(Outcome.UNLOADED))

    @property
    def named(self) -> bool:
        """Whether each test is known by name."""
        return bool(self.runner) and not (self.unnamed_passed or self.unnamed_failed or self.unnamed_skipped)


def counted(runner: str, cases: Iterable[Case], *, passed: int, skipped: int, failed: int = 0) -> Results:
    """The named cases, with as many unnamed ones as it takes to reach the runner's own totals."""
    seen = Results(runner, tuple(cases))
    return Results(
        runner,
        seen.cases,
        max(passed - seen.passed, 0),
        max(failed - seen.failed, 0),
        max(skipped - seen.skipped, 0),
    )


def combined(parts: Iterable[Results]) -> Results:
    """One command may start several runners."""
    known = [part for part in parts if part.runner]
    return Results(
        ", ".join(dict.fromkeys(part.runner for part in known)),
        tuple(case for part in known for case in part.cases),
        sum(part.unnamed_passed for part in known),
        sum(part.unnamed_failed for part in known),
        sum(part.unnamed_skipped for part in known),
        any(part.partial for part in known),
        tuple(test for part in known for test in part.retried),
    )


def totals(summary: str) -> dict[str, int]:
    """`2 failed, 3 passed` as a table."""
    return {word: int(number) for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)}


def unloaded_files(pattern: str, lines: Iterable[str], sources: "Sources") -> list[Case]:
    """The tracked files that a compiler or a loader complains of. `pattern` has one group, for the path."""
    named = dict.fromkeys(found[1] for line in lines if (found := re.match(pattern, line)))
    files = dict.fromkeys(filter(None, map(sources.locate, named)))
    return [Case(file, Outcome.UNLOADED, file=file) for file in files]


def by_totals(runner: str, unloaded: list[Case], *, total: int, failed: int, skipped: int) -> Results:
    """For a runner that runs no more tests once a file fails to load."""
    passed = max(total - failed - skipped, 0)
    return Results(runner, tuple(unloaded), passed, failed, skipped, partial=bool(unloaded))


def labelled(summary: str) -> dict[str, int]:
    """`Failed: 2, Passed: 3` as a table."""
    return {word.lower(): int(number) for word, number in re.findall(r"(\w+): +(\d{1,9})\b", summary)}


def summed(pattern: str, lines: Iterable[str]) -> Counter[str]:
    """What `labelled` reads in the pattern's group, over all the lines that match."""
    return sum(
        (Counter(labelled(found[1])) for line in lines if (found := re.match(pattern, line))), Counter()
    )


def failure_kind(error: str, load_error: str) -> Outcome:
    return Outcome.UNLOADED if re.match(load_error, error) else Outcome.FAILED


class Sources:
    """Finds the tracked file that a runner means, though it may name a module or run in a subfolder."""

    def __init__(self, files: Iterable[str]) -> None:
        self._files = sorted(files, key=len)
        self._by_last_word: dict[str, list[str]] = defaultdict(list)
        for file in self._files:
            module = _EXTENSION.sub("", file).removesuffix("/__init__")
            self._by_last_word[re.split(r"[./]", module)[-1]].append(file)
        self._modules: dict[str, tuple[str, list[str]]] = {}
        self._paths: dict[str, str] = {}
        self._located: dict[str, str] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def locate(self, path: str) -> str:
        """Like `path`, but it may also be absolute."""
        if path not in self._located:
            tails = (file for file in reversed(self._files) if path.endswith(f"/{file}"))
            self._located[path] = self.path(path) or next(tails, "")
        return self._located[path]

    def within(self, folder: str) -> "Sources":
        return Sources(file for file in self._files if folder == "." or file.startswith(f"{folder}/"))

    def module(self, dotted: str) -> tuple[str, list[str]]:
        """`tests.test_a.Sums` as its file and the names after it. The file is empty if none fits."""
        if dotted not in self._modules:
            self._modules[dotted] = self._split(dotted.split("."))
        return self._modules[dotted]

    def _split(self, words: list[str]) -> tuple[str, list[str]]:
        for size in range(len(words), 0, -1):
            wanted = "." + ".".join(words[:size])
            for file in self._by_last_word.get(words[size - 1], []):
                dotted = "." + _EXTENSION.sub("", file).replace("/", ".")
                if dotted.endswith(wanted) and "." in file:
                    return file, words[size:]
        return "", words

    def path(self, name: str) -> str:
        """The tracked file whose path ends so, or nothing."""
        if name not in self._paths:
            ending = "/" + name.removeprefix("./")
            self._paths[name] = next((file for file in self._files if f"/{file}".endswith(ending)), "")
        return self._paths[name]
