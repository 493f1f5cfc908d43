"""Fills the demo's board: ordinary runs, an epic and a schedule. `scenes.py` has what each run plays."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from helm_tools.demo import shop
from helm_tools.demo.model import Player
from helm_tools.demo.scenes import (
    FOLLOWER,
    IN_EPIC,
    IN_LEDGER,
    SCRIPTS,
    WEEKLY,
    follow_up,
    improvised,
    make_ledger,
)
from helm_tools.demo.script import LEAD, Reply, Request, Script, Step, answer, by_default, served
from helm_tools.intake.epics import control as epics
from helm_tools.intake.epics.advance import advance
from helm_tools.intake.schedules import control as schedules
from helm_tools.intake.schedules.timing import read_timing
from helm_tools.intake.serve import serve
from helm_tools.memory import editing
from helm_tools.memory.model import Note
from helm_tools.memory.scope import Scope
from helm_tools.packet.load import normal_form
from helm_tools.packet.model import Packet
from helm_tools.run import control, registry, storage
from helm_tools.run.record import Run
from helm_tools.run.start import start
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import run_at
from helm_tools.shared.stage import AGENT_STAGES, Stage

# Made up, so that the board has costs to show: the tokens that each reply of a stage claims to have written.
_WRITTEN = {"discovery": 2100, "planning": 4800, "implementation": 5200, "testing": 2600, "review": 3400}
_READ = 9000


def _script_for(run: Run) -> Script:
    """Where the person has asked for a change, the scene's `follow_up` plays, or else the usual one."""
    script = (SCRIPTS.get(run.packet.branch_name) or improvised)(run)
    if not (run.round.repair and run.round.repair.asked):
        return script
    return {**script, "implementation": script.get("follow_up") or [follow_up(run, run.round.repair.text)]}


def _play(request: Request) -> Step:
    """A worktree lies in its run's folder, and the run's branch names its scene."""
    assert request.worktree
    script = _script_for(storage.load(run_at(request.worktree) or ""))
    step = answer(Player(script).step(request), request)
    if not isinstance(step, Reply):
        return step
    return replace(step, input_tokens=_READ, output_tokens=_WRITTEN.get(request.stage, 600))


def _lead(_: Request) -> Step:
    return served(by_default, input_tokens=1500, output_tokens=60)


SCRIPT: Script = {**dict.fromkeys((*AGENT_STAGES, Stage.REVIEW), _play), LEAD: _lead}


def perform(folder: Path, stop: threading.Event, report: Callable[[str], None]) -> None:
    """Until `stop` is set. The scripted model ends with this process, so no run may outlive it."""
    epic_id = None
    try:
        signup = shop.make_project(folder)
        ledger = make_ledger(folder, signup)
        editing.add(Scope.resolve(Path(ledger.project_dir)), Note("Money is integer cents, never floats"))
        epic_id = _start_epic(folder, signup)
        started = [start(scene.packet(ledger)).id for scene in IN_LEDGER]
        start(replace(FOLLOWER.packet(ledger), after=(started[0],)))
        weekly = WEEKLY.packet(ledger)
        schedules.add(weekly, *read_timing(time.time(), cron="0 3 * * 1", zone="UTC"))
        serve(stop, report)
    finally:
        _end(epic_id)


def _start_epic(folder: Path, signup: Packet) -> str:
    packets = [normal_form(signup)]
    packets += [normal_form(scene.packet(signup)) | {"after": scene.after} for scene in IN_EPIC]
    plan = folder / "signup.json"
    title = "A signup form that says what is wrong"
    plan.write_text(json.dumps({"title": title, "stack": True, "packets": packets}))
    epic = epics.propose(str(plan), None)
    epics.accept(epic)
    advance(epic.id)
    return epic.id


def _end(epic_id: str | None) -> None:
    if epic_id:
        epics.cancel(epic_id)
    for run_id in reversed(registry.ids_in(*registry.OPEN)):
        with suppress(HelmError):  # it merged meanwhile
            control.cancel(run_id, "the demo ended")
