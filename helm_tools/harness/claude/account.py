"""Says who pays for a route, without asking Claude Code or the model."""

import hashlib
import json
from collections.abc import Mapping
from urllib.parse import urlsplit

from helm_tools.harness.claude import settings
from helm_tools.harness.claude.environment import PROVIDERS, is_on, pays_for_itself
from helm_tools.harness.claude.fields import mapping, text
from helm_tools.harness.model import SCRIPTED_MODEL, Payer, ResolvedRoute

_CLOUD_IDENTITY = ("AWS_PROFILE", "ANTHROPIC_VERTEX_PROJECT_ID", "ANTHROPIC_FOUNDRY_RESOURCE")

NO_LOGIN_SEEN = "if it has one"


def who_pays(environ: Mapping[str, str], route: ResolvedRoute) -> Payer:
    """The fingerprint changes when the account or the endpoint does, and a renewed login keeps it."""
    environ = {**environ, **({"CLAUDE_CONFIG_DIR": route.config_dir} if route.config_dir else {})}
    files = settings.personal(environ) + settings.managed(environ)
    effective = {**environ, **settings.variables(files)}
    if route.key_env:
        description, identity = f"the key in {route.key_env}", environ.get(route.key_env, "").strip()
    elif route.config_dir:
        description, identity = _login(environ)
        description = f"the account {route.account}: {description}"
    elif pays_for_itself(route):
        is_scripted = route.model == SCRIPTED_MODEL
        description, identity = "nobody: a scripted model" if is_scripted else "whoever runs the endpoint", ""
    else:
        description, identity = _callers(effective, files) or _login(environ)
    endpoint = _endpoint(route.base_url or effective.get("ANTHROPIC_BASE_URL", ""))
    digest = hashlib.sha256(json.dumps(["helmctl payer", endpoint, identity]).encode()).hexdigest()
    return Payer(description + (f", at {endpoint}" if endpoint else ""), digest[:12])


def _callers(variables: Mapping[str, str], files: list[settings.Settings]) -> tuple[str, str] | None:
    """In Claude Code's order. Each of these beats a login, which is how a subscriber gets a bill."""
    for name, provider in PROVIDERS.items():
        if is_on(variables.get(name, "")):
            account = next(filter(None, map(variables.get, _CLOUD_IDENTITY)), "")
            return f"your {provider} account" + (f" ({account})" if account else ""), name + account
    if token := variables.get("ANTHROPIC_AUTH_TOKEN"):
        return "the token in ANTHROPIC_AUTH_TOKEN", token
    if key := variables.get("ANTHROPIC_API_KEY"):
        return "the API key in ANTHROPIC_API_KEY, billed by the token", key
    for file in reversed(files):
        if helper := text(file.values, "apiKeyHelper"):
            return f"the key from apiKeyHelper in {file.path}, billed by the token", helper
    if token := variables.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return "the Claude subscription in CLAUDE_CODE_OAUTH_TOKEN", token
    return None


def _login(environ: Mapping[str, str]) -> tuple[str, str]:
    account = mapping(settings.global_config(environ).values, "oauthAccount")
    if email := text(account, "emailAddress"):
        identity = text(account, "accountUuid") + text(account, "organizationUuid")
        return f"the Claude Code login of {email}", identity or email
    folder = settings.config_dir(environ)
    return f"Claude Code's login in {folder}, {NO_LOGIN_SEEN}", str(folder)


def _endpoint(url: str) -> str:
    """Its host and port only, since the rest of an address can hold a secret."""
    try:
        host = urlsplit(url).netloc.rpartition("@")[2]
    except ValueError:
        return "an address that cannot be read"
    return "" if host == "api.anthropic.com" else host
