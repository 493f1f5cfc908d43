"""Lists the simple commands in a line of shell, each with the folder that it would run in."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from helm_tools.guards.command import (
    UNKNOWN,
    Command,
    Word,
    read_heredoc,
    read_options,
    read_word,
    unwrapped,
    value,
)
from helm_tools.languages.common.syntax import Node, has_error, parse

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_MAX_NESTING = 8
_HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*['\"\\]?(\w+)['\"]?([^\n]*)\n(?:.*?\n)??\t*\1(?=\n|\)|$)", re.DOTALL)


@dataclass
class _Shell:
    variables: dict[str, str]
    exported: dict[str, str] = field(default_factory=dict)
    pushed: list[str] = field(default_factory=list)

    def fork(self) -> "_Shell":
        return _Shell(dict(self.variables), dict(self.exported), list(self.pushed))

    @property
    def cwd(self) -> Path | None:
        folder = self.variables["PWD"]
        return Path(folder) if folder.startswith("/") else None


def commands_in(script: str, cwd: Path, variables: Mapping[str, str]) -> list[Command]:
    """In the order in which they are written. What does not parse is passed over."""
    return list(_commands(script, _Shell({**variables, "PWD": str(cwd)}), 0))


def _commands(script: str, shell: _Shell, depth: int) -> Iterator[Command]:
    script = script.replace("\0", "")
    root = parse(script, "bash")
    if has_error(root):  # the parser trips on some here-documents, and would read their text as commands
        root = parse(_HEREDOC.sub(r"\2", script), "bash")
    redirects: dict[Node, list[Node]] = {}
    pending = [(root, shell)]
    while pending:  # no recursion: a long chain of && is a deep tree
        node, shell = pending.pop()
        if node.kind() in _SUBSHELLS:
            shell = shell.fork()
        if node.kind() == "redirected_statement":
            redirects.setdefault(_redirected(node), []).extend(node.field_children("redirect"))
        if node.kind() == "command" or node in redirects:
            command = unwrapped(_read_command(node, redirects.get(node, []), shell))
            yield command
            _follow_cd(command, shell)
            if depth < _MAX_NESTING and (inner := _script_of(command)):
                yield from _commands(inner, _child_shell(command, shell), depth + 1)
        _follow_variables(node, shell)
        pending += [(child, shell) for child in reversed(node.named_children())]


def _redirected(statement: Node) -> Node:
    """The parser gives the redirect in `a && b > f` to the whole list; the shell gives it to `b`."""
    node = statement.field("body") or statement
    while node.kind() in ("list", "pipeline", "negated_command") and node.named_children():
        node = node.named_children()[-1]
    return node


def _read_command(node: Node, outer: list[Node], shell: _Shell) -> Command:
    known = shell.variables
    words, env = [], dict(shell.exported)
    redirects = list(outer)
    if node.kind() == "command":
        words = node.field_children("name") + node.field_children("argument")
        env |= dict(
            _assigned(each, known) for each in node.children() if each.kind() == "variable_assignment"
        )
        redirects += node.field_children("redirect")
    outputs, stdin = [], _piped_heredoc(node, known)
    for redirect in redirects:
        targets = redirect.field_children("destination")
        words += targets[1:] + redirect.field_children("argument")  # arguments after a redirect
        if redirect.kind() == "heredoc_redirect":
            stdin = read_heredoc(redirect, known)
            redirects += redirect.field_children("redirect")
        elif redirect.kind() == "herestring_redirect" and redirect.named_children():
            stdin = read_word(redirect.named_children()[-1], known)
        elif targets and any(each.kind() in (">", ">>", ">|", "&>", "&>>") for each in redirect.children()):
            outputs.append(value(targets[0], known))
    return Command(tuple(read_word(word, known) for word in words), shell.cwd, env, tuple(outputs), stdin)


def _piped_heredoc(node: Node, known: Mapping[str, str]) -> Word | None:
    """For `cat <<EOF | command`, where the parser puts the command inside the redirect."""
    redirect = parent.parent() if (parent := node.parent()) and parent.kind() == "pipeline" else None
    return read_heredoc(redirect, known) if redirect and redirect.kind() == "heredoc_redirect" else None


def _assigned(assignment: Node, known: Mapping[str, str]) -> tuple[str, str]:
    given = assignment.field("value")
    return assignment.text().partition("=")[0], value(given, known) if given else ""


def _follow_variables(node: Node, shell: _Shell) -> None:
    if node.kind() == "variable_assignment" and (parent := node.parent()) and parent.kind() != "command":
        name, text = _assigned(node, shell.variables)
        shell.variables[name] = text
        if parent.text().startswith("export") and parent.kind() == "declaration_command":
            shell.exported[name] = text
    elif node.kind() == "unset_command":
        shell.exported |= {name.text(): "" for name in node.named_children()}
    elif node.kind() == "for_statement" and (variable := node.field("variable")):
        shell.variables[variable.text()] = UNKNOWN


def _follow_cd(command: Command, shell: _Shell) -> None:
    known = shell.variables
    if command.program == "popd":
        known["PWD"] = shell.pushed.pop() if shell.pushed else UNKNOWN
    elif command.program in ("cd", "pushd"):
        name = next(iter(read_options(command.args).operands), known.get("HOME", UNKNOWN))
        folder = command.path(known.get("OLDPWD", UNKNOWN) if name == "-" else name)
        if command.program == "pushd":
            shell.pushed.append(known["PWD"])
        known["OLDPWD"], known["PWD"] = known["PWD"], os.path.normpath(folder) if folder else UNKNOWN


def _script_of(command: Command) -> str | None:
    if command.program == "eval":
        return " ".join(command.args)
    if command.program not in _SHELLS:
        return None
    options = read_options(command.args, "-o -O", stop_at_operand=True)
    if options.has("-c"):
        return next(iter(options.operands), None)
    return command.stdin.text if command.stdin and not options.operands else None


def _child_shell(command: Command, parent: _Shell) -> _Shell:
    variables = {**parent.variables, **command.env, "PWD": str(command.cwd or UNKNOWN)}
    return replace(parent.fork(), variables=variables, exported=dict(command.env))
