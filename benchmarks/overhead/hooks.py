"""Runs the commands of hooks.json through `sh`, as Claude Code does."""

import argparse
import itertools
import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import psutil

from benchmarks.overhead import scene
from benchmarks.overhead.measure import BARE_PYTHON, Cost, Row, call, compared, interleaved, timed
from helm_tools.shared.paths import plugin_root
from tests.support import runs

CALLS, ROUNDS = 20, 7
_numbers = itertools.count()


def hookify_folder(text: str) -> Path:
    if not Path(text, "hooks/pretooluse.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} has no hooks/pretooluse.py; give hookify's own folder")
    return Path(text).resolve()


def command_for(event: str, script: str) -> list[str]:
    groups = json.loads((plugin_root() / "hooks/hooks.json").read_text())["hooks"][event]
    commands = (hook["command"] for group in groups for hook in group["hooks"])
    return ["/bin/sh", "-c", next(command for command in commands if script in command)]


def shell_call(held: scene.Held) -> str:
    """Each differs, as the guard stops a command that is repeated."""
    return json.dumps(
        {
            "hook_event_name": "PreToolUse",
            "session_id": held.request.session_id,
            "agent_id": held.request.agent_id,
            "agent_type": "helm:implementation",
            "cwd": str(held.request.worktree),
            "tool_name": "Bash",
            "tool_input": {"command": f"git log -{next(_numbers)} --oneline | grep -c cart"},
        }
    )


def per_call(argv: list[str], env: dict[str, str], held: scene.Held, *living: psutil.Process) -> Cost:
    def calls() -> None:
        for _ in range(CALLS):
            call(argv, shell_call(held), env=env, cwd=held.request.worktree)

    return timed(calls, living).each_of(CALLS)


def rows(folder: Path, hookify: Path | None) -> Iterator[Row]:
    with scene.held_in("implementation", runs.project(folder)) as held:
        outside = os.environ | {"CLAUDE_PLUGIN_ROOT": str(plugin_root())}
        socket = scene.claude_under(held.supervisor).environ()["HELMCTL_SOCKET"]
        inside = outside | {"HELMCTL_SOCKET": socket, "HELMCTL_PYTHON": sys.executable}
        relay, seat = command_for("PreToolUse", "relay.py"), command_for("UserPromptSubmit", "seat.sh")
        assert b'"allow"' in call(relay, shell_call(held), env=inside), "the guard did not judge the call"
        trials = {
            "bare": partial(per_call, BARE_PYTHON, outside, held),
            "run": partial(per_call, relay, inside, held, held.supervisor),
            "relay": partial(per_call, relay, outside, held),
            "seat": partial(per_call, seat, outside, held),
        }
        if hookify:
            argv = ["/bin/sh", "-c", 'python3 "$CLAUDE_PLUGIN_ROOT/hooks/pretooluse.py"']
            trials["hookify"] = partial(per_call, argv, outside | {"CLAUDE_PLUGIN_ROOT": str(hookify)}, held)
        costs = interleaved(trials, ROUNDS)
    bare, slower = costs["bare"], max(costs["relay"], costs["seat"], key=lambda cost: cost.clock)
    yield compared("A hook in a run, with the guard's answer, against bare Python", 2, costs["run"], bare)
    if hookify:
        yield compared("hookify's hook, against bare Python", None, costs["hookify"], bare)
    yield compared("A hook in an unrelated session, against bare Python", 0.3, slower, bare)
