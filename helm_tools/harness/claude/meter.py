"""Counts what a session spends as it goes, so that a kill loses nothing."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from helm_tools.harness.catalog import by_pattern, priced
from helm_tools.harness.claude.fields import mapping, number, parse, text
from helm_tools.harness.model import Json, Usage
from helm_tools.policy.model import Policy

# In the order of `Usage`'s fields.
_IN_A_REPLY = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_IN_A_RESULT = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
SYNTHETIC = "<synthetic>"  # the "model" of a message that Claude Code made up, such as an error
UNNAMED = "unnamed"
CHARACTERS_PER_TOKEN = 4
REMEMBERED_REPLIES = 1000


@dataclass
class _Reply:
    model: str
    agent: str
    tokens: Counter[str] = field(default_factory=Counter)
    characters: int = 0
    settled: bool = False  # its final count is known


class Meter:
    """A reply is reported many times, with growing counts. Only the growth is passed on."""

    def __init__(self, policy: Policy, agent: str, report: Callable[[Usage], None]) -> None:
        self.usd = 0.0
        self.estimated = False
        self.models: Counter[str] = Counter()
        self._policy = policy
        self._agent = agent
        self._report = report
        self._tokens: Counter[str] = Counter()
        self._replies: dict[str, _Reply] = {}
        self._transcripts: dict[Path, int] = {}  # how far each has been read
        self._reconciled = False

    def count(self, message: Json, agent: str = "") -> None:
        """A message as it is first seen, before its length is known."""
        model, key = text(message, "model") or UNNAMED, text(message, "id")
        if model == SYNTHETIC or not message:
            return
        if key not in self._replies:
            self.models[model] += 1
            self._replies[key] = _Reply(model, agent or self._agent)
            if len(self._replies) > REMEMBERED_REPLIES:
                del self._replies[next(iter(self._replies))]
        self._replies[key].characters += len(str(message.get("content") or ""))
        self._grow(self._replies[key], mapping(message, "usage"))

    def settle(self, message_id: str, usage: Json) -> None:
        if reply := self._replies.get(message_id):
            reply.settled = True
            self._grow(reply, usage)

    def follow(self, transcript: str, agent_id: str) -> None:
        """Only in a subagent's transcript does Claude Code say how long its replies were."""
        if transcript and agent_id:
            path = Path(transcript.removesuffix(".jsonl"), "subagents", f"agent-{agent_id}.jsonl")
            self._transcripts.setdefault(path, 0)

    def read_transcripts(self) -> None:
        for path, offset in self._transcripts.items():
            with suppress(OSError), path.open("rb") as file:
                file.seek(offset)
                for line in takewhile(lambda line: line.endswith(b"\n"), file):
                    self._transcripts[path] += len(line)
                    if b'"usage"' in line and (reply := mapping(parse(line), "message")).get("stop_reason"):
                        self.settle(text(reply, "id"), mapping(reply, "usage"))

    def behind(self) -> bool:
        """Whether the reply before the latest still lacks its final count."""
        return not all(reply.settled for reply in list(self._replies.values())[-2:-1])

    def guess_the_rest(self) -> None:
        """After a kill, the length of a reply's text has to stand in for its count."""
        for reply in self._replies.values():
            if not reply.settled:
                self._grow(reply, {"output_tokens": reply.characters // CHARACTERS_PER_TOKEN})

    def reconcile(self, result: Json) -> None:
        """Add what only the result shows, such as a compaction. Claude Code's price holds, if it has one."""
        asked = mapping(result, "modelUsage")
        if not asked or not self.models or self._reconciled:
            return
        totals = [sum(int(number(each, name) or 0) for each in asked.values()) for name in _IN_A_RESULT]
        missing = Counter(dict(zip(_IN_A_REPLY, totals, strict=True))) - self._tokens
        usage = self._usage(self.models.most_common(1)[0][0], self._agent, missing)
        total_usd = number(result, "total_cost_usd")
        if total_usd and all(self._priced_by_claude_code(model, asked) for model in self.models):
            usage = replace(usage, usd=total_usd - self.usd, estimated=False)
        if missing or abs(usage.usd) > 1e-9:
            self._add(usage)
        self._reconciled = True

    def _priced_by_claude_code(self, model: str, asked: Json) -> bool:
        """It prices the model that it asked for, whichever one answered."""
        entry = next((each for name, each in asked.items() if name.partition("[")[0] == model), None)
        known = entry is not None and text(entry, "costBasis") != "unknown"
        return known and not by_pattern(self._policy.prices, model)

    def _grow(self, reply: _Reply, usage: Json) -> None:
        growth = Counter({name: int(number(usage, name) or 0) for name in _IN_A_REPLY}) - reply.tokens
        if growth and not self._reconciled:
            reply.tokens += growth
            self._tokens += growth
            self._add(self._usage(reply.model, reply.agent, growth))

    def _usage(self, model: str, agent: str, tokens: Counter[str]) -> Usage:
        given, written, read, cached = (tokens[name] for name in _IN_A_REPLY)
        return priced(Usage(model, given, written, read, cached, agent=agent), self._policy)

    def _add(self, usage: Usage) -> None:
        self.usd += usage.usd
        self.estimated |= usage.estimated
        self._report(usage)
