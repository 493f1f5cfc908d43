"""What a session loads as plugins: Helm's agents, with the policy's tools, and the person's own hooks."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from helm_tools.harness.claude.settings import Settings
from helm_tools.policy.model import StagePolicy
from helm_tools.shared.data import Json, items, mapping, text
from helm_tools.shared.paths import plugin_root
from helm_tools.shared.stage import AGENT_STAGES

_PROJECT_DIR = re.compile(r"\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\}")
_INTERPRETER = re.compile(r"python[\d.]*|uv|(?:ba|da|z)?sh|node|npx|bun|deno|tsx|ruby|perl|php")
_SCRIPT = re.compile(r"[^-].*\.(?:py|sh|bash|[cm]?[jt]s|rb|pl|php)")
# For a missing file these exit with 2, which is also how a hook says "block".
_EXITS_WITH_2 = re.compile(r"python[\d.]*|uv|(?:da)?sh")
_TOOLS = ("Agent", "Task", "Bash", "Read", "Edit", "Write", "Grep", "Glob")


def read_prompt(file: Path) -> tuple[dict[str, Any], str]:
    """The front matter and the text of an agent or a skill."""
    _, front, text = file.read_text(encoding="utf-8").split("---\n", 2)
    return yaml.safe_load(front), text


def agent_overrides(stages: Mapping[str, StagePolicy]) -> dict[str, dict[str, Any]]:
    """For `--agents`, as JSON; empty if the policy adds nothing.

    An agent has only the tools that its file lists, and that list takes no pattern for MCP servers.
    """
    overrides = {}
    for stage in AGENT_STAGES:
        if granted := granted_tools(stages.get(stage, StagePolicy())):
            front, text = read_prompt(plugin_root() / "agents" / f"{stage}.md")
            overrides[f"helm:{stage}"] = {
                "description": front["description"],
                "prompt": text,
                "tools": [*front["tools"].split(", "), *granted],
            }
    return overrides


def granted_tools(policy: StagePolicy) -> list[str]:
    """`mcp__NAME` stands for all the tools of that server."""
    return [
        *(["WebFetch", "WebSearch"] if policy.web else []),
        *(["Skill"] if policy.skills else []),
        *(f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}" for server in policy.mcp_servers),
    ]


@dataclass(frozen=True)
class Hook:
    file: Path
    event: str
    matcher: str
    values: Json

    @property
    def words(self) -> list[str]:
        """Empty for a command with several parts, which may test for its script first."""
        command = " ".join([text(self.values, "command"), shlex.join(map(str, items(self.values, "args")))])
        command = re.sub(r"""^\s*cd ["']?\./?["']? *&&""", "", _PROJECT_DIR.sub(".", command))
        try:
            return [] if re.search(r"[;&|\n]", command.strip()) else shlex.split(command)
        except ValueError:
            return []

    @property
    def script(self) -> str | None:
        """The file of the project that it runs, where the command shows that plainly."""
        program, *arguments = self.words or [""]
        named = next(filter(_SCRIPT.fullmatch, arguments), "")
        if not (named and _INTERPRETER.fullmatch(os.path.basename(program))):
            named = program if "/" in program else ""
        return os.path.normpath(named) if named and not re.search(r"^[/~]|[$`=*:]", named) else None

    def lacks_script(self, checkout: Path) -> bool:
        return self.script is not None and not os.path.exists(checkout / self.script)

    @property
    def blocks_without_script(self) -> bool:
        program = os.path.basename("".join(self.words[:1]))
        closed = text(self.values, "onFailure") == "block" or bool(_EXITS_WITH_2.fullmatch(program))
        needed = self.event == "UserPromptSubmit" or (self.event == "PreToolUse" and self._matches_a_tool())
        return closed and needed and not self.values.get("async")

    def _matches_a_tool(self) -> bool:
        try:
            return self.matcher in ("", "*") or any(re.fullmatch(self.matcher, tool) for tool in _TOOLS)
        except re.error:
            return False

    def __str__(self) -> str:
        return f"the {self.event} hook in {self.file} runs {self.script}"


def hooks_in(files: Iterable[Settings]) -> Iterator[Hook]:
    for file in files:
        for event in mapping(file.values, "hooks"):
            for group in items(file.values, "hooks", event):
                for hook in items(group, "hooks"):
                    yield Hook(file.path, event, text(group, "matcher"), mapping(hook))


def write_plugin(files: Iterable[Settings], checkout: Path, folder: Path) -> bool:
    """Whether there are hooks to load. As a plugin, a faulty one cannot void Helm's own settings."""
    events: dict[str, list[Json]] = {}
    for hook in hooks_in(file for file in files if file.values.get("disableAllHooks") is not True):
        if not hook.lacks_script(checkout):
            events.setdefault(hook.event, []).append({"matcher": hook.matcher, "hooks": [hook.values]})
    if events:
        manifest = folder / ".claude-plugin" / "plugin.json"
        manifest.parent.mkdir(parents=True)
        manifest.write_text(json.dumps({"name": "local-hooks"}))
        (folder / "hooks").mkdir()
        (folder / "hooks" / "hooks.json").write_text(json.dumps({"hooks": events}))
    return bool(events)
