"""All that Helm knows of each language. `common/language.py` says what a language's module provides."""

import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import PurePosixPath

from helm_tools.languages.common.language import Language

# A draft lists a project's commands in this order.
_MODULES = (
    "python",
    "javascript",
    "go",
    "rust",
    "ruby",
    "php",
    "java",
    "c",
    "csharp",
    "shell",
    "make",
    "others",
)
LANGUAGES: list[Language] = [import_module(f"{__name__}.{name}").LANGUAGE for name in _MODULES]
# `others` gives way to a language that has a module of its own.
_BY_SUFFIX = {suffix: language for language in reversed(LANGUAGES) for suffix in language.suffixes}
UNKNOWN = Language()


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def language_of(path: str, text: str = "") -> Language:
    """By the file's suffix. Given its text, a shell script is also known by its first line."""
    return _BY_SUFFIX.get(".sh" if re.match(r"#!.*sh\b", text) else suffix_of(path), UNKNOWN)


def any_of(patterns: Iterable[str], *more: str) -> re.Pattern[str]:
    """One pattern from those that the languages give."""
    return re.compile("|".join(filter(None, [*patterns, *more])) or "(?!)", re.MULTILINE)
