"""Checks everything that can be checked before a run spends anything, then creates it.

What only some starts need, such as the languages and the proof, is imported where it is used.
"""

import os
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from helm_tools.draft.branch import free_branch_name
from helm_tools.draft.defaults import narrowed_by_repository
from helm_tools.forge.address import pull_number
from helm_tools.forge.find import forge_for, named_pull
from helm_tools.forge.model import PullState
from helm_tools.git import lfs, remote
from helm_tools.git.repo import Repo
from helm_tools.memory import inbox, packs
from helm_tools.memory.scope import Scope
from helm_tools.packet.model import Packet
from helm_tools.policy.authority import authority
from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Limits, Policy
from helm_tools.run import backend, context, environment, queue, registry, storage
from helm_tools.run.change import target_commit
from helm_tools.run.record import Publication, Repair, Round, Run
from helm_tools.run.state import ENDED, State
from helm_tools.run.status import title
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stops import Stop
from helm_tools.store import runs

BEGUN = "The branch already holds work that the person began. Keep it: it is part of this change."


def start(packet: Packet, *, fleet: bool = False) -> Run:
    return submit(checked(packet, fleet=fleet))


def checked(packet: Packet, *, adopt: bool = False, fleet: bool = False) -> Run:
    """A run that is not stored yet. With `adopt`, the packet's branch is the person's own, and exists."""
    policy = load_policy()
    repo = _project(packet)
    named = Repo.containing(Path(packet.project_dir))
    backend.chosen(fleet=fleet).check(named, policy)
    packs.check(Scope(repo))
    inbox.file_measurements(Scope(repo))
    forge = forge_for(repo, policy)
    target = target_commit(repo, packet.pr_target, on_forge=forge is not None)
    lfs.check(repo, target)
    if forge and not fleet and _names_a_workflow(packet) and (found := forge.workflow_blocker()):
        raise HelmError(f"the task names a workflow, and {found.message}", found.next_step, code=found.code)
    context.files_named(packet)
    if not adopt:
        _free_unused(repo, packet.branch_name)
        _check_branch(repo, packet.branch_name, on_forge=forge is not None)
    if not named.path.samefile(packet.project_dir):
        from helm_tools.draft.commands import rooted

        packet = rooted(packet, target)
    packet = narrowed_by_repository(packet, repo, target)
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
    enqueue(run)
    queue.dispatch(own=[run.id])
    return storage.load(run.id)


def enqueue(run: Run, also: Callable[[], None] = lambda: None) -> None:
    """Store it and start nothing here. What `also` stores is stored together with it."""
    backend.of(run).submit(run, also)


def limits_for(packet: Packet, policy: Policy) -> Limits:
    granted = authority(packet, policy)
    return replace(policy.limits, usd=granted.usd, minutes=granted.minutes)


def _project(packet: Packet) -> Repo:
    try:
        return Repo(Repo.containing(Path(packet.project_dir)).project)
    except BadInput as error:
        raise BadInput(f"project_dir: {error.message}", error.next_step, code=Stop.NO_PROJECT) from None


def _names_a_workflow(packet: Packet) -> bool:
    return any(".github/workflows" in text for text in (packet.task, *packet.success_criteria))


def _free_unused(repo: Repo, branch: str) -> None:
    """A run that was cancelled before its first commit does not keep its branch from a second try."""
    for row in runs.newest(runs.Filter(project=str(repo.path), branch=branch), 1):
        run = storage.load(row.id)
        if run.state is State.CANCELLED and repo.commit(f"refs/heads/{branch}") == run.base:
            from helm_tools.run.tidy import clean

            clean([run.id], dry_run=False)


def _check_branch(repo: Repo, name: str, *, on_forge: bool) -> None:
    """Git cannot hold both "a" and "a/b", so those clash too."""
    here = repo.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    places = {"in this repository": here, "on origin": list(remote.remote_branches(repo)) if on_forge else []}
    holder = registry.branch_holder(str(repo.path), name)
    clashes = [f'the run {holder} already works on "{name}"'] if holder else []
    clashes += [
        f'the branch "{other}" already exists {place}'
        for place, names in places.items()
        for other in names
        if f"{other}/".startswith(f"{name}/") or name.startswith(f"{other}/")
    ]
    if clashes:
        next_step = f"set branch_name: {free_branch_name(repo, name)}"
        raise BadInput(f"branch_name: {clashes[0]}", next_step, code=Stop.BRANCH_TAKEN)


