"""Chooses a session's variables, above all where its requests go and with which key, and says who pays."""

import hashlib
import json
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from helm_tools.harness.claude import settings
from helm_tools.harness.model import SCRIPTED_MODEL, Payer, ResolvedRoute
from helm_tools.shared.data import mapping, text
from helm_tools.shared.environment import MODEL_KEYS

PROVIDERS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "Claude on AWS",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Claude on Google Cloud",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
    "CLAUDE_CODE_USE_GATEWAY": "a Claude gateway",
}
SILENCE_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")  # what --bare and --safe-mode set
_MODELS = (
    "ANTHROPIC_MODEL",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    *(f"ANTHROPIC_DEFAULT_{alias}_MODEL" for alias in ("FABLE", "OPUS", "SONNET", "HAIKU")),
)
# Claude Code sets many variables for its children, and more with each release. So a list names those to keep.
_A_PERSONS_CHOICE = re.compile(
    r"CLAUDE_(?:CONFIG_DIR|AUTOCOMPACT_\w+|STREAM_\w+)"
    r"|CLAUDE_CODE_(?:OAUTH_(?:TOKEN|REFRESH_TOKEN|SCOPES)|(?:USE|MAX|DISABLE|CLIENT|PROXY|OTEL)_\w+|SKIP_\w+_AUTH"
    r"|API_KEY_HELPER_TTL_MS|ATTRIBUTION_HEADER|AUTO_COMPACT_WINDOW|CERT_STORE|EFFORT_LEVEL|ENABLE_TELEMETRY"
    r"|EXTRA_BODY|FILE_READ_MAX_OUTPUT_TOKENS|SHELL|SHELL_PREFIX|SUBAGENT_MODEL|TMPDIR)"
)
_TRAFFIC = re.compile(
    r"ANTHROPIC_(?!\w*MODEL)\w+|\w*_PROXY|NODE_(?:EXTRA_CA_CERTS|TLS_\w+)|AWS_ENDPOINT_URL\w*"
    r"|CLAUDE_CODE_(?:\w+_URL|\w*OAUTH\w*|CERT_STORE|(?:CLIENT|PROXY)_\w+|SKIP_\w+_AUTH)|CLAUDE_CONFIG_DIR",
    re.IGNORECASE,
)
_CLOUD_LOGIN = re.compile(
    r"AWS_(?:PROFILE|(?:SECRET_)?ACCESS_KEY\w*|SESSION_TOKEN|\w+_FILE)|GOOGLE_APPLICATION_CREDENTIALS"
    r"|(?:GCLOUD|GOOGLE_CLOUD)_PROJECT|AZURE_(?:CLIENT|TENANT)_\w+"
)
DEFAULT_COMMAND_SECONDS = 600  # for one that names no timeout, such as a server left in the foreground
_CLOUD_IDENTITY = ("AWS_PROFILE", "ANTHROPIC_VERTEX_PROJECT_ID", "ANTHROPIC_FOUNDRY_RESOURCE")

NO_LOGIN_SEEN = "if it has one"


def inherited(environ: Mapping[str, str]) -> dict[str, str]:
    """Without what a parent Claude Code set for its own children."""
    return {
        name: value
        for name, value in environ.items()
        if not name.startswith(("CLAUDE_", "CLAUDECODE")) or _A_PERSONS_CHOICE.fullmatch(name)
    }


def steers_traffic(name: str) -> bool:
    return name in PROVIDERS or name in MODEL_KEYS or bool(_TRAFFIC.fullmatch(name))


def is_on(value: str) -> bool:
    return value.lower() in ("1", "true", "yes", "on")


def chooses_payer(name: str, environ: Mapping[str, str]) -> bool:
    """A cloud's login does so only where that cloud serves the model."""
    if _CLOUD_LOGIN.fullmatch(name):
        return any(is_on(environ.get(provider, "")) for provider in PROVIDERS)
    return name in PROVIDERS or name in MODEL_KEYS or name == "ANTHROPIC_BASE_URL"


def pays_for_itself(route: ResolvedRoute) -> bool:
    """Whether the route takes the place of the caller's login."""
    return bool(route.base_url or route.key_env or route.config_dir)


def route_variables(route: ResolvedRoute, environ: Mapping[str, str]) -> dict[str, str]:
    """What the route sets. An empty value means that the variable must not be set."""
    chosen = {}
    if pays_for_itself(route):
        chosen = dict.fromkeys([*MODEL_KEYS, *PROVIDERS, "ANTHROPIC_PROFILE", "ANTHROPIC_UNIX_SOCKET"], "")
        chosen |= _credentials(route, environ)
    if route.config_dir:
        chosen["CLAUDE_CONFIG_DIR"] = route.config_dir
    if route.base_url:
        chosen["ANTHROPIC_BASE_URL"] = route.base_url
    if route.model:
        chosen |= dict.fromkeys(_MODELS, "")
        # Another vendor's endpoint has none of the models that Claude Code would pick for small jobs.
        chosen |= dict.fromkeys(_MODELS if has_one_model(route) else (), route.model)
    return chosen


def has_one_model(route: ResolvedRoute) -> bool:
    return bool(route.base_url and route.model and not _is_alias(route.model))


def _is_alias(model: str) -> bool:
    return model.partition("[")[0] in ("default", "best", "fable", "opus", "opusplan", "sonnet", "haiku")


def _credentials(route: ResolvedRoute, environ: Mapping[str, str]) -> dict[str, str]:
    if not (key := environ.get(route.key_env or "", "").strip()):
        # With no key at all, Claude Code would hand the person's own login to this endpoint.
        return {} if route.config_dir and not route.key_env else {"ANTHROPIC_API_KEY": "no-key"}
    if key.startswith("sk-ant-oat"):
        return {"CLAUDE_CODE_OAUTH_TOKEN": key}
    if route.base_url and not key.startswith("sk-ant-"):  # gateways differ in the header that they read
        return {"ANTHROPIC_API_KEY": key, "ANTHROPIC_AUTH_TOKEN": key}
    return {"ANTHROPIC_API_KEY": key}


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
    return payer_at(route.base_url or effective.get("ANTHROPIC_BASE_URL", ""), description, identity)


def payer_at(url: str, description: str, identity: str) -> Payer:
    endpoint = _endpoint(url)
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
