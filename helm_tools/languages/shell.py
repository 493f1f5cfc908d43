"""Shell scripts, and Bats."""

import re
from collections.abc import Iterator
from itertools import takewhile

from helm_tools.languages.common.language import Language
from helm_tools.languages.common.project import version_of
from helm_tools.languages.common.syntax import Node, functions_named, shell_words, text_of, walk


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
)
