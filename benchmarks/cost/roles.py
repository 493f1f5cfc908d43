"""Each role's script. It takes the steps of its prompt's method, and reads whatever its brief only names."""

import re
import shlex
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from benchmarks.cost.changes import Change, Edit, passages
from helm_tools.demo.script import Request, Script, Step, bash, say, together, tool, verdict, write

TEST_COMMAND = "PYTHONPATH=src python -m pytest -q"
_TRY_IT = bash("PYTHONPATH=src python -c 'import cachetools; print(cachetools.TTLCache(2, 1).expire())'")
_FILLER = "This text stands in for a report of the length that the prompt asks for. "
# Characters, for a small change. Discovery is told to aim for a page.
_LENGTHS = {
    "discovery": 2500,
    "planning": 1800,
    "implementation": 900,
    "testing": 900,
    "pr": 500,
    "review": 900,
}


@dataclass(frozen=True)
class Roles:
    change: Change
    edits: list[Edit]
    checkout: Path  # where plain Claude Code works

    def plain(self) -> Script:
        steps = [self._search(), *self._work(), bash(TEST_COMMAND), say(self._prose("implementation"))]
        return {"plain": [steps]}

    def helm(self, *, quick: bool, repaired: bool) -> Script:
        """If it is to be `repaired`, the first review asks for a repair."""
        changed = self._report("implementation", "Changes", "Checked")
        opening = [bash("git status && git log --oneline -10"), _named("findings.md", "plan.md")]
        implementation = [together(*opening, *([self._search()] if quick else [])), *self._work(), changed]
        source = next(edit.path for edit in self.edits if edit.path.startswith("src/"))
        repair = [
            together(*opening, _named("implementation.md")),
            self._read("src/"),
            bash(f"echo '# Expired items come oldest first.' >> {source} && {self._nearest()}"),
            bash("git commit -qam 'Say in which order they come'"),
            _diff,
            changed,
        ]
        review = [together(_named("passed.txt"), self._read("src/"), self._search()), _TRY_IT]
        objection = {
            "file": source,
            "line": 1,
            "severity": "blocker",
            "text": "Say in which order they come.",
        }
        objects = verdict("fix", justify_flags=True, summary=self._prose("review"), findings=[objection])
        approves = verdict(justify_flags=True, summary=self._prose("review"))
        return {
            "discovery": [
                [
                    together(self._open("README.rst"), self._open("pyproject.toml"), self._search()),
                    self._read("src/", "tests/"),
                    together(_TRY_IT, bash(f"git log --oneline -5 -- {source}")),
                    self._report("discovery", "Summary", "Relevant files", "Risks"),
                ]
            ],
            "planning": self._planning,
            "implementation": [implementation, repair],
            "testing": [
                [
                    together(bash("git status"), _diff, _named("implementation.md", "plan.md")),
                    together(self._read("tests/"), _TRY_IT),
                    bash(TEST_COMMAND),
                    say(f"## Result\nPassed.\n\n## Criteria\n{self._prose('testing')}"),
                ]
            ],
            "pr": self._pr,
            "review": [[*review, objects], [*review, approves]] if repaired else [[*review, approves]],
        }

    def _planning(self, request: Request) -> Step:
        """It learns from the findings which code to open."""
        steps = [_named("findings.md")] if _paths(request, ["findings.md"]) else []
        steps += [self._read("src/"), self._report("planning", "Approach", "Steps", "Verification")]
        return steps[min(request.turn, len(steps) - 1)]

    def _pr(self, request: Request) -> Step:
        names = ["change.diff", "plan.md", "implementation.md", "testing.md"]
        if request.turn == 0 and _paths(request, names):
            return _named(*names)
        return say(f"# Make the change\n\n{self._prose('pr')}")

    def _work(self) -> list[Step]:
        tests = [edit for edit in self.edits if edit.path.startswith("tests/")]
        return [
            self._read(""),
            together(*map(self._edit, tests)),
            bash(self._nearest()),
            together(*(self._edit(edit) for edit in self.edits if edit not in tests)),
            bash(self._nearest()),
            bash("git add -A && git commit -qm 'Make the change'"),
            _diff,
        ]

    def _nearest(self) -> str:
        return " ".join([TEST_COMMAND, *(path for path in self.change.files if path.startswith("tests/"))])

    def _search(self) -> Step:
        return bash(f"git grep -n {shlex.quote(self.change.search)} -- src tests docs")

    def _path(self, request: Request, path: str) -> str:
        return str((request.worktree or self.checkout) / path)

    def _open(self, path: str, **lines: int) -> Step:
        return lambda request: tool("Read", file_path=self._path(request, path), **lines)

    def _read(self, *folders: str) -> Step:
        wanted = passages([edit for edit in self.edits if edit.path.startswith(folders)])
        return together(*(self._open(path, offset=span.start + 1, limit=len(span)) for path, span in wanted))

    def _edit(self, edit: Edit) -> Step:
        def step(request: Request) -> Step:
            path = self._path(request, edit.path)
            if not edit.old:
                return write(path, edit.new)
            return tool("Edit", file_path=path, old_string=edit.old, new_string=edit.new)

        return step

    def _prose(self, role: str, parts: int = 1) -> str:
        return "".join(islice(cycle(_FILLER), int(_LENGTHS[role] * self.change.prose / parts)))

    def _report(self, role: str, *headings: str) -> Step:
        return say("\n\n".join(f"## {heading}\n{self._prose(role, len(headings))}" for heading in headings))


def _diff(_: Request) -> Step:
    return bash("git diff $(git rev-list --max-parents=0 HEAD) HEAD")


def _paths(request: Request, names: list[str]) -> list[str]:
    """Those of these files that the brief tells an agent to read."""
    found = (
        re.search(rf"(?m)(?:^- \w+:|^Read it in|so it is in) (/\S+/{name})", request.text) for name in names
    )
    return [each[1] for each in found if each]


def _named(*names: str) -> Step:
    return lambda request: together(*(tool("Read", file_path=path) for path in _paths(request, list(names))))