def _new_id(project: Path) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", project.name.lower())[:24].strip("-") or "run"
    candidates = (f"{name}-{os.urandom(size).hex()}" for size in (2, 2, 3, 4, 8))
    return next(each for each in candidates if not runs.get(each))


def adopt(name: str, text: str, folder: Path) -> Run:
    """A run for `start.submit`. `name` is a branch, a pull request's address, or `#12`."""
    from helm_tools.draft.packet import draft_packet

    repo = Repo.containing(folder)
    branch, target = _branch_and_target(repo, name)
    packet = draft_packet(text, folder).packet()
    packet = replace(
        packet, branch_name=branch, pr_target=target or packet.pr_target, context=(*packet.context, BEGUN)
    )
    if branch == packet.pr_target:
        raise BadInput(
            f'"{branch}" is the target itself', "name a branch with work on it, or use `helmctl run`"
        )
    run = checked(packet, adopt=True)
    return replace(
        run, instructions=(text,), round=Round(Repair("the person asked for a change", text, asked=True))
    )


def reverting(run_id: str) -> Run:
    """A run for `start.submit`, which is proved by the merged run's own commands."""
    from helm_tools.run import revert

    merged = storage.load(run_id)
    if not merged.merged_commit:
        next_step = (
            "`helmctl status` lists the merged runs" if merged.state in ENDED else "`helmctl cancel` ends it"
        )
        raise BadInput(f"{run_id} is {merged.state}, so there is no merge to revert", next_step)
    for other in map(storage.load, registry.ids_in(*registry.OPEN)):
        if other.reverts and other.reverts.run == run_id:
            raise BadInput(f"{other.id} already reverts {run_id}", f"helmctl status {other.id}")
    old = merged.packet
    packet = replace(
        old,
        task=f'Revert "{title(merged)}"',
        project_dir=merged.project,
        success_criteria=(f"the change of {run_id} is undone",),
        merge="ask",
        probes=False,  # it brings back old code, and the tests that it had
        constraints=(),
        protected_paths=(),
        after=(),
        context=(),
    )
    repo = _project(packet)
    run = checked(replace(packet, branch_name=free_branch_name(repo, f"{old.branch_name}-revert")))
    tip = target_commit(repo, old.pr_target, on_forge=False)
    if not repo.commit(merged.merged_commit):
        message = f"{old.pr_target} no longer holds {merged.merged_commit:.7}, the merge of {run_id}"
        raise HelmError(message, "there is nothing to revert", code=Stop.REVERT_STUCK)
    if not repo.commit(merged.head) and merged.published.pull:  # a worker made it, and the forge keeps it
        remote.fetch_pull(repo, merged.published.pull.number)
    what = revert.landed(repo, merged)
    revert.reverted_tree(repo, what, tip, old.pr_target)
    return replace(run, reverts=what, published=Publication(described=True))


def _branch_and_target(repo: Repo, name: str) -> tuple[str, str | None]:
    forge = forge_for(repo, load_policy())
    number = int(name[1:]) if name[:1] == "#" and name[1:].isdecimal() else pull_number(name)
    if forge and number:
        pull = named_pull(forge, number)
        if pull.state is not PullState.OPEN or ("://" in name and not name.startswith(pull.url)):
            raise BadInput(f"{name} is no open pull request of {forge.name}", "check the address, and --dir")
        if remote.fetch(repo, pull.branch) != pull.head:
            raise BadInput(
                f"the branch of {name} is not on origin", "Helm cannot push to someone else's fork"
            )
        return pull.branch, pull.target
    valid = repo.attempt("check-ref-format", f"refs/heads/{name}").code == 0
    if valid and (repo.commit(f"refs/heads/{name}") or (forge and remote.fetch(repo, name))):
        return name, None
    message = f'"{name}" is neither a run, nor a branch or pull request of {repo.path}'
    raise BadInput(message, "`helmctl status` lists the runs; --dir names another project", code="no_run")
