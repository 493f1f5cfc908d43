"""A run's seat in its room, while one stage is at work: messages in and out, and claims."""

import contextlib
import time
from pathlib import Path

from helm_tools.chat import claims, delivery
from helm_tools.chat.framing import ROOM, render_delivery
from helm_tools.chat.model import Message
from helm_tools.chat.views import claim_text
from helm_tools.harness.model import Json
from helm_tools.run import change, news
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.store import events

MOST_CLAIMS = 200  # in one stage; a generated tree must not hold a hook up
MOST_NAMED = 5


class Inbox:
    def __init__(self, work: Work) -> None:
        self.work = work
        self._handed: list[int] = []
        self._again: list[Message] = []
        if work.run.progress.in_stage:
            self.context_lost()

    def take(self, room: int = ROOM) -> str:
        """The messages that the agent has not been handed, or as many of them as fit."""
        waiting = [*self._again, *delivery.undelivered(self.work.run.id)]
        if not (new := [each for each in waiting if each.id not in self._handed]):
            return ""
        text, covered = render_delivery(new, self.work.folders.temp, room)
        self._handed += [each.id for each in covered]
        return text

    def went_on(self) -> None:
        """A message counts as delivered only once the model has answered, so a crash loses none."""
        delivery.mark_delivered(self.work.run.id, self._handed)
        self._again = [each for each in self._again if each.id not in self._handed]
        self._handed = []

    def context_lost(self) -> None:
        """The person's words are in every brief. Advice is not, so this stage's is handed over again."""
        finished = events.read(self.work.run.id, kinds=["stage_finished"])
        self._again = delivery.advice_since(self.work.run.id, finished[-1].at if finished else 0)
        self._handed = []


class Footprint:
    """What a tool call did that others should hear of."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self._claimed: set[str] = set()
        self._looked_at = time.time()

    def after_call(self, tool: str, given: Json) -> str:
        """What the agent is told in return."""
        if tool == "Bash":
            since, self._looked_at = self._looked_at, time.time()
            news.notify_posts(self.work.run, since)
            with contextlib.suppress(HelmError):  # the checks after the stage report a broken worktree
                if "commit" in given.get("command", ""):
                    self.work.save_branch()
                return self._claim(self._changed())
        if tool in ("Edit", "Write", "NotebookEdit"):
            path = Path(given.get("file_path") or given.get("notebook_path") or "").resolve()
            if self.work.worktree.path in path.parents:
                return self._claim({path.relative_to(self.work.worktree.path).as_posix()})
        return ""

    def _changed(self) -> set[str]:
        """Committed or not. What a merge of the target brings in is not this run's."""
        run, worktree = self.work.run, self.work.worktree
        bases = filter(None, [run.base, run.round.repair.merge if run.round.repair else None])
        diff = ("--no-optional-locks", "diff", "--name-only", "--no-renames", "-z")
        tracked = set.intersection(*(set(worktree.names(*diff, base, "--")) for base in bases))
        ignoring = ("-c", f"core.excludesFile={change.excludes_file(run, worktree)}")
        return tracked | set(worktree.names(*ignoring, "ls-files", "-z", "--others", "--exclude-standard"))

    def _claim(self, paths: set[str]) -> str:
        run = self.work.run
        new = sorted(paths - self._claimed)[: MOST_CLAIMS - len(self._claimed)]
        self._claimed.update(new)
        held = dict.fromkeys(filter(None, (claims.claim_file(run.project, run.id, path) for path in new)))
        named = "; ".join(f"{claim_text(claim):.250}" for claim in list(held)[:MOST_NAMED])
        return f"Helm: {named}. Keep your edit small, and tell them if it matters." if held else ""
