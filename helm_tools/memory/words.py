"""Turns a task into the ideas to look for, and an entry into the words that FTS5 indexes."""

import re
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from helm_tools.memory import vocabulary

MOST_IDEAS = 300
_WORD = re.compile(r"[^\W_]+")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][^\W_]+|\b[^\W_]+[A-Z][^\W_]*")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")
_EMPTY = frozenset(vocabulary.EMPTY.split())


@dataclass(frozen=True)
class Idea:
    """A word of the task, or two that stand together there."""

    words: str
    common: bool = False
    name: bool = False  # such as Stripe or CSV, which seldom means two things
    alike: tuple[str, ...] = ()

    @property
    def is_phrase(self) -> bool:
        return " " in self.words


def searchable(text: str) -> str:
    """`formatMoney` is also "format money", and a script that has no spaces is cut into pairs."""
    text = _UNSPACED.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0])))} ", text)
    parts = [split for word in _WORD.findall(text) if (split := _HUMP.sub(" ", word)) != word]
    return " ".join([text, *parts])


def ideas_in(text: str) -> list[Idea]:
    text = searchable(text[:20_000])
    names = {name.lower() for name in _NAME.findall(text)}
    ideas: dict[str, Idea] = {}
    for before, word in pairwise(["", *_WORD.findall(text.lower())]):
        if word not in _EMPTY:
            idea = Idea(word, _is_common(word), word in names, _alike().get(_root(word), ()))
            ideas.setdefault(_root(word), idea)
        pair = f"{before} {word}"
        alike = _alike().get(_root(pair), ())
        if alike or (before and not {before, word} & _EMPTY):
            common = _is_common(before) and _is_common(word) and not alike
            ideas.setdefault(_root(pair), Idea(pair, common, alike=alike))
        if len(ideas) >= MOST_IDEAS:
            break
    if all(idea.common for idea in ideas.values()):  # "run the tests" has nothing rarer to be about
        return [replace(idea, common=False) for idea in ideas.values()]
    return list(ideas.values())


def _root(words: str) -> str:
    """Enough of a stem to look a word up in the vocabulary. FTS5 does the stemming that matches entries."""
    return " ".join(
        re.sub(r"(?<=...)(?:e|y|(?<=(.))\1)$", "", re.sub(r"(?<=..)(?:ing|ied|ies|ed|(?<!s)s)$", "", word))
        for word in words.split()
    )


def _is_common(word: str) -> bool:
    return _root(word) in _common() or (word.isdigit() and len(word) < 3)


@cache
def _common() -> frozenset[str]:
    forms = vocabulary.COMMON.split()
    return frozenset(_root(form) for word in forms for form in (word, word.removesuffix("e") + "ing"))


@cache
def _alike() -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for line in vocabulary.ALIKE.splitlines():
        group = [word.replace("-", " ") for word in line.split()]
        for word in group:
            found[_root(word)] = (*found.get(_root(word), ()), *(each for each in group if each != word))
    return found
