"""A run keeps the environment that it was started in, whichever process starts it again."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from helm_tools.harness.claude.environment import who_pays
from helm_tools.harness.model import ResolvedRoute
from helm_tools.harness.routes import default_route
from helm_tools.packet.model import Packet, with_placeholders_filled
from helm_tools.policy.model import Policy
from helm_tools.run.folders import Folders
from helm_tools.run.record import Environment, Run
from helm_tools.shared.errors import Blocker
from helm_tools.shared.overlay import Overlay
from helm_tools.shared.paths import policy_file, state_dir
from helm_tools.shared.secrets import is_secret
from helm_tools.shared.stops import Stop

COPY_OF = "HELMCTL_COPY_OF"  # in a rehearsal: the checkout that the person's editable installs lead into
_OF_THE_CALLER = ("PWD", "OLDPWD", "SHLVL", "_", "HELMCTL_TREE")
# A packet's `env` may come from the repository. With these it could move the endpoint, or lift a guard.
_NOT_FOR_SESSIONS = re.compile(r"ANTHROPIC_|CLAUDE|HELMCTL_|GIT_CONFIG|(?i:(?:https?|all|no)_proxy$)|PATH$")


def capture(environ: Mapping[str, str], packet: Packet, policy: Policy) -> Environment:
    chosen = {name: value for name, value in environ.items() if name not in _OF_THE_CALLER}
    chosen |= {"HELMCTL_HOME": str(state_dir()), "HELMCTL_POLICY": str(policy_file())}
    if not policy_file().exists() and "HELMCTL_POLICY" not in environ:
        del chosen["HELMCTL_POLICY"]
    if packet.setup_command:  # Poetry and others would install into the person's activated environment
        chosen.pop("VIRTUAL_ENV", None)
    for program in ("HELMCTL_CLAUDE", "HELMCTL_CODEX"):
        if "/" in chosen.get(program, ""):
            chosen[program] = os.path.abspath(os.path.expanduser(chosen[program]))
    secret = {
        name for name, value in chosen.items() if is_secret(name, value) or name in policy.key_variables
    }
    salt = os.urandom(16).hex()
    return Environment(
        plain={name: value for name, value in chosen.items() if name not in secret},
        digests={name: _digest(salt, chosen[name]) for name in secret},
        salt=salt,
        payer=who_pays(environ, default_route(policy)).description,
        fingerprint=_fingerprint(environ),
    )


def _digest(salt: str, value: str) -> str:
    return hashlib.sha256(os.fsencode(salt + value)).hexdigest()


def _fingerprint(environ: Mapping[str, str]) -> str:
    return who_pays(environ, ResolvedRoute()).fingerprint


def restore(kept: Environment, environ: Mapping[str, str], policy: Policy, *, own: bool) -> dict[str, str]:
    """The stored variables, with the secrets that `environ` can supply.

    A person's `own` command may bring a renewed token. Any other caller supplies only the very same
    value, so that one project's password never reaches another's run.
    """
    same = {
        name: environ[name]
        for name, digest in kept.digests.items()
        if name in environ and (own or _digest(kept.salt, environ[name]) == digest)
    }
    named = {name: environ[name] for name in policy.key_variables if name in environ}
    return kept.plain | named | same


def payer_blocker(run: Run, environ: Mapping[str, str]) -> Blocker | None:
    if _fingerprint(environ) == run.environment.fingerprint:
        return None
    return Blocker(
        Stop.OTHER_PAYER,
        f"it is paid for by {run.environment.payer}, which the process that tried to start it lacks",
        f"run `helmctl resume {run.id}` from a shell that has it, or add --here to change who pays",
    )


def packet_variables(run: Run) -> dict[str, str]:
    return with_placeholders_filled(run.packet, run.id, run.checkout.ports)


def own_variables(run: Run) -> dict[str, str]:
    """What keeps this run's commands apart from other runs' and from the person's."""
    apart = {"TMPDIR": str(Folders.of(run.id).temp), "COMPOSE_PROJECT_NAME": f"helm-{run.id}"}
    return apart | packet_variables(run) | markers(run)


def own_session_variables(run: Run) -> dict[str, str]:
    own = own_variables(run)
    return {name: value for name, value in own.items() if not _NOT_FOR_SESSIONS.match(name)} | markers(run)


def overlay(run: Run, checkout: Path, environ: Mapping[str, str]) -> Overlay:
    named = Path(run.packet.project_dir)  # it may be in a linked worktree of the project
    theirs = next((each for each in (named, *named.parents) if (each / ".git").exists()), named)
    copied = [Path(environ[COPY_OF])] if COPY_OF in environ else []
    return Overlay(checkout, [*copied, theirs, Path(run.project)], environ, bool(run.packet.setup_command))


def markers(run: Run) -> dict[str, str]:
    """They tell `helmctl` that it is inside a run, and a later supervisor which processes were left."""
    folder = str(Folders.of(run.id).root)
    return {"HELMCTL_RUN": run.id, "HELMCTL_HOME": str(state_dir()), "HELMCTL_RUN_DIR": folder}
