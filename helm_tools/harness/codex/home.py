"""Codex's home for one session: Helm's settings, and of the person's only their way to a model."""

import base64
import json
import os
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from helm_tools.harness.claude.environment import payer_at
from helm_tools.harness.model import Payer, ResolvedRoute
from helm_tools.policy.model import Policy
from helm_tools.shared.data import Json, mapping, parse, text
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import is_secret, remember
from helm_tools.shared.stops import Stop

TOOLS = "helm"  # the namespace of the tools that Helm serves
_OPENAI = "https://api.openai.com/v1"
_LOGIN = "auth.json"
_MODEL = ("model", "model_reasoning_effort")
_CARRIED = (*_MODEL, "model_provider", "openai_base_url", "chatgpt_base_url")
# Codex sets many variables for its children, and Helm may be one of them.
_A_PERSONS_CHOICE = ("CODEX_CA_CERTIFICATE", "CODEX_REFRESH_TOKEN_URL_OVERRIDE")
_USUAL_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
_SWITCHED_OFF = (
    *("shell_tool", "shell_snapshot", "view_image", "image_generation", "sleep_tool", "goals"),
    *("apps", "plugins", "hooks", "memories"),
    "fast_mode",  # it costs twice what Helm counts
    "unbounded_connection_retries",
)
_SETTINGS: Json = {
    "features": dict.fromkeys(_SWITCHED_OFF, False)
    # Called from Codex's scripts, a slow tool would have the model poll for it, and pay each time.
    | {"code_mode": {"direct_only_tool_namespaces": [TOOLS]}},
    "agents": {"enabled": False},
    "analytics": {"enabled": False},
    "skills": {"include_instructions": False, "bundled": {"enabled": False}},
    "tools": {"experimental_request_user_input": {"enabled": False}},
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "include_permissions_instructions": False,  # they describe a sandbox in which nothing runs
    "include_environment_context": False,
    "cli_auth_credentials_store": "file",
}


