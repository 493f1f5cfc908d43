"""Finds, before anything is spent, what would stop a run: no Claude Code, an old one, or its settings."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from helm_tools.harness.claude import local, settings
from helm_tools.harness.claude.environment import (
    SILENCE_HOOKS,
    inherited,
    is_on,
    pays_for_itself,
    steers_traffic,
)
from helm_tools.harness.claude.plugins import granted_tools, hooks_in
from helm_tools.harness.claude.settings import Settings
from helm_tools.harness.routes import resolve
from helm_tools.policy.model import Policy
from helm_tools.shared import process
from helm_tools.shared.data import items, mapping
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.stage import AGENT_STAGES
from helm_tools.shared.stops import Stop

OLDEST_VERSION = "2.1.283"  # scripts/tools installs it for the tests
OLDEST_SANDBOX_AS_ROOT = "2.1.314"  # with 2.1.283, every command fails in apply-seccomp
_INSTALL = "install Claude Code (https://code.claude.com/docs/en/setup), or set HELMCTL_CLAUDE to its path"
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
_OVERRULE_ROUTES = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_TOKEN")
_COMMIT = 'git commit -m "Add a test"'
_BRING_SCRIPT = "commit that file, or name it in .worktreeinclude if git ignores it"


def find_claude(environ: Mapping[str, str]) -> Path:
    """HELMCTL_CLAUDE, or `claude` on PATH, or the build that comes with the `demo` extra."""
    chosen = environ.get("HELMCTL_CLAUDE")
    found = shutil.which(os.path.expanduser(chosen or "claude"), path=environ.get("PATH", os.defpath))
    if found:
        return Path(found).absolute()
    if chosen:
        message = f"HELMCTL_CLAUDE is {chosen}, which is not a program"
        raise HelmError(message, "set it to Claude Code's path, or unset it", code=Stop.NO_CLAUDE)
    package = importlib.util.find_spec("claude_agent_sdk")
    if package and package.origin and (bundled := Path(package.origin).parent / "_bundled/claude").is_file():
        return bundled
    raise HelmError("there is no `claude` on PATH", _INSTALL, code=Stop.NO_CLAUDE)


def claude_version(environ: Mapping[str, str], *, sandbox: bool = False) -> str:
    """It raises for a version that Helm does not support. `sandbox` is the policy's."""
    program = find_claude(environ)
    done = process.run([str(program), "--version"], env=inherited(environ), timeout=60)
    found = re.search(r"(\d+\.\d+\.\d+)\S* \(Claude Code\)", done.out)
    if not found:
        said = " ".join((done.err or done.out).split())
        raise HelmError(
            f"{program} does not answer as Claude Code: {said!r:.200}", _INSTALL, code=Stop.NO_CLAUDE
        )
    oldest, purpose = OLDEST_VERSION, ""
    if sandbox and sys.platform == "linux" and os.geteuid() == 0:
        oldest, purpose = OLDEST_SANDBOX_AS_ROOT, " for the sandbox as root"
    if _numbers(found[1]) < _numbers(oldest):
        message = f"{program} is Claude Code {found[1]}, and Helm needs {oldest} or later{purpose}"
        raise HelmError(message, f"update it with `{_update_command(program)}`", code=Stop.CLAUDE_TOO_OLD)
    return found[1]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _update_command(program: Path) -> str:
    """`claude update` leaves a package manager's copy as it is."""
    parts = program.resolve().parts
    if "Caskroom" in parts[:-1]:
        return f"brew upgrade {parts[parts.index('Caskroom') + 1]}"
    if "node_modules" in parts:
        return "npm install -g @anthropic-ai/claude-code@latest"
    if "claude_agent_sdk" in parts:
        return "pip install --upgrade claude-agent-sdk"
    return shlex.join([str(program), "update"])


@dataclass(frozen=True)
class _Found:
    managed: list[Settings]
    others: list[Settings]
    installed: bool
    policy: Policy
    own_routes: list[str]  # those with an endpoint or a key of their own
    checkout: Path | None


