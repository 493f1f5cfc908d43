"""Finds a file's functions, and writes an abort or a stub into one, by its language's `Functions` table.

The real body stays, behind a statement that leaves first. So imports are still used, a generator is
still one, and a compiler has little to object to.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from helm_tools.languages.common.syntax import Node, parent_kind, text_of, walk


class Kind(Enum):
    """What a function returns."""

    NOTHING = auto()
    BOOL = auto()
    NUMBER = auto()
    STRING = auto()
    LIST = auto()
    MAP = auto()
    UNKNOWN = auto()


SCALARS = {Kind.BOOL: ("true", "false"), Kind.NUMBER: ("0", "1"), Kind.STRING: ('""', '"x"')}
_DECLARED = {
    Kind.NOTHING: r"void|None|Unit|\(\)|Task|ValueTask",
    Kind.BOOL: r"_?bool(?:ean)?|\w+ is .*",
    Kind.NUMBER: r"(?:unsigned |long )*(?:u?int\d*(?:_t)?|float\d*|double|long|short|unsigned|number"
    r"|[iuf]\d+|[iu]size|integer|decimal|s?size_t)",
    Kind.STRING: r"(?:std::)?str(?:ing)?|&(?:'\w+ )?str",
    Kind.LIST: r"(?:list|array|sequence|iterable)(?:[\[<].*)?|.*\[\]",
    Kind.MAP: r"(?:dict|mapping|record)(?:[\[<].*)?",
}
# By the kind of an expression's node, or else by its operator or the name that it calls.
_GUESSED = {
    Kind.BOOL: r"true|false|boolean|comparison_operator|not_operator|[!=]==?|[<>]=?|!|instanceof"
    r"|bool|isinstance|any|all|test|includes|some|every|(?:starts|ends)_?[wW]ith|\w+\?",
    Kind.NUMBER: r"integer|float|number|-|/|//|\*\*|len|int|sum|round|abs|floor|ceil|count|length",
    Kind.STRING: r"(?:template_|concatenated_|encapsed_)?string|str|join|format|sprintf|implode|l?strip|trim",
    Kind.LIST: r"list(?:_comprehension)?|array(?:_creation_expression)?|sorted|split",
    Kind.MAP: r"dictionary(?:_comprehension)?|hash|dict",
    Kind.NOTHING: r"none|nil|null|undefined",
}
_OWNER = re.compile(r"(?:\w*class|object|struct|enum|record|trait|interface|impl|module)(?:_(?!body)[a-z]+)?")
_RETURNS = ("return_statement", "return")
_BLOCKS = ("block", "body_statement", "statements", "statement_list")
_LITERAL = re.compile(r"""-?\d[\d._]*|(["'])[^"'{$]*\1|\[\]|\{\}|(?i:true|false|none|nil|null)""")
_UNFINISHED = re.compile(r"(?:raise|throw)\b.*(?i:not.?implemented|abstract|unsupportedop)", re.DOTALL)
_BASE_CLASS = re.compile(r"\bABC|Protocol\b|Base(?![a-z])|[Aa]bstract|Interface|Mixin")
_LOGGING = re.compile(
    r"(?:(?:self|this|\$this)(?:\.|->))?[@$_]*(?i:log|logger|logging|slog|warnings)(?:\.|->|::)"
    r"(?i:debug|info|warn|error|exception|critical|trace|notice|print|log)"
    r"|console\.(?:debug|trace|warn)|(?:debug|trace|info|warn|error)!|error_log\(|debug\("
)
# An empty path is the current folder, or the top of the disk, to code that goes on to delete it.
_NAMES_A_PATH = re.compile(r"(?i:path|dir|folder|root|home|te?mp)")


def declared_kind(name: str) -> Kind:
    found = (kind for kind, pattern in _DECLARED.items() if re.fullmatch(pattern, name, re.IGNORECASE))
    return next(found, Kind.UNKNOWN)


def _declared_type(node: Node) -> str:
    found = next(filter(None, map(node.field, ("return_type", "returns", "result", "type"))), None)
    return found.text().lstrip(": ") if found else ""


@dataclass(frozen=True)
class Functions:
    """What a function, an abort and a stub look like. `{}` in a template stands for code."""

    kinds: tuple[str, ...] = ()  # of the grammar's nodes
    abort: str = ""  # ends the process, whatever would catch an error
    values: Mapping[Kind, tuple[str, ...]] = field(default_factory=dict)
    statement: str = "{};"  # comes first in a body. A compiler must not see that the rest is dead
    returns: str = "return {}"
    expression: str = "{}"  # takes the place of a body that is one expression
    abort_expression: str = ""  # if `abort` cannot stand there
    never: str = "false && ({})"  # a condition, made false
    result_type: Callable[[Node], str] = _declared_type
    # For a compiled language: values for a declared type, in place of `values`.
    typed_values: Callable[[str], tuple[str, ...]] | None = None
    returns_last_value: bool = False
    first_argument: str = ""  # if it is not the first parameter's name
    left_out: str = ""  # a pattern for what precedes a body that has nothing to check
    type_error: str = ""  # a pattern, for a runner that reports a stub of the wrong type as a failed test
    missing_name: str = ""  # a pattern for the error at run time; its groups hold the name


@dataclass(frozen=True)
class Variant:
    """A file with one edit. `shown` is that edit, for a reader."""

    text: str
    shown: str


def span(node: Node) -> tuple[int, int]:
    place = node.range()
    return place.start.index, place.end.index


def is_logging(node: Node) -> bool:
    is_call = re.search("call|invocation|expression_statement", node.kind())
    return bool(is_call and _LOGGING.match(node.text()))


def is_remark(node: Node) -> bool:
    """A comment, a docstring or a directive such as "use strict"."""
    if node.kind() == "expression_statement":
        return [child.kind() for child in node.named_children()] == ["string"]
    return "comment" in node.kind()


def _child(node: Node, *kinds: str) -> Node | None:
    return next((child for child in node.named_children() if child.kind() in kinds), None)


def _declarator(node: Node) -> Node:
    """In C, the node that has a function's name and parameters."""
    inner = node.field("declarator")
    return next(walk(inner, "function_declarator"), node) if inner else node


def _own_name(node: Node) -> str:
    """Empty for a callback."""
    parent = node.parent()
    if parent and (
        target := next(filter(None, map(parent.field, ("name", "left", "key", "property"))), None)
    ):
        is_value = any(span(each) == span(node) for each in map(parent.field, ("value", "right")) if each)
        if is_value and not (target.text() == "module.exports" and node.field("name")):
            return re.sub(r"^(?:(?:module\.)?exports|this)\.|prototype\.", "", target.text()).strip("'\"")
    plain = _child(node, "simple_identifier")
    return (
        text_of(node, "name") or text_of(_declarator(node), "declarator") or (plain.text() if plain else "")
    )


def _callback_name(node: Node) -> str:
    """Such as `app.get("/cart")`."""
    call = next((each for each in node.ancestors() if each.kind() == "call_expression"), None)
    if not (call and parent_kind(node) == "arguments"):
        return "(anonymous)"
    title = _child(call.field_children("arguments")[0], "string")
    return " ".join(f"{text_of(call, 'function'):.60}({title.text() if title else '...':.60})".split())


def _owner(node: Node) -> Node | None:
    """The class, or the like, of which it is a method."""
    for each in node.ancestors():
        if re.search("function|method|lambda", each.kind()):
            return None
        if _OWNER.fullmatch(each.kind()) and each.parent():
            return each
    return None


@dataclass(frozen=True)
class Function:
    table: Functions
    source: str  # of the whole file
    node: Node
    body: Node
    short_name: str

    @cached_property
    def name(self) -> str:
        """With its class, as in `Cart.total`."""
        owner = _owner(self.node) or self.node.field("receiver")
        title = owner and (
            owner.field("name") or owner.field("type") or next(walk(owner, "type_identifier"), None)
        )
        return f"{title.text()}.{self.short_name}" if title else self.short_name

    @property
    def is_method(self) -> bool:
        return self.name != self.short_name or self.node.kind() == "method_definition"

    @property
    def line(self) -> int:
        return self.node.range().start.line + 1

    @property
    def _is_braced(self) -> bool:
        return bool(re.search("block|compound|subshell|function_body", self.body.kind())) and (
            self.body.text().startswith(("{", "(")) and self.body.children()[0].kind() in "{("
        )

    @property
    def _is_expression(self) -> bool:
        return not self._is_braced and self.body.kind() not in _BLOCKS

    @cached_property
    def statements(self) -> list[Node]:
        if self._is_expression:
            wrapped = self.body.kind() in ("arrow_expression_clause", "function_body")
            return self.body.named_children()[-1:] if wrapped else [self.body]
        found = [child for child in self.body.named_children() if not is_remark(child)]
        if len(found) == 1 and found[0].kind() in _BLOCKS[2:]:
            found = [child for child in found[0].named_children() if not is_remark(child)]
        return [each for each in found if each.text() not in ("pass", "...", ":")]

    @cached_property
    def parameters(self) -> list[str]:
        """Without the receiver."""
        node = self.node
        if single := node.field("parameter"):
            return [single.text()]
        listed = _declarator(node).field("parameters") or _child(node, "function_value_parameters")
        names = []
        for each in listed.named_children() if listed else ():
            part = next(filter(None, map(each.field, ("name", "pattern", "declarator"))), each)
            name = next(walk(part, "identifier", "simple_identifier", "variable_name"), None)
            names += [name.text()] if name and name.text() not in ("self", "cls") else []
        return names

    def own_nodes(self, *kinds: str) -> Iterator[Node]:
        """Those of its body, without the functions inside it."""
        return walk(self.body, *kinds, skip=(*self.table.kinds, "lambda", "anonymous_function"))

    @property
    def is_empty(self) -> bool:
        return all(map(is_logging, self.statements))

    @property
    def is_abstract(self) -> bool:
        """By its own words. A method that only raises may be so too, if another has its name."""
        parent = self.node.parent()
        start = span(parent if parent and parent.kind() == "decorated_definition" else self.node)[0]
        if self.table.left_out and re.search(self.table.left_out, self.source[start : span(self.body)[0]]):
            return True
        owner = _owner(self.node)
        return bool(self.only_raises and owner and _BASE_CLASS.search(owner.text().partition("\n")[0]))

    @property
    def only_raises(self) -> bool:
        return len(self.statements) == 1 and bool(_UNFINISHED.match(self.statements[0].text()))

    @cached_property
    def _results(self) -> list[Node]:
        """The expressions that it returns."""
        returns = [each for each in self.own_nodes(*_RETURNS) if each.is_named()]
        found = [value for each in returns for value in each.named_children()[:1]]
        last = self.statements[-1:] if self.table.returns_last_value or self._is_expression else []
        return [*found, *(each for each in last if each.kind() not in _RETURNS)]

    @cached_property
    def sole_result(self) -> str:
        """If the body does no more than return an expression, that expression."""
        if len(self.statements) != 1:
            return ""
        text = self.statements[0].text().rstrip("; ")
        if found := re.fullmatch(r"(?:return|echo)\b\s*(.*)", text, re.DOTALL):
            return found[1]
        return text if self.table.returns_last_value or self._is_expression else ""

    @property
    def is_literal(self) -> bool:
        return bool(_LITERAL.fullmatch(self.sole_result))

    @property
    def has_no_input(self) -> bool:
        """Then one stub may be right, and it takes two to show that the tests accept a wrong one."""
        given = self.parameters or self.is_method or self.table.first_argument
        is_constant = re.fullmatch(r"(?:\w+\.)*[A-Z][A-Z\d_]+|\w+\(\)", self.sole_result)
        return bool(is_constant) or not (given or self._kinds == [Kind.NOTHING])

    @cached_property
    def _type(self) -> str:
        declared = " ".join(self.table.result_type(self.node).split())
        awaited = re.fullmatch(r"(?:Promise|Task|ValueTask)<(.*)>", declared)
        return awaited[1] if awaited else declared

    @cached_property
    def _kinds(self) -> list[Kind]:
        # In Ruby, `yield` only calls a block.
        if not self.table.returns_last_value and next(self.own_nodes("yield", "yield_expression"), None):
            return [Kind.NOTHING]
        if (declared := declared_kind(self._type)) is not Kind.UNKNOWN:
            return [declared]
        if self.table.typed_values:
            return [Kind.UNKNOWN if self._type or self._is_expression else Kind.NOTHING]
        guessed = {self._guess(each) for each in self._results}
        if not guessed and self.only_raises:
            return [Kind.UNKNOWN]
        if len(guessed - {Kind.NOTHING}) > 1:
            guessed.discard(Kind.UNKNOWN)
        if Kind.UNKNOWN in guessed and re.search(r"^_?(?:is|has|can|should)[_A-Z]|\?$", self.short_name):
            return [Kind.BOOL]
        return [kind for kind in Kind if kind in guessed] or [Kind.NOTHING]

    def _guess(self, node: Node, depth: int = 0) -> Kind:
        parts = node.named_children()
        if re.match("parenthesized|await|argument_list", node.kind()) and len(parts) == 1:
            return self._guess(parts[0], depth)
        callee = text_of(node, "function") or text_of(node, "method")
        words = (node.kind(), text_of(node, "operator"), re.split(r"\.|->|::", callee)[-1])
        for kind, pattern in _GUESSED.items():
            if any(re.fullmatch(pattern, word) for word in words):
                return kind
        if node.kind() in ("identifier", "variable_name"):
            parts = [value for name, value in self._assignments if name == node.text()][:1]
        elif words[2] in ("max", "min"):
            parts = node.field_children("arguments")[0].named_children()
        elif words[1] not in ("+", "*"):
            return Kind.UNKNOWN
        guesses = (self._guess(part, depth + 1) for part in parts if depth < 4)
        return next((kind for kind in guesses if kind not in (Kind.UNKNOWN, Kind.NOTHING)), Kind.UNKNOWN)

    @cached_property
    def _assignments(self) -> list[tuple[str, Node]]:
        nodes = self.own_nodes("assignment", "assignment_expression", "variable_declarator")
        return [
            (text_of(each, "left") or text_of(each, "name"), value)
            for each in nodes
            if (value := each.field("right") or each.field("value"))
        ]

    def _values(self) -> list[str]:
        table, kinds = self.table, self._kinds
        if kinds == [Kind.NOTHING]:
            return list(table.values.get(Kind.NOTHING, ("",)))
        guessed = [value for kind in kinds for value in table.values.get(kind, ())]
        found = list(table.typed_values(self._type)) if table.typed_values else guessed
        first = table.first_argument or "".join(self.parameters[:1])
        if table.typed_values:  # it must have the very type
            signature = self.source[span(self.node)[0] : span(self.body)[0]]
            name, kind = re.escape(first), re.escape(self._type)
            first = (
                first if re.search(rf"\({kind} {name}\b|\b{name}(?:, \w+)*:? {kind}[,)]", signature) else ""
            )
        if _NAMES_A_PATH.search(self.short_name):
            return [value for value in found if value != '""']
        return [*found, first] if first and kinds != [Kind.BOOL] and not self.is_literal else found

    @cached_property
    def stubs(self) -> list[Variant]:
        """Those that fit its type, other than one that says what the body says."""
        table, own = self.table, self.sole_result.replace("'", '"')
        found = []
        for value in dict.fromkeys(self._values()):
            if not (own and _same_value(value, own)):
                code = table.returns.format(value).strip()
                found.append(Variant(self._starting_with(code, value), code.removesuffix("; return")))
        return found

    @property
    def aborted(self) -> str:
        return self._starting_with(self.table.abort, self.table.abort_expression or self.table.abort)

    def _starting_with(self, code: str, expression: str) -> str:
        source, statement = self.source, self.table.statement.format(code)
        if self._is_expression:
            start, end = span(self.statements[0])
            return source[:start] + self.table.expression.format(expression or "undefined") + source[end:]
        if self._is_braced:
            at = span(self.body)[0] + 1
            return f"{source[:at]} {statement} {source[at:]}"
        at = span(self.statements[0])[0]
        before = source[source.rfind("\n", 0, at) + 1 : at]
        gap = " " if before.strip() else f"\n{before}"
        return f"{source[:at]}{statement}{gap}{source[at:]}"


def _same_value(stub: str, real: str) -> bool:
    return stub.lower().removeprefix("echo ") == re.sub(r"(?<=\d)\.0*$", "", real.lower())


def functions_in(root: Node, source: str, table: Functions) -> list[Function]:
    """Those with a body. A callback inside another function is part of that one."""
    found: list[Function] = []
    covered = 0
    for node in walk(root, *table.kinds) if table.kinds else ():
        body, name = node.field("body") or _child(node, "function_body"), _own_name(node)
        if body and (name or span(node)[0] >= covered):
            found.append(Function(table, source, node, body, name or _callback_name(node)))
            covered = max(covered, span(node)[1])
    return found
