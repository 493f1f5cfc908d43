"""The least that a supervisor does: it allows every call, and briefs each stage."""

import threading
from collections import defaultdict

from helm_tools.harness.model import Allow


def _recorded(name, usual=lambda *args: ""):
    def hear(self, *args):
        self.threads.add(threading.current_thread())
        self.heard[name].append(args)
        return self.answers.get(name, lambda *args: None)(*args) or usual(*args)

    return hear


class Recorder:
    """`answers` has a function for each event that a test answers itself. It is also its own stage."""

    def __init__(self, **answers):
        self.answers, self.stage = answers, self
        self.heard = defaultdict(list)
        self.activities, self.usage = [], []
        self.threads = set()
        self.worktree = None

    def start_stage(self, name):
        return self._start_stage(name) or f"Helm stage: {name}\nWorktree: {self.worktree}\n"

    _start_stage = _recorded("start_stage")
    before_call = _recorded("before_call", lambda call: Allow())
    after_call = _recorded("after_call")
    before_stop = _recorded("before_stop")
    stage_returned = _recorded("stage_returned")
    is_finished = _recorded("is_finished")
    before_end = _recorded("before_end")
    before_compaction = _recorded("before_compaction")
    context_lost = _recorded("context_lost")
    after_compaction = _recorded("after_compaction")

    def activity(self, text):
        self.activities.append(text)

    def spent(self, usage):
        self.usage.append(usage)

    def stop_reason(self):
        return None

    def first(self, name):
        """The first argument of each such event."""
        return [args[0] for args in self.heard[name]]

    def tools(self):
        return [call.tool for call in self.first("before_call")]

    def total(self, field):
        return sum(getattr(usage, field) for usage in self.usage)
