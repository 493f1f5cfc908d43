"""Collects the whole messages with which subagents end their turns. A hook gets only the last block."""

from collections import defaultdict

from helm_tools.harness.claude.fields import items, text
from helm_tools.harness.model import Json


class FinalMessages:
    def __init__(self) -> None:
        self._speaking: defaultdict[str, list[str]] = defaultdict(list)  # since the last tool call
        self._ended: defaultdict[str, list[str]] = defaultdict(list)

    def said(self, agent: str, words: str) -> None:
        if agent and words.strip():
            self._speaking[agent].append(words.strip())

    def used_tool(self, agent: str) -> None:
        self._speaking.pop(agent, None)

    def caught_up(self, stop: Json) -> bool:
        """Whether the stream has brought the message that this SubagentStop is about."""
        last = text(stop, "last_assistant_message").strip()
        return "".join(self._speaking.get(text(stop, "agent_id"), [])).endswith(last)

    def at_stop(self, stop: Json) -> list[str]:
        agent = text(stop, "agent_id")
        if not self.caught_up(stop):
            self.said(agent, text(stop, "last_assistant_message"))
        self._end_turn(agent)
        return list(self._ended[agent])

    def at_return(self, event: Json) -> list[str]:
        """For PostToolUse on Agent."""
        agent = text(event, "tool_response", "agentId")
        self._end_turn(agent)
        own = "\n\n".join(text(block, "text") for block in items(event, "tool_response", "content"))
        return self._ended.pop(agent, None) or ([own] if own.strip() else [])

    def _end_turn(self, agent: str) -> None:
        if said := self._speaking.pop(agent, None):
            self._ended[agent].append("\n\n".join(said))
