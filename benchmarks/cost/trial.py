"""One change, made once: by plain Claude Code, or by a run of Helm."""

import json
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from benchmarks import proving
from benchmarks.cost.changes import Change
from benchmarks.cost.pricing import Bill, Provider
from benchmarks.cost.roles import TEST_COMMAND, Roles
from benchmarks.overhead.measure import call
from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import Request, Script
from tests.support import repos
from tests.support.programs import claude_program

CACHE = proving.ROOT / ".tools/upstream"
# The suite counts itself, whoever starts it. Only a probe's run stops at the first failure.
_COUNTER = """\
def pytest_sessionstart(session):
    option = session.config.option
    some = option.file_or_dir or option.keyword or option.ignore_glob
    with open({log!r}, "a") as log:
        log.write("part\\n" if some else "probe\\n" if option.maxfail else "suite\\n")
"""


@dataclass(frozen=True)
class Round:
    bills: list[Bill]
    counts: Counter[str]  # "suite", "probe", "part" and "set-up"


class _Billed(ScriptedModel):
    def __init__(self, script: Script, hear: Callable[[Bill], None]) -> None:
        super().__init__(script)
        self._provider, self._hear = Provider(), hear

    def respond(self, request: Request) -> dict:
        message = super().respond(request)
        placed = next(each for each in reversed(self.requests) if each.body is request.body)
        self._hear(self._provider.bill(placed, message["content"]))
        return message


class Trial:
    def __init__(self, change: Change, folder: Path) -> None:
        self.change, self.checkout, self.log = change, folder / "cachetools", folder / "counts"
        self.roles = Roles(change, change.edits(CACHE), self.checkout)
        self.rounds: list[Round] = []
        self._bills: list[Bill] = []
        shutil.copytree(change.releases(CACHE)[0], self.checkout)
        (self.checkout / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n")
        (self.checkout / "conftest.py").write_text(_COUNTER.format(log=str(self.log)))
        proving.commit_all(self.checkout, dict(os.environ))
        repos.with_origin(self.checkout, folder / "origin.git")

    def plain(self) -> list[Round]:
        prompt = "\n".join(
            [self.change.task, *self.change.criteria, f"Test with `{TEST_COMMAND}`, and commit."]
        )
        options = ["--print", "--permission-mode=dontAsk", "--allowedTools=Bash,Read,Edit,Write"]
        self._play(self.roles.plain(), [str(claude_program()), *options], prompt, self.checkout)
        self._check()
        return self.rounds

    def helm(self, source: Path, *, quick: bool, repaired: bool = False) -> list[Round]:
        """`source` is a checkout of Helm. A run that does not merge ends the benchmark."""
        packet = {
            "task": self.change.task,
            "project_dir": str(self.checkout),
            "success_criteria": self.change.criteria,
            "constraints": ["No new dependency"],
            "branch_name": "change",
            "pr_target": "main",
            "test_command": TEST_COMMAND,
            "setup_command": f"echo set-up >> {self.log}",
            "quick": quick,
        }
        script = self.roles.helm(quick=quick, repaired=repaired)
        self._play(script, [sys.executable, "-m", "helm_tools", "run", "-"], json.dumps(packet), source)
        repos.git(self.checkout, "pull", "-q", "--ff-only", "origin", "main")
        self._check()
        return self.rounds

    def _play(self, script: Script, argv: list[str], given: str, folder: Path) -> None:
        with _Billed(script, self._hear) as model, mock.patch.dict(os.environ, ANTHROPIC_BASE_URL=model.url):
            call(argv, given, cwd=folder)
        self._end_round()

    def _hear(self, bill: Bill) -> None:
        if self._bills and (self._bills[-1].request.stage, bill.request.stage) == ("review", "lead"):
            self._end_round()
        self._bills.append(bill)

    def _end_round(self) -> None:
        self.rounds.append(Round(list(self._bills), Counter(self.log.read_text().split())))
        self._bills.clear()
        self.log.write_text("")

    def _check(self) -> None:
        """A script whose edits were refused would look cheap."""
        for edit in self.roles.edits:
            if edit.new not in (self.checkout / edit.path).read_text():
                sys.exit(f"an edit of {edit.path} was not made")
