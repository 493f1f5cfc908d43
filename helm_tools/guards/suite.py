"""Recognises an agent's own run of the whole suite, which has to queue like Helm's."""

import re
from pathlib import Path

from helm_tools.guards.command import Command
from helm_tools.guards.shell import commands_in

_NOT_TESTS = {"", "cd", "echo", "exit", "true", "tee", "tail", "head", "cat", "grep", "rm", "kill"}
# These change how a run is shown, or when it gives up, but not which tests it selects.
_COSMETIC = re.compile(
    r"--|-[qvxs]+|-r[a-zA-Z]|-count=1|--(quiet|verbose|silent|no-header|no-color|exitfirst)"
    r"|--(tb|color|reporter|durations|maxfail|verbosity)=.*"
)


def is_whole_suite(command: str, test_command: str) -> bool:
    """True if `command` holds the test command's last step, with nothing that narrows it."""
    steps = _steps(test_command) if test_command != "none" else []
    return bool(steps) and steps[-1] in _steps(command)


def _steps(script: str) -> list[list[str]]:
    return [_essence(each) for each in commands_in(script, Path("/"), {}) if each.program not in _NOT_TESTS]


def _essence(command: Command) -> list[str]:
    args = [arg.removeprefix("./").rstrip("/") for arg in command.args if not _COSMETIC.fullmatch(arg)]
    if command.program in ("npm", "pnpm", "yarn") and args[:1] == ["run"]:
        del args[0]
    return [command.program, *(arg for arg in args if arg not in ("", "."))]
