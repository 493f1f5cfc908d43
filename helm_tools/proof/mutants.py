"""Small faults for the changed lines of a function: a flipped operator, or a branch never taken."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from helm_tools.languages.common.functions import Function, is_logging, span
from helm_tools.languages.common.syntax import Node
from helm_tools.proof.functions import Changed

MOST_MUTANTS = 7
_PAIRS = [(">", "<="), ("<", ">="), ("==", "!="), ("===", "!=="), ("&&", "||"), ("and", "or")]
_PAIRS += [("-gt", "-le"), ("-lt", "-ge"), ("-eq", "-ne")]
_FLIPPED = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}, "-": "+", "+": "-", "*": "/"}
_OPERATION = re.compile(r"binary|comparison|boolean_operator|(?:equality|additive|\w+junction)_expression")
_BRANCH = re.compile(r"(?:if|elif|elsif)(?:_statement|_expression|_clause|_modifier)?")
# With a condition flipped, such code might act on what it was written to spare.
_DESTROYS = re.compile(r"(?i:\brm|remove_?(?:all|dir)|unlink|delete|kill|truncate|\bdrop\b|os\.remove)")
_ASIDE = re.compile(r"(?:raise|throw|assert)(?:_\w+)?")


@dataclass(frozen=True)
class Mutant:
    changed: Changed
    line: int
    change: str
    text: str  # of the whole file


def mutants_of(functions: list[Changed]) -> list[Mutant]:
    """At most one a line, from each function in turn."""
    found: dict[tuple[str, int], Mutant] = {}
    for mutant in filter(None, chain(*zip_longest(*map(_candidates, functions)))):
        found.setdefault((mutant.changed.path, mutant.line), mutant)
        if len(found) == MOST_MUTANTS:
            break
    return list(found.values())


def _candidates(changed: Changed) -> list[Mutant]:
    function, source = changed.function, changed.function.source
    if _DESTROYS.search(function.body.text()):
        return []
    old = {"".join(line.split()) for line in changed.old.node.text().split("\n")} if changed.old else set()
    lines, found = source.split("\n"), dict[int, Mutant]()
    for node, code, change in _edits(function):
        line, (start, end) = node.range().start.line, span(node)
        if line not in found and "".join(lines[line].split()) not in old and len(found) < MOST_MUTANTS:
            found[line] = Mutant(changed, line + 1, change, source[:start] + code + source[end:])
    return list(found.values())


def _edits(function: Function) -> Iterator[tuple[Node, str, str]]:
    """Each node to replace, its replacement, and the words for that."""
    skipped = 0
    for node in function.own_nodes():
        if span(node)[0] < skipped:
            continue
        if _ASIDE.fullmatch(node.kind()) or is_logging(node) or _only_logs(node):
            skipped = span(node)[1]
        elif _BRANCH.fullmatch(node.kind()) and (condition := node.field("condition")):
            never = function.table.never.format(condition.text())
            wrapped = re.match("parenthesized|condition_clause", condition.kind())
            if function.table.never:
                yield condition, f"({never})" if wrapped else never, "the branch is never taken"
        elif _OPERATION.match(node.kind()) and len(parts := node.children()) == 3:
            joins_text = parts[1].text() in "+*" and re.search("[\"'`]", node.text())
            if (flipped := _FLIPPED.get(parts[1].text())) and not joins_text:
                yield parts[1], flipped, f"{parts[1].text()} became {flipped}"


def _only_logs(node: Node) -> bool:
    branch = node.field("consequence") or node.field("body")
    if not (_BRANCH.fullmatch(node.kind()) and branch) or node.field("alternative"):
        return False
    return all(map(is_logging, branch.named_children() or [branch]))
