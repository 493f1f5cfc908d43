"""The proof square for any branch of a person's own checkout, with no run and no model."""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import pathspec
import psutil

from helm_tools import sandbox
from helm_tools.git import clones, hooks, lfs, submodules
from helm_tools.git.repo import Repo
from helm_tools.policy.load import load_policy
from helm_tools.proof.checkout import DEPENDENCIES
from helm_tools.proof.command import run_project_command
from helm_tools.proof.model import Proof, Suite
from helm_tools.proof.prover import Prover
from helm_tools.shared.environment import without
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.overlay import Overlay
from helm_tools.shared.paths import for_checkouts, state_subdir
from helm_tools.shared.text import some

ENVIRONMENTS = (".venv", "venv")


def check_suite(suite: Suite) -> None:
    if not all(map(str.strip, suite.lint_commands)):
        raise BadInput("--lint-command: it is empty", "give the command that lints, or leave the option out")
    only_lints = suite.untested and set(suite.lint_commands) - {"none"}
    if suite.command.strip() in ("", "none") and not only_lints:
        raise BadInput(f"--test-command: {suite.command!r} runs no tests", "give the command that does")
    if not 0 < suite.timeout_seconds < math.inf:
        raise BadInput(
            f"--timeout: {suite.timeout_seconds:g} is no time to run in", "give seconds, such as 600"
        )
    report = Path(suite.junit_xml or "report")
    if report.is_absolute() or ".." in report.parts or not report.parts:
        raise BadInput(f"--junit-xml: {report} is not inside the checkout", "give a path from its root")
    try:
        pathspec.GitIgnoreSpec.from_lines(suite.test_paths)
    except ValueError as error:
        raise BadInput(f"--test-path: {error}", "write it as in .gitignore, such as checks/**") from None


def warnings(repo: Repo, base: str, head: str) -> list[str]:
    found = []
    if head == repo.commit("HEAD") and (changed := repo.uncommitted()):
        found.append(f"uncommitted changes are not part of the proof: {some(changed)}")
    if base == head:
        found.append(f"{head:.7} has no commits that the base lacks, so there is no change to prove")
    return found


def commits_to_compare(repo: Repo, base: str, head: str) -> tuple[str, str]:
    """The point where `head` left `base`, and `head`."""
    tip, new = _resolve(repo, "--base", base), _resolve(repo, "--head", head)
    if fork := repo.attempt("merge-base", tip, new).out.strip():
        return fork, new
    shallow = repo.git("rev-parse", "--is-shallow-repository") == "true"
    next_step = "the clone is shallow: run `git fetch --unshallow`" if shallow else "check both names"
    raise BadInput(f"{base} and {head} share no history", next_step)


def _resolve(repo: Repo, option: str, ref: str) -> str:
    if commit := repo.commit(ref):
        return commit
    if repo.commit(f"{repo.remote}/{ref}"):
        next_step = f"did you mean {repo.remote}/{ref}?"
    else:
        branches = repo.git("for-each-ref", "--count=5", "--format=%(refname:short)", "refs/heads").split()
        next_step = f"its branches include {', '.join(branches)}" if branches else "make a commit first"
    raise BadInput(f"{option}: {repo.path} has no commit or branch {ref!r}", next_step)


def prove_branch(
    repo: Repo,
    suite: Suite,
    base: str,
    head: str,
    environ: Mapping[str, str],
    progress: Callable[[str], None],
    fresh: bool = False,
) -> Proof:
    def waiting(started: bool) -> None:
        if started:
            progress("waiting for another suite of this repository")

    def populate_checkout(checkout: Path) -> None:
        submodules.restore(Repo(checkout), DEPENDENCIES, only_known=policy.sandbox)
        lfs.fill(Repo(checkout))
        if not suite.setup_command:
            borrow_dependencies(repo, suite, checkout, overlay)
        hooks.copy(repo, Repo(checkout))
        if hook := hooks.post_checkout(Repo(checkout)):
            log = logs / "hook.log"
            run_project_command(hook, checkout, environ, suite.timeout_seconds, log, overlay.around(confine))

    policy = load_policy()
    environ = without(environ, policy.key_variables)
    if blocker := sandbox.sandbox_blocker(policy, environ):
        raise HelmError(blocker.message, blocker.next_step, code=blocker.code)
    _remove_abandoned_checkouts(repo)
    borrowed = [repo.path / name for name in ENVIRONMENTS]
    logs = state_subdir("proofs", f"{re.sub(r'[^A-Za-z0-9]+', '-', repo.path.name):.40}-{head:.12}")
    with tempfile.TemporaryDirectory(
        dir=for_checkouts(state_subdir("proofs")), prefix=f"checkout-{os.getpid()}-"
    ) as folder:
        checkout = Path(folder, re.sub(r"[^\w.-]+", "-", repo.path.name) or "project")
        overlay = Overlay(checkout, [repo.path, repo.project], environ, bool(suite.setup_command))
        temp = Path(folder, ".temp")
        with (
            sandbox.confine(policy, repo.common_dir, temp, environ=environ, readable=borrowed) as confine,
            Prover(
                repo,
                suite,
                checkout,
                logs,
                environ,
                populate_checkout=populate_checkout,
                confine=overlay.around(confine),
                progress=progress,
                waiting=waiting,
                fresh=fresh,
            ) as prover,
        ):
            return prover.prove(base, head)


def borrow_dependencies(repo: Repo, suite: Suite, checkout: Path, overlay: Overlay) -> None:
    """With no set-up command, the suite would otherwise find nothing installed."""
    modules = repo.path / "node_modules"
    if modules.is_dir() and not os.path.lexists(checkout / modules.name):
        # A copy, so that links to the project's own packages lead into this checkout.
        shutil.copytree(modules, checkout / modules.name, symlinks=True)
    for name in ENVIRONMENTS:
        # Only if it is named: uv and Poetry would take any `.venv` for their own.
        commands = " ".join([suite.command, suite.side_command, *suite.lint_commands])
        named = re.search(rf"(?<![\w.-]){re.escape(name)}/bin/", commands)
        if named and (repo.path / name).is_dir() and not os.path.lexists(checkout / name):
            overlay.stand_in_for(repo.path / name)


def _remove_abandoned_checkouts(repo: Repo) -> None:
    """Those of proofs that were killed."""
    for folder in {*state_subdir("proofs").iterdir(), *for_checkouts(state_subdir("proofs")).iterdir()}:
        owner = re.fullmatch(r"checkout-(\d+)-\w+", folder.name)
        if owner and not psutil.pid_exists(int(owner[1])):
            for checkout in filter(Path.is_dir, folder.glob("*")):
                clones.remove(repo, checkout)
            shutil.rmtree(folder, ignore_errors=True)
