"""Tells the agents' changes from those that a plugin or a hook makes in the worktree during a session.

A change is an agent's if it appears while a tool that can write is at work. Anything else stays out of
the commits, and is not held against the stage.
"""

import contextlib
import os

from helm_tools.harness.model import Json
from helm_tools.run import change
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.text import some
from helm_tools.store import events

_READING = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "Skill")
_EDITING = ("Edit", "Write", "NotebookEdit")


class Outsiders:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._own = set(self._dirty())  # from before this session: an earlier agent's, or the person's
        self._edited: set[str] = set()
        self._foreign: set[str] = set()
        self._untold: set[str] = set()
        self._commands: set[str] = set()  # the calls at work that may write anywhere

    def before_call(self, call: str, tool: str, given: Json) -> None:
        if tool in _EDITING:
            path = given.get("file_path") or given.get("notebook_path") or ""
            self._adopt({os.path.relpath(os.path.realpath(path), self._work.worktree.path.resolve())})
        elif tool not in _READING:
            self.look()
            self._commands.add(call)
            known = {*self._foreign, *self._work.run.checkout.litter}
            self._adopt({name for name in known if f"> {name}" in given.get("command", "")})

    def after_call(self, call: str) -> str:
        """What the agent should know."""
        if call in self._commands:
            self._commands.remove(call)
            self._own = set(self._dirty()) - self._foreign
        untold, self._untold = sorted(self._untold), set()
        if not untold:
            return ""
        return (
            f"Helm: a plugin or a hook changed {some(untold)}, so git now passes over that. "
            "If a file is part of your change, write it with Edit or Write."
        )

    def stage_ended(self) -> None:
        if self._commands:  # Claude Code denied them, or they broke off
            self._commands.clear()
            self._own = set(self._dirty()) - self._foreign
        self.look()

    def look(self) -> None:
        if self._commands:
            return
        own = self._own | self._edited
        found = {name: tracked for name, tracked in self._dirty().items() if name not in own}
        if new := found.keys() - self._foreign:
            text = f"left out of the commits, as no agent changed them: {some(sorted(new), 10)}"
            events.append(self._work.run.id, "left_out", text)
        self._foreign |= new
        self._untold |= new
        if found:
            self._work.leave_out(found)

    def _adopt(self, names: set[str]) -> None:
        self._edited |= names
        self._foreign -= names
        self._work.set_litter(set(self._work.run.checkout.litter) - names)

    def _dirty(self) -> dict[str, bool]:
        with contextlib.suppress(HelmError):  # the checks after the stage report a broken worktree
            return change.dirty(self._work.run, self._work.worktree)
        return {}
