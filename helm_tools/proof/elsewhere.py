"""Finds out whether the suite gets the changed code from somewhere other than the checkout."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from helm_tools.proof.versions import Toolbox

# Finds each module as the suite's interpreter would from any other folder, and imports nothing.
_WHERE = """\
import sys
del sys.path[0]
import importlib.util, json
found = {}
for name in sys.argv[1:]:
    try:
        spec = importlib.util.find_spec(name)
        found[name] = list(spec.submodule_search_locations or [spec.origin])[0]
    except Exception:
        pass
print(json.dumps(found))
"""


def imported_from_elsewhere(
    sources: Iterable[str], toolbox: Toolbox, command: str, checkout: Path
) -> dict[str, str]:
    """For each such file, a sentence with the cause and the cure."""
    python = [path for path in sources if path.endswith(".py")][:200]
    names = sorted({name for path in python for name in _names(path) if name.isidentifier()})
    try:
        places = json.loads(toolbox.ask(toolbox.python(command), "-c", _WHERE, *names)) if names else {}
    except ValueError:
        return {}
    causes = {}
    for path in python:
        for depth, name in enumerate(_names(path)):
            place = Path(str(places.get(name)))
            if place.is_absolute() and _is_a_checkout_or_install(place, checkout):
                causes[path] = (
                    f"Python imports {name} from {place}, outside the checkout under test: an editable "
                    "install, an installed copy or PYTHONPATH points there. Install the project in the "
                    "set-up command, or start the test command with PYTHONPATH=" + _root(path, depth) + "."
                )
                break
    return causes


def _names(path: str) -> list[str]:
    return path.removesuffix(".py").split("/")


def _root(path: str, depth: int) -> str:
    return "/".join(["$PWD", *path.split("/")[:depth]])


def _is_a_checkout_or_install(place: Path, checkout: Path) -> bool:
    standard_library = re.search(r"/lib/python[\d.]+/(?!(?:site|dist)-packages/)", str(place))
    return not standard_library and not place.resolve().is_relative_to(checkout)
