"""Finds the tests in a Python file, and tells whether an edit only adds some."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from helm_tools.languages.common.language import TEST_NAME
from helm_tools.languages.common.syntax import (
    Node,
    only_inserts,
    parent_kind,
    text_of,
    walk,
)

_REACHES_OUT = re.compile(
    r"\b(?:setattr|delattr|exec|eval|globals|vars|_exit|reload|autouse|builtins|import_module|global)\b"
    r"|__(?:dict|code|import|setattr)__|sys\.(?:modules|path)|\.start\(\)|\.__enter__|pytest\.exit"
)
_HOOK = re.compile(r"(?i:set_?up|tear_?down)|pytest(?:_|mark)|load_tests$|__|assert|fail|run$|collect_ignore")
_MUTATES = re.compile(r"update|setdefault|pop|append|extend|insert|clear|remove")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_BINDERS = ("assignment", "augmented_assignment", "for_statement", "for_in_clause")
_TARGET_LISTS = ("pattern_list", "tuple_pattern", "list_pattern", "expression_list", "tuple", "list")


def find_tests(root: Node) -> Iterator[tuple[str, str]]:
    for function in walk(root, "function_definition"):
        if (name := text_of(function, "name")).startswith(("test", "Test")):
            outer = function.parent()
            yield name, (outer if outer and outer.kind() == "decorated_definition" else function).text()


def only_adds_tests(path: str, old: Node, new: Node) -> bool:
    if PurePosixPath(path).name == "__init__.py":
        return not (old.text() + new.text()).strip()
    used = {node.text() for node in walk(old, "identifier", skip=_IMPORTS)}
    used |= {name for node in walk(old, *_IMPORTS) for name in _binds(node)}
    return bool(TEST_NAME.search(path)) and only_inserts(old, new, partial(_is_harmless, used), _is_remark)


def _expression(statement: Node) -> Node:
    return statement.children()[0] if statement.kind() == "expression_statement" else statement


def _is_top_level(node: Node) -> bool:
    """In the module, or directly in a class."""
    parent = node.parent()
    return bool(
        parent and (parent.kind(), parent_kind(parent)) in (("module", ""), ("block", "class_definition"))
    )


def _is_remark(node: Node) -> bool:
    is_docstring = _expression(node).kind() == "string" and node.text()[0] in "\"'" and _is_top_level(node)
    return node.kind() == "comment" or is_docstring


def _binds(node: Node) -> list[str]:
    node = node.field("definition") or _expression(node)
    if node.kind() in _IMPORTS:
        return [name for each in node.field_children("name") for name in _binds(each)]
    if node.kind() == "assignment":
        return [left.text() for left in node.field_children("left") if left.kind() == "identifier"]
    if node.kind() in ("function_definition", "class_definition", "aliased_import"):
        return [text_of(node, "alias") or text_of(node, "name")]
    return [node.text()] if node.kind() == "dotted_name" else []


def _is_harmless(used: set[str], node: Node) -> bool:
    """It defines a name that the old file does not use, and changes nothing that another test could see."""
    source, is_imported = node.text(), parent_kind(node) in _IMPORTS
    if is_imported and source in ",()":
        return True
    if not used and re.fullmatch(r"if __name__ == .__main__.:\s+unittest\.main\(.*\)", source):
        return True
    names = _binds(node) if is_imported or _is_top_level(node) else []
    if not names or any(name in used or _HOOK.match(name) for name in names):
        return False
    if _REACHES_OUT.search(source.replace("monkeypatch.", "monkeypatch_")):
        return False
    if _expression(node).kind() == "assignment" and any(walk(node, "call")):
        return False  # it would run on import
    return {_root(changed) for changed in _changed(node)} <= _own_names(node)


def _targets(statement: Node) -> Iterator[Node]:
    """What is assigned or deleted."""
    pending = [left for node in walk(statement, *_BINDERS) for left in node.field_children("left")]
    pending += [
        c for node in walk(statement, "as_pattern_target", "delete_statement") for c in node.named_children()
    ]
    while pending:
        if (target := pending.pop()).kind() in _TARGET_LISTS:
            pending += target.named_children()
        else:
            yield target


def _own_names(statement: Node) -> set[str]:
    """Its arguments and variables, other than second names for something outside it."""
    names = {target.text() for target in _targets(statement)} | {"pytest", "print"}
    for parameters in walk(statement, "parameters", "lambda_parameters"):
        names |= {
            name.text()
            for each in parameters.named_children()
            for name in islice(walk(each, "identifier"), 1)
        }
    return names - {
        text_of(node, "left")
        for node in walk(statement, "assignment")
        if (right := node.field("right")) and right.kind() in ("identifier", "attribute")
    }


def _changed(statement: Node) -> Iterator[Node]:
    """What is assigned into, and what is called for its effect alone."""
    yield from (target for target in _targets(statement) if target.kind() in ("attribute", "subscript"))
    for call in walk(statement, "call"):
        function = text_of(call, "function")
        if parent_kind(call) in ("expression_statement", "block"):
            outer = next((node.parent() for node in call.ancestors() if node.kind() == "block"), None)
            expects_error = outer and re.match(r"with [^:]*(?:[rR]aises|[wW]arns)", outer.text())
            if not expects_error and not re.search(r"(?:^|\.)assert", function):
                yield call
        elif "." in function and _MUTATES.fullmatch(function.rpartition(".")[2]):
            yield call


def _root(node: Node) -> str:
    """`a` for `a.b[0].c()`."""
    while node.kind() in ("attribute", "subscript", "call"):
        node = node.children()[0]
    return node.text() if node.kind() == "identifier" else ""
