"""Confines a project's set-up and test commands: not at all, in the user's own wrapper, or in bubblewrap.

The policy says which, and SECURITY.md what that protects.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from helm_tools.policy.model import Policy
from helm_tools.shared import process
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.paths import for_checkouts, state_subdir
from helm_tools.shared.stops import Stop

Confine = Callable[[list[str], Path], list[str]]  # from a command and its checkout to the confined command
PROBE_SECONDS = 300  # a container's first start may fetch its image


@contextmanager
def confine(
    policy: Policy,
    common_dir: Path,
    temp: Path,
    *,
    environ: Mapping[str, str] | None = None,
    readable: Sequence[Path] = (),
    share_caches: bool = False,
) -> Iterator[Confine]:
    """Yield a function from a command and its checkout to the confined command, good until the exit.

    The command may write in its checkout and in `temp`, and read `common_dir` and `readable`. Its home
    folder, with its caches, is `<temp>-home`, and the caller removes both. `environ` is what the command
    inherits from the user: the secrets among it are dropped, and its PATH says which toolchains to show.
    With `share_caches`, package caches outlast the home folder, and serve the repository's other runs.
    """
    if not (policy.wrapper or policy.sandbox):
        yield lambda argv, _: argv
        return
    temp.mkdir(mode=0o700, parents=True, exist_ok=True)
    if policy.wrapper:
        yield lambda argv, cwd: [*_filled(policy.wrapper, cwd, common_dir, temp), *argv]
        return
    from helm_tools.sandbox.bubblewrap import bubblewrap

    inherited = os.environ if environ is None else environ
    with bubblewrap(policy, common_dir.resolve(), temp.resolve(), inherited, readable, share_caches) as wrap:
        yield wrap


def _filled(wrapper: Sequence[str], checkout: Path, common_dir: Path, temp: Path) -> Iterator[str]:
    for word in wrapper:
        for name, path in {"{worktree}": checkout, "{git_dir}": common_dir, "{temp}": temp}.items():
            word = word.replace(name, str(path))
        yield word


def sandbox_blocker(policy: Policy, environ: Mapping[str, str] | None = None) -> Blocker | None:
    """Why commands cannot be confined as the policy asks, found by trying one."""
    inherited = os.environ if environ is None else environ
    if not (policy.wrapper or policy.sandbox):
        return None
    if blocker := _lacks_a_program(policy, inherited):
        return blocker
    if (said := _failure_to_start(policy, inherited)) is None:
        return None
    if policy.wrapper:
        return _unavailable(f"the policy's wrapper cannot run a command: {said}", "fix `wrapper` there")
    next_step = "let bubblewrap make user namespaces (Ubuntu 24.04 and many containers forbid it by default)"
    return _unavailable(f"the sandbox cannot start: {said}", next_step)


def _unavailable(message: str, next_step: str) -> Blocker:
    return Blocker(Stop.SANDBOX_UNAVAILABLE, message, next_step)


def _lacks_a_program(policy: Policy, environ: Mapping[str, str]) -> Blocker | None:
    if sys.platform != "linux" and not policy.wrapper:
        message = "the sandbox for set-up and test commands is bubblewrap, which needs Linux"
        return _unavailable(message, "add a `wrapper` to the policy that runs them in a container")
    # On Linux, Claude Code's own sandbox needs both programs, even if a wrapper takes the suite.
    needed = ("bwrap", "socat") if policy.sandbox and sys.platform == "linux" else ()
    if missing := [name for name in needed if not shutil.which(name, path=environ.get("PATH"))]:
        message = f"the policy has `sandbox: true`, and PATH has no {' or '.join(missing)}"
        return _unavailable(message, "install the packages bubblewrap and socat")
    return None


def _failure_to_start(policy: Policy, environ: Mapping[str, str]) -> str | None:
    with tempfile.TemporaryDirectory(
        dir=for_checkouts(state_subdir("sandbox")), ignore_cleanup_errors=True
    ) as name:
        checkout, git_dir = Path(name, "checkout"), Path(name, "git")
        checkout.mkdir()
        git_dir.mkdir()
        env = for_project_command(environ, policy.key_variables)
        try:
            with confine(policy, git_dir, Path(name, "temp"), environ=env) as wrap:
                argv = wrap(["sh", "-c", "echo > started"], checkout)
                done = process.run(argv, cwd=checkout, env=env, timeout=PROBE_SECONDS)
        except HelmError as error:
            return error.message
        if done.code:
            return done.err.strip()[-500:] or f"exit code {done.code}"
        # A wrapper that runs nothing, or runs it elsewhere, would pass every suite.
        return None if (checkout / "started").exists() else "it exits 0 without running it in the worktree"
