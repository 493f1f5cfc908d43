"""A request to the scripted model, and how to tell who sent it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

LEAD = "lead"
PLAIN = "plain"  # a session or a subagent that Helm did not start
SUMMARY = "summary"  # a compaction
ASIDE = "aside"  # Claude Code's own small requests, such as for a session's title

_STAGE = re.compile(r"^Helm stage: (\w+)\s*$", re.MULTILINE)
_WORKTREE = re.compile(r"^Worktree: (/.*?)\s*$", re.MULTILINE)
# In backticks, it is a prompt that explains the line.
_NEXT_STAGE = re.compile(r"(?<!`)Next stage: (\w+)")


@dataclass(frozen=True)
class Request:
    headers: Mapping[str, str]  # names in lower case
    body: Json
    stage: str = ""
    worktree: Path | None = None
    visit: int = 0  # how often this stage had started before, in this worktree
    turn: int = 0  # how many requests this agent had made before

    @property
    def agent_id(self) -> str | None:
        return self.headers.get("x-claude-code-agent-id")

    @property
    def session_id(self) -> str:
        return self.headers.get("x-claude-code-session-id", "")

    @property
    def tools(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.body.get("tools", [])}

    @property
    def system(self) -> str:
        return "\n".join(_texts(self.body.get("system")))

    @property
    def text(self) -> str:
        """The whole conversation, with the tools' results and without the system prompt."""
        return "\n".join(_texts(self.body.get("messages")))

    @property
    def news(self) -> str:
        """What the model was told since it last spoke."""
        messages = self.body.get("messages", [])
        spoke = max((n for n, message in enumerate(messages) if message["role"] == "assistant"), default=-1)
        return "\n".join(_texts(messages[spoke + 1 :]))

    @property
    def next_stage(self) -> str | None:
        """The last `Next stage:` line in the news."""
        named = _NEXT_STAGE.findall(self.news)
        return named[-1] if named else None


def _texts(content: object) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for part in content:
            yield from _texts(part)
    elif isinstance(content, dict):
        yield from _texts(content.get("text", content.get("content")))


def interruption(request: Request) -> str | None:
    """The kind of a request that is no turn of its conversation."""
    if "<summary>" in request.news and "summary of the conversation" in request.news:
        return SUMMARY
    return None if request.tools else ASIDE


def recognise(request: Request) -> tuple[str, Path | None]:
    """The stage and the worktree of a conversation, from its first request."""
    text = request.text
    found = _WORKTREE.search(text)
    worktree = Path(found[1]) if found else None
    if not request.agent_id and "Agent" in request.tools and request.next_stage:
        return LEAD, worktree
    named = _STAGE.search(text)
    return (named[1] if named else PLAIN), worktree
