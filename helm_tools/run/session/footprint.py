"""What the agents change in the worktree: the files that they claim, and the changes that are not theirs.

A change is an agent's if it appears while a tool that can write is at work. Anything else, such as the
work of a plugin or a hook, stays out of the commits, and is not held against the stage.
"""

import contextlib
import os
import time
from pathlib import Path

from helm_tools.chat import claims
from helm_tools.chat.views import claim_text
from helm_tools.guards.guard import PATH_FIELDS
from helm_tools.harness.model import ToolCall
from helm_tools.run import change, news
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.text import some
from helm_tools.store import events

MOST_CLAIMS = 200  # in one stage; a generated tree must not hold a hook up
MOST_NAMED = 5
_READING = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "Skill")


class Footprint:
    def __init__(self, work: Work) -> None:
        self._work = work
        # What is uncommitted from before this session is an earlier agent's, or the person's.
        self._own = set() if work.is_pristine else set(self._dirty())
        work.is_pristine = False
        self._edited: set[str] = set()
        self._foreign: set[str] = set()
        self._untold: set[str] = set()
        self._commands: set[str] = set()  # the calls at work that may write anywhere
        self._claimed: set[str] = set()
        self._looked_at = time.time()

    def before_call(self, call: ToolCall) -> None:
        if call.tool in PATH_FIELDS:
            self._adopt({os.path.relpath(os.path.realpath(call.path), self._work.worktree.path.resolve())})
        elif call.tool not in _READING:
            self.look()
            self._commands.add(call.id)
            known = {*self._foreign, *self._work.run.checkout.litter}
            self._adopt({name for name in known if f"> {name}" in call.command})

    def after_call(self, call: ToolCall) -> list[str]:
        """What the agent should know."""
        self._commands_ended({call.id})
        untold, self._untold = sorted(self._untold), set()
        left_out = (
            f"Helm: a plugin or a hook changed {some(untold)}, so git now passes over that. "
            "If a file is part of your change, write it with Edit or Write."
        )
        return [left_out if untold else "", self._announce(call)]

    def stage_ended(self) -> None:
        self._commands_ended(self._commands)  # Claude Code denied them, or they broke off
        self._claimed.clear()
        self.look()

    def _commands_ended(self, calls: set[str]) -> None:
        if calls & self._commands:
            self._commands = self._commands - calls
            self._own = set(self._dirty()) - self._foreign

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

    def _announce(self, call: ToolCall) -> str:
        """Tell others what the call did. It returns who else is at work on those files."""
        if call.tool == "Bash":
            since, self._looked_at = self._looked_at, time.time()
            news.notify_posts(self._work.run, since)
            with contextlib.suppress(HelmError):  # the checks after the stage report a broken worktree
                if "commit" in call.command:
                    self._work.save_branch()
                return self._claim(self._changed())
        if call.tool in PATH_FIELDS:
            path = Path(call.path).resolve()
            if self._work.worktree.path in path.parents:
                return self._claim({path.relative_to(self._work.worktree.path).as_posix()})
        return ""

    def _changed(self) -> set[str]:
        """Committed or not. What a merge of the target brings in is not this run's."""
        run, worktree = self._work.run, self._work.worktree
        bases = filter(None, [run.base, run.round.repair.merge if run.round.repair else None])
        diff = ("--no-optional-locks", "diff", "--name-only", "--no-renames", "-z")
        tracked = set.intersection(*(set(worktree.names(*diff, base, "--")) for base in bases))
        ignoring = ("-c", f"core.excludesFile={change.excludes_file(run, worktree)}")
        return tracked | set(worktree.names(*ignoring, "ls-files", "-z", "--others", "--exclude-standard"))

    def _claim(self, paths: set[str]) -> str:
        run = self._work.run
        new = sorted(paths - self._claimed)[: MOST_CLAIMS - len(self._claimed)]
        self._claimed.update(new)
        held = dict.fromkeys(filter(None, (claims.claim_file(run.project, run.id, path) for path in new)))
        named = "; ".join(f"{claim_text(claim):.250}" for claim in list(held)[:MOST_NAMED])
        return f"Helm: {named}. Keep your edit small, and tell them if it matters." if held else ""
