"""Talks to origin, whatever that remote is named, with nobody to ask for a password."""

import hashlib
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from helm_tools.git.repo import TIMEOUT_SECONDS, Repo
from helm_tools.shared.errors import HelmError
from helm_tools.shared.process import Finished
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop

LISTING_SECONDS = 60
# A fetch with these changes no ref but the one that it names, and starts nothing.
FETCH_ONLY = (
    *("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"),
    "--refmap=",
)
_PASSING_TROUBLE = re.compile(
    r"could not resolve|failed to connect|couldn't connect|connection (?:refused|reset|closed)|timed out"
    r"|unreachable|no route to host|returned error: (?:5\d\d|429)|HTTP (?:5\d\d|429)|early EOF|empty reply"
    r"|too slow|unexpected disconnect|internal server error",
    re.IGNORECASE,
)
_FOLDER_AWAY = re.compile(r"does not appear to be a git repository|stale (?:NFS )?file handle", re.IGNORECASE)
_NO_LOGIN = re.compile(
    r"could not read (?:username|password)|authentication failed|permission.*denied|returned error: 40[13]"
    r"|host key verification",
    re.IGNORECASE,
)


class RemoteUnreachable(HelmError):
    """The network or the server is down, so the same call may work later."""


def origin_url(repo: Repo) -> str | None:
    """After any `url.<base>.insteadOf`. None if there is no `origin`."""
    return repo.from_settings("remote", "get-url", repo.remote).out.removesuffix("\n") or None


def fetch(repo: Repo, branch: str) -> str | None:
    """Bring in origin's commit of this branch. None if origin has no such branch."""
    # Named by a hash, since the refs of a branch "a" and of a later "a/b" could not stand side by side.
    ref = "refs/helm/origin/" + hashlib.sha256(os.fsencode(branch)).hexdigest()[:16]
    with repo.lock():
        (repo.common_dir / f"{ref}.lock").unlink(missing_ok=True)  # a killed fetch would stop all later ones
        done = _fetch(repo, f"+refs/heads/{branch}:{ref}")
        if done.code == 0:
            return repo.commit(ref)
    if "couldn't find remote ref" in done.err:
        return None
    raise failure(f'fetch "{branch}" from origin', done)


def fetch_pull(repo: Repo, number: int) -> None:
    """Bring in a pull request's commits, if origin keeps a ref for it. A fork's are on no branch there."""
    with repo.lock():
        _fetch(repo, f"refs/pull/{number}/head")


def _fetch(repo: Repo, refspec: str) -> Finished:
    return contact(repo, "fetch", "--quiet", *FETCH_ONLY, repo.remote, refspec)


def remote_branches(repo: Repo) -> dict[str, str]:
    """Each branch that origin has now, and its commit."""
    rows = (line.split("\t") for line in _listing(repo, "--heads", repo.remote).split("\n") if line)
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in rows}


def default_branch(repo: Repo) -> str | None:
    """What origin's HEAD names, if that branch exists."""
    listed = _listing(repo, "--symref", repo.remote, "HEAD")
    found = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listed, re.M)
    return found[1] if found else None


def _listing(repo: Repo, *args: str) -> str:
    done = contact(repo, "ls-remote", *args, timeout=LISTING_SECONDS)
    if done.code:
        raise failure("list the branches of origin", done)
    return done.out


def contact(
    repo: Repo, *args: str, env: Mapping[str, str] | None = None, timeout: float = TIMEOUT_SECONDS
) -> Finished:
    """Run a git command that reaches a remote. Where git or ssh would ask something, it fails."""
    unattended = {
        "GIT_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": "120",
    }
    if ssh := ssh_command(repo):
        unattended["GIT_SSH_COMMAND"] = f"{ssh} -o BatchMode=yes -o ConnectTimeout=20"
    try:
        return repo.attempt(*args, env=unattended | dict(env or {}), timeout=timeout)
    except HelmError as error:
        if error.code != Stop.TIMEOUT:
            raise
        raise RemoteUnreachable(redact(error.message), error.next_step, code="remote_unreachable") from None


def ssh_command(repo: Repo) -> str | None:
    """The shell command that git would use, if it is OpenSSH and so takes OpenSSH's options."""
    command = os.environ.get("GIT_SSH_COMMAND") or repo.config("core.sshCommand")
    command = command or shlex.quote(os.environ.get("GIT_SSH") or "ssh")
    return command if Path(command.strip().partition(" ")[0].strip("'\"")).name == "ssh" else None


def failure(action: str, done: Finished) -> HelmError:
    """The error for a `contact` that failed."""
    said = "\n".join(filter(None, (done.out.strip(), done.err.strip())))[-2000:]
    message = redact(f"cannot {action}: {said}")
    if _NO_LOGIN.search(said):
        next_step = (
            "make `git fetch` and `git push` work without a prompt: `gh auth setup-git`, "
            "a credential helper, or `ssh-add` and a known host key"
        )
        return HelmError(message, next_step, code=Stop.REMOTE_LOGIN)
    if _PASSING_TROUBLE.search(said):
        return RemoteUnreachable(message, "check the network, then try again", code="remote_unreachable")
    # A folder on a disk or a share that is not mounted may come back, as a server may.
    kind = RemoteUnreachable if _FOLDER_AWAY.search(said) else HelmError
    return kind(message, "fix what git reports; `git remote -v` shows origin", code=Stop.REMOTE_FAILED)
