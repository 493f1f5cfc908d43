"""The steps that a scripted model can take. Each answers one request.

A script maps a stage to its visits, and a visit is a list of steps:

    {"implementation": [[write("a.py", "x = 1"), bash("git add -A && git commit -m Fix")]],
     "review": [[verdict("fix", findings=[...])], [verdict()]]}

The n-th visit plays when the stage starts for the n-th time, and the last one repeats. When a visit's
steps run out, a last step that ended the turn or failed repeats; after any other, the stage ends in its
default way. In place of the visits, a stage may have one function from a request to a step. Besides
Helm's stages there are "lead", "comments" (the reader of colleagues' comments), "summary" (a compaction) and
"plain" (a session that Helm did not start).
"""

import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from helm_tools.proof.model import FlagCode

Json = dict[str, Any]

LEAD = "lead"
COMMENTS = "comments"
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


@dataclass(frozen=True)
class Reply:
    blocks: tuple[Json, ...]
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def ends_turn(self) -> bool:
        return all(block["type"] != "tool_use" for block in self.blocks)


@dataclass(frozen=True)
class HttpError:
    status: int
    kind: str
    message: str
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Hang:
    until: threading.Event | None = None
    then: "Step | None" = None


Answer: TypeAlias = Reply | HttpError | Hang
Step: TypeAlias = "Answer | Callable[[Request], Step | None]"
Script: TypeAlias = "Mapping[str, Sequence[Sequence[Step]] | Callable[[Request], Step | None]]"

_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_FINAL_MESSAGES = {
    "discovery": "## Summary\nA small project.\n\n## Relevant files\nAll of them.\n\n## Risks\nNone.",
    "planning": "## Steps\n1. Make the change, with a test.\n\n## Verification\nRun the test command.",
    "implementation": "## Changes\nAs planned.",
    "testing": "## Result\nThe tests pass.",
    "pr": "# Make the requested change\n\nThis does what the task asks.",
}
_CRITERIA = re.compile(
    r"^\W*success criteria\b.*\n(?:.*\n){0,4}?((?:(?:\d+\.|-) .*\n(?: +.*\n)*)+)", re.I | re.M
)
_FLAG_ID = re.compile(rf"\b(?:{'|'.join(FlagCode)}):[^\s`\"]*[\w/]")

# A script that is silent on comments gets a guess from their words: the first of these that fits.
_GUESSES = {
    "nothing": r"^\W*(?:nit(?:pick|s)?\b|(?:optional|non-?blocking|minor|fyi|praise)\W*[:)\]])"
    r"|^(?:\W|\b(?:lgtm|sgtm|ok(?:ay)?|approved?|ship it|thanks?(?: you| a lot)?|thx|nice|great|good|awesome"
    r"|perfect|looks?|to me|work|job|very|for (?:this|the fix)|all|now|well done|cool|1|go ahead|never mind"
    r"|fine|merge it)\b)*$",
    "hold": r"\b(?:I(?:\Wll| will) (?:\w+ ){0,2}(?:look|review|check|read)|(?:do not|don\Wt) merge"
    r"|hold (?:off|on|this)|please wait|wait (?:for|until)|still (?:looking|reading|reviewing))",
    "change": r"```suggestion|\b(?:please|(?:can|could|would|will) (?:you|we))\b(?! (?:explain|tell))",
    "question": r"\?(?:\s|$)",
}


def say(*texts: str) -> Reply:
    """End the turn, with one text block for each text."""
    return Reply(tuple({"type": "text", "text": text} for text in texts))


def tool(name: str, /, **arguments: Any) -> Reply:
    return Reply(({"type": "tool_use", "name": name, "input": arguments},))


def bash(command: str, **options: Any) -> Reply:
    return tool("Bash", command=command, **options)


def delegate(stage: str, prompt: str = "Do your stage.") -> Reply:
    return tool("Agent", subagent_type=f"helm:{stage}", description=f"Run {stage}", prompt=prompt)


def write(path: str | Path, text: str) -> Step:
    """Write a file, by a path from the worktree. Claude Code wants a file read before it is replaced."""

    def step(request: Request) -> Step:
        file = (request.worktree or Path()) / path
        reads = [tool("Read", file_path=str(file))] if file.is_file() else []
        return together(*reads, tool("Write", file_path=str(file), content=text))

    return step


