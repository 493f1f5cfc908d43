"""GitHub's `${{ }}` expressions, as far as they can be known before a workflow runs."""

import ast
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from helm_tools.draft.ci.model import SECRET, UNKNOWN

Context = Mapping[str, Any]
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'((?:[^']|'')*)'|([\w][\w.*-]*)(\s*\()?|(&&|\|\||!(?!=))")
_OPERATORS = {"&&": " and ", "||": " or ", "!": "~"}  # `~` binds as tightly as `!` does
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "always": lambda: "true",
    "success": lambda: "true",
    "failure": lambda: "false",
    "cancelled": lambda: "false",
    "contains": lambda whole, part: _text(
        part in whole if isinstance(whole, list) else part.lower() in whole.lower()
    ),
    "startswith": lambda whole, part: _text(whole.lower().startswith(part.lower())),
    "endswith": lambda whole, part: _text(whole.lower().endswith(part.lower())),
    "format": lambda form, *parts: re.sub(r"\{(\d+)\}", lambda found: parts[int(found[1])], form),
    "join": lambda parts, between=",": between.join(parts) if isinstance(parts, list) else parts,
    "fromjson": lambda text: json.loads(text, parse_int=str, parse_float=str),
}


def filled(value: Any, context: Context) -> str:
    text = value if isinstance(value, str) else ""
    return _EXPRESSION.sub(lambda found: _text(evaluate(found[1], context)), text)


def resolved(value: Any, context: Context) -> Any:
    """As `filled`, but one whole expression may give a list or a mapping."""
    if not isinstance(value, str):
        return value
    whole = value.count("${{") == 1 and _EXPRESSION.fullmatch(value.strip())
    return evaluate(whole[1], context) if whole else filled(value, context)


def holds(condition: Any, context: Context) -> bool | None:
    """None if only CI can tell."""
    value = evaluate(_EXPRESSION.sub(r"(\1)", condition), context) if isinstance(condition, str) else ""
    return None if value == UNKNOWN else value != SECRET and _is_true(value)


def evaluate(expression: str, context: Context) -> Any:
    try:
        source = _TOKEN.sub(_as_python, " ".join(expression.splitlines()))
        return _value(ast.parse(source.strip(), mode="eval").body, context)
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError, RecursionError, MemoryError):
        return SECRET if "secrets" in expression else UNKNOWN


def _as_python(token: re.Match[str]) -> str:
    """Only to borrow Python's parser: nothing is executed."""
    string, name, is_call, operator = token.groups()
    if operator:
        return _OPERATORS[operator]
    if string is not None:
        return repr(string.replace("''", "'"))
    if is_call:
        return f"{name.lower()}("
    is_literal = name[0].isdigit() or name in ("true", "false", "null")
    return repr("" if name == "null" else name) if is_literal else f"at({name!r})"


def _value(node: ast.expr, context: Context) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Call(ast.Name("at"), [ast.Constant(str(path))]):
            return _look_up(path, context)
        case ast.BoolOp(operator, operands):
            values = [_value(each, context) for each in operands]
            ends = (v for v in values if v != UNKNOWN and _is_true(v) == isinstance(operator, ast.Or))
            last = next(ends, values[-1])
            is_open = UNKNOWN in values[: values.index(last)] and (
                _is_true(last) or isinstance(operator, ast.Or)
            )
            return UNKNOWN if is_open else last
        case ast.Call(ast.Name(name), arguments):
            return _apply(_FUNCTIONS[name], arguments, context)
        case ast.UnaryOp(ast.Invert(), operand):
            return _apply(lambda value: _text(not _is_true(value)), [operand], context)
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
            wanted = isinstance(operator, ast.Eq)
            return _apply(lambda a, b: _text((_plain(a) == _plain(b)) == wanted), [left, right], context)
        case ast.Subscript(whole, key):
            return _apply(lambda found, name: found.get(name, ""), [whole, key], context)
    raise ValueError(node)


def _apply(function: Callable[..., Any], arguments: list[ast.expr], context: Context) -> Any:
    values = [_value(each, context) for each in arguments]
    return next((each for each in (SECRET, UNKNOWN) if each in values), None) or function(*values)


def _look_up(path: str, context: Context) -> Any:
    if path.startswith("secrets") or path == "github.token":
        return SECRET
    if ".labels." in path:
        return []
    top, *keys = path.split(".")
    value = context.get(top, UNKNOWN)
    for key in keys:
        absent = "" if top in ("matrix", "inputs", "env") and value != UNKNOWN else UNKNOWN
        value = value.get(key, absent) if isinstance(value, dict) else absent
    return value


def _is_true(value: Any) -> bool:
    return value not in ("", "false", "0", None, False)


def _plain(value: Any) -> str:
    return _text(value).lower() if _is_true(value) else ""


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else value if isinstance(value, str) else UNKNOWN
