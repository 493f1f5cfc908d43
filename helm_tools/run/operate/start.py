"""Checks everything that can be checked before a run spends anything, then creates it."""

import os
import re
import time
from dataclasses import replace
from pathlib import Path

from helm_tools.claude.preflight import setting_blockers
from helm_tools.claude.program import claude_version
from helm_tools.claude.routes import key_blockers
from helm_tools.forge.find import forge_for
from helm_tools.git import lfs, remote
from helm_tools.git.merging import check_signing
from helm_tools.git.repo import Repo
from helm_tools.memory import measured, packs
from helm_tools.memory.scope import Scope
from helm_tools.packet.model import Packet
from helm_tools.policy.authority import authority
from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Limits, Policy
from helm_tools.run import queue
from helm_tools.run.core.record import Run
from helm_tools.run.core.state import ENDED, State
from helm_tools.run.draft.branch import free_branch_name
from helm_tools.run.draft.commands import rooted
from helm_tools.run.draft.defaults import narrowed_by_repository
from helm_tools.run.stored import elsewhere, registry, storage
from helm_tools.run.workplace import context, environment
from helm_tools.run.workplace.target import target_commit
from helm_tools.sandbox import sandbox_blocker
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.store.db import query, transaction


def start(packet: Packet, *, fleet: bool = False) -> Run:
    return submit(checked(packet, fleet=fleet))


def checked(packet: Packet, *, adopt: bool = False, fleet: bool = False) -> Run:
    """A run that is not stored yet. With `adopt`, the packet's branch is the person's own, and exists."""
    policy = load_policy()
    repo = _project(packet)
    if fleet:  # the worker checks its own machine and logins
        elsewhere.required().sync()
    else:
        check_machine(Repo(Path(packet.project_dir)), policy)
    packs.check(Scope(repo))
    measured.file_measurements(Scope(repo))
    forge = forge_for(repo, policy)
    if forge and not fleet:
        forge.preflight()
    target = target_commit(repo, packet.pr_target, on_forge=forge is not None)
    lfs.check(repo, target)
    if not fleet:
        check_signing(Repo.containing(Path(packet.project_dir)), target, sandboxed=policy.sandbox)
    context.files_named(packet)
    if not adopt:
        _free_unused(repo, packet.branch_name)
        _check_branch(repo, packet.branch_name, on_forge=forge is not None)
    packet = narrowed_by_repository(rooted(packet, target), repo, target)
    packet = replace(packet, after=tuple(map(registry.find, packet.after)))
    run_id = _new_id(repo.path)
    return Run(
        id=run_id,
        project=str(repo.path),
        created_at=time.time(),
        packet=packet,
        limits=limits_for(packet, policy),
        environment=environment.capture(os.environ, packet, policy),
        local_branch=f"helm-{run_id}" if adopt else "",
        fleet=fleet,
    )


def submit(run: Run) -> Run:
    if run.fleet:
        elsewhere.required().submit(replace(run, fleet=False))
        return storage.load(run.id)
    enqueue(run)
    queue.dispatch(own=[run.id])
    return storage.load(run.id)


def enqueue(run: Run) -> None:
    """Store it and start nothing, so that a caller can store more in the same transaction."""
    with transaction():
        if holder := branch_holder(run.project, run.packet.branch_name):
            message = f'branch_name: the run {holder} already works on "{run.packet.branch_name}"'
            raise BadInput(message, f"follow it with `helmctl wait {holder}`", code="branch_taken")
        context.keep(run.id, run.packet)
        storage.create(run)


def limits_for(packet: Packet, policy: Policy) -> Limits:
    granted = authority(packet, policy)
    return replace(policy.limits, usd=granted.usd, minutes=granted.minutes)


def _project(packet: Packet) -> Repo:
    try:
        return Repo(Repo.containing(Path(packet.project_dir)).project)
    except BadInput as error:
        raise BadInput(f"project_dir: {error.message}", error.next_step, code="no_project") from None


def check_machine(repo: Repo, policy: Policy) -> None:
    claude_version(os.environ, sandbox=policy.sandbox)
    blockers = [
        *setting_blockers(repo.path, os.environ, policy),
        *key_blockers(policy, os.environ),
        *filter(None, [sandbox_blocker(policy, os.environ)]),
    ]
    if blockers:
        raise HelmError(blockers[0].message, blockers[0].next_step, code=blockers[0].code)


def _free_unused(repo: Repo, branch: str) -> None:
    """A run that was cancelled before its first commit does not keep its branch from a second try."""
    sql = "SELECT id FROM runs WHERE project = ? AND branch = ? ORDER BY created_at DESC LIMIT 1"
    for row in query(sql, [str(repo.path), branch]):
        run = storage.load(row["id"])
        if run.state is State.CANCELLED and not run.fleet and repo.commit(f"refs/heads/{branch}") == run.base:
            from helm_tools.run.operate.clean import clean

            clean([run.id], dry_run=False)


def _check_branch(repo: Repo, name: str, *, on_forge: bool) -> None:
    """Git cannot hold both "a" and "a/b", so those clash too."""
    here = repo.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    places = {"in this repository": here, "on origin": list(remote.remote_branches(repo)) if on_forge else []}
    holder = branch_holder(str(repo.path), name)
    clashes = [f'the run {holder} already works on "{name}"'] if holder else []
    clashes += [
        f'the branch "{other}" already exists {place}'
        for place, names in places.items()
        for other in names
        if f"{other}/".startswith(f"{name}/") or name.startswith(f"{other}/")
    ]
    if clashes:
        next_step = f"set branch_name: {free_branch_name(repo, name)}"
        raise BadInput(f"branch_name: {clashes[0]}", next_step, code="branch_taken")


def branch_holder(project: str, branch: str) -> str | None:
    rows = query("SELECT id, state FROM runs WHERE project = ? AND branch = ?", [project, branch])
    return next((row["id"] for row in rows if row["state"] not in ENDED), None)


def _new_id(project: Path) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", project.name.lower())[:24].strip("-") or "run"
    candidates = (f"{name}-{os.urandom(size).hex()}" for size in (2, 2, 3, 4, 8))
    return next(each for each in candidates if not query("SELECT 1 FROM runs WHERE id = ?", [each]))