def together(*steps: Step) -> Step:
    """Several texts or tool calls in one message."""
    return lambda request: Reply(tuple(block for step in steps for block in _reply(step, request).blocks))


def served(
    step: Step, *, model: str | None = None, input_tokens: int | None = None, output_tokens: int | None = None
) -> Step:
    """A step that names another model, or reports another number of tokens."""
    return lambda request: replace(
        _reply(step, request), model=model, input_tokens=input_tokens, output_tokens=output_tokens
    )


def verdict(decision: str = "approve", *, justify_flags: bool = False, **fields: Any) -> Step:
    """The reviewer's answer. Unless `fields` say otherwise, each success criterion is met."""

    def step(request: Request) -> Step:
        flags = dict.fromkeys(_FLAG_ID.findall(request.text) if justify_flags else [])
        usual = {
            "verdict": decision,
            "summary": "The change does what the task asks." if decision == "approve" else "It needs a fix.",
            "criteria": [{"met": True, "evidence": "The diff and its test."}] * _criteria_count(request),
            "findings": [],
            "flags": [{"id": flag, "justified": True, "why": "The task asks for it."} for flag in flags],
        }
        return tool("StructuredOutput", **usual | fields)

    return step


def readings(*words: str) -> Step:
    """What each new comment asks for: "change", "question", "hold", "nothing" or "unsure".

    With no words, it guesses from each comment's text.
    """

    def step(request: Request) -> Step:
        comments = map(json.loads, re.findall(r'^\{"number": .*', request.text, re.MULTILINE))
        return tool("StructuredOutput", readings=list(words) or [guess(each["text"]) for each in comments])

    return step


def guess(comment: str) -> str:
    prose = re.sub(r"(?m)(?<!`)`[^`\n]+`|^\s*>.*", "code", comment)
    return next((word for word, pattern in _GUESSES.items() if re.search(pattern, prose, re.I)), "change")


def _criteria_count(request: Request) -> int:
    schema = request.tools.get("StructuredOutput", {}).get("input_schema", {})
    if count := schema.get("properties", {}).get("criteria", {}).get("maxItems"):
        return int(count)
    listed = _CRITERIA.search(request.text + "\n")
    return len(re.findall(r"^\S", listed[1], re.M)) if listed else 1


def http_error(status: int, message: str = "", *, headers: Mapping[str, str] | None = None) -> HttpError:
    kind = _ERRORS.get(status, "api_error")
    return HttpError(status, kind, message or kind.replace("_", " "), headers or {})


def no_credit() -> HttpError:
    return http_error(400, "Your credit balance is too low to access the Anthropic API.")


def usage_limit(resets_at: float, window: str = "five_hour") -> HttpError:
    """A subscription's limit. Claude Code reads it as one only under a login: set CLAUDE_CODE_OAUTH_TOKEN."""
    prefix = "anthropic-ratelimit-unified"
    headers = {
        f"{prefix}-status": "rejected",
        f"{prefix}-reset": str(int(resets_at)),
        f"{prefix}-representative-claim": window,
    }
    return http_error(429, headers=headers)


def hang(until: threading.Event | None = None, then: "Step | None" = None) -> Hang:
    """Give no answer: ever, or until the event is set, and then take the step."""
    return Hang(until, then)


def by_default(request: Request) -> Step:
    """What an agent does where its script is silent. The lead obeys the last `Next stage:` line."""
    if request.stage == LEAD and request.next_stage not in (None, "none"):
        return delegate(str(request.next_stage))
    if request.stage == "review" and "Structured output provided" not in request.news:
        return verdict()
    if request.stage == COMMENTS and "Structured output provided" not in request.news:
        return readings()
    if request.stage == SUMMARY:
        return say("<summary>The work goes on.</summary>")
    return say(_FINAL_MESSAGES.get(request.stage, "Done."))


def answer(step: "Step | None", request: Request) -> Answer:
    """A function's step. If it gives None, the default one."""
    while not isinstance(step, Reply | HttpError | Hang):
        step = by_default(request) if step is None else step(request)
    return step


def _reply(step: Step, request: Request) -> Reply:
    reply = answer(step, request)
    if not isinstance(reply, Reply):
        raise TypeError(f"{reply} is not a reply of the model")
    return reply
