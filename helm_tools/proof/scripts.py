"""Finds the scripts that a test command calls. They are its harness."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from helm_tools.proof.files import name_of, suffix_of
from helm_tools.proof.manifests import MAKEFILES, make_rules, package_scripts

_LAUNCHERS = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|env|exec|time|timeout|nice|command|if|then|else|do|!|\{|npx|uv|poetry|pipenv|pdm|run"
    r"|xvfb-run|bundle|coverage|\.|source|(?:.*/)?(?:(?:ba|da|z|k)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|php)"
)
_CONFIG_OPTIONS = ("-c", "--config", "--config-file", "--require", "--import", "--rcfile")
_SOUNDS_LIKE_HARNESS = re.compile(
    r"test|spec\b|assert|harness|^(?:run[_-])?(?:checks?|verify|smoke|ci)\.(?:ba)?sh$", re.IGNORECASE
)
_SOURCE_FOLDERS = ("src", "lib", "app", "bin", "cmd")
_TOOL_FOLDERS = ("scripts", "script", "ci", "tools", "hack")


@dataclass
class Called:
    files: set[str] = field(default_factory=set)
    tasks: set[str] = field(default_factory=set)  # package scripts and make targets


def called_by(command: str, tracked: Collection[str], read: Callable[[str], str | None]) -> Called:
    finder = _Finder(tracked, read)
    finder.follow(command, "", caller="")
    return finder.called


def _simple_commands(text: str) -> Iterator[list[str]]:
    for line in text.replace("\\\n", " ").splitlines():
        line = re.sub(r'\$(?:\((?:dirname|cd) [^)]*\)+|\{?\w+\}?)("?)/', r"\1", line.strip().lstrip("@+-"))
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:
            tokens = line.split()
        words: list[str] = []
        for token in [*tokens, ";"]:
            if token.strip(";&|()"):
                words.append(token)
            elif words:
                yield words
                words = []


def _is_the_product(path: str, caller: str) -> bool:
    """What a test script calls is as likely to be the program under test, and so is anything in src/."""
    name, top = name_of(path), path.split("/")[0]
    if _SOUNDS_LIKE_HARNESS.search(name):
        return False
    if not caller:
        return top in _SOURCE_FOLDERS and not re.match(r"check|ci\b|verify", name)
    beside = posixpath.dirname(path) == posixpath.dirname(caller) and top in _TOOL_FOLDERS
    return not (beside and re.search(r"lib|common|helper|util|env", name))


class _Finder:
    def __init__(self, tracked: Collection[str], read: Callable[[str], str | None]) -> None:
        self._tracked = tracked
        self._read_or_none = read
        self.called = Called()

    def _read(self, path: str) -> str:
        return self._read_or_none(path) or ""

    def follow(self, text: str, folder: str, caller: str) -> None:
        """`caller` is the script that holds the text, or empty for the command and its tasks."""
        for words in _simple_commands(text):
            if words[0] == "cd" and len(words) > 1 and "$" not in words[1]:
                folder = posixpath.normpath(posixpath.join(folder, words[1]))
            for option, value in pairwise(words):
                if option in _CONFIG_OPTIONS and not caller and words[0] not in ("grep", "wc", "gcc", "cc"):
                    self._script(value, folder, caller)
            start = next((i for i, word in enumerate(words) if not _LAUNCHERS.fullmatch(word)), None)
            if start is not None:
                self._program(words, start, folder, caller)

    def _program(self, words: list[str], start: int, folder: str, caller: str) -> None:
        program, arguments = words[start], [word for word in words[start + 1 :] if not word.startswith("-")]
        if program in ("npm", "yarn", "pnpm", "bun"):
            for name in [word for word in arguments if word not in ("run", "run-script")][:1]:
                self._package_script("test" if name == "t" else name, folder)
        elif program in ("make", "$(MAKE)"):
            self._make(arguments, folder)
        elif start and words[start - 1] == "-m":
            self._script(f"{program.replace('.', '/')}.py", folder, caller)
        elif start > 1 and words[start - 1] == "-c" and words[start - 2].endswith("sh"):
            self.follow(program, folder, caller)
        else:
            self._script(program, folder, caller)

    def _script(self, word: str, folder: str, caller: str) -> None:
        places = [posixpath.normpath(posixpath.join(f, word)) for f in (folder, posixpath.dirname(caller))]
        path = next((place for place in places if place in self._tracked), None)
        if (
            not path
            or path in self.called.files
            or name_of(path) in ("pyproject.toml", "setup.cfg", "setup.py")
        ):
            return
        if _is_the_product(path, caller):
            return
        self.called.files.add(path)
        text = self._read(path)
        if suffix_of(path) in (".sh", ".bash") or re.match(r"#!.*sh\b", text):
            self.follow(text, folder, caller=path)

    def _package_script(self, name: str, folder: str) -> None:
        scripts = package_scripts(self._read(posixpath.normpath(posixpath.join(folder, "package.json"))))
        if not scripts:
            return
        for each in (f"pre{name}", name, f"post{name}"):
            if each not in self.called.tasks and not re.search(r"build|compile|install", each):
                self.called.tasks.add(each)
                self.follow(scripts.get(each, ""), folder, caller="")

    def _make(self, targets: list[str], folder: str) -> None:
        paths = [posixpath.normpath(posixpath.join(folder, name)) for name in MAKEFILES]
        rules = make_rules("\n".join(self._read(path) for path in paths if path in self._tracked))
        for target in targets or list(rules)[:1]:
            if target in rules and target not in self.called.tasks:
                self.called.tasks.add(target)
                needs, _, recipe = rules[target].partition(":")[2].partition("\n")
                self.follow(recipe, folder, caller="")
                for needed in needs.split():
                    if re.search(r"test|check|unit", needed):
                        self._make([needed], folder)
