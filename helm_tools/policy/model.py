"""A policy in normal form. `docs/policy.md` explains each key."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

# In a `notify` address: `$NAME` as the whole of it, or `${NAME}` anywhere, since a password may hold a `$`.
NOTIFY_VARIABLE = re.compile(r"^\$([A-Za-z_]\w*)$|\$\{([A-Za-z_]\w*)\}")
# How records name whoever acts from the command line or the board's full link. No member can be called so.
THE_OWNER = "the owner"


@dataclass(frozen=True)
class Limits:
    attempts: int = 3
    repairs: int = 3
    parallel_runs: int = 4
    parallel_runs_per_project: int | None = None
    stall_seconds: float = 900
    checks_seconds: float = 7200
    usd: float = 20
    minutes: float = 240
    daily_usd: float | None = None
    daily_minutes: float | None = None
    reserve_percent: float = 0  # of a subscription's usage window, kept for the person
    hours: str | None = None  # when runs may work, in local time: "22:00-07:00"


@dataclass(frozen=True)
class Route:
    model: str | None = None
    base_url: str | None = None
    key_env: str | None = None
    account: str | None = None
    fallback: tuple[str, ...] = ()
    round_robin: tuple[str, ...] = ()
    harness: Literal["claude", "codex"] = "claude"


@dataclass(frozen=True)
class Account:
    config_dir: str
    disabled: bool = False


@dataclass(frozen=True)
class StagePolicy:
    route: str | None = None
    web: bool = False
    skills: bool = False
    mcp_servers: tuple[str, ...] = ()
    effort: str | None = None


@dataclass(frozen=True)
class Review:
    route: str | None = None
    require: Literal["fresh", "cross_family", "person"] = "fresh"
    require_evidence: bool = False
    trusted_bots: tuple[str, ...] = ()
    effort: str | None = None


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class ForgeHost:
    kind: Literal["github", "gitea"]
    api_url: str | None = None
    token_env: str | None = None
    login: str | None = None
    worker_token_env: str | None = None
    worker_login: str | None = None
    merge_method: Literal["squash", "merge", "rebase"] | None = None


@dataclass(frozen=True)
class Sign:
    key: str


@dataclass(frozen=True)
class Watch:
    project_dir: str
    label: str = "helm"
    test_command: str | None = None
    setup_command: str | None = None
    pr_target: str | None = None


@dataclass(frozen=True)
class FleetPolicy:
    address: str
    takeover_seconds: float = 60
    repositories: tuple[str, ...] = ()
    namespace: str = "default"
    intake: bool = False
    tls: bool | None = None
    api_key_env: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


@dataclass(frozen=True)
class Member:
    role: Literal["look", "steer", "approve"]


@dataclass(frozen=True)
class Policy:
    merge: Literal["when_clean", "ask"] = "when_clean"
    limits: Limits = Limits()
    routes: dict[str, Route] = field(default_factory=dict)  # "default" serves the stages that name none
    accounts: dict[str, Account] = field(default_factory=dict)
    stages: dict[str, StagePolicy] = field(default_factory=dict)
    last_attempt_route: str | None = None
    review: Review = Review()
    families: dict[str, str] = field(default_factory=dict)  # a pattern of model names, and their family
    prices: dict[str, Price] = field(default_factory=dict)  # by a pattern of model names
    forges: dict[str, ForgeHost] = field(default_factory=dict)
    sandbox: bool = False
    allowed_hosts: tuple[str, ...] = ()
    wrapper: tuple[str, ...] = ()
    mcp_servers: dict[str, dict[str, Any]] = field(default_factory=dict)
    notify: tuple[str, ...] = ()  # Apprise addresses
    sign: Sign | None = None
    watch: tuple[Watch, ...] = ()
    fleet: FleetPolicy | None = None
    members: dict[str, Member] = field(default_factory=dict)

    @property
    def key_variables(self) -> frozenset[str]:
        """The variables that hold a route's, a forge's or a notice's key. No session or suite gets them."""
        names = [route.key_env for route in self.routes.values()]
        names += [name for host in self.forges.values() for name in (host.token_env, host.worker_token_env)]
        names += [
            found[1] or found[2] for address in self.notify for found in NOTIFY_VARIABLE.finditer(address)
        ]
        names.append(self.fleet.api_key_env if self.fleet else None)
        return frozenset(name for name in names if name)
