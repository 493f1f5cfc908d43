"""Tables of cases in a test file. A new row is a new test, and leaves the old ones as they were."""

import re
from collections.abc import Iterator

from helm_tools.languages.common.syntax import Node, assigns, text_of, walk

_LITERALS = ("list", "tuple", "array", "array_expression", "literal_value")
_WRAPPERS = ("composite_literal", "expression_list", "reference_expression", "keyword_argument")
_BINDINGS = ("assignment", "variable_declarator", "short_var_declaration", "var_spec", "let_declaration")
_LOOPS = ("for_statement", "for_in_statement", "for_expression", "range_clause")
_FUNCTION = re.compile(r"function_(?:definition|declaration|item)|arrow_function")
_PARAMETRIZES = re.compile(r"\.(?:parametrize|each|expand)$")
_SUBTEST = re.compile(r"\.subTest\(|\bt\.Run\(|\b(?:it|test)\(")
_CHECKS = re.compile(r"assert|expect\(|require\.|\bt\.(?:Error|Fatal)")


def without_new_rows(old: Node, new: Node) -> str:
    """The new text, with each table that has only gained rows put back as it was."""
    tables = sorted((table for table, _ in _tables(old)), key=lambda table: -len(_rows(table)))
    text, parts, end = new.text(), [], new.range().start.index
    offset = end
    for table, ordered in _tables(new):
        was = next((each for each in tables if _only_gains(each, table, ordered)), None)
        if was and (span := table.range()).start.index >= end:
            parts += [text[end - offset : span.start.index - offset], was.text()]
            end = span.end.index
    return "".join([*parts, text[end - offset :]])


def _tables(root: Node) -> Iterator[tuple[Node, bool]]:
    """Each, with whether a row may lean on those before it. A list of expected values is no table."""
    for literal in walk(root, *_LITERALS, skip=_LITERALS):
        orders = [_is_ordered(use) for use in _uses(_whole(literal), root)]
        if orders and None not in orders:
            yield literal, any(orders)


def _whole(node: Node) -> Node:
    while (parent := node.parent()) and parent.kind() in _WRAPPERS:
        node = parent
    return node


def _uses(value: Node, root: Node) -> list[Node]:
    """The value itself, or each mention of the name that it is given."""
    binding = value.parent()
    if not binding or binding.kind() not in _BINDINGS:
        return [value]
    name = binding.named_children()[0]
    scope = next((each for each in binding.ancestors() if _FUNCTION.fullmatch(each.kind())), root)
    mentions = (each for each in walk(scope, "identifier") if each.text() == name.text())
    return [_whole(each) for each in mentions if each.range().start.index != name.range().start.index]


def _is_ordered(use: Node) -> bool | None:
    """None unless each row is checked by itself, with nothing after that could see them all."""
    parent = use.parent()
    owner = parent and parent.parent()
    if not (parent and owner):
        return None
    if parent.kind() in ("argument_list", "arguments"):
        return False if _PARAMETRIZES.search(text_of(owner, "function")) else None
    if parent.kind() in _LOOPS:
        loop = owner if parent.kind() == "range_clause" else parent
    elif parent.kind() == "member_expression" and text_of(parent, "property") == "forEach":
        loop = owner
    else:
        return None
    if (statement := loop.parent()) and statement.kind() == "expression_statement":
        loop = statement
    declares_tests = re.search(r"\b(?:it|test)\(", loop.text())
    is_last = not any(each.is_named() and "comment" not in each.kind() for each in loop.next_all())
    if not (declares_tests or (is_last and _CHECKS.search(loop.text()))):
        return None
    return not _SUBTEST.search(loop.text())


def _rows(table: Node) -> list[Node]:
    return [row for row in table.named_children() if "comment" not in row.kind()]


def _callees(node: Node) -> set[str]:
    return {text_of(call, "function") for call in walk(node, "call", "call_expression")}


def _only_gains(old: Node, new: Node, ordered: bool) -> bool:
    """A new row is plain data: it calls nothing that the old rows did not."""
    waiting, known = [row.text() for row in reversed(_rows(old))], _callees(old) | {"pytest.param"}
    for row in _rows(new):
        if waiting and row.text() == waiting[-1]:
            waiting.pop()
        elif (ordered and waiting) or assigns(row) or not _callees(row) <= known:
            return False
    return not waiting
