"""A state folder, a policy and a Claude Code folder like the person's, less every key and every address."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from helm_tools.harness.claude import settings
from helm_tools.harness.claude.environment import steers_traffic
from helm_tools.harness.claude.fields import mapping
from helm_tools.harness.claude.routes import default_route
from helm_tools.harness.model import SCRIPTED_MODEL, Json
from helm_tools.policy.model import Policy
from helm_tools.run.environment import COPY_OF
from helm_tools.shared.environment import without

# Sessions only read these. All else in that folder is a login, or what sessions have left there.
_LINKED = ("CLAUDE.md", "agents", "commands", "hooks", "output-styles", "rules", "skills")
_COPIED = ("remote-settings.json", "plugins/installed_plugins.json", "plugins/known_marketplaces.json")


def their_claude_folder(policy: Policy) -> Path:
    return Path(default_route(policy).config_dir or settings.config_dir(os.environ))


@contextmanager
def surroundings(scratch: Path, project: Path, policy: Policy, model_url: str) -> Iterator[None]:
    """While it lasts, this process and the runs that it starts have these in place of the person's own."""
    theirs = dict(os.environ)
    _copy_claude_folder(their_claude_folder(policy), scratch / "claude")
    (scratch / "policy.json").write_text(json.dumps(_policy(policy, model_url)))
    direct = ",".join(filter(None, [theirs.get("no_proxy") or theirs.get("NO_PROXY"), "127.0.0.1"]))
    ours = without(theirs, {*filter(_is_for_the_model, theirs), *policy.key_variables}) | {
        "HELMCTL_HOME": str(scratch / "state"),
        "HELMCTL_POLICY": str(scratch / "policy.json"),
        "HELMCTL_NO_DESKTOP": "1",
        COPY_OF: str(project),
        "CLAUDE_CONFIG_DIR": str(scratch / "claude"),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ANTHROPIC_API_KEY": "no-key",
        "ANTHROPIC_BASE_URL": model_url,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }
    _replace_environment(ours)
    try:
        yield
    finally:
        _replace_environment(theirs)


def _replace_environment(variables: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def _is_for_the_model(name: str) -> bool:
    """Proxies and certificates stay, as the set-up needs them to download."""
    return (
        steers_traffic(name)
        and not name.upper().endswith("_PROXY")
        and not name.startswith(("NODE_", "AWS_END"))
    )


def _policy(theirs: Policy, model_url: str) -> Json:
    """The first failure ends the run, since a scripted model repairs nothing."""
    stages = {
        name: {"web": stage.web, "skills": stage.skills, "mcp_servers": stage.mcp_servers}
        for name, stage in theirs.stages.items()
    }
    kept = {
        "sandbox": theirs.sandbox,
        "allowed_hosts": theirs.allowed_hosts,
        "wrapper": theirs.wrapper,
        "mcp_servers": theirs.mcp_servers,
        "stages": stages,
    }
    return {name: value for name, value in kept.items() if value} | {
        "limits": {"attempts": 1, "repairs": 0, "minutes": theirs.limits.minutes},
        # A route with an endpoint and no key outranks the key and the endpoint of every settings file.
        "routes": {"default": {"model": SCRIPTED_MODEL, "base_url": model_url}},
    }


def _copy_claude_folder(theirs: Path, ours: Path) -> None:
    (ours / "plugins").mkdir(parents=True)
    for name in _LINKED:
        if (theirs / name).exists():
            (ours / name).symlink_to((theirs / name).resolve())
    for name in _COPIED:
        if (theirs / name).is_file():
            shutil.copyfile(theirs / name, ours / name)
    values = without(settings.read(theirs / "settings.json").values, ["apiKeyHelper"])
    variables = {name: value for name, value in mapping(values, "env").items() if not steers_traffic(name)}
    (ours / "settings.json").write_text(json.dumps({**values, "env": variables}))
