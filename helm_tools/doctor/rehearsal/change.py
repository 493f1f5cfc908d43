"""What the scripted model does in a project that it knows nothing about: it adds one short document."""

import re
import shlex
from pathlib import Path

import pathspec

from helm_tools.demo.request import Request
from helm_tools.demo.script import Script, Step, bash, say, verdict, write
from helm_tools.git.repo import Repo
from helm_tools.packet.model import Packet
from helm_tools.run.draft.branch import TICKET, newest_branch_of_a_kind, prefix_for_hooks

TASK = "Add a note about the rehearsal"
_FILES = ("rehearsal.md", "rehearsal.txt", "docs/rehearsal.md", "src/rehearsal.md")
_TEXT = "# Rehearsal\n\nThis file is part of a trial run.\n"
_MESSAGE = "docs: add a note about the rehearsal"


class Change:
    """A real agent reads a hook's refusal and adapts. This one tries what the project has accepted before."""

    def __init__(self, project: Repo, commit: str, packet: Packet) -> None:
        taken = pathspec.GitIgnoreSpec.from_lines(packet.protected_paths)
        free = (name for name in _FILES if not (taken.match_file(name) or project.read(commit, name)))
        self.file = next(free, _FILES[0])
        recent = project.names(
            "log", "-z", "-2", "--no-merges", "--no-show-signature", "--format=%B", commit, "--"
        )
        # The first one twice, as a formatter fails the commit in which it has rewritten a file.
        self._messages = [_MESSAGE, _MESSAGE, *recent]
        self._answers: list[str] = []
        self.refusal = ""  # what the agent was told, once it has given up
        self.wrote = False

    @property
    def script(self) -> Script:
        return {
            "implementation": self._implement,
            "pr": [[say(f"# {_MESSAGE}\n\nNothing else changes.")]],
            "review": [[verdict(justify_flags=True)]],
        }

    def _implement(self, request: Request) -> Step:
        checkout = Repo(request.worktree or Path())
        if checkout.read("HEAD", self.file) is not None:
            return say(f"## Changes\nAdded {self.file}.")
        if request.turn == 0:
            return write(self.file, _TEXT)
        self.wrote = (checkout.path / self.file).exists()
        if not self.wrote or request.turn > 1:
            self._answers.append(_tool_results(request))
        if not self.wrote or request.turn > len(self._messages):
            self.refusal = self._answers[:2][-1]  # by the second try, formatters have had their say
            return say("## Escalation\nthe change cannot be committed")
        message = shlex.quote(self._messages[request.turn - 1].strip())
        return bash(f"git add --force {self.file} && git commit --signoff -m {message}")


def _tool_results(request: Request) -> str:
    """The last calls' output, without what Claude Code adds for the model."""
    contents = (message["content"] for message in reversed(request.body["messages"]))
    results = (
        [each for each in blocks if isinstance(each, dict) and each["type"] == "tool_result"]
        for blocks in contents
    )
    last = Request({}, {"messages": next(filter(None, results), [])})
    return re.sub(r"(?s)<system-reminder>.*?</system-reminder>", "", last.text)


def branch_name(project: Repo) -> str:
    """As a draft would name it, but like the newest branch if that has a ticket, which a hook may want."""
    newest = newest_branch_of_a_kind(project)
    if newest and TICKET.search(newest):
        return f"{newest}-rehearsal"
    return f"{prefix_for_hooks(project)}helm-rehearsal"
