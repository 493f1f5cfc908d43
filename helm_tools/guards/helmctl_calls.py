"""Which calls of `helmctl` only look, and which of the orchestrator's always get a permission prompt."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from helm_tools.guards.command import UNKNOWN, Command, read_options
from helm_tools.guards.shell import commands_in

_NAMES = ("helmctl", "helm_tools", "helm_tools.__main__")
_LOOKING = (
    "status",
    "logs",
    "diff",
    "receipts",
    "doctor",
    "packet draft",
    "packet check",
    "chat read",
    "chat seats",
    "claim list",
    *(f"memory {verb}" for verb in ("search", "list", "show", "inbox", "drift", "export")),
    "packs list",
    "packs show",
    "audit verify",
    "hooks status",
)
# A free pass must not rest on a lenient parser, so it has a grammar of its own in which nothing expands.
_WORD = r"""(?:[\w@%+=:,./~-]|'[^']*+'|"[^"$`\\]*+")++"""
_CALL = rf"helmctl(?: +(?!2>){_WORD})*+(?: +2>&1)?(?: *\| *(?:head|tail)(?: +-n)?(?: +-?\d+)?)?"
_PLAIN = re.compile(
    rf"(?P<calls>{_CALL}(?: *(?:&&|;|\n) *{_CALL})*+)"
    r"(?: +<< ?'(?P<end>\w+)'\n(?:(?!(?P=end)\n)[^\n]*\n)*+(?P=end))?"
)


def is_helmctl(command: Command, *verbs: str) -> bool:
    """With `verbs`, such as "chat post", it must be one of them."""
    args = command.args[1:] if command.args[:1] == ["--"] else command.args
    return command.program in _NAMES and (
        not verbs or any(args[: verb.count(" ") + 1] == verb.split() for verb in verbs)
    )


def only_looks(command: Command) -> bool:
    flags = [arg for arg in command.args if arg.startswith("-")]
    if "--rehearse" in flags:  # it runs a project's set-up, hooks and suite
        return False
    asks_for_help = not command.args or flags in (["--help"], ["-h"], ["--version"])
    shows_defaults = read_options(command.args, "--dir").operands == ("defaults",)
    return is_helmctl(command, *_LOOKING) or (is_helmctl(command) and (asks_for_help or shows_defaults))


@dataclass(frozen=True)
class Permission:
    decision: Literal["allow", "ask"]
    reason: str


def permission_for(script: str, ready_commit: Callable[[str], str | None]) -> Permission | None:
    """None leaves it to the person's own settings. `ready_commit` gives the commit that a run would merge."""
    plain = _PLAIN.fullmatch(script.strip(" \n"))
    commands = commands_in(plain["calls"] if plain else script, Path("/"), {})
    if plain and commands and all(only_looks(each) or each.program in ("head", "tail") for each in commands):
        return Permission("allow", "This only looks at Helm's runs.")
    if approvals := [_describe(each, ready_commit) for each in commands if _may_approve(each)]:
        return Permission("ask", " ".join(approvals))
    return None


def _may_approve(command: Command) -> bool:
    if not is_helmctl(command) or only_looks(command):
        return False
    return is_helmctl(command, "approve") or UNKNOWN in command.args[0]


def _describe(approval: Command, ready_commit: Callable[[str], str | None]) -> str:
    options = read_options([arg for arg in approval.args if arg != "--"][1:], "--commit")
    run = next(iter(options.operands), UNKNOWN)
    if UNKNOWN in "".join(approval.args) or not options.operands:
        return "This may approve a Helm run in your name, and does not spell out which run and commit."
    if commit := next(reversed(options.values("--commit")), None) or ready_commit(run):
        return f"This approves commit {commit} of the Helm run {run} for merging, in your name."
    return f"This approves what the Helm run {run} is waiting on, such as its plan, in your name."
