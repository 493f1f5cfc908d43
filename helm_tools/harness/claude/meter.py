"""Counts what a session spends as it goes, so that a kill loses nothing."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from helm_tools.harness.catalog import by_pattern, priced
from helm_tools.harness.model import Usage
from helm_tools.policy.model import Policy
from helm_tools.shared.data import Json, mapping, number, parse, text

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
    lost: bool = False

    @property
    def prompt(self) -> dict[str, int]:
        return {name: count for name, count in self.tokens.items() if name != "output_tokens"}


class Tail:
    """Follows a file that another program writes."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new_lines(self) -> Iterator[bytes]:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(self._offset)
            for line in takewhile(lambda line: line.endswith(b"\n"), file):
                self._offset += len(line)
                yield line


class Meter:
    """A reply is reported many times, with growing counts. Only the growth is passed on."""

    def __init__(self, policy: Policy, agent: str, report: Callable[[Usage], None]) -> None:
        self.usd = 0.0
        self.estimated = False
        self.models: Counter[str] = Counter()
        self.lost: list[_Reply] = []  # since the last reply that arrived
        self._policy = policy
        self._agent = agent
        self._report = report
        self._tokens: Counter[str] = Counter()
        self._replies: dict[str, _Reply] = {}
        self._transcripts: dict[Path, Tail] = {}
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
        while agent and self.lost:  # they were tries of this very request
            self._grow(self.lost.pop(), self._replies[key].prompt)

    def settle(self, message_id: str, usage: Json) -> None:
        if reply := self._replies.get(message_id):
            reply.settled = True
            self._grow(reply, usage)

    def follow(self, transcript: str, agent_id: str) -> None:
        """Only in a subagent's transcript does Claude Code say how long its replies were."""
        if transcript and agent_id:
            path = Path(transcript.removesuffix(".jsonl"), "subagents", f"agent-{agent_id}.jsonl")
            self._transcripts.setdefault(path, Tail(path))

    def read_transcripts(self) -> None:
        for transcript in self._transcripts.values():
            for line in transcript.new_lines():
                if b'"usage"' in line and (reply := mapping(parse(line), "message")).get("stop_reason"):
                    self.settle(text(reply, "id"), mapping(reply, "usage"))

    def count_lost(self, agent: str) -> None:
        """A stage's reply that began and never arrived. The last prompt stands in for its own."""
        last = next(reversed(self._replies.values()), _Reply(UNNAMED, agent))
        self.lost.append(_Reply(last.model, agent, lost=True))
        self._grow(self.lost[-1], last.prompt)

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
        sums = [sum(int(number(each, name) or 0) for each in asked.values()) for name in _IN_A_RESULT]
        totals = Counter(dict(zip(_IN_A_REPLY, sums, strict=True)))
        # A compaction is a stage's, and the lead may have a cheaper model.
        stages = (reply.model for reply in reversed(self._replies.values()) if reply.agent != self._agent)
        model, missing = next(stages, self.models.most_common(1)[0][0]), totals - self._tokens
        usage = self._usage(model, self._agent, missing)
        total_usd = number(result, "total_cost_usd")
        if total_usd and all(self._priced_by_claude_code(each, asked) for each in self.models):
            # Its total leaves out some replies that were cut short, which may be billed all the same.
            beyond = self._tokens - totals
            usd = total_usd + self._usage(model, self._agent, beyond, beyond.total()).usd - self.usd
            usage = replace(usage, usd=usd, estimated=bool(beyond))
        if missing or abs(usage.usd) > 1e-9 or usage.estimated > self.estimated:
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
            more = self._usage(reply.model, reply.agent, growth, sum(reply.prompt.values()))
            self._add(replace(more, estimated=more.estimated or reply.lost))

    def _usage(self, model: str, agent: str, tokens: Counter[str], prompt_tokens: int = 0) -> Usage:
        given, written, read, cached = (tokens[name] for name in _IN_A_REPLY)
        return priced(Usage(model, given, written, read, cached, agent=agent), self._policy, prompt_tokens)

    def _add(self, usage: Usage) -> None:
        self.usd += usage.usd
        self.estimated |= usage.estimated
        self._report(usage)
