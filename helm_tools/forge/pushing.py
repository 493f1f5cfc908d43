"""Pushes with git, for every forge."""

import base64
import os
import re
from dataclasses import dataclass, field

from helm_tools.forge.errors import ForgeUnavailable, PushRejected
from helm_tools.git import lfs, remote
from helm_tools.git.repo import Repo
from helm_tools.shared import secrets
from helm_tools.shared.environment import git_settings
from helm_tools.shared.process import Finished

_OVERTAKEN = re.compile(r"\[rejected\] \((?:fetch first|non-fast-forward)\)|is at \w+ but expected")


@dataclass(frozen=True)
class Pusher:
    destination: str = "origin"
    settings: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # git config, for the push alone

    def push(self, repo: Repo, commit: str, branch: str) -> None:
        if lfs.is_used(repo, commit):  # a tool such as husky may have displaced the hook that does this
            _check(
                "upload the files in Git LFS", self._contact(repo, "lfs", "push", self.destination, commit)
            )
        done = self.attempt(repo, f"{commit}:refs/heads/{branch}")
        if done.code and _OVERTAKEN.search(done.out + done.err):
            raise PushRejected(branch)
        _check(f'push "{branch}"', done)

    def delete(self, repo: Repo, branch: str, commit: str) -> None:
        ref = f"refs/heads/{branch}"
        done = self.attempt(repo, f":{ref}", "--no-verify", f"--force-with-lease={ref}:{commit}")
        if "(stale info)" not in done.out:  # it has moved on, or is gone already
            _check(f'delete "{branch}"', done)

    def set_ref(self, repo: Repo, ref: str, commit: str | None) -> None:
        done = self.attempt(repo, f"{commit or ''}:{ref}", "--no-verify", "--force")
        if commit or "does not exist" not in done.err + done.out:
            _check(f"write {ref} on origin", done)

    def rehearse(self, repo: Repo) -> None:
        """Log in as a push does, and change nothing."""
        _check("push to origin", self.attempt(repo, ":refs/heads/helm-preflight", "--dry-run", "--no-verify"))

    def attempt(self, repo: Repo, refspec: str, *options: str) -> Finished:
        alone = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no")
        return self._contact(repo, "push", *alone, *options, self.destination, refspec)

    def _contact(self, repo: Repo, *args: str) -> Finished:
        try:
            return remote.contact(repo, *args, env=self._env())
        except remote.RemoteUnreachable as error:
            raise ForgeUnavailable(error.message) from None

    def _env(self) -> dict[str, str]:
        """Settings go in variables, because any user of the machine can read a command line."""
        return git_settings(os.environ, [("remote.origin.mirror", "false"), *self.settings])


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
