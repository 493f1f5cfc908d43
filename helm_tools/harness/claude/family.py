"""Tells a model's family from the name under which it served a reply."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

from helm_tools.policy.model import Policy

T = TypeVar("T")

# Bare "opus" or "sonnet" is an alias, which a gateway may map to anything.
_FAMILIES = {
    "anthropic": r"claude",
    "openai": r"gpt|chatgpt|codex|o[134](?=-|$)",
    "google": r"gemini|gemma",
    "meta": r"llama|codellama",
    "mistral": r"(?:mi[sx]|code?s|devs|magis|minis)tral",
    "deepseek": r"deepseek",
    "qwen": r"qwen|qwq",
    "xai": r"grok",
    "moonshot": r"kimi",
    "zhipu": r"glm",
    "minimax": r"minimax",
}


def by_pattern(table: Mapping[str, T], model: str) -> T | None:
    """The entry whose pattern matches the model's name. Of several, the longest pattern wins."""
    matching = [pattern for pattern in table if fnmatchcase(model.lower(), pattern.lower())]
    return table[max(matching, key=len)] if matching else None


def family_of(served_model: str, policy: Policy) -> str | None:
    """None if the name is unknown, or names two families, as a distilled or a disguised model does."""
    if taught := by_pattern(policy.families, served_model):
        return taught.lower()
    name = served_model.lower().rpartition("/")[2]
    found = [
        family
        for family, names in _FAMILIES.items()
        if re.search(rf"(?<![a-z0-9])(?:{names})(?![a-z])", name)
    ]
    return found[0] if len(found) == 1 else None
