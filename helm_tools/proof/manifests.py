"""A manifest is both harness and source. This mixes one version with the test settings of another."""

import json
import re
import tomllib
from collections.abc import Collection
from typing import Any

from helm_tools.proof.files import name_of

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_TEST_SECTIONS = {
    "pyproject.toml": r"tool\.(?:pytest|coverage|tox|poe|pdm\.scripts|taskipy|hatch\.envs\.\S+\.scripts)\b",
    "setup.cfg": r"(?:tool:pytest|pytest|coverage:|tox:|testenv)",
    "Cargo.toml": r"(?:test\]|profile\.test\b)",
}
_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava", "tap", "nyc", "c8")
_SECTION = re.compile(r"^(?=\[\[?[\w\"][^\n,=]*\][ \t\r]*(?:#.*)?$)", re.MULTILINE)
_MAKE_RULE = re.compile(r"^([\w-][\w./-]*) *:(?!=)(?:.*\\\n)*.*\n?(?:\n*\t(?:.*\\\n)*.*\n?)*", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"^(?:export +)?(\w*TEST\w*) *[:?]?=(?:.*\\\n)*.*\n?", re.MULTILINE)


def is_manifest(path: str) -> bool:
    return name_of(path) in (*_TEST_SECTIONS, "package.json", *MAKEFILES)


def with_test_settings(path: str, text: str, donor: str, tasks: Collection[str]) -> str:
    """`text` with the test settings of `donor`. It is returned as it is if they do not differ."""
    name = name_of(path)
    if name == "package.json":
        return _package(text, donor, tasks)
    if name in MAKEFILES:
        return _makefile(text, donor, tasks)
    mixed = _sections(text, donor, re.compile(rf"\[\[?{_TEST_SECTIONS[name]}"))
    try:
        return text if name.endswith(".toml") and tomllib.loads(mixed) == tomllib.loads(text) else mixed
    except tomllib.TOMLDecodeError:
        return donor  # the settings cannot be told apart, so the whole file counts as harness


def _sections(text: str, donor: str, is_test: re.Pattern[str]) -> str:
    ours = [part.strip() for part in _SECTION.split(text) if is_test.match(part)]
    theirs = [part.strip() for part in _SECTION.split(donor) if is_test.match(part)]
    if ours == theirs:
        return text
    rest = "".join(part for part in _SECTION.split(text) if not is_test.match(part))
    return "\n\n".join([rest.rstrip(), *theirs]) + "\n"


def _take(into: dict[str, Any], donor: dict[str, Any], keys: Collection[str]) -> None:
    for key in keys:
        if key in donor:
            into[key] = donor[key]
        else:
            into.pop(key, None)


def _package_data(text: str) -> dict[str, Any]:
    """npm reads past a byte order mark."""
    return dict(json.loads(text.removeprefix("\ufeff")))


def package_scripts(text: str) -> dict[str, str]:
    """Empty if the package.json cannot be read."""
    try:
        return {name: str(script) for name, script in dict(_package_data(text)["scripts"]).items()}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def _package(text: str, donor: str, tasks: Collection[str]) -> str:
    try:
        mixed, other = _package_data(text), _package_data(donor or "{}")
        scripts = dict(mixed.get("scripts", {}))
        _take(scripts, dict(other.get("scripts", {})), sorted(tasks))
    except (ValueError, TypeError, RecursionError):
        return text
    _take(mixed, other, _PACKAGE_KEYS)
    if scripts or "scripts" in mixed:
        mixed["scripts"] = scripts
    return text if mixed == _package_data(text) else json.dumps(mixed, indent=2) + "\n"


def make_rules(text: str) -> dict[str, str]:
    """Each target with its rule, recipe included."""
    return {rule[1]: rule[0] for rule in _MAKE_RULE.finditer(text)}


def _makefile(text: str, donor: str, tasks: Collection[str]) -> str:
    if not tasks:
        return text
    rules = {target: rule for target, rule in make_rules(donor).items() if target in tasks}
    variables = {found[1]: found[0] for found in _MAKE_VARIABLE.finditer(donor)}

    def swap(found: re.Match[str], theirs: dict[str, str]) -> str:
        other = theirs.pop(found[1], found[0])
        return found[0] if other.strip() == found[0].strip() else other.rstrip("\n") + "\n"

    mixed = _MAKE_VARIABLE.sub(lambda found: swap(found, variables), text)
    mixed = _MAKE_RULE.sub(lambda found: swap(found, rules), mixed)
    return "\n".join([mixed, *rules.values()])
