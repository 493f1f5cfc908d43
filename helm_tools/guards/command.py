"""One simple command, as far as it can be known without running it: its words, options and wrappers."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from helm_tools.languages.common.syntax import Node

UNKNOWN = "\ufffc"  # stands in a word for a part that only the shell can know
_VARIABLES = ("simple_expansion", "expansion")
_MEANT_IN_A_MESSAGE = re.compile(r"\$\(\s*(<|(cat|printf|echo|date|git (rev-parse|describe|log))\b)")
_LIVE = re.compile(r"\\.|(`[^`]*`?|\$\([^)]*\)?|\$\{?\w+\}?)", re.DOTALL)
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
class Word:
    text: str
    accident: str | None = None  # a part that reads as prose, but that the shell would run or expand


def read_word(node: Node, variables: Mapping[str, str]) -> Word:
    return Word(value(node, variables), _accident(node, variables))


def read_heredoc(redirect: Node, variables: Mapping[str, str]) -> Word:
    parts = {child.kind(): child.text() for child in redirect.children()}
    body = parts.get("heredoc_body", "")
    if re.search(r"""['"\\]""", parts.get("heredoc_start", "")):
        return Word(body)
    live = (part for part in _LIVE.findall(body) if part)
    return Word(body, next((part for part in live if not _is_meant(part, variables)), None))


def value(node: Node, variables: Mapping[str, str]) -> str:
    text = node.text()
    match node.kind():
        case "word" | "number":
            return re.sub(r"\\(.)", r"\1", re.sub(r"^~(?=/|$)", lambda _: variables.get("HOME", "~"), text))
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1].replace("\\n", "\n")
        case "string":
            return _quoted_value(node, variables)
        case "concatenation" | "command_name":
            return "".join(value(child, variables) for child in node.children())
        case "simple_expansion" | "expansion":
            return variables.get(text.strip("${}").partition(":-")[0], UNKNOWN)
        case "command_substitution":
            return _output(text.strip("$()` "), variables)
        case _:
            return UNKNOWN if node.is_named() else text


def _quoted_value(node: Node, variables: Mapping[str, str]) -> str:
    """Taken from the source between the expansions, because the parser's own pieces drop line breaks."""
    raw, pieces, at = node.text(), [], 1
    origin = node.range().start.index
    for child in node.named_children():
        if child.kind() != "string_content":
            start = child.range().start.index - origin + max(child.text().find("$"), 0)
            pieces += [_unescaped(raw[at:start]), value(child, variables)]
            at = child.range().end.index - origin
    return "".join([*pieces, _unescaped(raw[at:-1])])


def _unescaped(raw: str) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", raw)


def _output(command: str, variables: Mapping[str, str]) -> str:
    """What the commands print that are commonly used to name a folder."""
    if command in ("pwd", "git rev-parse --show-toplevel"):
        return variables.get("PWD", UNKNOWN)
    if command.startswith("mktemp"):
        return f"{variables.get('TMPDIR', '/tmp')}/{UNKNOWN}"
    return UNKNOWN


def _accident(word: Node, variables: Mapping[str, str]) -> str | None:
    pending = [word]
    while pending:
        node = pending.pop()
        if node.kind() == "heredoc_redirect":
            if found := read_heredoc(node, variables).accident:
                return found
            continue
        if node.kind() in (*_VARIABLES, "command_substitution"):
            text = node.text().strip()
            is_all = text == word.text().strip('"') and not text.startswith("`")
            if not is_all and not _is_meant(text, variables):
                return text
        pending += reversed(node.children())
    return None


def _is_meant(part: str, variables: Mapping[str, str]) -> bool:
    """A variable that the command line itself has set, or a command whose job is to supply text."""
    name = part.strip("${}")
    is_set_here = name in variables and name not in ("HOME", "PWD", "TMPDIR")
    return is_set_here or bool(_MEANT_IN_A_MESSAGE.match(part))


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