class Account:
    """How a route reaches its model. It reads the person's Codex folder, and never writes there."""

    def __init__(self, route: ResolvedRoute, environ: Mapping[str, str]) -> None:
        self.route, self._environ = route, environ
        usual = Path(environ.get("HOME") or Path.home(), ".codex")
        chosen = route.config_dir or environ.get("CODEX_HOME") or usual
        self.folder = Path(os.path.expanduser(chosen)).absolute()
        self._theirs: Json = {}
        self._unreadable = ""
        try:
            self._theirs = tomllib.loads((self.folder / "config.toml").read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            self._unreadable = str(error)
        self._settings = self._for_the_route() if route.base_url or route.key_env else self._carried()
        self._provider = mapping(self._settings, "model_providers", text(self._settings, "model_provider"))

    def _for_the_route(self) -> Json:
        route = self.route
        endpoint = route.base_url or text(self._theirs, "openai_base_url") or _OPENAI
        provider = {"name": route.name, "base_url": endpoint}
        provider |= {"env_key": route.key_env} if route.key_env else {}
        # The person chose their model for their own endpoint, and another may not have it.
        is_theirs = not route.base_url and text(self._theirs, "model_provider") in ("", "openai")
        chosen = {name: self._theirs[name] for name in _MODEL if is_theirs and name in self._theirs}
        return chosen | {"model_provider": "helm", "model_providers": {"helm": provider}}

    def _carried(self) -> Json:
        carried = {name: self._theirs[name] for name in _CARRIED if name in self._theirs}
        name = text(carried, "model_provider")
        provider = mapping(self._theirs, "model_providers", name)
        return carried | ({"model_providers": {name: provider}} if provider else {})

    @property
    def uses_login(self) -> bool:
        if self._provider:
            return self._provider.get("requires_openai_auth") is True
        return text(self._settings, "model_provider") in ("", "openai")

    @property
    def key_variables(self) -> list[str]:
        named = [text(self._provider, "env_key"), *mapping(self._provider, "env_http_headers").values()]
        return [str(name) for name in named if name]

    @property
    def login_step(self) -> str:
        """What mends a login or a key that was refused."""
        if key := text(self._provider, "env_key"):
            return f"put a working key in {key}"
        if self.route.base_url:
            return f"give routes.{self.route.name} a key_env in the policy"
        if not self.uses_login:
            return f"check model_provider in {self.folder / 'config.toml'}"
        elsewhere = self.route.config_dir or self._environ.get("CODEX_HOME")
        variable = f"CODEX_HOME={shlex.quote(str(self.folder))} " if elsewhere else ""
        return f"log in with `{variable}codex login`"

    def payer(self) -> Payer:
        route = self.route
        description, identity = self._who_pays()
        if route.account and not (route.key_env or route.base_url):
            description = f"the account {route.account}: {description}"
        endpoint = text(self._provider, "base_url") or text(self._settings, "openai_base_url")
        return payer_at("" if endpoint == _OPENAI else endpoint, description, f"codex {identity}")

    def _who_pays(self) -> tuple[str, str]:
        """In words, and as something that a renewed login keeps."""
        if key := text(self._provider, "env_key"):
            return f"the key in {key}", self._environ.get(key, "").strip()
        if self.route.base_url:
            return "whoever runs the endpoint", ""
        if not self.uses_login:
            return f"Codex's provider {self._settings['model_provider']}", str(self.folder)
        login = self._login()
        if key := text(login, "OPENAI_API_KEY"):
            return f"the API key in {self.folder / _LOGIN}, billed by the token", key
        with suppress(ValueError, IndexError):
            claims = parse(base64.urlsafe_b64decode(text(login, "tokens", "id_token").split(".")[1] + "=="))
            if email := text(claims, "email"):
                return f"the ChatGPT login of {email}", email + text(login, "tokens", "account_id")
        return f"Codex's login in {self.folder}{'' if login else ', once it has one'}", str(self.folder)

    def _login(self) -> Json:
        try:
            return parse((self.folder / _LOGIN).read_bytes())
        except OSError:
            return {}

    def check(self) -> None:
        """Raises for what is plainly missing."""
        config = self.folder / "config.toml"
        if self._unreadable and not self.route.base_url:  # it may say where the code is allowed to go
            raise HelmError(f"{config} cannot be read: {self._unreadable}", "fix it", code=Stop.NO_CODEX)
        if (key := text(self._provider, "env_key")) and not self._environ.get(key, "").strip():
            message = f"the route {self.route.name} takes its key from {key}, which is not set"
            raise HelmError(message, f"export {key}, then try again", code=Stop.ROUTE_KEY)
        if not self.uses_login or self._login():
            return
        if text(self._theirs, "cli_auth_credentials_store") in ("keyring", "auto"):
            raise HelmError(
                f"{config} keeps Codex's login in the keyring, where Helm's sessions cannot reach it",
                "make a second login with `mkdir ~/.codex-helm && CODEX_HOME=~/.codex-helm codex login`, "
                f"and give routes.{self.route.name} an account whose config_dir is that folder",
                code=Stop.AUTH,
            )
        raise self.logged_out(f"Codex has no login in {self.folder}")

    def logged_out(self, fact: str) -> HelmError:
        spare = [f", or give that route `key_env: {name}`" for name in _USUAL_KEYS if self._environ.get(name)]
        message = f"the route {self.route.name} cannot review: {fact}"
        return HelmError(message, self.login_step + "".join(spare[:1]), code=Stop.AUTH)

    def move_in(self, home: Path, policy: Policy) -> dict[str, str]:
        """Fill the new folder `home`, and return the variables with which Codex starts."""
        self.check()
        home.mkdir()
        lines = (f"{name} = {_toml(value)}\n" for name, value in (self._settings | _SETTINGS).items())
        (home / "config.toml").write_text("".join(lines), encoding="utf-8")
        if self.uses_login:
            # A renewal spends the old token, so a copy would log the person out. Codex writes through a link.
            (home / _LOGIN).symlink_to(self.folder / _LOGIN)
        keys = {name: self._environ[name].strip() for name in self.key_variables if name in self._environ}
        for name, value in keys.items():
            remember(f"the value of {name}", value)
        return inherited(self._environ, policy) | keys | {"CODEX_HOME": str(home), "NO_COLOR": "1"}


def inherited(environ: Mapping[str, str], policy: Policy) -> dict[str, str]:
    """With no secret, but for a proxy's password."""
    return {
        name: value
        for name, value in for_project_command(environ, policy.key_variables).items()
        if name in _A_PERSONS_CHOICE
        or name.upper().endswith("_PROXY")
        or not (name.startswith(("CODEX_", "OPENAI_")) or is_secret(name, value))
    }


def _toml(value: object) -> str:
    """TOML writes its strings, numbers and booleans as JSON does."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
