"""Keeps a copy of each fleet run in this machine's store, for `status`, `logs`, chat and the board."""

import os
from dataclasses import replace

from helm_tools.chat import delivery
from helm_tools.fleet import packing
from helm_tools.fleet.job import Job, Message
from helm_tools.run import artifacts, storage
from helm_tools.run.folders import Folders
from helm_tools.run.record import Run
from helm_tools.shared.stops import Stop
from helm_tools.store import events, facts
from helm_tools.store.db import transaction

_SCOPE = "fleet_copy"


def _kept(run_id: str) -> dict[str, int]:
    kept: dict[str, int] = facts.get(_SCOPE, run_id) or {"revision": -1, "lines": 0, "told": 0}
    return kept


def revision(run_id: str) -> int:
    return _kept(run_id)["revision"]


def save(job: Job) -> None:
    with transaction():
        kept = _kept(job.id)
        if job.revision <= kept["revision"]:
            return
        _put(_unpacked(job), job)
        unseen = job.line_count - kept["lines"]
        for line in job.lines[-unseen:] if unseen > 0 else ():
            events.append(job.id, line.kind, line.text, line.data)
        arrived = {message.id for message in job.messages if message.delivered}
        waiting = delivery.undelivered(job.id)
        delivery.mark_delivered(job.id, [each.id for each in waiting if _name(each.id) in arrived])
        _save_texts(job)
        facts.put(_SCOPE, job.id, kept | {"revision": job.revision, "lines": job.line_count})


def save_status_alone(job: Job) -> None:
    """With no worker to answer a query, the server still has the status."""
    _put(_unpacked(job) if revision(job.id) < 0 else storage.load(job.id), job)


def _unpacked(job: Job) -> Run:
    return replace(packing.unpack(job.packet, job.record), fleet=True)


def _put(run: Run, job: Job) -> None:
    storage.put(run, _shown(job) | {"project": run.project})


def _save_texts(job: Job) -> None:
    """Only what has changed on the worker, as the person may be editing the plan."""
    before = facts.get(f"{_SCOPE}_texts", job.id) or {}
    for name in packing.TEXTS:
        if name in job.texts and job.texts[name] != before.get(name):
            artifacts.save(job.id, name, job.texts[name])
    facts.put(f"{_SCOPE}_texts", job.id, job.texts)


def _shown(job: Job) -> dict[str, object]:
    folder, status = Folders.of(job.id).artifacts, job.status
    stop = status["escalation"] and status["escalation"] | {"report": str(folder / "escalation.md")}
    waits = f"it waits for {', '.join(job.after)}" if job.after else "it waits for a worker"
    needs = f"one with its origin{''.join(f', the label {label}' for label in job.labels)} and a free slot"
    queued = [{"code": Stop.NO_WORKER, "message": waits, "next_step": f"`helmctl workers` must list {needs}"}]
    return status | {
        "artifacts_dir": str(folder),
        "escalation": stop,
        "blockers": queued if status["state"] == "queued" else status["blockers"],
        "supervisor_pid": None,
        "fleet": {"worker": job.worker or None, "labels": job.labels, "origin": job.origin},
    }


def _name(message: int) -> str:
    """Each machine numbers its own messages."""
    with transaction():
        if not (machine := facts.get(_SCOPE, "")):
            facts.put(_SCOPE, "", machine := os.urandom(6).hex())
    return f"{machine}-{message}"


def untold(run_id: str) -> dict[int, Message]:
    told = _kept(run_id)["told"]
    return {
        each.id: Message(_name(each.id), each.text)
        for each in delivery.instructions(run_id)
        if each.id > told
    }


def mark_told(run_id: str, message: int) -> None:
    with transaction():
        facts.put(_SCOPE, run_id, _kept(run_id) | {"told": message})
