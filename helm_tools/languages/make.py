"""Make, which may run the tests of any language. ast-grep has no grammar for it."""

import re
import shlex
from collections.abc import Collection, Iterator

from helm_tools.languages.common.language import Language, Read
from helm_tools.languages.common.project import Commands, Tree, version_of

MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
BY_PRECEDENCE = MAKEFILES[::-1]
_MAKE_RULE = re.compile(r"^([\w-][\w./-]*) *:(?!=)(?:.*\\\n)*.*\n?(?:\n*\t(?:.*\\\n)*.*\n?)*", re.MULTILINE)
_MAKE_VARIABLE = re.compile(r"^(?:export +)?(\w*TEST\w*) *[:?]?=(?:.*\\\n)*.*\n?", re.MULTILINE)


def make_commands(tree: Tree) -> Commands | None:
    name = tree.first(*BY_PRECEDENCE)
    rules = re.findall(r"^([\w./ -]+):(?!:?=)", tree.text(name), re.MULTILINE) if name else []
    targets = {target for rule in rules for target in rule.split()}
    test = next((target for target in ("test", "tests", "check") if target in targets), None)
    if not test:
        return None
    # Not `install`: by custom that puts the product on the system.
    setup = next((target for target in ("setup", "deps", "bootstrap") if target in targets), None)
    return Commands(f"make {test}", f"a target in {name}", setup and f"make {setup}", f"a target in {name}")


def _rules(text: str) -> dict[str, str]:
    """Each target with its rule, recipe included."""
    return {rule[1]: rule[0] for rule in _MAKE_RULE.finditer(text)}


def _tasks(targets: list[str], read: Read) -> Iterator[tuple[str, str]]:
    rules = _rules("\n".join(map(read, MAKEFILES)))
    for target in targets or list(rules)[:1]:
        if target in rules:
            needs, _, recipe = rules[target].partition(":")[2].partition("\n")
            script = (
                re.sub(r"(?m)(?<!\\\n)^\s*[@+-]+", "", recipe).replace("$(MAKE)", "make").replace("$$", "$")
            )
            needed = [name for name in needs.split() if re.search(r"test|check|unit", name)]
            yield target, "".join(f"make {shlex.quote(name)}\n" for name in needed) + script


def _swap_test_settings(text: str, donor: str, tasks: Collection[str]) -> str:
    if not tasks:
        return text
    rules = {target: rule for target, rule in _rules(donor).items() if target in tasks}
    variables = {found[1]: found[0] for found in _MAKE_VARIABLE.finditer(donor)}

    def swap(found: re.Match[str], theirs: dict[str, str]) -> str:
        other = theirs.pop(found[1], found[0])
        return found[0] if other.strip() == found[0].strip() else other.rstrip("\n") + "\n"

    mixed = _MAKE_VARIABLE.sub(lambda found: swap(found, variables), text)
    mixed = _MAKE_RULE.sub(lambda found: swap(found, rules), mixed)
    return "\n".join([mixed, *rules.values()])


LANGUAGE = Language(
    manifests=dict.fromkeys(MAKEFILES, _swap_test_settings),
    task_runners={"make": _tasks},
    cannot_start=r"^g?make: \*\*\* No (?:rule to make target|targets specified)"
    r"|^g?make\S*: \*\*\* .* Error 12[67]$",
    programs=("make",),
    versions=version_of("make", r"\bmake\b"),
)
