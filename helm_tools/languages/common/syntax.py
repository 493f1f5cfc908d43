"""Reads source and shell through ast-grep's syntax trees."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import filterfalse
from pathlib import PurePosixPath

from ast_grep_py import SgNode, SgRoot

Node = SgNode
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution")


def parse(text: str, grammar: str) -> Node:
    """Each character keeps its place, though the parser takes neither a NUL nor a lone surrogate."""
    return SgRoot(text.replace("\0", "?").encode(errors="replace").decode(), grammar).root()


def walk(node: Node, *kinds: str, skip: Collection[str] = ()) -> Iterator[Node]:
    """The named nodes of these kinds, or of any, in order. It does not enter the kinds in `skip`."""
    pending = [node]
    while pending:  # no recursion: a long chain of && is a deep tree
        node = pending.pop()
        if not kinds or node.kind() in kinds:
            yield node
        if node.kind() not in skip:
            pending += reversed(node.named_children())


def text_of(node: Node, field: str) -> str:
    return child.text() if (child := node.field(field)) else ""


def parent_kind(node: Node) -> str:
    return parent.kind() if (parent := node.parent()) else ""


def has_error(root: Node) -> bool:
    """The parser marks what it cannot place, and makes up an empty node for what is missing."""
    found = root.find_all(any=[{"kind": "ERROR"}, {"regex": "^$"}])
    may_be_empty = (root.kind(), "heredoc_body", "heredoc_content")
    return any(node.text() or node.kind() not in may_be_empty for node in found)


def assigns(node: Node) -> bool:
    """Whether it sets anything that it does not declare on the spot."""
    return any("assignment" in each.kind() for each in walk(node))


def functions_named(root: Node, pattern: str, *kinds: str) -> Iterator[tuple[str, str]]:
    """Each one's name and source."""
    for node in walk(root, *kinds):
        if re.fullmatch(pattern, name := text_of(node, "name")):
            yield name, node.text()


def calls_with_title(root: Node, pattern: str, kind: str, callee: str) -> Iterator[tuple[str, str]]:
    """Each call such as `it("adds", ...)`, as its title and source. `callee` is the grammar's field."""
    for call in walk(root, kind):
        if re.fullmatch(pattern, text_of(call, callee)) and (arguments := call.field("arguments")):
            yield from (
                (a.text()[1:-1], call.text()) for a in arguments.named_children()[:1] if _is_string(a)
            )


def _is_string(node: Node) -> bool:
    return "string" in node.kind()


def only_inserts(
    old: Node, new: Node, allowed: Callable[[Node], object], ignored: Callable[[Node], object]
) -> bool:
    """Whether `new` is `old` with allowed nodes put in, at any depth."""
    if old.kind() != new.kind() or old.text() == new.text() or new.is_leaf() or _is_string(new):
        return (old.kind(), old.text()) == (new.kind(), new.text())
    wanted = [child for child in reversed(old.children()) if not ignored(child)]
    for child in filterfalse(ignored, new.children()):
        if wanted and only_inserts(wanted[-1], child, allowed, ignored):
            wanted.pop()
        elif not allowed(child):
            return False
    return not wanted


def annotated(root: Node, pattern: str, *kinds: str) -> Iterator[Node]:
    """The functions that have a matching annotation or attribute before their name."""
    for node in walk(root, *kinds):
        if (name := name_node(node)) and re.search(pattern, node.text()[: _start(name) - _start(node)]):
            yield node


def name_node(function: Node) -> Node | None:
    """Kotlin's grammar has no field for it."""
    named = (child for child in function.named_children() if child.kind() == "simple_identifier")
    return function.field("name") or next(named, None)


def _start(node: Node) -> int:
    return node.range().start.index


def only_adds_methods(path: str, old: Node, new: Node, tests: Iterable[Node], reaches_out: str) -> bool:
    """For tests that are methods: some more of `tests`, imports, or the class that the file is named for."""
    places = {(_start(test), test.kind()) for test in tests}

    def allowed(node: Node) -> bool:
        name = name_node(node)
        is_class = node.kind() == "class_declaration" and name and name.text() == PurePosixPath(path).stem
        is_test = (_start(node), node.kind()) in places or (is_class and places)
        return bool(is_test) and not re.search(reaches_out, node.text())

    def is_new_import(node: Node) -> bool:
        """One that an old test could not be using."""
        words = re.findall(r"\w+|\*", node.text())
        is_import = re.search("import|using_directive|namespace_use|package|php_tag", node.kind())
        is_preamble = is_import or (not old.text() and "namespace" in node.kind() and "{" not in node.text())
        return bool(is_preamble and words) and not re.search(rf"\b{re.escape(words[-1])}\b", old.text())

    return only_inserts(old, new, lambda n: allowed(n) or is_new_import(n), lambda n: "comment" in n.kind())


def shell_commands(script: str) -> list[Node]:
    """The simple commands, other than those inside a quoted word."""
    found = walk(parse(script, "bash"), "command", skip=("string",))
    return [command for command in found if command.field("name")]


def shell_words(command: Node) -> list[str]:
    """Without their quotes. `$` stands for what only the shell can know."""
    return [
        _unquoted(word) for word in (*command.field_children("name"), *command.field_children("argument"))
    ]


def _unquoted(word: Node) -> str:
    parts = word.named_children()
    if word.kind() in _EXPANSIONS:
        return "$"
    if word.kind() in ("string", "raw_string") and not any(part.kind() in _EXPANSIONS for part in parts):
        return word.text()[1:-1]
    return "".join(map(_unquoted, parts)) if parts else word.text()


def calls_of(program: str, script: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each command that starts with this pattern, and where it ends; the last first, to suit editing."""
    pattern = re.compile(rf"(?:\S*/)?(?:{program})(?!\S)(?P<arguments>.*)", re.DOTALL)
    for command in reversed(shell_commands(script)):
        start, end = command.field_children("name")[0].range().start.index, command.range().end.index
        if found := pattern.match(script, start, end):
            yield found, end


def with_flag(script: str, program: str, flag: str, unless: str) -> str:
    """Puts the flag right after the program, unless its arguments make it needless or wrong."""
    for call, _ in calls_of(program, script):
        if not re.search(unless, call["arguments"]):
            script = f"{script[: call.start('arguments')]} {flag}{script[call.start('arguments') :]}"
    return script
