"""Which files are tests, harness or product: by their paths, and by what the test command calls."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

from helm_tools.languages import LANGUAGES, UNKNOWN, any_of, language_of, shell, suffix_of
from helm_tools.languages.common.language import TEST_NAME
from helm_tools.languages.common.syntax import (
    Node,
    assigns,
    has_error,
    shell_commands,
    shell_words,
    text_of,
    walk,
)

MANIFESTS = {name: swap for language in LANGUAGES for name, swap in language.manifests.items()}
_INLINE_TESTS = {suffix: find for language in LANGUAGES for suffix, find in language.inline_tests.items()}
_TASK_RUNNERS = {program: find for language in LANGUAGES for program, find in language.task_runners.items()}
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|specs?|e2e|testdata|testsuite|test[_-]\w+|\w+[_.-]tests|__(?:tests|snapshots|mocks|fixtures)__)/"
    r"|^(?:t|testing|cypress)/",
    re.IGNORECASE,
)
_DATA_FOLDER = re.compile(r"(?:^|/)(?:fixtures?|goldens?|snapshots|expected)/")
_DATA_FILE = re.compile(r"\.(?:snap|ambr|golden|expected|approved)(?:\.\w+)?$|^(?:expected|golden)[._-]")
_TEST_FILE = any_of(language.test_files for language in LANGUAGES)
_RUNNER_CONFIG = any_of(language.runner_config for language in LANGUAGES)
_BUILD_CONFIG = any_of(language.build_config for language in LANGUAGES)
_DEPENDENCY_FILE = any_of(
    (language.dependency_files for language in LANGUAGES),
    r".*\.lock|.*-lock\.(?:json|yaml)|\.tool-versions|\.gitmodules",
)
_NOT_PRODUCT = any_of(
    (language.not_product for language in LANGUAGES),
    r"(?:^|/)(?:\.[^/]+|docs?|documentation|examples?|samples|benchmarks?|benches|typings|stubs)/|^ci/",
    r"(?:^|/)\.[^/]+$|^(?:bench(?:marks?)?|examples?)\.\w+$",
)
_LAUNCHERS = any_of((language.launchers for language in LANGUAGES), r"\w+=.*|-.*|[\d.]+[smh]?")
_CONFIG_OPTIONS = ("-c", "--config", "--config-file", "--require", "--import", "--rcfile")
_SOUNDS_LIKE_HARNESS = re.compile(
    r"test|spec\b|assert|harness|^(?:run[_-])?(?:checks?|verify|smoke|ci)\.(?:ba)?sh$", re.IGNORECASE
)
_SOURCE_FOLDERS = ("src", "lib", "app", "bin", "cmd")
_TOOL_FOLDERS = ("scripts", "script", "ci", "tools", "hack")
_LITERALS = ("list", "tuple", "array", "array_expression", "literal_value")
_WRAPPERS = ("composite_literal", "expression_list", "reference_expression", "keyword_argument")
_BINDINGS = ("assignment", "variable_declarator", "short_var_declaration", "var_spec", "let_declaration")
_LOOPS = ("for_statement", "for_in_statement", "for_expression", "range_clause")
_FUNCTION = re.compile(r"function_(?:definition|declaration|item)|arrow_function")
_PARAMETRIZES = re.compile(r"\.(?:parametrize|each|expand)$")
_SUBTEST = re.compile(r"\.subTest\(|\bt\.Run\(|\b(?:it|test)\(")
_CHECKS = re.compile(r"assert|expect\(|require\.|\bt\.(?:Error|Fatal)")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_code(path: str) -> bool:
    return language_of(path) is not UNKNOWN


def is_manifest(path: str) -> bool:
    """It is both harness and source."""
    return name_of(path) in MANIFESTS


def is_runner_config(path: str) -> bool:
    return bool(_RUNNER_CONFIG.fullmatch(name_of(path)) or _RUNNER_CONFIG.fullmatch(path))


def is_build_config(path: str) -> bool:
    return bool(_BUILD_CONFIG.fullmatch(name_of(path)))


def holds_cases(path: str) -> bool:
    """Named as runners expect a file of tests to be."""
    return (
        bool(TEST_NAME.search(path) or _TEST_FILE.search(path))
        and is_code(path)
        and not is_runner_config(path)
    )


def may_hold_cases(path: str) -> bool:
    """By its name, or by its place."""
    in_folder = re.search(r"(?:^|/)(?:tests?|__tests__)/[^/_][^/]*$", path)
    return holds_cases(path) or bool(in_folder and is_code(path) and not is_runner_config(path))


def is_test_file(path: str) -> bool:
    """Tests, and their harness: runner config, fixtures and snapshots."""
    if path.startswith(".github/") or is_dependency_file(path):
        return bool(re.search(r"(?:^|/)(?:testdata|fixtures?|__fixtures__)/", path))
    named = _TEST_FOLDER.search(path) or TEST_NAME.search(path) or _TEST_FILE.search(path)
    return bool(named) or is_runner_config(path) or is_loose_data(path)


def may_be_product(path: str, text: str) -> bool:
    """Code such as `api_spec.py` or `src/fixtures/league.py`, which has nothing of a test but its path."""
    if not is_code(path) or _TEST_FOLDER.search(path) or _TEST_FILE.search(path) or is_runner_config(path):
        return False
    doubtful = re.search(r"[._-](?:tests?|spec)\.\w+$|/fixtures?/", path) and not name_of(path).startswith(
        "test"
    )
    names_a_runner = any(re.search(rf"\b{each.name.lower()}\b", text) for each in language_of(path).runners)
    return bool(doubtful) and not names_a_runner and not declared_tests(path, text)


def is_loose_data(path: str) -> bool:
    """Fixtures and golden files outside any folder of tests. The product may read them too."""
    found = _DATA_FOLDER.search(path) or (_DATA_FILE.search(name_of(path)) and not is_code(path))
    return bool(found) and not _TEST_FOLDER.search(path)


def is_dependency_file(path: str) -> bool:
    return bool(_DEPENDENCY_FILE.fullmatch(name_of(path)) or re.search(r"(?:^|/)requirements/.*\.txt$", path))


def is_product_code(path: str, text: str) -> bool:
    """Code that a suite should react to: no document, configuration or type stub."""
    script = not suffix_of(path) and text.startswith("#!")
    return (is_code(path) or script) and not _NOT_PRODUCT.search(path)


def declared_tests(path: str, text: str) -> dict[str, str]:
    """Each test in a file, by name, with its source less that name."""
    language = language_of(path)
    found: dict[str, str] = {}
    for name, source in language.find_tests(root) if (root := language.parse(path, text)) else ():
        found[name] = f"{found.get(name, '')}{source.replace(name, '', 1)}\n"
    return found


def may_hold_inline_tests(path: str) -> bool:
    return suffix_of(path) in _INLINE_TESTS


def inline_tests(path: str, text: str | None) -> list[str]:
    """The lines of tests that live in a source file or a document, such as doctests."""
    found = _INLINE_TESTS[suffix_of(path)](text) if text and may_hold_inline_tests(path) else ()
    return [line.strip() for part in found for line in part.splitlines() if line.strip()]


def only_adds_tests(path: str, old: str | None, new: str | None) -> bool:
    """If so, the must-pass cell has run the old tests word for word, and they need no run of their own."""
    if name_of(path).startswith("README") and not inline_tests("README.md", old):
        return True
    language = language_of(path, old or "")
    before, after = language.parse(path, old or ""), language.parse(path, new or "")
    if new is None or not (before and after) or has_error(before) or has_error(after):
        return False
    with contextlib.suppress(RecursionError):
        if language.only_adds_tests(path, before, after):
            return True
        shorter = language.parse(path, without_new_rows(before, after))
        return shorter is not None and language.only_adds_tests(path, before, shorter)
    return False


def gains_rows(path: str, old: str | None, new: str | None) -> bool:
    """Whether a table of cases grew, so that a test of the same name now checks more."""
    before, after = (language_of(path).parse(path, text or "") for text in (old, new))
    return bool(before and after and without_new_rows(before, after) != after.text())


@dataclass
class Harness:
    """The scripts and tasks that a test command calls, in one commit."""

    tracked: Collection[str]
    read: Callable[[str], str | None]
    files: set[str] = field(default_factory=set)
    tasks: set[str] = field(default_factory=set)  # package scripts and make targets

    def follow(self, script: str, folder: str = "", caller: str = "") -> Self:
        """`caller` is the file that holds the script, or empty for the command and its tasks."""
        for command in shell_commands(script):
            words = [word.removeprefix("$/") for word in shell_words(command)]
            if words[0] == "cd" and len(words) > 1 and "$" not in words[1]:
                folder = _joined(folder, words[1])
            for option, value in pairwise(words):
                if option in _CONFIG_OPTIONS and not caller and words[0] not in ("grep", "wc", "gcc", "cc"):
                    self._script(value, folder, caller)
            start = next((i for i, word in enumerate(words) if not _LAUNCHERS.fullmatch(word)), None)
            if start is not None:
                self._program(words, start, folder, caller)
        return self

    def _text(self, path: str) -> str:
        return (self.read(path) or "") if path in self.tracked else ""

    def _program(self, words: list[str], start: int, folder: str, caller: str) -> None:
        program, arguments = words[start], [word for word in words[start + 1 :] if not word.startswith("-")]
        if program in _TASK_RUNNERS:
            for task, script in _TASK_RUNNERS[program](
                arguments, lambda name: self._text(_joined(folder, name))
            ):
                if task not in self.tasks:
                    self.tasks.add(task)
                    self.follow(script, folder)
        elif start and words[start - 1] == "-m":
            self._script(f"{program.replace('.', '/')}.py", folder, caller)
        elif start > 1 and words[start - 1] == "-c" and words[start - 2].endswith("sh"):
            self.follow(program, folder, caller)
        else:
            self._script(program, folder, caller)

    def _script(self, word: str, folder: str, caller: str) -> None:
        places = [_joined(each, word) for each in (folder, posixpath.dirname(caller))]
        path = next((place for place in places if place in self.tracked), None)
        if path and not (path in self.files or is_dependency_file(path) or _is_the_product(path, caller)):
            self.files.add(path)
            if language_of(path, text := self._text(path)) is shell.LANGUAGE:
                self.follow(text, folder, caller=path)


def _is_the_product(path: str, caller: str) -> bool:
    """What a test script calls is as likely to be the program under test, and so is anything in src/."""
    name, top = name_of(path), path.split("/")[0]
    if _SOUNDS_LIKE_HARNESS.search(name):
        return False
    if not caller:
        return top in _SOURCE_FOLDERS and not re.match(r"check|ci\b|verify", name)
    beside = posixpath.dirname(path) == posixpath.dirname(caller) and top in _TOOL_FOLDERS
    return not (beside and re.search(r"lib|common|helper|util|env", name))


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def without_new_rows(old: Node, new: Node) -> str:
    """The new text, with each table that has only gained rows put back as it was.

    A new row in a table of cases is a new test, and leaves the old ones as they were.
    """
    tables = sorted((table for table, _ in _tables(old)), key=lambda table: -len(_rows(table)))
    text, parts, end = new.text(), [], new.range().start.index
    offset = end
    for table, ordered in _tables(new):
        was = next((each for each in tables if _only_gains(each, table, ordered)), None)
        if was and (span := table.range()).start.index >= end:
            parts += [text[end - offset : span.start.index - offset], was.text()]
            end = span.end.index
    return "".join([*parts, text[end - offset :]])


def _tables(root: Node) -> Iterator[tuple[Node, bool]]:
    """Each, with whether a row may lean on those before it. A list of expected values is no table."""
    for literal in walk(root, *_LITERALS, skip=_LITERALS):
        orders = [_is_ordered(use) for use in _uses(_whole(literal), root)]
        if orders and None not in orders:
            yield literal, any(orders)


def _whole(node: Node) -> Node:
    while (parent := node.parent()) and parent.kind() in _WRAPPERS:
        node = parent
    return node


def _uses(value: Node, root: Node) -> list[Node]:
    """The value itself, or each mention of the name that it is given."""
    binding = value.parent()
    if not binding or binding.kind() not in _BINDINGS:
        return [value]
    name = binding.named_children()[0]
    scope = next((each for each in binding.ancestors() if _FUNCTION.fullmatch(each.kind())), root)
    mentions = (each for each in walk(scope, "identifier") if each.text() == name.text())
    return [_whole(each) for each in mentions if each.range().start.index != name.range().start.index]


def _is_ordered(use: Node) -> bool | None:
    """None unless each row is checked by itself, with nothing after that could see them all."""
    parent = use.parent()
    owner = parent and parent.parent()
    if not (parent and owner):
        return None
    if parent.kind() in ("argument_list", "arguments"):
        return False if _PARAMETRIZES.search(text_of(owner, "function")) else None
    if parent.kind() in _LOOPS:
        loop = owner if parent.kind() == "range_clause" else parent
    elif parent.kind() == "member_expression" and text_of(parent, "property") == "forEach":
        loop = owner
    else:
        return None
    if (statement := loop.parent()) and statement.kind() == "expression_statement":
        loop = statement
    declares_tests = re.search(r"\b(?:it|test)\(", loop.text())
    is_last = not any(each.is_named() and "comment" not in each.kind() for each in loop.next_all())
    if not (declares_tests or (is_last and _CHECKS.search(loop.text()))):
        return None
    return not _SUBTEST.search(loop.text())


def _rows(table: Node) -> list[Node]:
    return [row for row in table.named_children() if "comment" not in row.kind()]


def _callees(node: Node) -> set[str]:
    return {text_of(call, "function") for call in walk(node, "call", "call_expression")}


def _only_gains(old: Node, new: Node, ordered: bool) -> bool:
    """A new row is plain data: it calls nothing that the old rows did not."""
    waiting, known = [row.text() for row in reversed(_rows(old))], _callees(old) | {"pytest.param"}
    for row in _rows(new):
        if waiting and row.text() == waiting[-1]:
            waiting.pop()
        elif (ordered and waiting) or assigns(row) or not _callees(row) <= known:
            return False
    return not waiting
