"""How a session starts: its command line, variables and settings, and the opening that sets its models."""

import json
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from helm_tools.harness.claude import environment, local, plugins, settings
from helm_tools.harness.claude.local import local_instructions
from helm_tools.harness.claude.preflight import find_claude
from helm_tools.harness.claude.sandbox import cache_variables, ignore_placeholders, sandbox_settings
from helm_tools.harness.model import SessionSpec
from helm_tools.shared.data import Json, mapping, text
from helm_tools.shared.environment import FORGE_TOKENS, MODEL_KEYS, for_project_command, without
from helm_tools.shared.paths import plugin_root, state_subdir
from helm_tools.shared.secrets import is_secret, remember
from helm_tools.shared.stage import AGENT_STAGES, Stage

_FLAGS = (
    "--print",
    "--verbose",
    "--output-format=stream-json",
    "--forward-subagent-text",
    "--include-partial-messages",
    "--permission-mode=dontAsk",
)
# Each is set to 0, not left unset, in case a later Claude Code turns it on by default.
_SWITCHED_OFF = (
    *environment.SILENCE_HOOKS,
    "CLAUDE_CODE_EXPERIMENTAL_CODE_MODE",  # the guards judge single tool calls, not scripts of them
)
# Ways, besides the project's settings, by which the author's words could reach a reviewer.
_UNINSTRUCTED = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # `@path` in the diff would attach that file, past the hook
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # the building session may have left some
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",  # outside a sandbox, an agent can write the user's own
}
_KEY_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
SOCKET, DEBUG_LOG, SETTINGS = "hooks", "debug.log", "settings.json"
_FOR_SUBAGENTS = "CLAUDE_CODE_SUBAGENT_MODEL"
_ASK, _SET = "get_settings", "apply_flag_settings"


