"""Each check returns what it found, or raises with the next step. None calls a paid model."""

import os
import platform
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from helm_tools import __version__
from helm_tools.doctor.hooks import CANNOT_TRY, try_hooks
from helm_tools.draft.packet import draft_packet
from helm_tools.draft.programs import missing_programs
from helm_tools.forge.find import forge_for
from helm_tools.git.repo import Repo
from helm_tools.harness.catalog import line_of
from helm_tools.harness.claude.environment import NO_LOGIN_SEEN
from helm_tools.harness.claude.preflight import claude_version, find_claude, setting_blockers
from helm_tools.harness.codex.server import find_codex
from helm_tools.harness.routes import default_route, key_blockers, review_routes, who_pays
from helm_tools.harness.session import check_codex
from helm_tools.policy.load import load_policy, named_but_missing
from helm_tools.run.state import ENDED
from helm_tools.sandbox import sandbox_blocker
from helm_tools.shared.errors import BadInput, Blocker, HelmError
from helm_tools.shared.paths import policy_file, state_dir
from helm_tools.signing import keys
from helm_tools.store import runs
from helm_tools.store.db import query, store_file

OLDEST_GIT = (2, 31)  # for GIT_CONFIG_COUNT, through which git refuses an agent's push
LEAST_FREE_BYTES = 500_000_000
_NO_PROJECT = "not checked: this folder is in no project (--dir names one)"


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    message: str
    next_step: str = ""
    warning: bool = False
    code: str = ""  # a rehearsal's: the one that a real run would stop with
    output: str = ""


class Doubt(HelmError):
    """Runs can start, but perhaps not as the person means them to."""


def examine(folder: Path, *, leave_out: Collection[str] = ()) -> Iterator[Finding]:
    """One fault is reported once, though it fails several checks."""
    seen = set()
    for name, check in CHECKS.items():
        if name in leave_out:
            continue
        try:
            yield Finding(name, True, check(folder))
        except Doubt as doubt:
            yield Finding(name, True, doubt.message, doubt.next_step, warning=True)
        except HelmError as error:
            if error.message not in seen:
                yield Finding(name, False, error.message, error.next_step)
            seen.add(error.message)
        except OSError as error:
            yield Finding(name, False, str(error), "check that path")


def _refuse(blockers: Iterable[Blocker | None]) -> None:
    if found := [blocker for blocker in blockers if blocker]:
        raise HelmError(
            "; ".join(each.message for each in found), "; ".join(each.next_step for each in found)
        )


def _helm(_: Path) -> str:
    return f"{__version__}, on Python {platform.python_version()}"


