"""Which tools each agent of a run may use, and the judgment of one call. docs/guards.md lists the rules."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from helm_tools.guards.bounds import Bounds, real, write_refusal
from helm_tools.guards.command import Command
from helm_tools.guards.shell import commands_in
from helm_tools.guards.shell_rules import OUTLIVES, shell_refusal
from helm_tools.harness.claude.plugins import granted_tools
from helm_tools.shared.stage import WRITING_STAGES, Stage
from helm_tools.shared.text import readable

_NOT_TESTS = {"", "cd", "echo", "exit", "true", "tee", "tail", "head", "cat", "grep", "rm", "kill"}
# These change how a run is shown, or when it gives up, but not which tests it selects.
_COSMETIC = re.compile(
    r"--|-[qvxs]+|-r[a-zA-Z]|-count=1|--(quiet|verbose|silent|no-header|no-color|exitfirst)"
    r"|--(tb|color|reporter|durations|maxfail|verbosity)=.*"
)
# These only show a command's output or its exit code.
_SHOWING = r"(?: +2>&1)?(?: *\| *(?:tail|head)(?: +-n)?(?: +-?\d+)?)?(?: *(?:;|&&) *echo [\w =:$?\"'-]*)?"
# The tools that change a file, and the field that names it.
PATH_FIELDS = {"Edit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}


def tools_of(bounds: Bounds) -> list[str]:
    if bounds.stage is None:
        return ["Agent"]
    return [
        *("Read", "Grep", "Glob"),
        *([*PATH_FIELDS, "Bash"] if bounds.stage in WRITING_STAGES else []),
        *(["Bash"] if bounds.stage in (Stage.DISCOVERY, Stage.REVIEW) else []),  # in a scratch copy
        *(["StructuredOutput"] if bounds.stage is Stage.REVIEW else []),
        *granted_tools(bounds.policy),
    ]


def tool_refusal(name: str, bounds: Bounds) -> str | None:
    tools = tools_of(bounds)
    if name in tools or any(tool.startswith("mcp__") and name.startswith(f"{tool}__") for tool in tools):
        return None
    if bounds.stage is None:
        return f"The lead only delegates, and may not use {name}. Call Agent for the stage that Helm named."
    return (
        f"The {bounds.stage} stage may not use {name}. Work with {', '.join(tools)}, "
        "and say in your final message what you could not do."
    )


def judge(tool_name: str, tool_input: Mapping[str, object], cwd: str | Path, bounds: Bounds) -> str | None:
    """The refusal, with what to do instead, or None if the call may go on. It changes nothing."""
    if refusal := tool_refusal(tool_name, bounds):
        return refusal
    folder = bounds.worktree / _text(str(cwd))
    if tool_name == "Bash":
        if tool_input.get("run_in_background"):
            return OUTLIVES
        return shell_refusal(_text(tool_input.get("command")), folder, bounds)
    if field := PATH_FIELDS.get(tool_name):
        path = folder / os.path.expanduser(_text(tool_input.get(field)).strip())
        # After a link, `..` leads one way for the system and another for a tool that tidies the path first.
        return write_refusal(real(path), bounds) or write_refusal(real(os.path.normpath(path)), bounds)
    return None


def _text(value: object) -> str:
    """Without what no path can hold."""
    return readable(value.replace("\0", "")) if isinstance(value, str) else ""


def is_whole_suite(command: str, test_command: str) -> bool:
    """True if `command` holds the test command's last step, with nothing that narrows it.

    An agent's own run of the whole suite has to queue like Helm's.
    """
    steps = _steps(test_command) if test_command != "none" else []
    return bool(steps) and steps[-1] in _steps(command)


def after_test_command(command: str, test_command: str, cwd: Path, worktree: Path) -> str | None:
    """What follows it, such as `| tail`, if `command` runs just the test command, as written, at the top."""
    into = rf"""(?:cd +(["']?){re.escape(str(worktree))}/?\1 *&& *)"""
    into += "?" if real(cwd) == real(worktree) else ""
    found = re.fullmatch(rf"{into}{re.escape(test_command.strip())}(?P<rest>{_SHOWING})", command.strip())
    return found["rest"] if found else None


def _steps(script: str) -> list[list[str]]:
    return [_essence(each) for each in commands_in(script, Path("/"), {}) if each.program not in _NOT_TESTS]


def _essence(command: Command) -> list[str]:
    args = [arg.removeprefix("./").rstrip("/") for arg in command.args if not _COSMETIC.fullmatch(arg)]
    if command.program in ("npm", "pnpm", "yarn") and args[:1] == ["run"]:
        del args[0]
    return [command.program, *(arg for arg in args if arg not in ("", "."))]
