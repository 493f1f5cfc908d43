"""Finds out which of Helm's hooks fire: the user's Claude Code and settings, against a scripted model."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import Script, delegate, say, served, tool
from helm_tools.harness.claude import settings
from helm_tools.harness.claude.environment import steers_traffic
from helm_tools.harness.claude.hooks import OPTIONAL, PURPOSES
from helm_tools.harness.claude.preflight import setting_blockers
from helm_tools.harness.model import (
    SCRIPTED_MODEL,
    Allow,
    Listener,
    Outcome,
    ResolvedRoute,
    SessionSpec,
    StageListener,
    ToolCall,
)
from helm_tools.harness.session import run_session
from helm_tools.shared.errors import HelmError

_WINDOW_TOKENS = 100_000
CANNOT_TRY = "cannot_try_hooks"


@dataclass(frozen=True)
class Hook:
    event: str
    fired: bool
    needed: bool
    purpose: str


@dataclass(frozen=True)
class Trial:
    ok: bool
    hooks: list[Hook]
    message: str
    next_step: str = ""


class _Allowing(Listener, StageListener):
    def start_stage(self, name: str | None) -> str:
        self.stage = self
        return f"Helm stage: {name}"

    def before_call(self, call: ToolCall) -> Allow:
        return Allow()


def try_hooks() -> Trial:
    require_own_endpoint()
    with tempfile.TemporaryDirectory(prefix="helmctl-hooks-") as scratch:
        folder = Path(scratch).resolve()
        outcome = _play(folder)
        blockers = setting_blockers(folder, os.environ)
    hooks = [
        Hook(name, name in outcome.hooks_fired, name not in OPTIONAL, why) for name, why in PURPOSES.items()
    ]
    silent = ", ".join(hook.event for hook in hooks if not hook.fired)
    if all(hook.fired for hook in hooks if hook.needed):
        gaps = f"all but {silent} fire: with no compaction there are no handoffs"
        return Trial(True, hooks, gaps if silent else f"all {len(hooks)} fire")
    cause = blockers[0].message if blockers else outcome.reason or "the session ended without them"
    next_step = blockers[0].next_step if blockers else "look at your own hooks, and update Claude Code"
    return Trial(False, hooks, f"{silent if outcome.hooks_fired else 'all'} stay silent: {cause}", next_step)


def require_own_endpoint() -> None:
    """Managed settings beat Helm's, so with these the trial could reach a real endpoint or use a real key."""
    for file in settings.managed(os.environ):
        names = [f"env.{name}" for name in settings.variables([file]) if steers_traffic(name)]
        if found := names + [name for name in ("apiKeyHelper", "policyHelper") if file.values.get(name)]:
            message = f"not tried: {found[0]} in {file.path} would overrule the scripted model"
            raise HelmError(message, "a run whose hooks are silent ends and says so", code=CANNOT_TRY)


def _script(folder: Path) -> Script:
    (folder / "there").write_text("Hello.\n")
    fills_the_context = served(tool("Read", file_path=str(folder / "there")), input_tokens=_WINDOW_TOKENS)
    steps = [tool("Read", file_path=str(folder / "missing")), fills_the_context, say("Done.")]
    return {"lead": [[delegate("discovery", "Helm stage: discovery"), say("Done.")]], "discovery": [steps]}


def _play(folder: Path) -> Outcome:
    with ScriptedModel(_script(folder)) as model:
        spec = SessionSpec(
            agent="lead",
            prompt="Next stage: discovery",
            cwd=folder,
            folder=folder / "logs",
            environ={
                name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")
            },
            max_usd=1000,
            extra_env={
                "CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(_WINDOW_TOKENS),
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_CODE_MAX_RETRIES": "0",
                "CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1",
            },
            # A route with an endpoint and no key replaces the login with a dummy, and turns providers off.
            # No real endpoint has this model, so a request that went astray would be refused, not billed.
            route=ResolvedRoute(name="scripted", model=SCRIPTED_MODEL, base_url=model.url),
            stall_seconds=90,
        )
        return run_session(spec, _Allowing())
