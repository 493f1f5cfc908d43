"""Brings a run into a worker's own store, so that the ordinary steps can work on it."""

import os
from dataclasses import replace

from helm_tools.chat import delivery, room
from helm_tools.chat.model import THE_PERSON
from helm_tools.fleet import checkpoint, packing
from helm_tools.fleet.job import Job, Message
from helm_tools.forge.local.forge import LocalForge
from helm_tools.forge.model import Forge
from helm_tools.git.repo import Repo
from helm_tools.policy.load import load_policy
from helm_tools.run import artifacts, environment, pulls, registry, storage
from helm_tools.run.cautions import cautions
from helm_tools.run.change import target_commit
from helm_tools.run.draft.defaults import narrowed_by_repository
from helm_tools.run.record import Pull, Run
from helm_tools.run.start import limits_for
from helm_tools.run.state import ENDED
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stage import Stage
from helm_tools.store import events, facts

_MESSAGES = "fleet_messages"


def take_in(job: Job, repo: Repo, forge: Forge, worker: str) -> Run:
    run, policy = packing.unpack(job.packet, job.record), load_policy()
    packet = replace(run.packet, project_dir=str(repo.path), after=())
    kept = environment.capture(os.environ, packet, policy)
    run = replace(run, project=str(repo.path), packet=packet, environment=kept, supervisor_pid=None)
    if not run.base:  # this worker's policy and the repository may narrow what the packet asks for
        checkpoint.put_aside(run, repo)
        target = target_commit(repo, packet.pr_target, on_forge=True)
        packet = narrowed_by_repository(packet, repo, target)
        most = limits_for(packet, policy)
        limits = replace(
            run.limits, usd=min(run.limits.usd, most.usd), minutes=min(run.limits.minutes, most.minutes)
        )
        run = replace(run, packet=packet, limits=limits)
    if job.worker == worker and registry.lookup(run.id) == run.id:
        here = storage.load(run.id).spent  # it may have spent more than it could report
        usd, seconds = max(run.spent.cost_usd, here.cost_usd), max(run.spent.seconds, here.seconds)
        run = replace(run, spent=replace(run.spent, cost_usd=usd, seconds=seconds))
    elif run.base and run.state not in ENDED:
        checkpoint.restore(run, repo)
        checkout = replace(run.checkout, set_up=False, ports=environment.free_ports(packet))
        run = _with_local_pull(replace(run, checkout=checkout), forge)
    if "plan.md" in job.texts and run.stage is Stage.IMPLEMENTATION:  # as the person approved it
        artifacts.save(run.id, "plan.md", job.texts["plan.md"])
    handoff = run.progress.handoff and artifacts.read(run.id, "handoff.md")
    run = replace(run, progress=replace(run.progress, handoff=handoff))
    storage.put(run)
    if job.worker != worker:
        for caution in cautions(repo, run.packet.env):
            events.append(run.id, "caution", f"warning, on the worker {worker}: {caution}")
    post(run, job.messages)
    return run


def _with_local_pull(run: Run, forge: Forge) -> Run:
    """The local forge keeps pull requests in a store, and this worker has its own."""
    if not (run.published.pull and isinstance(forge, LocalForge)):
        return run
    pull = forge.recall(
        run.packet.branch_name, run.published.pushed, run.packet.pr_target, *pulls.written(run)
    )
    return replace(run, published=replace(run.published, pull=Pull(pull.number, pull.url)))


def post(run: Run, messages: list[Message]) -> bool:
    """Hand the person's messages to the run's seat. Whether any was new to it."""
    known: dict[str, int] = facts.get(_MESSAGES, run.id) or {}
    fresh = [message for message in messages if message.id not in known]
    for message in fresh if run.state not in ENDED else ():
        try:
            known[message.id] = room.post(THE_PERSON, message.text, [run.id])[0].id
        except HelmError:  # the run is about to merge; it is refused that, and gets the message next
            break
        facts.put(_MESSAGES, run.id, known)
        if message.delivered:
            delivery.mark_delivered(run.id, [known[message.id]])
    return bool(fresh)


def delivered(run_id: str) -> list[str]:
    waiting = {message.id for message in delivery.undelivered(run_id)}
    return [name for name, number in (facts.get(_MESSAGES, run_id) or {}).items() if number not in waiting]
