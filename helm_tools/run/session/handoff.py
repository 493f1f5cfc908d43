"""Carries a stage across a compaction: the handoff that it leaves, and what the next context is told."""

import re

from helm_tools.chat.framing import length
from helm_tools.harness.model import ToolCall
from helm_tools.run import artifacts
from helm_tools.run import events as e
from helm_tools.run.reports import read_report, reminder
from helm_tools.run.session import briefs
from helm_tools.run.work import Work
from helm_tools.shared.paths import write_atomically
from helm_tools.store import events

# Of the 10,000 that Claude Code carries, the rest is left for chat.
BRIEF_ROOM = 7000
# A model that cannot write one must still be able to finish its stage.
MOST_ASKS = 3
_HOW = "Send it as your whole reply, with no tool call. Helm saves it, and sends you back to work."
_SAVED = "Helm has saved the handoff. Your stage is not over: carry on from NEXT."
HANDOFF_PARTS = ("DONE", "REMAINING", "NEXT")
HANDOFF_INSTRUCTIONS = """\
This context belongs to an unattended Helm run, and the next one starts from your summary.
End the summary with three sections, each starting on its own line, and none of them empty:
DONE: what is finished, with its commits and files, and what was tried and did not work.
REMAINING: what the stage still has to do, with any uncommitted work and failing tests.
NEXT: the very next action, exactly enough to take it without looking around.
Record what was run and seen, not what was expected. Keep the person's instructions word for word.
"""
_HANDOFF_PART = re.compile(r"^[ \t#*\d.-]*(DONE|REMAINING|NEXT)\**[ \t]*(?::\**|$)", re.MULTILINE | re.I)


class Handoffs:
    """The summariser cannot be sent back, so a summary that is no handoff is made good by the agent."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.replies: set[str] = set()  # final messages that answer Helm's request, and are no report
        self._problem = ""
        self._asks = 0
        self._unread = ""

    def take_summary(self, summary: str) -> None:
        self._asks = 0
        self._accept(summary)

    def _accept(self, text: str) -> bool:
        run_id = self.work.run.id
        self._problem = handoff_problem(text) or ""
        if self._problem:
            events.append(run_id, "handoff_refused", "the handoff is incomplete, and is asked for again")
            return False
        bare = re.sub(r"</?summary>", "", text.rpartition("</analysis>")[2]).strip()
        artifacts.save(run_id, "handoff.md", bare + "\n")
        self.work.apply(e.HandedOff(artifacts.read(run_id, "handoff.md")))
        return True

    def _ask(self) -> str:
        if not self._problem or self._asks >= MOST_ASKS:
            return ""
        self._asks += 1
        earlier = self.work.run.progress.handoff
        known = f"\n\nThe last good one, now out of date:\n{earlier[-4000:]}" if earlier else ""
        return f"Your context was compacted. {self._problem} {_HOW}{known}"

    def before_call(self, call: ToolCall) -> str:
        """Why this call must wait, if it must."""
        unread, self._unread = self._unread, ""
        if not unread:
            return self._ask()
        return "" if call.path == unread else f"Read your whole brief first: {unread}"

    def before_stop(self, message: str) -> str:
        """What sends the agent back, if this message is its answer to the request."""
        if not (self._problem and self._asks):
            return ""
        stage = self.work.run.stage
        if handoff_problem(message) and not reminder(stage, read_report(stage, [message]).text):
            return ""  # it is the stage's own report, so no handoff is needed
        self.replies.add(message)
        if self._accept(message):
            return _SAVED
        if not (again := self._ask()):
            self._problem = ""
        return again or "Go on without a handoff. Your stage is not over until you have sent its report."

    def fresh_start(self) -> str:
        """The brief again. The summary is already in the new context."""
        work = self.work
        brief = briefs.brief_for(work, compacted=True)
        if length(brief) <= BRIEF_ROOM:
            return brief
        path = work.folders.temp / "brief.md"
        write_atomically(path, brief)
        self._unread = str(path)
        opening = brief.partition("\n\n")[0]
        text = f"{opening}\n\nYour context was compacted. Read your whole brief again, now: {path}\n"
        rules = [f"\nA constraint: {each}\n" for each in work.run.packet.constraints]
        rules += [f"\nThe person said, and it is in force: {each}\n" for each in briefs.heard(work.run)]
        for rule in rules:
            text += rule if length(text + rule) <= BRIEF_ROOM else ""
        return text


def handoff_problem(summary: str) -> str | None:
    """Why this summary is no handoff, as a request to write it again."""
    _, *pieces = _HANDOFF_PART.split(re.sub(r"</?summary>", "", summary.rpartition("</analysis>")[2]))
    filled = {
        name.upper() for name, text in zip(pieces[::2], pieces[1::2], strict=True) if re.search(r"\w", text)
    }
    if missing := [part for part in HANDOFF_PARTS if part not in filled]:
        return (
            f"The handoff has nothing under {', '.join(missing)}. Write it again with three sections, none "
            "empty: `DONE:` what is finished, `REMAINING:` what is not, and `NEXT:` the very next action."
        )
    return None
