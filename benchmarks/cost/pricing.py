"""Prices requests as Anthropic's API would: by its prompt cache, and at each model's list rates."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from helm_tools.demo.script import Request
from helm_tools.harness.catalog import line_of, priced
from helm_tools.harness.model import Usage
from helm_tools.policy.model import Policy

CHARACTERS_PER_TOKEN = 4
SHORTEST_CACHED = 1024  # tokens; a mark on a shorter prefix does nothing
LOOK_BACK = 20  # blocks before a mark, among which the cache looks for an earlier entry
SMALL_MODEL_WEIGHT = 0.2
_BILLING_HEADER = "x-anthropic-billing-header"  # it travels as a system block, and is no part of the prompt


@dataclass(frozen=True)
class Block:
    part: str  # "tools", "system", "opening" (the first message) or "work"
    text: str
    marked: bool = False

    @property
    def tokens(self) -> int:
        return round(len(self.text) / CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Bill:
    request: Request
    usage: Usage
    parts: Counter[str]  # the prompt's tokens

    @property
    def weight(self) -> float:
        return SMALL_MODEL_WEIGHT if line_of(self.usage.model) == "haiku" else 1


def _text(content: object) -> str:
    """What the model reads of a block, without the JSON that carries it."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if not isinstance(content, dict):
        return str(content)
    if "input" in content:
        return content["name"] + json.dumps(content["input"])
    return _text(content.get("text", content.get("content", "")))


def _listed(content: str | list[dict]) -> list[dict]:
    return [{"text": content}] if isinstance(content, str) else content


def blocks(body: dict) -> Iterator[Block]:
    """In the order in which the cache reads them. A deferred tool is not shown to the model."""
    for tool in body.get("tools", []):
        if not tool.get("defer_loading"):
            shown = {key: tool.get(key) for key in ("name", "description", "input_schema")}
            yield Block("tools", json.dumps(shown), "cache_control" in tool)
    for block in _listed(body.get("system", [])):
        if not _text(block).startswith(_BILLING_HEADER):
            yield Block("system", _text(block), "cache_control" in block)
    part = "opening"
    for message in body["messages"]:
        part = "work" if message["role"] == "assistant" else part
        for block in _listed(message["content"]):
            yield Block(part, _text(block), "cache_control" in block)


class Provider:
    """Its cache starts empty, and forgets nothing: no request waits five minutes for the next."""

    def __init__(self) -> None:
        self._cached: set[str] = set()

    def bill(self, request: Request, reply: list[dict]) -> Bill:
        model, prompt = request.body["model"], list(blocks(request.body))
        prefix, total, prefixes, parts = hashlib.sha256(model.encode()), 0, [], Counter()
        for block in prompt:
            prefix.update(block.text.encode() + b"\0")
            total += block.tokens
            parts[block.part] += block.tokens
            prefixes.append((prefix.hexdigest(), total))
        marks = [n for n, block in enumerate(prompt) if block.marked and prefixes[n][1] >= SHORTEST_CACHED]
        in_reach = [each for mark in marks for each in prefixes[max(0, mark - LOOK_BACK) : mark + 1]]
        read = max((tokens for key, tokens in in_reach if key in self._cached), default=0)
        stored = prefixes[marks[-1]][1] if marks else 0
        self._cached.update(prefixes[mark][0] for mark in marks)
        usage = Usage(model, total - stored, Block("work", _text(reply)).tokens, read, stored - read)
        return Bill(request, priced(usage, Policy(), total), parts)


def longest(bills: Iterable[Bill]) -> list[Bill]:
    """Each conversation's longest request."""
    found: dict[tuple[str, str | None], Bill] = {}
    for bill in bills:
        talk = (bill.request.session_id, bill.request.agent_id)
        found[talk] = max(bill, found.get(talk, bill), key=lambda each: each.parts.total())
    return list(found.values())


def fresh_context(bills: Iterable[Bill]) -> float:
    return sum(bill.parts.total() * bill.weight for bill in longest(bills))


def dollars(bills: Iterable[Bill]) -> float:
    return sum(bill.usage.usd for bill in bills)
