"""Reads tests from their source: which a file declares, and whether one is another under a new name."""

import re
from collections import Counter

from helm_tools.proof.files import JAVASCRIPT, suffix_of

_FUNCTION = re.compile(r"\s*(?:async def|def|func|function)\s+([Tt]est\w*|Example\w*|Fuzz\w*)")
_SHELL = re.compile(r"\s*(test\w*)\s*\(\)|\s*@test\s+['\"](.*)['\"]")
_RUST = re.compile(r"\s*(?:#\[.*\]\s*)?(?:pub\s+)?(?:async\s+)?fn\s+(\w+)")
_CALL = re.compile(
    r"\s*(?:await\s+)?(?:t\.)?x?(?:it|test|specify)(?:\.\w+)*[( ]\s*"
    r"(?:'(.+?)'|\"(.+?)\"|`(.+?)`)(?=[,) ])"
)
_TOKEN = re.compile(r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|\d[\w.]*|\w+""")
_SCAFFOLDING = re.compile(
    r"(?i:assert).*|self|expect|to[A-Z]\w*|\w*[eE]quals?|t|T|testing|Errorf?|Fatalf?|if|pytest|unittest|with"
    r"|def|func|function|fn|const|let|var|async|await|test|it|end|None|is"
)
ASSERTION = re.compile(
    r"(?i:\bassert|\bexpect\w*[ (]|\.should\b|pytest\.(?:raises|warns)|\brequire\.\w+\(|\bfail\b|\bcheck\w* )"
    r"|\bt\.(?:Error|Fatal|Fail|\w*[eE]qual|ok|notOk|same|throws|is)"
    r"|\bexit 1\b|^\s*(?:\[\[? |test |diff |cmp |grep -q)"
)


def declared(path: str, text: str) -> dict[str, str]:
    """Each test in a file, by name, with its source."""
    lines = text.splitlines()
    found: dict[str, str] = {}
    for number, line in enumerate(lines):
        if name := _name(suffix_of(path), line[:500], lines[max(number - 3, 0) : number + 1]):
            found[name] = found.get(name, "") + _block(lines, number).replace(name, "", 1)
    return found


def _name(suffix: str, line: str, context: list[str]) -> str | None:
    if suffix == ".rs":
        found = _RUST.match(line) if re.search(r"#\[(?:\w+::)?r?s?test", "".join(context)) else None
    elif suffix in (*JAVASCRIPT, ".rb"):
        found = _CALL.match(line) or _FUNCTION.match(line)
    elif suffix in (".py", ".go", ".php"):
        found = _FUNCTION.match(line)
    else:
        found = _FUNCTION.match(line) or _SHELL.match(line)
    name = next(filter(None, found.groups()), None) if found else None
    return None if name == "TestMain" else name


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _block(lines: list[str], start: int) -> str:
    """From the decorators above a line to the end of what is indented below it."""
    depth, first, last = _indent(lines[start]), start, start + 1

    def inside(line: str) -> bool:
        return _indent(line) > depth or line.lstrip().startswith((")", "]"))

    for above in range(start - 1, max(start - 200, -1), -1):
        if lines[above].lstrip().startswith("@") and _indent(lines[above]) == depth:
            first = above
        elif not inside(lines[above]):
            break
    while last < len(lines) and (inside(lines[last]) or not lines[last].strip()):
        last += 1
    return "\n".join(lines[first:last]) + "\n"


def _tokens(source: str) -> tuple[Counter[str], set[str]]:
    """A test's values, and the names that it uses. Comments and docstrings do not count."""
    source = re.sub(r'(?m)^\s*(?:(?:#|//).*|"""[^"]*""")', "", source)
    values: Counter[str] = Counter()
    names = set()
    for token in _TOKEN.findall(source):
        if token[0] in "'\"" or token[0].isdigit():
            values[token.strip("'\"")] += 1
        elif not _SCAFFOLDING.fullmatch(token):
            names.add(token)
    del values[""]
    return values, names


def carries_on(old: str, new: str) -> bool:
    """Whether `new` checks what `old` did: nearly all the same values, and most of the same names."""
    (old_values, old_names), (new_values, new_names) = _tokens(old), _tokens(new)
    kept_values = (old_values & new_values).total() >= 0.8 * old_values.total()
    return kept_values and len(old_names & new_names) >= (0.5 if old_values else 0.7) * len(old_names)


def inline_tests(path: str, text: str) -> list[str]:
    """The lines of tests that live in a source file or a document: doctests, and Rust's test modules."""
    if suffix_of(path) == ".rs":
        code, marker, tests = text.partition("#[cfg(test)]")
        examples = re.findall(r"(?m)^\s*//[/!] ```.*\n((?:\s*//[/!](?! ```).*\n)*)\s*//[/!] ```", code)
        found = [*examples, tests if marker else "".join(code.partition("#[test]")[1:])]
    else:
        found = re.findall(r"(?m)^[ \t]*>>> .*\n(?:[ \t]*(?!\"\"\"|'''|```)\S.*\n)*", text + "\n")
    return [line.strip() for part in found for line in part.splitlines() if line.strip()]
