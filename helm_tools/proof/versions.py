"""Which interpreters and tools a command uses, for its receipt."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from helm_tools.sandbox import Confine
from helm_tools.shared import process
from helm_tools.shared.errors import HelmError

_PYTHON = re.compile(r"(?<![\w.-])(?:[\w./~-]*/)?(?:python[\d.]*|pytest)(?![\w.-])")
_PYTHON_VERSIONS = """\
import sys
print("python", sys.version.split()[0])
import pathlib, importlib.util
for found in pathlib.Path(importlib.util.find_spec("pytest").origin).parent.parent.glob("pytest-*.dist-info"):
    print("pytest", found.name[7:-10])
"""
_TOOLS = {
    "node": (r"\b(?:node|npm|npx|yarn|pnpm|jest|vitest|mocha|tape)\b", "--version"),
    "go": (r"\bgo test\b", "version"),
    "cargo": (r"\bcargo\b", "--version"),
    "make": (r"\bmake\b", "--version"),
    "bash": (r"", "--version"),
}


def programs(command: str, environ: Mapping[str, str]) -> list[str]:
    """Changes when a tool is replaced or a Python package installed. It starts no process."""
    marks = []
    for name in ["python", "python3", "pytest", *_TOOLS, *re.findall(r"(?<!\S)/\S+", command)[:1]]:
        if found := shutil.which(name, path=environ.get("PATH")):
            marks.append(f"{found} {os.stat(found).st_mtime_ns}")
            if (prefix := Path(found).parent.parent).joinpath("pyvenv.cfg").exists():
                marks += sorted(path.name for path in prefix.glob("lib/*/site-packages/*.dist-info"))
    return marks


class Toolbox:
    """Asks each program once."""

    def __init__(self, checkout: Path, environ: Mapping[str, str], confine: Confine) -> None:
        self._checkout = checkout
        self._environ = environ
        self._confine = confine
        self._answers: dict[tuple[str, ...], str] = {}

    def ask(self, *argv: str) -> str:
        if argv not in self._answers:
            self._answers[argv] = ""
            with contextlib.suppress(HelmError):
                confined = self._confine(list(argv), self._checkout)
                self._answers[argv] = process.run(
                    confined, env=self._environ, cwd=self._checkout, timeout=30
                ).out
        return self._answers[argv]

    def forget(self) -> None:
        """After set-up, which may have installed other versions."""
        self._answers.clear()

    def python(self, command: str) -> str:
        """The interpreter that the command most likely runs."""
        path = self._environ.get("PATH")
        named = found[0] if (found := _PYTHON.search(command)) else "python3"
        if not named.endswith("pytest"):
            return named
        script = named if "/" in named else shutil.which(named, path=path)
        beside = Path(script or named).with_name("python")
        return str(beside) if (self._checkout / beside).exists() else "python3"

    def versions(self, command: str, runner: str) -> dict[str, str]:
        used = f"{command} {runner}".lower()
        found: dict[str, str] = {}
        if _PYTHON.search(used) or "unittest" in used:
            answer = self.ask(self.python(command), "-I", "-c", _PYTHON_VERSIONS)
            found |= {name: version for name, version in re.findall(r"(\w+) (\S+)", answer) if name in used}
            found |= re.findall(r"(python) (\S+)", answer)
        for tool, (sign, option) in _TOOLS.items():
            if re.search(sign, used) and (number := re.search(r"\d+(?:\.\d+)+", self.ask(tool, option))):
                found[tool] = number[0]
        for package in {"jest", "vitest", "mocha"}.intersection(re.findall(r"\w+", used)):
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                manifest = self._checkout / "node_modules" / package / "package.json"
                found[package] = str(json.loads(manifest.read_bytes())["version"])
        return found
