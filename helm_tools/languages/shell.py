"""Shell scripts, and Bats."""

import re
import shlex
from collections.abc import Iterator
from itertools import takewhile

from helm_tools.languages.common.functions import Functions, Kind
from helm_tools.languages.common.language import Language
from helm_tools.languages.common.project import Commands, Tree, version_of
from helm_tools.languages.common.selection import with_files
from helm_tools.languages.common.syntax import (
    Node,
    functions_named,
    shell_words,
    text_of,
    walk,
)
from helm_tools.languages.make import make_commands

_NOT_OURS = r"(?:^|/)(?:fixtures?|vendor|libs?|node_modules|test_helper|examples?|bats(?:-\w+)?)/"
_TEST_SCRIPT = r"(?:scripts?/)?(?:run[_-]?)?tests?(?:\.sh)?|tests?/(?:run|(?:run[_-]?)?tests?)(?:\.sh)?"


def _commands(tree: Tree) -> Commands | None:
    if found := [path for path in tree.matching("*.bats") if not re.search(_NOT_OURS, path)]:
        folders = sorted({path.rpartition("/")[0] or "." for path in found})
        return Commands(f"bats {shlex.join(folders)}", f"{found[0]} is a Bats file", incidental=True)
    script = next((path for path in sorted(tree.files) if re.fullmatch(_TEST_SCRIPT, path)), None)
    if not script or make_commands(tree):  # Make is likely to call it, with what it needs
        return None
    shell = re.match(r"#!.*\b((?:ba|z|k)?sh)\b", tree.text(script))
    return shell and Commands(f"{shell[1]} {script}", f"{script} is a test script", incidental=True)


def _tests(root: Node) -> Iterator[tuple[str, str]]:
    yield from functions_named(root, r"[Tt]est\w*", "function_definition")
    for command in walk(root, "command"):  # to the grammar, `@test "title" {` and `}` are two commands
        if text_of(command, "name") == "@test":
            body = takewhile(lambda node: not node.text().startswith(("}", "@test")), command.next_all())
            source = "\n".join(node.text() for node in (command, *body))
            yield from ((title, source) for title in shell_words(command)[1:2])


def _only_adds_tests(path: str, old: Node, new: Node) -> bool:
    """A line at the end decides a script's exit code, unless `set -e` has ended it at the first failure."""
    statements = [node for node in old.named_children() if node.kind() != "comment"]
    if not any(re.match(r"set -\w*e", node.text()) for node in statements):
        return False
    relaxed = any(re.match(r"set \+\w*e|trap\b", command.text()) for command in walk(new, "command"))
    overlooked = any(  # by `set -e`
        part.kind() in ("&&", "!")
        for node in walk(statements[-1], "list", "negated_command")
        for part in node.children()
    )
    return not (relaxed or overlooked) and new.text().startswith(f"{old.text().rstrip()}\n")


def _result_type(function: Node) -> str:
    """It answers by what it prints, or else by its status."""
    prints = any(text_of(each, "name") in ("echo", "printf") for each in walk(function, "command"))
    return "string" if prints else "bool"


_FUNCTIONS = Functions(
    kinds=("function_definition",),
    abort="kill -9 $$; exit 97",
    # Never an empty answer, which `rm -r "$(f)"/*` would take for the top of the disk.
    values={Kind.STRING: ("echo 0", "echo 1", "echo x"), Kind.BOOL: ("true", "false")},
    returns="{}; return",
    never="",
    result_type=_result_type,
    first_argument='echo "$1"',
    missing_name=r"(\w+): (?:command )?not found",
)

LANGUAGE = Language(
    suffixes=dict.fromkeys((".sh", ".bash", ".zsh", ".bats"), "bash"),
    test_files=r"[._-](?:tests?|spec)\.(?:ba|z)?sh$|\.bats$",
    find_tests=_tests,
    only_adds_tests=_only_adds_tests,
    launchers=r"env|exec|time|timeout|nice|command|xvfb-run|\.|source|(?:.*/)?(?:ba|da|z|k)?sh",
    cannot_start=r"^\S*sh: \d+: cannot open ",
    cannot_load=r": (?:command )?not found$|^\S{1,300}: (?:\d+: )?(?:\.: )?cannot open "
    r"|^\S{1,300}: (?:line )?\d+: .{1,300}: No such file(?: or directory)?$",
    programs=("bash",),
    versions=version_of("bash", ""),
    infer_commands=_commands,
    functions=_FUNCTIONS,
    only_tests=lambda command, selection: with_files(command, "bats", selection),
)
