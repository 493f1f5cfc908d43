"""tox's environments. A plain one is run without tox, which would keep each test's result from Helm."""

import configparser
import contextlib
import re
import shlex
from dataclasses import dataclass
from typing import Any

from helm_tools.guards.command import read_options
from helm_tools.languages.common.project import Tree
from helm_tools.shared.data import listed, mapping, texts

_PYTHON = re.compile(r"py(?:py|thon)?[\d.]*t?|3\.\d+t?")
_NEEDS_TOX = {"setenv", "set_env", "changedir", "change_dir", "commands_pre", "install_command"}


@dataclass(frozen=True)
class Environment:
    file: str
    is_named: bool  # it has a section of its own
    settings: dict[str, Any]

    @property
    def commands(self) -> list[str]:
        lines = [
            each if isinstance(each, str) else " ".join(map(_word, listed(each)))
            for each in self.lines("commands")
        ]
        lines = [
            re.sub(r"\{env_?python\}", "python", re.sub(r"\{posargs:?([^{}]*)\}", r"\1", each))
            for each in lines
        ]
        lines = [re.sub(r"\S*--basetemp\S+|\{env_?bin_?dir\}/", "", each) for each in lines]
        return [" ".join(re.sub(r"\{tox(?:inidir|_root)\}", ".", each).split()) for each in lines]

    def lines(self, key: str) -> list[Any]:
        value = self.settings.get(key)
        if isinstance(value, str):
            return [
                line
                for each in value.replace("\\\n", " ").splitlines()
                if (line := each.partition(" #")[0].strip())
            ]
        return listed(value)


def _word(word: Any) -> str:
    return shlex.quote(word) if isinstance(word, str) else shlex.join(texts(mapping(word).get("default")))


def chosen(arguments: list[str]) -> list[str]:
    """The environments that `-e` names, with `py` for each that only picks a Python."""
    names = ",".join(read_options(arguments, "-e").values("-e")).split(",")
    return list(
        dict.fromkeys("py" if _PYTHON.fullmatch(name) or "$" in name else name for name in names if name)
    )


def listed_names(tree: Tree) -> list[str]:
    """Those of `env_list` that are plain words."""
    text = "".join(map(tree.text, ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg")))
    found = re.search(r"(?m)^env_?list *=(.*(?:\n[ \t].*)*)", text)
    names = re.split(
        r"[\s,\"'\[\]]+", re.sub(r"\S*\{.*?\}[^\s,]*|#.*", "", found[1].replace(",", ", ")) if found else ""
    )
    return [name for name in names if re.fullmatch(r"[a-z][\w-]*", name)]


def environment(tree: Tree, name: str) -> Environment:
    for file, keys in (("tox.toml", ()), ("pyproject.toml", ("tool", "tox"))):
        config = mapping(tree.manifest(file, *keys))
        if "env_run_base" in config or "env" in config:
            own = mapping(config, "env", name)
            return Environment(file, bool(own), mapping(config, "env_run_base") | own)
    file = tree.first("tox.ini", "setup.cfg") or ""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        parser.read_string(tree.text(file))
    base, own = (dict(parser[each]) if each in parser else {} for each in ("testenv", f"testenv:{name}"))
    return Environment(file, bool(own), base | own)


def without_tox(tree: Tree) -> tuple[str, str] | None:
    """The install and the test command of the environment `py`, if they are all that there is to it."""
    env = environment(tree, "py")
    # What is there only for some versions of Python is left to tox.
    wanted = [
        re.sub(r"^-([rc]) *", r"-\1 ", each).replace("{toxinidir}", ".") for each in texts(env.lines("deps"))
    ]
    for group in texts(env.lines("dependency_groups")):
        wanted += listed(tree.manifest("pyproject.toml", "dependency-groups", group)) or [{}]
    commands = env.commands
    if (
        len(commands) != 1
        or _NEEDS_TOX & {*env.settings}
        or not all(isinstance(each, str) for each in wanted)
    ):
        return None
    extras = ",".join(texts(env.lines("extras"))).replace(" ", "")
    if re.search(r"[{}]|^[\w,.!-]+: ", "\n".join([*commands, *wanted, extras]), re.MULTILINE):
        return None
    words = [word for each in wanted for word in (each.split() if each.startswith("-") else [each])]
    if tree.first("pyproject.toml", "setup.py") and str(env.settings.get("skip_install")).lower() != "true":
        words = ["-e", f".[{extras}]" if extras else ".", *words]
    return (shlex.join(["python", "-m", "pip", "install", *words]), commands[0]) if words else None
