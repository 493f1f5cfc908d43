"""Three changes that cachetools made from one release to the next. A model wrote the tasks."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from benchmarks.upstream.releases import PROJECTS, fetch

PROJECT = next(project for project in PROJECTS if project.name == "cachetools")
WHOLE = range(10_000)
MARGIN = 40  # the lines that are read on each side of an edit
_CORE = "src/cachetools/__init__.py"


@dataclass(frozen=True)
class Edit:
    path: str
    old: str  # empty for a new file
    new: str
    lines: range  # in the old file


@dataclass(frozen=True)
class Change:
    versions: tuple[str, str]
    task: str
    criteria: tuple[str, ...]
    search: str  # what an agent would look for
    files: dict[str, range]  # with the old lines whose edits belong to this change
    prose: float  # how long its reports are, against a small change's

    def releases(self, cache: Path) -> list[Path]:
        return [fetch(PROJECT, version, cache) for version in self.versions]

    def edits(self, cache: Path) -> list[Edit]:
        before, after = self.releases(cache)
        found = []
        for path, wanted in self.files.items():
            new = (after / path).read_text().splitlines(keepends=True)
            if not (before / path).exists():
                found.append(Edit(path, "", "".join(new), range(0)))
                continue
            found += [
                edit for edit in _hunks(path, (before / path).read_text(), new) if edit.lines[0] in wanted
            ]
        return found


def _hunks(path: str, text: str, new: list[str]) -> list[Edit]:
    """With as few lines around each as make it the only match, which the Edit tool demands."""
    old = text.splitlines(keepends=True)
    for context in range(2, len(old)):
        groups = SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(context)
        spans = [(group[0][1], group[-1][2], group[0][3], group[-1][4]) for group in groups]
        edits = [Edit(path, "".join(old[a:b]), "".join(new[c:d]), range(a, b)) for a, b, c, d in spans]
        if all(text.count(edit.old) == 1 for edit in edits):
            return edits
    raise ValueError(f"the edits of {path} cannot be told apart")


def passages(edits: list[Edit]) -> list[tuple[str, range]]:
    """The lines to read before making these edits."""
    found: list[tuple[str, range]] = []
    for edit in filter(lambda each: each.old, edits):
        start = max(0, edit.lines.start - MARGIN)
        if found and found[-1][0] == edit.path and start <= found[-1][1].stop:
            start = found.pop()[1].start
        found.append((edit.path, range(start, edit.lines.stop + MARGIN)))
    return found


CHANGES = {
    "small": Change(
        ("5.4.0", "5.5.0"),
        "TTLCache.expire() drops the items that have expired, so a subclass cannot close them. "
        "Have it return them.",
        ("expire() returns the expired (key, value) pairs", "With nothing expired, it returns none"),
        "def expire",
        {_CORE: range(455, 490), "tests/test_ttl.py": WHOLE},
        1,
    ),
    "medium": Change(
        ("5.3.3", "5.4.0"),
        "Add keys.typedmethodkey, a typedkey that ignores self, for cachedmethod. Deprecate MRUCache and "
        "func.mru_cache. Bring the docs and the changelog up to date, as release 5.4.0.",
        (
            "typedmethodkey tells 1 from 1.0, and ignores its first argument",
            "MRUCache and mru_cache give a DeprecationWarning",
            "The docs and the changelog say so",
        ),
        "typedkey\\|MRUCache\\|mru_cache",
        dict.fromkeys(
            [
                *(_CORE, "src/cachetools/func.py", "src/cachetools/keys.py"),
                *("tests/test_cachedmethod.py", "tests/test_func.py", "tests/test_mru.py"),
                *("docs/index.rst", "CHANGELOG.rst"),
            ],
            WHOLE,
        ),
        1.5,
    ),
    "large": Change(
        ("5.5.1", "5.5.2"),
        "With a lock and info=True, @cached takes the lock more often than it must. Move its wrappers to a "
        "module of their own, and take the lock less often. Update the docs and the changelog.",
        (
            "A miss takes the lock twice, and a hit once",
            "The wrappers are in cachetools/_decorators.py",
            "The docs and the changelog say so",
        ),
        "def cached\\|with lock",
        dict.fromkeys(
            [
                _CORE,
                "src/cachetools/_decorators.py",
                "tests/test_cached.py",
                "docs/index.rst",
                "CHANGELOG.rst",
            ],
            WHOLE,
        ),
        2,
    ),
}
