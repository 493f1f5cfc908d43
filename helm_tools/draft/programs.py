"""Finds the programs that a packet's commands start and this machine lacks, without running anything."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from helm_tools.guards.command import UNKNOWN, Command, read_word, unwrapped
from helm_tools.languages.common.syntax import Node, parse

_FIELDS = ("setup_command", "quick_test_command", "test_command", "teardown_command", "lint_commands")
_BUILTIN = re.compile(
    r"[:\[]|alias|break|cd|command|continue|echo|exec|exit|false|getopts|hash|kill|let|popd|printf|pushd|pwd"
    r"|read|return|set|shift|shopt|test|time|trap|true|type|ulimit|umask|wait"
)
# These start another program from the same PATH. `uv run` and its like have a PATH of their own.
_PASS_ON = ("env", "exec", "nice", "nohup", "time", "timeout")
# After these, only running the line would tell where a program is looked for.
_CHANGES_PATH = (".", "source", "eval")


@dataclass(frozen=True)
class Missing:
    program: str
    field: str
    certain: bool  # else the set-up may bring it

    @property
    def message(self) -> str:
        lack = "does not exist" if "/" in self.program else "is not on PATH"
        return f"{self.program} {lack}, and {self.field} starts it"

    @property
    def next_step(self) -> str:
        unless = "" if self.certain else ", unless setup_command does"
        return f"install it before the run{unless}; or give another {self.field}"


def missing_programs(packet: Mapping[str, Any]) -> list[Missing]:
    """`packet` has a packet's fields by name. Scripts that the commands call are not read."""
    found: dict[str, Missing] = {}
    named: set[str] = set()
    path = (packet.get("env") or {}).get("PATH") or os.environ.get("PATH")
    for field in _FIELDS:
        # A linter that cannot start fails on the target too, and so stops nothing.
        certain = field == "setup_command" or not (packet.get("setup_command") or field == "lint_commands")
        value = packet.get(field) or ""
        for command in _commands(
            "" if value == "none" else value if isinstance(value, str) else "\n".join(value)
        ):
            program = command.words[0].text
            if program not in named and _is_looked_up(program) and not shutil.which(program, path=path):
                found.setdefault(program, Missing(program, field, certain))
            named |= _provided_by(command)
    return list(found.values())


def _provided_by(command: Command) -> set[str]:
    """Such as `poetry`, for `pipx install poetry==2`."""
    if command.program == "corepack":
        return {"pnpm", "yarn"}
    installs = {"install", "i", "add"} & {*command.args}
    return {re.split(r"[=@<>]", word)[0] for word in command.args} if installs else set()


def _is_looked_up(program: str) -> bool:
    """A relative path names a file that the checkout or its set-up brings."""
    is_relative = "/" in program and not program.startswith("/")
    return not (is_relative or UNKNOWN in program or _BUILTIN.fullmatch(program))


def _commands(line: str) -> Iterator[Command]:
    """Those that are sure to start, up to the first change of PATH."""
    functions = set()
    for node in _nodes(parse(line, "bash")):
        name = node.field("name")
        if node.kind() == "function_definition" and name:
            functions.add(name.text())
        if node.kind() != "command" or name is None or name.text() in functions:
            continue
        words = (name, *node.field_children("argument"))
        command = Command(tuple(read_word(word, {}) for word in words), None)
        if command.program in _CHANGES_PATH or re.search(r"\bPATH=", line[: node.range().end.index]):
            return
        yield command
        if command.program in _PASS_ON and not {"run", "-m", "uvx"} & {*command.args}:
            yield unwrapped(command)


def _nodes(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        is_optional = node.kind() in ("if_statement", "case_statement") or any(
            c.kind() == "||" for c in node.children()
        )
        pending += [] if is_optional else reversed(node.named_children())
