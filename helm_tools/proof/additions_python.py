"""Whether a Python test file only gained tests that cannot touch the old ones."""

import ast
import re
from collections.abc import Iterator

_REACHES_OUT = re.compile(
    r"\b(?:setattr|delattr|exec|eval|globals|vars|_exit|reload|autouse|builtins|import_module|global)\b"
    r"|__(?:dict|code|import|setattr)__|sys\.(?:modules|path)|\.start\(\)|\.__enter__|pytest\.exit"
)
_HOOK = re.compile(r"(?i:set_?up|tear_?down)|pytest(?:_|mark)|load_tests$|__|assert|fail|run$|collect_ignore")
_MUTATES = re.compile(r"update|setdefault|pop|append|extend|insert|clear|remove")


def only_gained_tests(old: str, new: str) -> bool:
    try:
        before, after = ast.parse(old), ast.parse(new)
        used = {
            getattr(node, field, None) for node in ast.walk(before) for field in ("id", "attr", "name", "arg")
        }
        used |= {name for statement in _statements(before.body) for name in _binds(statement)}
        return _extends(before.body, after.body, used if old else None)
    except (SyntaxError, ValueError, RecursionError):
        return False


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """One statement for each imported name, so that importing one more counts as an addition."""
    for statement in body:
        if isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
        elif isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        elif not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
            yield statement


def _extends(before: list[ast.stmt], after: list[ast.stmt], used: set[str | None] | None) -> bool:
    """Whether all the old statements remain, in order. `used` is each name in the old file, if any."""
    imports = (ast.Import, ast.ImportFrom)
    wanted_imports = {ast.dump(s) for s in _statements(before) if isinstance(s, imports)}
    wanted = [s for s in _statements(before) if not isinstance(s, imports)]
    for statement in _statements(after):
        if ast.dump(statement) in wanted_imports:
            wanted_imports.remove(ast.dump(statement))
        elif wanted and _same(wanted[0], statement, used):
            wanted.pop(0)
        elif not _harmless(statement, used):
            return False
    return not wanted and not wanted_imports


def _same(old: ast.stmt, new: ast.stmt, used: set[str | None] | None) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        heads = [
            (c.name, [ast.dump(n) for n in (*c.bases, *c.keywords, *c.decorator_list)]) for c in (old, new)
        ]
        return heads[0] == heads[1] and _extends(old.body, new.body, used)
    return ast.dump(old) == ast.dump(new)


def _binds(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [name.asname or name.name for name in statement.names]
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign):
        return [target.id for target in statement.targets if isinstance(target, ast.Name)]
    return []


def _harmless(statement: ast.stmt, used: set[str | None] | None) -> bool:
    """It defines a new name, and changes nothing that another test could see."""
    source = ast.unparse(statement)
    if used is None and re.fullmatch(r"if __name__ == '__main__':\s+unittest\.main\(.*\)", source):
        return True
    names = _binds(statement)
    if not names or any(name == "*" or name in (used or ()) or _HOOK.match(name) for name in names):
        return False
    if _REACHES_OUT.search(source.replace("monkeypatch.", "monkeypatch_")):
        return False
    if isinstance(statement, ast.Assign) and any(isinstance(n, ast.Call) for n in ast.walk(statement)):
        return False  # it would run on import
    own = _own_names(statement)
    return all(_root(changed) in own for changed in _changed(statement))


def _own_names(statement: ast.stmt) -> set[str]:
    """Its arguments and variables, other than second names for something outside it."""
    nodes = list(ast.walk(statement))
    names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    aliases = [
        n for n in nodes if isinstance(n, ast.Assign) and isinstance(n.value, ast.Name | ast.Attribute)
    ]
    return (names | {"pytest", "print"}) - {name for alias in aliases for name in _binds(alias)}


def _changed(node: ast.AST) -> Iterator[ast.expr]:
    """What is assigned into, and what is called for its effect alone."""
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        yield node
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        if not re.search(r"(?:^|\.)assert", ast.unparse(node.value.func)):
            yield node.value
    elif isinstance(node, ast.Call) and _MUTATES.fullmatch(getattr(node.func, "attr", "")):
        yield node
    expects_error = isinstance(node, ast.With) and re.search(
        r"[rR]aises|[wW]arns", ast.unparse(node.items[0])
    )
    for child in ast.iter_child_nodes(node):
        if not (expects_error and isinstance(child, ast.Expr)):
            yield from _changed(child)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
