"""Finds, before anything is spent, the settings of Claude Code that would stop a run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from helm_tools.claude import settings
from helm_tools.claude.environment import pays_for_itself, steers_traffic
from helm_tools.claude.fields import items, mapping
from helm_tools.claude.routes import resolve
from helm_tools.claude.settings import Settings
from helm_tools.policy.model import Policy
from helm_tools.shared.blocker import Blocker
from helm_tools.shared.stage import AGENT_STAGES

_NEEDED_TOOLS = (
    "Agent",
    "Task",
    "Bash",
    "Edit",
    "Write",
    "Read",
    "Bash(git",
    "Bash(git add",
    "Bash(git commit",
)
_NEEDED = {"", *_NEEDED_TOOLS, "Agent(helm", *(f"Agent(helm:{stage}" for stage in AGENT_STAGES)}


@dataclass(frozen=True)
class _Found:
    managed: list[Settings]
    others: list[Settings]
    installed: bool
    policy: Policy
    own_routes: list[str]  # those with an endpoint or a key of their own


def setting_blockers(
    project_dir: Path, environ: Mapping[str, str], policy: Policy | None = None
) -> list[Blocker]:
    """What Helm can overrule, such as a personal `disableAllHooks`, is no blocker."""
    policy = policy or Policy()
    plugins = settings.read(settings.config_dir(environ) / "plugins" / "installed_plugins.json")
    found = _Found(
        managed=settings.managed(environ),
        # A worktree has no settings.local.json, which git ignores.
        others=[*settings.personal(environ), settings.of_project(project_dir)[0]],
        installed=any(_is_helm(name) for name in mapping(plugins.values, "plugins")),
        policy=policy,
        own_routes=[name for name in policy.routes if pays_for_itself(resolve(policy, name, environ))],
    )
    return [blocker for rule in _RULES for blocker in rule(found)]


def _is_helm(plugin: str) -> bool:
    return plugin.partition("@")[0] == "helm"


def _setting(files: list[Settings], name: str) -> Path | None:
    """The file that turns this setting on, if the last one to mention it does."""
    last = next((file for file in reversed(files) if name in file.values), None)
    return last.path if last and last.values[name] is True else None


def _hooks_fire(found: _Found) -> Iterator[Blocker]:
    if path := _setting(found.managed, "disableAllHooks"):
        message = f"disableAllHooks in {path} silences Helm's hooks"
        yield Blocker("hooks_disabled", message, "ask your administrator to remove it")
    enabled = [
        name for file in found.managed for name, on in mapping(file.values, "enabledPlugins").items() if on
    ]
    if (path := _setting(found.managed, "allowManagedHooksOnly")) and not any(map(_is_helm, enabled)):
        next_step = 'ask your administrator to add "helm@helm": true to enabledPlugins in that file'
        yield Blocker("hooks_disabled", f"allowManagedHooksOnly in {path} silences Helm's hooks", next_step)


def _plugin_loads(found: _Found) -> Iterator[Blocker]:
    path = _setting(found.managed, "disableSideloadFlags")
    if path and not found.installed:
        message = f"disableSideloadFlags in {path} allows only installed plugins, and Helm is not installed"
        next_step = (
            "run `claude plugin install helm@helm`; your administrator may have to allow its marketplace"
        )
        yield Blocker("plugin_not_installed", message, next_step)
    if path and any(stage.web or stage.skills or stage.mcp_servers for stage in found.policy.stages.values()):
        message = (
            f"disableSideloadFlags in {path} keeps Helm from giving a stage the web, skills or MCP servers"
        )
        yield Blocker("tools_not_allowed", message, "take them out of the policy, or ask your administrator")


def _tools_are_allowed(found: _Found) -> Iterator[Blocker]:
    """A `deny` or `ask` rule beats the hook's `allow`, and in a run there is nobody to ask."""
    for file in (*found.managed, *found.others):
        who = "ask your administrator to narrow" if file in found.managed else "narrow or remove"
        for kind in ("deny", "ask"):
            for rule in items(file.values, "permissions", kind):
                if isinstance(rule, str) and rule and rule.rstrip("(:* )").removesuffix("(./") in _NEEDED:
                    message = f"permissions.{kind} in {file.path} has {rule}, which every run needs"
                    yield Blocker("tool_denied", message, f"{who} that rule")


def _granted_tools_work(found: _Found) -> Iterator[Blocker]:
    """A stage would otherwise go without what the policy gives it, and nobody would know."""
    stages = found.policy.stages.values()
    servers = sorted({name for stage in stages for name in stage.mcp_servers})
    granted = {f"mcp__{name}" for name in servers}
    granted |= {"WebFetch" for stage in stages if stage.web} | {"Skill" for stage in stages if stage.skills}
    next_step = "take it out of the policy, or have that setting changed"
    if servers and (path := settings.managed_mcp()):
        yield Blocker("tools_not_allowed", f"{path} rules out the MCP server {servers[0]}", next_step)
    for file in (*found.managed, *found.others):
        for setting, what in (*_denied_tools(file, granted), *_denied_servers(file, servers)):
            message = f"{setting} in {file.path} rules out {what}, which the policy gives to a stage"
            yield Blocker("tools_not_allowed", message, next_step)


def _denied_tools(file: Settings, granted: set[str]) -> Iterator[tuple[str, str]]:
    for kind in ("deny", "ask"):
        rules = {str(rule).removesuffix("__*") for rule in items(file.values, "permissions", kind)}
        yield from ((f"permissions.{kind}", tool) for tool in sorted(granted & rules))


def _denied_servers(file: Settings, servers: list[str]) -> Iterator[tuple[str, str]]:
    """Only by name. A list of commands or addresses is left for Claude Code to judge."""
    denied, allowed = (
        [each.get("serverName") for each in items(file.values, key) if isinstance(each, dict)]
        for key in ("deniedMcpServers", "allowedMcpServers")
    )
    by_name_only = isinstance(file.values.get("allowedMcpServers"), list) and None not in allowed
    for name in servers:
        if name in denied:
            yield "deniedMcpServers", f"the MCP server {name}"
        elif by_name_only and name not in allowed:
            yield "allowedMcpServers", f"the MCP server {name}"


def _routes_are_obeyed(found: _Found) -> Iterator[Blocker]:
    """Managed variables beat Helm's, so a route's key would go to another endpoint."""
    for file in found.managed if found.own_routes else []:
        for name in filter(steers_traffic, mapping(file.values, "env")):
            if name.startswith(("ANTHROPIC_", "CLAUDE_CODE_USE_")):
                message = f"env.{name} in {file.path} overrules the route {found.own_routes[0]}"
                yield Blocker("route_overruled", message, "remove the route, or ask your administrator")


def _sandbox_holds(found: _Found) -> Iterator[Blocker]:
    for file in (*found.managed, *found.others) if found.policy.sandbox else []:
        if file in found.managed and mapping(file.values, "sandbox").get("enabled") is False:
            message = f"sandbox.enabled in {file.path} turns off the sandbox that the policy asks for"
            yield Blocker("sandbox_overruled", message, "ask your administrator to remove it")
        if excluded := items(file.values, "sandbox", "excludedCommands"):
            message = f"sandbox.excludedCommands in {file.path} lets {excluded[0]} run outside the sandbox"
            yield Blocker("sandbox_overruled", message, "remove it, or take `sandbox` out of the policy")


_RULES = (
    _hooks_fire,
    _plugin_loads,
    _tools_are_allowed,
    _granted_tools_work,
    _routes_are_obeyed,
    _sandbox_holds,
)