def _git(folder: Path) -> str:
    version = Repo(Path("/")).git("--version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise HelmError(f"git {version} is too old", "install git {}.{} or later".format(*OLDEST_GIT))
    if Repo(folder).attempt("var", "GIT_AUTHOR_IDENT").code:
        next_step = "set user.name and user.email with `git config --global`"
        raise Doubt(f"{version}, but it does not know who you are, so commits are made as Helm", next_step)
    return version


def _claude(_: Path) -> str:
    return f"{claude_version(os.environ)}, at {find_claude(os.environ)}"


def _codex(_: Path) -> str:
    policy = load_policy()
    if version := check_codex(policy, os.environ):
        routes = [route for route in review_routes(policy) if route.harness == "codex"]
        for route in routes:
            if line_of(route.model) and not route.base_url:
                fact = f"the route {route.name} asks Codex for {route.model}, which OpenAI does not serve"
                raise Doubt(fact, f"remove routes.{route.name}.model, or name one of Codex's models")
        payers = " or ".join(who_pays(os.environ, route).description for route in routes)
        return f"{version}, at {find_codex(os.environ)}; its reviews are paid by {payers}"
    if unused := [name for name, route in policy.routes.items() if route.harness == "codex"]:
        fact = f"the route {unused[0]} has `harness: codex`, but no review uses it, so Claude Code reviews"
        raise Doubt(fact, f"set `review.route: {unused[0]}` in the policy")
    try:
        return f"installed at {find_codex(os.environ)}, and the policy does not have it review"
    except HelmError:
        return "not installed, and not needed"


def _store(_: Path) -> str:
    if (said := query("PRAGMA quick_check(1)")[0][0]) != "ok":
        raise HelmError(f"{store_file()} is damaged: {said}", "restore it from a backup, or move it aside")
    if (free := shutil.disk_usage(state_dir()).free) < LEAST_FREE_BYTES:
        raise HelmError(
            f"{state_dir()} has {free // 1_000_000} MB free", "`helmctl clean` removes old worktrees"
        )
    if state_dir().is_relative_to(Path.home() / ".claude"):
        raise HelmError(
            f"Claude Code lets no agent write in {state_dir()}", "set HELMCTL_HOME to another folder"
        )
    _name_damaged_runs()
    return str(state_dir())


def _name_damaged_runs() -> None:
    damaged = runs.damaged()
    if lost := [row for row in damaged if not row["has_record"]]:
        kind = Doubt if all(row["state"] in ENDED for row in lost) else HelmError
        message = f"the record of {', '.join(row['id'] for row in lost)} in {store_file()} is damaged"
        raise kind(
            message, "restore the store from a backup; branches, worktrees and artifacts are untouched"
        )
    if damaged:
        message = f"the stored status of {', '.join(row['id'] for row in damaged)} is damaged"
        raise Doubt(message, "`helmctl status` rebuilds it from the run's record")


def _policy(_: Path) -> str:
    _refuse(key_blockers(load_policy(), os.environ))
    if sign := load_policy().sign:
        keys.check(sign.key)
    file = policy_file()
    if file.exists():
        return str(file)
    if message := named_but_missing():
        raise Doubt(message, "correct the path, or unset the variable")
    other = file.with_suffix(".yml")
    return str(other) if other.exists() else f"the defaults; there is no {file}"


def _account(_: Path) -> str:
    payer = who_pays(os.environ, default_route(load_policy())).description
    if NO_LOGIN_SEEN in payer:
        raise Doubt(
            payer, "Helm sees none there: `claude auth status` tells, and `claude auth login` makes one"
        )
    return payer


def _settings(folder: Path) -> str:
    _refuse(setting_blockers(folder, os.environ, load_policy()))
    return "none blocks a run"


def _hooks(_: Path) -> str:
    try:
        trial = try_hooks()
    except HelmError as error:
        if error.code == CANNOT_TRY:
            return error.message
        raise
    if not trial.ok:
        raise HelmError(trial.message, trial.next_step)
    return trial.message


def _sandbox(_: Path) -> str:
    policy = load_policy()
    _refuse([sandbox_blocker(policy, os.environ)])
    if policy.sandbox:
        claude_version(os.environ, sandbox=True)
    return "it starts" if policy.sandbox or policy.wrapper else "off: agents have your own rights"


def _forge(folder: Path) -> str:
    try:
        repo = Repo.containing(folder)
    except BadInput:
        return _NO_PROJECT
    forge = forge_for(repo, load_policy())
    if forge is None:
        message = "none that Helm knows, so runs end ready, to be merged by hand"
        raise Doubt(
            message,
            "give the project an `origin`; for GitHub `gh auth login`, for Gitea `forges` in the policy",
        )
    forge.preflight()
    if found := forge.workflow_blocker():
        raise Doubt(found.message, found.next_step)
    return forge.name


def _programs(folder: Path) -> str:
    try:
        Repo.containing(folder)
    except BadInput:
        return _NO_PROJECT
    try:
        draft = draft_packet("Any task", folder, fetch=False)
    except BadInput as error:
        if error.code == "bad_document":
            raise
        return f"not checked: {error.message}"
    if missing := missing_programs(draft.values):
        kind = HelmError if any(each.certain for each in missing) else Doubt
        raise kind("; ".join(each.message for each in missing), missing[0].next_step)
    if "test_command" in draft.missing:
        return "not checked: Helm knows no test command for this project"
    return "the set-up and test commands lack none"


CHECKS: dict[str, Callable[[Path], str]] = {
    "helm": _helm,
    "git": _git,
    "claude": _claude,
    "store": _store,
    "policy": _policy,
    "account": _account,
    "codex": _codex,
    "settings": _settings,
    "hooks": _hooks,
    "sandbox": _sandbox,
    "forge": _forge,
    "programs": _programs,
}
