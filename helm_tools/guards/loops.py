"""Notices an agent that repeats a failing call and changes nothing in between."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

WARN_AT = 4
GIVE_UP_AT = 8
_CHANGES_FILES = ("Bash", "Edit", "Write", "NotebookEdit")


@dataclass(frozen=True)
class Loop:
    give_up: bool
    message: str  # for the agent; or, on giving up, for the person


class LoopDetector:
    """One for each agent. Tell it of every call that has ended; a refused one counts as failed."""

    def __init__(self) -> None:
        self._failures: Counter[int] = Counter()
        self._succeeded: set[int] = set()

    def note(self, tool_name: str, tool_input: Mapping[str, object], *, failed: bool) -> Loop | None:
        call = str(tool_input.get("command") or json.dumps(tool_input, sort_keys=True))
        key = hash((tool_name, call))
        if failed:
            self._failures[key] += 1
            return _loop(f"{tool_name} `{call:.200}`", self._failures[key])
        # Something new may have fixed the cause. The same `sleep 5` once more has not.
        if tool_name in _CHANGES_FILES and key not in self._succeeded:
            self._failures.clear()
            self._succeeded.add(key)
        del self._failures[key]
        return None


def _loop(call: str, count: int) -> Loop | None:
    if count < WARN_AT:
        return None
    fact = f"{call} has failed {count} times with nothing changed in between"
    if count >= GIVE_UP_AT:
        return Loop(True, fact)
    advice = "Read the error and change something, or end with `## Escalation`"
    return Loop(False, f"{fact}. {advice}. Helm stops this stage at {GIVE_UP_AT}.")
