"""Pushes with git, for every forge.

A push runs in the person's repository, whose settings no agent can change, and runs no hook there: the
pre-push hook has judged the commit by then, in the run's own checkout.
"""

import base64
import os
import re
from dataclasses import dataclass, field, replace

from helm_tools.forge.model import Forge, ForgeUnavailable, PushRejected
from helm_tools.git import lfs, remote
from helm_tools.git.repo import Repo
from helm_tools.shared import secrets
from helm_tools.shared.environment import git_settings
from helm_tools.shared.errors import HelmError
from helm_tools.shared.process import Finished
from helm_tools.shared.stops import Stop

_NO_WORKFLOW_SCOPE = re.compile(r"refusing to allow .* to create or update workflow [^)\n]*")
_OVERTAKEN = re.compile(r"\[rejected\] \((?:fetch first|non-fast-forward)\)|is at \w+ but expected")
_CONTENDED = re.compile(r"cannot lock ref|reference already exists|incorrect old value")


@dataclass(frozen=True)
class Pusher:
    destination: str = ""  # an address, in place of the remote
    settings: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # git config, for the push alone

    def advance(self, repo: Repo, ref: str, commit: str) -> bool:
        """False if another writer came first."""
        # After a push, git moves whichever of the person's refs is set to track this one.
        untracked = (f"remote.{repo.remote}.fetch", f"^{ref}")
        done = replace(self, settings=(*self.settings, untracked)).attempt(repo, f"{commit}:{ref}")
        said = done.out + done.err
        if done.code and (_OVERTAKEN.search(said) or _CONTENDED.search(said)):
            return False
        refusal = "".join(re.findall(r"\[remote rejected\].*", done.out))  # the rest differs on each try
        _check(f"push {ref}", replace(done, out=refusal))
        return True

    def attempt(self, repo: Repo, refspec: str, *options: str) -> Finished:
        alone = ("--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        return self.contact(repo, "push", *alone, *options, self.destination or repo.remote, refspec)

    def contact(self, repo: Repo, *args: str) -> Finished:
        try:
            return remote.contact(repo, *args, env=self._env(repo))
        except remote.RemoteUnreachable as error:
            raise ForgeUnavailable(error.message) from None

    def _env(self, repo: Repo) -> dict[str, str]:
        """Settings go in variables, because any user of the machine can read a command line."""
        return git_settings(os.environ, [(f"remote.{repo.remote}.mirror", "false"), *self.settings])


def token_settings(url: str, token: str) -> tuple[tuple[str, str], ...]:
    """A header for this one address. A credential helper would also store the token, or offer another."""
    encoded = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    secrets.remember("a forge's token", encoded)
    header = f"http.{url}.extraHeader"
    return (header, ""), (header, f"Authorization: Basic {encoded}"), ("credential.helper", "")


def _check(action: str, done: Finished) -> None:
    if done.code:
        error = remote.failure(action, done)
        raise ForgeUnavailable(error.message) if isinstance(error, remote.RemoteUnreachable) else error


class PushingForge(Forge):
    """The part of a forge that is git's. It pushes as the person would, unless `_pusher` says otherwise."""

    _repo: Repo

    def _pusher(self) -> Pusher:
        return Pusher()

    def preflight(self) -> None:
        """Log in as a push does, and change nothing."""
        _check(
            "push to origin", self._pusher().attempt(self._repo, ":refs/heads/helm-preflight", "--dry-run")
        )

    def push(self, repo: Repo, commit: str, branch: str) -> None:
        pusher = self._pusher()
        if lfs.is_used(repo, commit):
            upload = ("lfs", "push", pusher.destination or repo.remote, commit)
            _check("upload the files in Git LFS", pusher.contact(repo, *upload))
        done = pusher.attempt(repo, f"{commit}:refs/heads/{branch}")
        if done.code and _OVERTAKEN.search(done.out + done.err):
            raise PushRejected(branch)
        if done.code and (refusal := _NO_WORKFLOW_SCOPE.search(done.out + done.err)):
            next_step = "let the token change workflows (for gh: `gh auth refresh --scopes workflow`)"
            raise HelmError(f'cannot push "{branch}": {refusal[0]}', next_step, code=Stop.FORGE_ACCESS)
        _check(f'push "{branch}"', done)

    def delete_branch(self, branch: str, commit: str) -> None:
        ref = f"refs/heads/{branch}"
        done = self._pusher().attempt(self._repo, f":{ref}", f"--force-with-lease={ref}:{commit}")
        if "(stale info)" not in done.out:  # it has moved on, or is gone already
            _check(f'delete "{branch}"', done)

    def set_ref(self, ref: str, commit: str | None) -> None:
        done = self._pusher().attempt(self._repo, f"{commit or ''}:{ref}", "--force")
        if commit or "does not exist" not in done.err + done.out:
            _check(f"write {ref} on origin", done)

    def advance_ref(self, ref: str, commit: str) -> bool:
        return self._pusher().advance(self._repo, ref, commit)
