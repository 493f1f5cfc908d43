"""pnpm runs a workspace's packages at once, and starts each line of their output with the package."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from helm_tools.proof.results import Results

STARTED = re.compile(r"^(\S+) ([\w:.-]+)\$ ", re.MULTILINE)


def split(lines: Iterable[str], scratch: Path) -> list[tuple[str, Path]]:
    """Each package's folder, and a log of its own in `scratch`."""
    logs: list[tuple[str, Path]] = []
    files: dict[str, TextIO] = {}
    with ExitStack() as stack:
        for line in lines:
            prefix, _, rest = f"{line} ".partition(": ")
            if prefix in files:
                files[prefix].write(rest[:-1] + "\n")
            elif (found := STARTED.match(line)) and (prefix := f"{found[1]} {found[2]}") not in files:
                logs.append((found[1], scratch / str(len(logs))))
                files[prefix] = stack.enter_context(logs[-1][1].open("w", encoding="utf-8"))
    return logs


def of_package(results: Results, folder: str) -> Results:
    """Two packages may each have a test of one name."""

    def placed(name: str) -> str:
        return name if not name or name.startswith(f"{folder}/") else f"{folder} > {name}"

    cases = tuple(replace(case, id=placed(case.id), parent=placed(case.parent)) for case in results.cases)
    return replace(results, cases=cases, retried=tuple(map(placed, results.retried)))
