"""Tells when a change to a test file only adds tests, so that the old tests need not run on their own.

The must-pass cell has then run them already, word for word. In doubt the answer is no, which only costs
one more run of the suite.
"""

import ast
import difflib
import re
from collections.abc import Iterator

from helm_tools.proof.files import JAVASCRIPT, holds_cases, is_document, name_of, suffix_of

_REACHES_OUT = re.compile(
    r"\b(?:setattr|delattr|exec|eval|globals|vars|_exit|reload|__dict__|__code__|autouse|builtins|chdir|putenv)\b"
    r"|sys\.(?:modules|path|exit|settrace)|\.start\(\)|pytest\.exit|environ\.(?:update|setdefault|pop)"
)
_HOOK = re.compile(r"(?i:set_?up|tear_?down)|pytest_?|load_tests$|__|assert|fail|run$|collect_ignore")
_SCRIPT_TEST = re.compile(
    r"\s*(?:test|it|describe)[.(]|func (?:Test|Example|Benchmark|Fuzz)|#\[(?:\w+::)?test\]"
)
_SCRIPT_IMPORT = re.compile(r"\s*(?:import .* from |(?:const|let|var) .*= require\(|//|$|\"[\w./-]+\"$)")
_SCRIPT_REACHES_OUT = re.compile(
    r"\.only\b|\bonly:|\b(?:before|after)(?:Each|All)?\(|process\.(?:exit|on|env)|\bmock\(|spyOn|\.extend\("
    r"|global(?:This)?\.|prototype|require\.cache|\bfunc (?:init|TestMain)\(|os\.(?:Exit|Setenv|Chdir)"
    r"|^var .*=.*\(|Object\.(?:assign|defineProp)"
    r"|^(?!\s*(?:const|let|var|for|if)\b)\s*[\w.()'\"/\[\]]*(?:\.\w+|\]) ?=[^=>]",
    re.MULTILINE,
)


def only_adds_tests(path: str, old: str | None, new: str | None) -> bool:
    if new is None:
        return is_document(path)
    if is_document(path) and ">>>" not in (old or ""):
        return "README" in name_of(path)
    if name_of(path) == "__init__.py":
        return not (old or "").strip() and not new.strip()
    if not holds_cases(path) and not re.search(
        r"(?:^|/)(?:tests?|__tests__)/[^/]+\.(?:[cm]?[jt]s|rs)$", path
    ):
        return False
    if suffix_of(path) == ".py":
        return _python(old or "", new)
    if suffix_of(path) in (*JAVASCRIPT, ".go", ".rs"):
        return _script(old, new)
    # Without `set -e`, a line at the end decides a shell script's exit code.
    strict = bool(old and re.search(r"(?m)^set -\w*e", old) and not re.search(r"set \+\w*e|\btrap\b", new))
    return strict and new.startswith(f"{(old or '').rstrip()}\n") and _ends_on_failure(old or "")


def _ends_on_failure(script: str) -> bool:
    """`set -e` overlooks a failure in `a && b` and in `! a`."""
    return not re.search(r"&&|^\s*!", script.rstrip().rpartition("\n")[2])


def _script(old: str | None, new: str) -> bool:
    if old is None:
        return not _SCRIPT_REACHES_OUT.search(new)
    before, after = old.splitlines(), new.splitlines()
    for kind, _, _, start, end in difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        if kind != "insert":
            return False
        # A diff may start an added block at the closing line of the block before it.
        while start and after[start - 1] == after[end - 1] and re.match(r"\s*[})]", after[start]):
            start, end = start - 1, end - 1
        while end < len(after) and after[start] == after[end] and re.match(r"\s*[})]", after[start]):
            start, end = start + 1, end + 1
        if not _whole_tests([line for line in after[start:end] if not _SCRIPT_IMPORT.match(line)]):
            return False
    return True


def _whole_tests(lines: list[str]) -> bool:
    depth = 0
    for line in lines:
        if depth == 0 and not (_SCRIPT_TEST.match(line) or line.startswith("fn ")):
            return False
        depth += len(re.findall(r"[({]", line)) - len(re.findall(r"[)}]", line))
    return depth == 0 and not _SCRIPT_REACHES_OUT.search("\n".join(lines))


def _python(old: str, new: str) -> bool:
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
    names = _binds(statement)
    if used is None and source.startswith("if __name__ == '__main__':"):
        return True
    if not names or any(name == "*" or name in (used or ()) or _HOOK.match(name) for name in names):
        return False
    if _REACHES_OUT.search(source.replace("monkeypatch.", "monkeypatch_")):
        return False
    local = {"self"} | {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and _stores(n)}
    targets = [n for n in ast.walk(statement) if isinstance(n, ast.Attribute | ast.Subscript) and _stores(n)]
    return all(isinstance(target.value, ast.Name) and target.value.id in local for target in targets)


def _stores(node: ast.Name | ast.Attribute | ast.Subscript) -> bool:
    return not isinstance(node.ctx, ast.Load)
