"""Which functions a change adds or alters. One that was only moved, renamed or reformatted is neither."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass

from helm_tools.languages import language_of
from helm_tools.languages.common.functions import Function, functions_in, is_logging, is_remark
from helm_tools.languages.common.syntax import Node, walk
from helm_tools.proof import files
from helm_tools.proof.change import Change
from helm_tools.proof.files import is_generated

MOST_FILES = 200
LARGEST_FILE = 500_000
_NOT_PROBED = re.compile(r"(?:^|/)(?:vendor|_vendor|third_party|node_modules|migrations)/")
_PUNCTUATION = frozenset((",", ";", "(", ")", "{", "}", "var", "let", "const", "then", "do", "end", "\n"))
_NAMES = ("identifier", "simple_identifier", "variable_name")
_DECLARES = re.compile(r"assignment(?:_expression)?|\w+_declarator|(?:let|short_var)_declaration|for_\w+")


@dataclass(frozen=True)
class Changed:
    path: str
    function: Function
    old: Function | None  # of the same name

    @property
    def is_new(self) -> bool:
        return self.old is None


def changed_functions(change: Change) -> list[Changed]:
    """The new ones first. Those with nothing to check are left out."""
    paths = _code_paths(change)[:MOST_FILES]
    old = [(path, each) for path in paths for each in _functions(path, change.old(path))]
    new = [(path, each) for path in paths for each in _functions(path, change.new(path))]
    definitions = Counter(each.short_name for _, each in new)
    renamed = {each.short_name for _, each in old} ^ set(definitions)
    # Each old function accounts for one new one, so a copy is not taken for a move.
    old, new = _without_pairs(old, new, lambda path, each: (path, each.name, each.node.text()))
    shapes = {id(each): _shape(each, renamed) for _, each in (*old, *new)}
    old, new = _without_pairs(old, new, lambda path, each: (each.name, shapes[id(each)]))
    old, new = _without_pairs(old, new, lambda path, each: shapes[id(each)])
    before = {each.name: each for _, each in old} | {f"{path} {each.name}": each for path, each in old}
    found = [
        Changed(path, each, before.get(f"{path} {each.name}") or before.get(each.name))
        for path, each in new
        if path in change.sources and not _is_inline_test(path, each)
        if not (each.is_abstract or (each.only_raises and definitions[each.short_name] > 1))
        if not each.is_empty or (each.parameters and not each.statements and not each.is_method)
    ]
    return sorted(found, key=lambda each: not each.is_new)


def unread_sources(change: Change) -> list[str]:
    """Past a limit, so that no count of functions includes theirs."""
    paths = [path for path in _code_paths(change) if path in change.sources]
    large = [path for path in paths[:MOST_FILES] if len(change.new(path) or "") > LARGEST_FILE]
    return [path for path in (*large, *paths[MOST_FILES:]) if not _NOT_PROBED.search(path)]


def _code_paths(change: Change) -> list[str]:
    paths = [path for path in change.code_files if path in change.sources or files.is_code(path)]
    return sorted(paths, key=lambda path: path not in change.sources)


def _functions(path: str, text: str | None) -> list[Function]:
    if not text or len(text) > LARGEST_FILE or "\0" in text:
        return []
    if _NOT_PROBED.search(path) or is_generated(path, text):
        return []
    language = language_of(path, text)
    root = language.parse(path, text) if language.functions.kinds else None
    return functions_in(root, text, language.functions) if root else []


def _is_inline_test(path: str, function: Function) -> bool:
    language = language_of(path)
    if not language.tests_in_source:
        return False
    text = function.node.text()
    return any(text in part for find in language.inline_tests.values() for part in find(function.source))


Placed = list[tuple[str, Function]]


def _without_pairs(
    old: Placed, new: Placed, key: Callable[[str, Function], Hashable]
) -> tuple[Placed, Placed]:
    shared = Counter(key(*each) for each in old) & Counter(key(*each) for each in new)

    def rest(side: Placed) -> Placed:
        left, kept = shared.copy(), []
        for each in side:
            left[key(*each)] -= 1
            kept += [each] if left[key(*each)] < 0 else []
        return kept

    return rest(old), rest(new)


def _shape(function: Function, renamed: Collection[str]) -> str:
    """Its body without layout, comments, logging, types, its own names, or the named functions inside it."""
    own = dict.fromkeys(function.parameters)
    for node in function.own_nodes():
        if _DECLARES.fullmatch(node.kind()):
            target = node.field("left") or node.field("name") or node.field("pattern")
            if target and re.search("identifier|variable_name|pattern|list", target.kind()):
                own |= dict.fromkeys(name.text() for name in walk(target, *_NAMES))
    numbers = {name: f"${number}" for number, name in enumerate(own)}

    def shape(node: Node) -> str:
        kind, text = node.kind(), node.text()
        if kind in _NAMES and text in numbers:
            return numbers[text]
        if is_remark(node) or kind in ("type", "type_annotation") or is_logging(node):
            return ""
        if kind in function.table.kinds and node.field("name"):
            return ""
        if node.is_leaf():
            if not node.is_named() or kind in ("string_start", "string_end"):
                return "" if text in _PUNCTUATION else text.replace("'", '"')
            return "$" if text in renamed and "string" not in kind else text
        if "string" in kind and not any("interpolation" in each.kind() for each in node.named_children()):
            return text.replace("'", '"').replace('\\"', '"').removeprefix("u")
        parts = [part for child in node.children() if (part := shape(child))]
        return parts[0] if len(parts) == 1 else f"({' '.join(parts)})"

    try:
        return " ".join(filter(None, map(shape, function.statements)))
    except RecursionError:
        return "".join(function.body.text().split())
