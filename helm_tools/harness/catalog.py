"""What the name under which a model served a reply tells: its family and its price."""

import re
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

from helm_tools.harness.model import Usage
from helm_tools.policy.model import Policy, Price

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
# As Claude Code prices them. A test compares the two, and a session's clean end corrects any difference.
LIST_PRICES = {
    "*claude-fable-5-2*": Price(8, 40, cache_read=0.2),
    "*claude-fable-5-1*": Price(10, 50, cache_read=0.25),
    "*claude-fable-5*": Price(10, 50),
    "*claude-mythos-5-2*": Price(8, 40, cache_read=0.2),
    "*claude-mythos-5-1*": Price(10, 50, cache_read=0.25),
    "*claude-mythos-5*": Price(10, 50),
    "*claude-opus-5-[56]*": Price(4, 20, cache_read=0.2),
    "*claude-opus-5": Price(5, 25),
    "*claude-opus-4-[5-8]*": Price(5, 25),
    "*claude-opus-4-[012]*": Price(15, 75),
    "*claude-sonnet-5-[56]*": Price(2, 10, cache_read=0.1),
    "*claude-sonnet-5": Price(2, 10),
    "*claude-sonnet-4*": Price(3, 15),
    "*claude-haiku-5-5*": Price(0.1, 0.5),
    "*claude-haiku-4-5*": Price(1, 5),
}
# The models that Codex offers, at standard speed. It keeps a prompt below the size that costs more.
OPENAI_PRICES = {
    "gpt-6.[23]-astra": Price(8, 40, cache_read=0.4),
    "gpt-6-astra": Price(10, 50),
    "gpt-6.[12]-sol": Price(2, 10, cache_read=0.1),
    "gpt-6-sol": Price(2, 10),
    "gpt-6.1-terra": Price(1, 5, cache_read=0.05),
    "gpt-6-luna": Price(0.1, 0.5),
    "gpt-5.6-sol": Price(4, 20),
    "gpt-5.6-terra": Price(2, 12),
    "gpt-5.6-luna": Price(0.2, 1.2),
    "gpt-5.5": Price(5, 30),
}
# The whole request costs this much once its prompt, cached or not, passes that many tokens.
LONG_PROMPT_PRICES = {"*claude-haiku-5-5*": (100_000, Price(0.5, 2.5))}
# High for most models, so that a budget errs on the safe side.
ESTIMATE = Price(5, 25)
HIGHER_ESTIMATES = {"*gpt-*-astra*": Price(10, 50)}  # Codex takes the newest of these by default
CACHE_READ_SHARE = 0.1
CACHE_WRITE_SHARE = 1.25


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


def line_of(name: str | None) -> str:
    """Which of Claude's lines a model, an alias or a usage window names, such as "opus". Empty if none."""
    found = re.search("fable|opus|sonnet|haiku", (name or "").lower().replace("overage_included", "fable"))
    return found[0] if found else ""


def priced(usage: Usage, policy: Policy, prompt_tokens: int = 0) -> Usage:
    """The same tokens, with their cost. `prompt_tokens` is the size of the request that they are part of."""
    long = by_pattern(LONG_PROMPT_PRICES, usage.model)
    listed = long[1] if long and prompt_tokens > long[0] else by_pattern(LIST_PRICES, usage.model)
    listed = listed or by_pattern(OPENAI_PRICES, re.sub(r"-\d{4}-\d\d-\d\d$", "", usage.model))
    known = by_pattern(policy.prices, usage.model) or listed
    price = known or by_pattern(HIGHER_ESTIMATES, usage.model) or ESTIMATE
    read = price.input * CACHE_READ_SHARE if price.cache_read is None else price.cache_read
    write = price.input * CACHE_WRITE_SHARE if price.cache_write is None else price.cache_write
    per_million = (
        usage.input_tokens * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_tokens * read
        + usage.cache_write_tokens * write
    )
    return replace(usage, usd=per_million / 1e6, estimated=known is None)