def setting_blockers(
    project_dir: Path,
    environ: Mapping[str, str],
    policy: Policy | None = None,
    *,
    checkout: Path | None = None,
) -> list[Blocker]:
    """What Helm can overrule, such as a personal `disableAllHooks`, is no blocker.

    `project_dir` is in the person's checkout. `checkout` is the run's, once it is set up.
    """
    policy = policy or Policy()
    routes = [
        resolve(policy, name, environ) for name, own in policy.routes.items() if own.harness == "claude"
    ]
    accounts = dict.fromkeys(route.config_dir for route in routes if route.config_dir)
    homes = [environ, *({**environ, "CLAUDE_CONFIG_DIR": folder} for folder in accounts)]
    project = _project_files(project_dir, checkout)
    plugins = settings.read(settings.config_dir(environ) / "plugins" / "installed_plugins.json")
    found = _Found(
        managed=settings.managed(environ),
        others=[*(file for home in homes for file in settings.personal(home)), *project],
        installed=any(_is_helm(name) for name in mapping(plugins.values, "plugins")),
        policy=policy,
        own_routes=[route.name for route in routes if pays_for_itself(route)],
        checkout=checkout,
    )
    return [blocker for rule in _RULES for blocker in rule(found)]


def _project_files(project_dir: Path, checkout: Path | None) -> list[Settings]:
    if checkout is None:
        return [*local.in_project(project_dir)]
    return [settings.of_project(checkout), *local.carried(project_dir, checkout)]


def hook_warnings(project_dir: Path, environ: Mapping[str, str], checkout: Path) -> list[str]:
    """Each hook that cannot run in the run's checkout."""
    hooks = hooks_in([*settings.personal(environ), *_project_files(project_dir, checkout)])
    return [
        f"{hook}, which the run's checkout lacks, so it does nothing there: {_BRING_SCRIPT}"
        for hook in hooks
        if hook.lacks_script(checkout)
    ]


def _is_helm(plugin: str) -> bool:
    return plugin.partition("@")[0] == "helm"


def _setting(files: list[Settings], name: str) -> Path | None:
    """The file that turns this setting on, if the last one to mention it does."""
    last = next((file for file in reversed(files) if name in file.values), None)
    return last.path if last and last.values[name] is True else None


def _hooks_fire(found: _Found) -> Iterator[Blocker]:
    if path := _setting(found.managed, "disableAllHooks"):
        message = f"disableAllHooks in {path} silences Helm's hooks"
        yield Blocker(Stop.HOOKS_DISABLED, message, "ask your administrator to remove it")
    for file in found.managed:
        for name, value in settings.variables([file]).items():
            if name in SILENCE_HOOKS and is_on(value):
                message = f"env.{name} in {file.path} silences Helm's hooks"
                yield Blocker(Stop.HOOKS_DISABLED, message, "ask your administrator to remove it")
    enabled = [
        name for file in found.managed for name, on in mapping(file.values, "enabledPlugins").items() if on
    ]
    if (path := _setting(found.managed, "allowManagedHooksOnly")) and not any(map(_is_helm, enabled)):
        next_step = 'ask your administrator to add "helm@helm": true to enabledPlugins in that file'
        yield Blocker(
            Stop.HOOKS_DISABLED, f"allowManagedHooksOnly in {path} silences Helm's hooks", next_step
        )


def _plugin_loads(found: _Found) -> Iterator[Blocker]:
    path = _setting(found.managed, "disableSideloadFlags")
    if path and not found.installed:
        message = f"disableSideloadFlags in {path} allows only installed plugins, and Helm is not installed"
        next_step = (
            "run `claude plugin install helm@helm`; your administrator may have to allow its marketplace"
        )
        yield Blocker(Stop.PLUGIN_NOT_INSTALLED, message, next_step)
    if path and any(stage.web or stage.skills or stage.mcp_servers for stage in found.policy.stages.values()):
        message = (
            f"disableSideloadFlags in {path} keeps Helm from giving a stage the web, skills or MCP servers"
        )
        yield Blocker(
            Stop.TOOLS_NOT_ALLOWED, message, "take them out of the policy, or ask your administrator"
        )


