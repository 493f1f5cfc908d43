"""Keeps each conversation's place in a script."""

import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

from helm_tools.demo.request import Request, interruption, recognise
from helm_tools.demo.script import Hang, HttpError, Reply, Script, Step


class Player:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Request] = []
        self._lock = threading.Lock()
        self._latest: dict[tuple[str, str | None], Request] = {}
        self._visits: Counter[tuple[str, Path | None]] = Counter()

    def place(self, request: Request) -> Request:
        """Record the request, with its stage, visit and turn."""
        conversation = (request.session_id, request.agent_id)
        with self._lock:
            last = self._latest.get(conversation)
            if kind := interruption(request):
                request = self._start(request, kind, last.worktree if last else None)
            elif last:
                request = replace(last, headers=request.headers, body=request.body, turn=last.turn + 1)
            else:
                request = self._start(request, *recognise(request))
            if not kind:
                self._latest[conversation] = request
            self.requests.append(request)
        return request

    def _start(self, request: Request, stage: str, worktree: Path | None) -> Request:
        visit = self._visits[stage, worktree]
        self._visits[stage, worktree] += 1
        return replace(request, stage=stage, worktree=worktree, visit=visit)

    def step(self, request: Request) -> "Step | None":
        """None leaves it to the stage's default."""
        visits = self.script.get(request.stage)
        if callable(visits):
            return visits
        steps = visits[min(request.visit, len(visits) - 1)] if visits else ()
        if request.turn < len(steps):
            return steps[request.turn]
        return steps[-1] if steps and _repeats(steps[-1]) else None


def _repeats(step: Step) -> bool:
    if isinstance(step, Hang):
        return step.until is None
    return isinstance(step, HttpError) or (isinstance(step, Reply) and step.ends_turn)