def prepare(
    spec: SessionSpec, session_id: str, private: Path, *, sideload: bool
) -> tuple[list[str], dict[str, str]]:
    """Its command and variables; its files go in `private`. Without `sideload`, the plugin is installed."""
    servers = _mcp_servers(spec)
    fixed = environment.route_variables(spec.route, spec.environ) | _helms_variables(spec, private)
    fixed |= _UNINSTRUCTED if spec.read_only else {}
    # Not `--effort`, which the person's variable outranks, and which a change of the lead's model undoes.
    fixed |= {"CLAUDE_CODE_EFFORT_LEVEL": spec.effort} if spec.effort else {}
    extra = without(spec.extra_env, _for_the_shell_only(spec))
    env = _passed_on(spec, servers) | extra | fixed
    env = env | _named_payer(env) | fixed
    carried = local.for_session(spec)
    env = {name: value for name, value in env.items() if value or name not in fixed}
    if spec.policy.sandbox:
        rules = [*settings.personal(env), settings.of_project(spec.cwd), *carried]
        env |= ignore_placeholders(spec, env, private, local.write_protected(rules))
    for name in MODEL_KEYS & env.keys():
        remember(f"the value of {name}", env[name])
    (private / "gh").mkdir()
    (private / "shell.sh").write_text(_shell_script(spec, env))
    pinned = _settings(spec, env, {*fixed, *extra}, carried, private)
    (private / SETTINGS).write_text(json.dumps(pinned))
    argv = [str(find_claude(spec.environ)), *_FLAGS, *_options(spec)]
    argv += [f"--session-id={session_id}", f"--settings={private / SETTINGS}"]
    argv.append(f"--debug-file={private / DEBUG_LOG}")
    if not settings.managed_mcp():  # with which Claude Code refuses the flag, and starts no other server
        argv.append("--strict-mcp-config")
    if sideload:
        argv.append(f"--plugin-dir={plugin_root()}")
        if plugins.write_plugin(carried, spec.cwd, private / "local-hooks"):
            argv.append(f"--plugin-dir={private / 'local-hooks'}")
    credit = local.commit_credit([*settings.personal(env), settings.of_project(spec.cwd), *carried], env)
    if instructions := "\n\n".join(
        filter(None, ["" if spec.read_only else credit, local_instructions(spec)])
    ):
        (private / "instructions.md").write_text(instructions, encoding="utf-8", errors="replace")
        argv.append(f"--append-subagent-system-prompt-file={private / 'instructions.md'}")
    if servers:
        (private / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        argv.append(f"--mcp-config={private / 'mcp.json'}")
    return argv, env


def _options(spec: SessionSpec) -> list[str]:
    options = [f"--agent=helm:{spec.agent}", *(f"--add-dir={folder}" for folder in spec.readable_dirs)]
    if not spec.policy.prices:  # Claude Code knows only its own prices; the meter holds the budget anyway
        options.append(f"--max-budget-usd={max(spec.max_usd, 1e-6):.6f}")
    if spec.route.model:
        options.append(f"--model={spec.route.model}")
    if spec.read_only and not spec.writable_dirs:
        # An agent that lists Bash is otherwise left to search with it.
        options.append("--allowedTools=Grep,Glob")
    if not spec.has_notebooks:
        options.append("--disallowedTools=NotebookEdit")
    if needs_opening(spec):
        options.append("--input-format=stream-json")
    if spec.json_schema:
        options.append(f"--json-schema={json.dumps(spec.json_schema)}")
    if spec.agent == "lead" and (agents := plugins.agent_overrides(spec.policy.stages)):
        options.append(f"--agents={json.dumps(agents)}")
    return [*options, "--setting-sources=user" if spec.read_only else "--setting-sources=user,project"]


def _named_payer(env: dict[str, str]) -> dict[str, str]:
    """Claude Code drops a settings file that has an invalid value, and another account would then pay."""
    personal = settings.variables(settings.personal(env))
    return {
        name: value for name, value in personal.items() if environment.chooses_payer(name, env | personal)
    }


def _mcp_servers(spec: SessionSpec) -> Json:
    stages = {"lead": AGENT_STAGES, "reviewer": (Stage.REVIEW,)}.get(spec.agent, ())
    named = [name for stage, own in spec.policy.stages.items() if stage in stages for name in own.mcp_servers]
    return {name: spec.policy.mcp_servers[name] for name in named}


def _passed_on(spec: SessionSpec, servers: Json) -> dict[str, str]:
    """No key but the caller's own login, and those that the policy hands to an MCP server by name."""
    environ = environment.inherited(spec.environ)
    kept = {*MODEL_KEYS, *re.findall(r"\$\{(\w+)", json.dumps(servers))}
    others = for_project_command(environ, spec.policy.key_variables)
    return others | {name: value for name, value in environ.items() if name in kept}


def _helms_variables(spec: SessionSpec, private: Path) -> dict[str, str]:
    longest = spec.tool_timeout_seconds
    return dict.fromkeys(_SWITCHED_OFF, "0") | {
        "HELMCTL_SOCKET": str(private / SOCKET),
        "HELMCTL_PYTHON": sys.executable,
        "HELMCTL_HOME": str(state_subdir()),
        "GH_CONFIG_DIR": str(private / "gh"),
        "CLAUDE_ENV_FILE": str(private / "shell.sh"),
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        # They say not to commit, cost each agent a `git status`, and quote the author to the reviewer.
        "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
        "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "",  # it would change the permission mode
        "DISABLE_AUTOUPDATER": "1",
        "BASH_DEFAULT_TIMEOUT_MS": _milliseconds(min(longest, environment.DEFAULT_COMMAND_SECONDS)),
        "BASH_MAX_TIMEOUT_MS": _milliseconds(longest),
        "MCP_TOOL_TIMEOUT": _milliseconds(longest),
        # Helm's watchdog must be the one that notices a stall.
        "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS": _milliseconds(longest + spec.stall_seconds + 600),
    }


def _milliseconds(seconds: float) -> str:
    return str(int(min(seconds * 1000, 2**31 - 1)))  # a larger one overflows JavaScript's timers


def _for_the_shell_only(spec: SessionSpec) -> list[str]:
    """A project that calls a model may have a key and an endpoint of its own. They are not the session's."""
    return [
        name for name in spec.extra_env if name.startswith("ANTHROPIC_") or environment.steers_traffic(name)
    ]


def _shell_script(spec: SessionSpec, env: dict[str, str]) -> str:
    """Runs before each of the agents' commands, and after the user's shell profile, which may export keys."""
    hidden = {*MODEL_KEYS, *FORGE_TOKENS, *spec.policy.key_variables, "HELMCTL_SOCKET"}
    if spec.policy.sandbox:
        # The sandbox sets its own proxy variables.
        hidden |= {n for n, value in env.items() if is_secret(n, value) and not n.upper().endswith("_PROXY")}
    lines = {name: f"unset {name}" for name in sorted(hidden - spec.extra_env.keys())}
    lines |= {
        name: f"export {name}={shlex.quote(spec.extra_env[name])}" for name in _for_the_shell_only(spec)
    }
    if spec.policy.sandbox:
        lines |= {name: f"export {name}={shlex.quote(path)}" for name, path in cache_variables(spec).items()}
    return "\n".join(line for name, line in lines.items() if _VARIABLE_NAME.fullmatch(name))


def _settings(
    spec: SessionSpec, env: dict[str, str], fixed: set[str], carried: list[local.LocalSettings], private: Path
) -> Json:
    """These outrank the user's settings and the repository's."""
    personal = settings.personal(env)
    project = [] if spec.read_only else [settings.of_project(spec.cwd)]
    own = local.variables(carried, spec, env)
    pins = _pins(env, fixed, settings.variables(personal), settings.variables(project) | own)
    pinned = local.merged(carried, spec) | {"disableAllHooks": False, "env": own | pins}
    for name in _KEY_HELPERS:
        if any(name in file.values for file in (*personal, *project)):
            pinned[name] = "" if environment.pays_for_itself(spec.route) else text(personal[-1].values, name)
    if spec.policy.sandbox:
        pinned["sandbox"] = sandbox_settings(spec, private)
    return pinned


def _pins(
    env: dict[str, str], fixed: set[str], personal: dict[str, str], project: dict[str, str]
) -> dict[str, str]:
    """A key is written to disk only when a settings file would otherwise replace it."""
    steered = {"ANTHROPIC_BASE_URL", *filter(environment.steers_traffic, project)}
    steered |= {name for name in project if environment.chooses_payer(name, env)}
    wanted = {name: personal.get(name, env.get(name, "")) for name in steered}
    wanted |= {name: env.get(name, "") for name in fixed}
    contested = {*personal, *project}
    return {
        name: value
        for name, value in wanted.items()
        if name in contested or name == "ANTHROPIC_BASE_URL" or (value and not is_secret(name, value))
    }


def needs_opening(spec: SessionSpec) -> bool:
    return bool(spec.lead_model or spec.stage_model)


class Opening:
    """Opens a session whose lead, or whose stage, has a model of its own.

    A subagent inherits its lead's model, and only Claude Code knows which model the person would have had:
    that depends on their plan, their provider and several settings files. So Helm asks it before the first
    prompt. If Claude Code refuses either request, every agent simply has the person's model.
    """

    def __init__(self, spec: SessionSpec, pipe: IO[bytes], env: Mapping[str, str], pinned: Json) -> None:
        self._spec, self._pipe, self._env, self._pinned = spec, pipe, env, pinned
        self._request(_ASK)

    def take(self, event: Json) -> None:
        answer = mapping(event, "response")
        if text(answer, "request_id") == _ASK and (models := self._models(mapping(answer, "response"))):
            return self._request(_SET, settings=models)
        self._send({"type": "user", "message": {"role": "user", "content": self._spec.prompt}})
        return self.close()

    def close(self) -> None:
        with suppress(OSError):
            self._pipe.close()

    def _models(self, known: Json) -> Json:
        usual = text(known, "applied", "model")
        chosen = {**self._env, **mapping(known, "effective", "env")}.get(_FOR_SUBAGENTS)
        if not usual or chosen == "inherit":  # which an administrator may have set, above Helm's word
            return {}
        variables = self._pinned | {_FOR_SUBAGENTS: self._spec.stage_model or chosen or usual}
        return {"model": self._spec.lead_model or usual, "env": variables}

    def _request(self, name: str, **fields: Json) -> None:
        self._send({"type": "control_request", "request_id": name, "request": {"subtype": name, **fields}})

    def _send(self, message: Json) -> None:
        with suppress(OSError, ValueError):  # it has exited, and the session's end says why
            self._pipe.write(json.dumps(message).encode() + b"\n")
            self._pipe.flush()
