"""Tells when a change to a test file only adds tests, so that the old tests need not run on their own.

The must-pass cell has then run them already, word for word. In doubt the answer is no, which only costs
one more run of the suite.
"""

import difflib
import re
from itertools import takewhile

from helm_tools.proof.additions_python import only_gained_tests
from helm_tools.proof.files import JAVASCRIPT, holds_cases, name_of, suffix_of

_RUN_AS_A_TEST = re.compile(r"(?:^|/)(?:tests?|__tests__)/[^/]+\.(?:[cm]?[jt]s|rs)$")
_TEST = re.compile(
    r"\s*(?:test|it|describe)[.(]|func (?:Test|Example|Benchmark|Fuzz)|\s*#\[(?:\w+::)?test\]|fn \w+\(\)"
)
_IMPORT = re.compile(
    r"^(?:import (?P<names>[\w\s{},*$]+) from |(?:const|let) (?P<also>[\w\s{},:$]+)= require\()"
    r"(?P<module>['\"][^'\"\n]+['\"])\)?;?\n",
    re.MULTILINE,
)
_PREAMBLE = re.compile(
    r"^(?:package \w+|import \"\S+\"|import \((?:\s*\"\S+\")*\s*\)|use [\w:{}, ]+;|['\"]use strict['\"];?)\n",
    re.MULTILINE,
)
_REACHES_OUT = re.compile(
    r"\.only\b|\bonly:|\b(?:before|after)(?:Each|All)?\(|process\.(?:exit|on|env)|\bmock\(|spyOn|\.extend\("
    r"|\bglobal(?:This)?\b|prototype|require\.cache|Object\.(?:assign|defineProp)|\bdelete\b"
    r"|\bTestMain\(|os\.(?:Exit|Setenv|Chdir)|(?:\.\w+|\w\]) *=[^=>]|(?:^|[{;])\s*\w+ *[-+*]?=[^=>]",
    re.MULTILINE,
)


def only_adds_tests(path: str, old: str | None, new: str | None) -> bool:
    if name_of(path).startswith("README") and ">>>" not in (old or ""):
        return True
    if new is None:
        return False
    if name_of(path) == "__init__.py":
        return not (old or "").strip() and not new.strip()
    if suffix_of(path) == ".py":
        return holds_cases(path) and only_gained_tests(old or "", new)
    if suffix_of(path) in (*JAVASCRIPT, ".go", ".rs"):
        return bool(holds_cases(path) or _RUN_AS_A_TEST.search(path)) and _braced(old or "", new)
    return _shell(old or "", new)


def _shell(old: str, new: str) -> bool:
    """A line at the end decides a script's exit code, unless `set -e` has ended it at the first failure."""
    strict = re.search(r"(?m)^set -\w*e", old) and not re.search(r"set \+\w*e|\btrap\b", new)
    overlooked = re.search(r"(?m)&&|^\s*!", "\n".join(old.rstrip().splitlines()[-5:]))  # by `set -e`
    return bool(strict) and not overlooked and new.startswith(f"{old.rstrip()}\n")


def _parted(text: str) -> tuple[set[tuple[str, str]], list[str]]:
    """What the top of a file imports, and its other lines without blanks and comments."""
    text = _PREAMBLE.sub("", text)
    top = "".join(takewhile(lambda line: not _TEST.match(line), text.splitlines(keepends=True)))
    rest = text.removeprefix(top)
    imports = {
        (" ".join(name.split()), found["module"])
        for found in _IMPORT.finditer(top)
        for name in re.findall(r"[\w$*][\w$:\s]*", found["names"] or found["also"])
    }
    lines = (_IMPORT.sub("", top) + rest).splitlines()
    return imports, [line for line in lines if not re.match(r"\s*(?:$|//(?!go:| \+build| @))", line)]


def _braced(old: str, new: str) -> bool:
    (old_imports, before), (new_imports, after) = _parted(old), _parted(new)
    if not old_imports <= new_imports:
        return False
    for kind, _, _, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal" and not (kind == "insert" and _whole_tests(after, start, end)):
            return False
    return True


def _whole_tests(lines: list[str], start: int, end: int) -> bool:
    # A diff may start an added block at the closing lines of the block before it.
    while end < len(lines) and lines[start] == lines[end] and not _TEST.match(lines[start]):
        start, end = start + 1, end + 1
    depth = 0
    for line in lines[start:end]:
        if depth <= 0 and not _TEST.match(line):
            return False
        depth += len(re.findall(r"[({]", line)) - len(re.findall(r"[)}]", line))
    return depth == 0 and not _REACHES_OUT.search("\n".join(lines[start:end]))
