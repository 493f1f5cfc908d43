"""One simple command, and how to read its options and see through the programs that only start another."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from helm_tools.guards.words import UNKNOWN, Word

# Each with those of its options that take a value.
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "nice": "-n",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g",
    "time": "-f -o",
    "timeout": "-k -s --signal --kill-after",
    "xargs": "-I -n -P -L -d -a",
    "uvx": "--from --with -p --python",
    "uv run": "--with -p --python --project --extra --group",
    "pipx run": "--spec",
    "poetry run": "",
}


@dataclass(frozen=True)
class Command:
    words: tuple[Word, ...]
    cwd: Path | None  # None after a `cd` to somewhere unknown
    env: Mapping[str, str] = field(default_factory=dict)  # what the line set for it; "" if it unset it
    outputs: tuple[str, ...] = ()  # the files that it is redirected to
    stdin: Word | None = None

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2] if self.words else ""

    @property
    def args(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    def path(self, name: str) -> Path | None:
        if name.startswith("/"):
            return Path(name)
        return None if self.cwd is None or name.startswith(UNKNOWN) else self.cwd / name


@dataclass(frozen=True)
class Options:
    given: tuple[tuple[str, str], ...]  # each option, with its value or ""
    operands: tuple[str, ...]

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.given)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.given if name in names]


def read_options(args: Sequence[str], valued: str = "", *, stop_at_operand: bool = False) -> Options:
    """Read arguments as getopt does. `valued` lists the options that take a value, with spaces between."""
    takes_value = valued.split()
    given: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            operands += rest
        elif arg == "-" or not arg.startswith("-"):
            operands += [arg, *rest] if stop_at_operand else [arg]
        else:
            *flags, (name, value) = _split_option(arg, takes_value)
            if value is None and name in takes_value:
                value = next(rest, "")
            given += [*((flag, "") for flag, _ in flags), (name, value or "")]
    return Options(tuple(given), tuple(operands))


def _split_option(arg: str, takes_value: Collection[str]) -> list[tuple[str, str | None]]:
    if arg.startswith("--"):
        name, equals, value = arg.partition("=")
        return [(name, value if equals else None)]
    found: list[tuple[str, str | None]] = []
    for at, letter in enumerate(arg[1:], 2):
        if f"-{letter}" in takes_value:
            return [*found, (f"-{letter}", arg[at:] or None)]
        found.append((f"-{letter}", None))
    return found


def unwrapped(command: Command) -> Command:
    """`git push` for `env A=1 timeout 5 git push`, and `pytest` for `python -m pytest`."""
    while (inner := _wrapped_by(command)) and inner.words:
        command = inner
    return command


def _wrapped_by(command: Command) -> Command | None:
    if re.fullmatch(r"python[\d.]*", command.program):
        return _module_of(command)
    name = " ".join([command.program, *command.args[:1]])
    name = name if name in _WRAPPERS else command.program
    if name not in _WRAPPERS:
        return None
    options = read_options(command.args[name.count(" ") :], _WRAPPERS[name], stop_at_operand=True)
    if name == "command" and options.has("-v", "-V"):
        return None
    words = command.words[len(command.words) - len(options.operands) :]
    inner = replace(command, words=words[1:] if name == "timeout" else words)
    return _under_env(inner, options) if name in ("env", "sudo") else inner


def _module_of(python: Command) -> Command | None:
    for at, arg in enumerate(python.args, 1):
        if found := re.fullmatch(r"-[IBEsSuP]*m(.*)", arg):
            module = (Word(found[1]),) if found[1] else ()
            return replace(python, words=module + python.words[at + 1 :])
        if arg.endswith("/__main__.py"):
            return replace(python, words=(Word(arg.removesuffix("/__main__.py")), *python.words[at + 1 :]))
        if arg == "-c" or not arg.startswith("-"):
            break
    return None


def _under_env(command: Command, options: Options) -> Command:
    env = {**command.env, **dict.fromkeys(options.values("-u", "--unset"), "")}
    words = list(command.words)
    while words and (assignment := re.fullmatch(r"(\w+)=(.*)", words[0].text, re.DOTALL)):
        env[assignment[1]] = assignment[2]
        del words[0]
    folders = options.values("-C", "--chdir")
    cwd = command.path(folders[-1]) if folders else command.cwd
    return replace(command, words=tuple(words), env=env, cwd=cwd)
