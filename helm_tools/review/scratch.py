"""A disposable checkout, in which discovery and the reviewer run commands.

It costs nothing until the first command, and is set up only for one that may need that.
"""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from helm_tools.git import clones
from helm_tools.git.push_block import push_block
from helm_tools.git.repo import Repo
from helm_tools.guards.bounds import Bounds
from helm_tools.guards.guard import judge
from helm_tools.guards.shell import commands_in
from helm_tools.harness.model import Allow, Deny, StageListener, ToolCall
from helm_tools.proof.command import CommandResult
from helm_tools.proof.log import tail
from helm_tools.proof.model import Stopped
from helm_tools.shared import overlay
from helm_tools.shared.overlay import Overlay

SET_UP_SECONDS = 420  # it runs while a hook waits, and a hook has ten minutes
_NEED_NO_SET_UP = {"", "git", "cd", "pwd", "ls", "find", "grep", "rg", "echo"} | {
    *("cat", "head", "tail", "sed", "nl", "cut", "wc", "sort", "uniq")
}


@dataclass(frozen=True)
class Workshop:
    """What a run, or `helmctl review`, does for a scratch copy."""

    temp: Path
    variables: Mapping[str, str]  # for the session
    overlay: Callable[[Path], Overlay]
    set_up: Callable[[Repo], str]  # it returns what went wrong, if anything
    # A command, for that many seconds or until it must stop, confined as set-up is. It returns its log too.
    run: Callable[[Repo, str, float, Callable[[], bool]], tuple[CommandResult, Path]]
    before_use: Callable[[], None] = lambda: None


class Scratch(StageListener):
    """The copy is at `bounds.worktree`. Commands meant for the folder `instead_of` are sent there."""

    def __init__(
        self, repo: Repo, commit: str, bounds: Bounds, workshop: Workshop, instead_of: Path | None = None
    ) -> None:
        self._repo, self._commit, self._bounds, self._workshop = repo, commit, bounds, workshop
        self._instead_of = instead_of
        self._path = bounds.worktree
        self._entry = ""  # the shell's way in, once the copy is there
        self._is_set_up = False

    def before_call(self, call: ToolCall) -> Allow | Deny:
        script = call.command
        if self._instead_of:
            script = script.replace(str(self._instead_of), str(self._path))
        if refusal := judge(call.tool, call.input | {"command": script}, self._path, self._bounds):
            return Deny(refusal)
        self._entry = self._entry or self._open()
        programs = {each.program for each in commands_in(script, self._path, {})}
        if not (self._is_set_up or programs <= _NEED_NO_SET_UP):
            self._is_set_up = True
            if trouble := self._workshop.set_up(Repo(self._path)):
                return Deny(
                    f"The scratch copy is not set up: {trouble}\nYour next command runs all the same."
                )
        # A subshell, not `sh -c`, so that the person's deny rules still see each command.
        return Allow(f"(\n{self._entry} || exit\n{script}\n)", may_queue=False)

    def run(self, command: str, seconds: float, must_stop: Callable[[], bool], longest: int) -> str:
        try:
            ran, log = self._workshop.run(Repo(self._path), command, seconds, must_stop)
        except Stopped:
            return "It was stopped."
        ending = f"It was ended after {seconds:g} s." if ran.timed_out else f"Exit code {ran.exit_code}."
        return f"{tail(log, longest)}\n{ending}".lstrip()

    def _open(self) -> str:
        self._workshop.before_use()
        copy = clones.add(self._repo, self._path, self._commit) if self._instead_of else Repo(self._path)
        layer = self._workshop.overlay(self._path)
        layer.ensure()
        variables = layer.variables() | {"GIT_EDITOR": "true"}
        for path in filter(None, [self._path, self._instead_of]):  # these take the place of the session's
            folder = copy.git_dir / "helm" / path.name
            variables |= push_block(Repo(path), folder, os.environ | variables)
        steps = [
            ["cd", str(self._path)],
            ["unset", *layer.dropped()],
            ["export", *(f"{name}={value}" for name, value in variables.items())],
        ]
        return " && ".join(map(shlex.join, steps))

    def remove(self) -> None:
        discard(self._repo, self._path)


def discard(repo: Repo, checkout: Path) -> None:
    if clones.has_remains(checkout):
        clones.remove(repo, checkout)
    shutil.rmtree(overlay.beside(checkout), ignore_errors=True)
