"""Lets a plan's mishaps loose on one run, and notes the work that the run has at each moment."""

import contextlib
import json
import os
import re
import signal
import threading
import time
from collections import Counter

import psutil

from benchmarks.chaos.plan import KILLS
from helm_tools.demo.script import http_error, no_credit
from helm_tools.run import storage
from helm_tools.run.folders import Folders
from helm_tools.store import events
from tests.support.runs import processes_of

PATIENCE_SECONDS = 60
_MODEL_FAULTS = {
    "overloaded": http_error(529),
    "server error": http_error(500),
    "rate limit": http_error(429, headers={"retry-after": "1"}),
    "bad request": http_error(400),
    "no credit": no_credit(),
}


def helms_processes():
    """Those of this scratch state folder, less the ones that the benchmark runs for its own ends."""
    own = set(psutil.Process().children(recursive=True))
    return [each for each in processes_of() if each not in own]


def survivors():
    """The names of the processes that do not end by themselves. They are ended here."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (alive := helms_processes()) and time.monotonic() < deadline:
        time.sleep(0.3)
    names = []
    for process in alive:
        with contextlib.suppress(psutil.Error):
            names.append(" ".join(process.cmdline())[:200])
            process.kill()
    return names


class Havoc:
    def __init__(self, plan, cast, run_id):
        self.cast, self.run_id = cast, run_id
        self.landed = []
        self.commits, self.drafts = set(), set()
        self._pending = list(plan.mishaps)
        self._counts = Counter()
        self._seen_event = 0
        self._lock = threading.Lock()
        self._serve, cast.site.server.respond = cast.site.server.respond, self._at_forge

    def _due(self, source, line):
        """The first mishap whose point has come. One that meets another goes to the next such point."""
        with self._lock:
            for mishap in self._pending:
                self._counts[mishap] += mishap.source == source and bool(re.match(mishap.pattern, line))
            for mishap in self._pending:
                fits = mishap.source == source and re.match(mishap.pattern, line)
                if fits and self._counts[mishap] >= mishap.nth:
                    self._pending.remove(mishap)
                    return mishap
        return None

    def at_model(self, request):
        self.note_work()
        mishap = self._due("model", request.stage)
        if mishap is None:
            return self.cast.step(request)
        self._strike(mishap)
        return _MODEL_FAULTS.get(mishap.what, http_error(500))

    def _at_forge(self, verb, target, *rest):
        mishap = self._due("forge", f"{verb} {target.partition('?')[0].removeprefix('/api/v3')}")
        if mishap is None:
            return self._serve(verb, target, *rest)
        if mishap.after or mishap.what.endswith("after"):
            self._serve(verb, target, *rest)
        self._strike(mishap)
        if mishap.what == "rate limit":
            return 429, {"retry-after": 1}, json.dumps({"message": "secondary rate limit"}).encode()
        return (502 if mishap.what.startswith("502") else None), {}, b'{"message": "Server Error"}'

    def at_events(self):
        for event in events.read(self.run_id, after=self._seen_event):
            self._seen_event = event.id
            if mishap := self._due("event", event.kind):
                self._strike(mishap)

    def _strike(self, mishap):
        run = storage.load(self.run_id)
        if mishap.what in KILLS and not _kill(mishap.what, run.supervisor_pid):
            return
        stage = (
            "tidy"
            if run.merged_commit
            else "publish"
            if run.stage == "pr" and run.published.described
            else run.stage
        )
        self.landed.append({"kind": mishap.kind, "what": mishap.what, "stage": str(stage)})
        self.note_work()

    def note_work(self):
        self.drafts |= {path.name for path in Folders.of(self.run_id).worktree.glob("draft-*.md")}
        with contextlib.suppress(OSError):
            self.commits.add((self.cast.site.project / ".git/refs/heads/fix").read_text().strip())


def _kill(what, supervisor):
    """Whether there was anything to kill."""
    victims = []
    for process in helms_processes():
        with contextlib.suppress(psutil.Error):
            name = "supervisor" if process.pid == supervisor else process.name()
            victims += [process.pid] if what.split()[1] in (name, "everything") else []
    # All are stopped before any dies, so that none can clean up after another.
    for number in [signal.SIGTERM] if what.startswith("terminate") else [signal.SIGSTOP, signal.SIGKILL]:
        for pid in victims:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        if what == "kill everything" and number == signal.SIGSTOP:  # some were born since the first look
            victims = list({*victims, *(each.pid for each in helms_processes())})
    return bool(victims)