def _tools_are_allowed(found: _Found) -> Iterator[Blocker]:
    """A `deny` or `ask` rule beats the hook's `allow`, and in a run there is nobody to ask."""
    for file in (*found.managed, *found.others):
        who = "ask your administrator to narrow" if file in found.managed else "narrow or remove"
        for kind, rule in file.rules():
            if _is_needed(rule):
                message = f"permissions.{kind} in {file.path} has {rule}, which every run needs"
                yield Blocker(Stop.TOOL_DENIED, message, f"{who} that rule")


def _is_needed(rule: str) -> bool:
    if rule.startswith("Bash(") and fnmatchcase(_COMMIT, rule[5:-1].replace(":*", "*")):
        return True
    return re.sub(r"\(\.?/(?:\*\*/)?$|\(\*\*/$", "", rule.rstrip("(:* )")) in _NEEDED


def _hooks_have_scripts(found: _Found) -> Iterator[Blocker]:
    """A carried hook with no script is left out. Claude Code loads the others whatever Helm does."""
    loaded = [file for file in found.others if not isinstance(file, local.LocalSettings)]
    for hook in hooks_in(loaded):
        if found.checkout and hook.lacks_script(found.checkout) and hook.blocks_without_script:
            message = f"{hook}, which the run's checkout lacks, so it would block the agents' work"
            yield Blocker(Stop.HOOK_SCRIPT_MISSING, message, _BRING_SCRIPT)


def _granted_tools_work(found: _Found) -> Iterator[Blocker]:
    """A stage would otherwise go without what the policy gives it, and nobody would know."""
    stages = found.policy.stages.values()
    servers = sorted({name for stage in stages for name in stage.mcp_servers})
    granted = {tool for stage in stages for tool in granted_tools(stage)} - {"WebSearch"}
    next_step = "take it out of the policy, or have that setting changed"
    if servers and (path := settings.managed_mcp()):
        yield Blocker(Stop.TOOLS_NOT_ALLOWED, f"{path} rules out the MCP server {servers[0]}", next_step)
    for file in (*found.managed, *found.others):
        ruled = {(f"permissions.{kind}", rule.removesuffix("__*")) for kind, rule in file.rules()}
        denied = sorted((setting, tool) for setting, tool in ruled if tool in granted)
        for setting, what in (*denied, *_denied_servers(file, servers)):
            message = f"{setting} in {file.path} rules out {what}, which the policy gives to a stage"
            yield Blocker(Stop.TOOLS_NOT_ALLOWED, message, next_step)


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
        steering = filter(steers_traffic, mapping(file.values, "env"))
        names = [f"env.{name}" for name in steering if name.startswith(_OVERRULE_ROUTES)]
        for name in names + (["apiKeyHelper"] if file.values.get("apiKeyHelper") else []):
            message = f"{name} in {file.path} overrules the route {found.own_routes[0]}"
            yield Blocker(Stop.ROUTE_OVERRULED, message, "remove the route, or ask your administrator")


def _sandbox_holds(found: _Found) -> Iterator[Blocker]:
    for file in (*found.managed, *found.others) if found.policy.sandbox else []:
        if file in found.managed and mapping(file.values, "sandbox").get("enabled") is False:
            message = f"sandbox.enabled in {file.path} turns off the sandbox that the policy asks for"
            yield Blocker(Stop.SANDBOX_OVERRULED, message, "ask your administrator to remove it")
        unused = file.path.match(local.LOCAL)
        if not unused and (excluded := items(file.values, "sandbox", "excludedCommands")):
            message = f"sandbox.excludedCommands in {file.path} lets {excluded[0]} run outside the sandbox"
            yield Blocker(Stop.SANDBOX_OVERRULED, message, "remove it, or take `sandbox` out of the policy")


_RULES = (
    _hooks_fire,
    _plugin_loads,
    _tools_are_allowed,
    _hooks_have_scripts,
    _granted_tools_work,
    _routes_are_obeyed,
    _sandbox_holds,
)
