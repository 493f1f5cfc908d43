"""What the page's buttons do. Each calls the function that the command line calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from helm_tools.chat import room
from helm_tools.chat.views import message_json
from helm_tools.draft.model import Sourced, draft_json
from helm_tools.draft.packet import draft_packet
from helm_tools.intake.schedules import control as schedules
from helm_tools.intake.schedules.storage import load as load_schedule
from helm_tools.intake.schedules.view import ScheduleView, view_of
from helm_tools.packet.load import packet_from
from helm_tools.policy.load import load_policy
from helm_tools.run import artifacts, control, fleet_copies, registry
from helm_tools.run.follow import refresh
from helm_tools.run.registry import Status
from helm_tools.run.start import checked, reverting, submit
from helm_tools.shared.data import Json
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.secrets import MARK
from helm_tools.store import events
from helm_tools.web import detail
from helm_tools.web.access import Role, check_role
from helm_tools.web.call import AsTyped, Body, Call

LONGEST_NOTE = 4000
_Amount = Annotated[float, Meta(gt=0, le=1e9)]
_Filled = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]


class _Wish(Body, frozen=True):
    task: str
    project: _Filled


class _Resumption(Body, frozen=True):
    answer: str = ""
    seen: str | None = None
    usd: _Amount | None = None
    minutes: _Amount | None = None


class _Approval(Body, frozen=True):
    commit: _Filled


class _PlanApproval(Body, frozen=True):
    seen: str
    plan: str | None = None


class _Text(Body, frozen=True):
    text: str


class _Lifting(Body, frozen=True):
    test: _Filled


def draft(call: Call) -> Json:
    wish = call.body(_Wish)
    drafted = draft_packet(wish.task, Path(wish.project))
    if call.member:  # the owner's own memory is among it
        drafted = replace(drafted, memory=())
    if not call.actor.may_approve:
        fields = drafted.fields | {"merge": Sourced("ask", "your role cannot approve a merge")}
        granted = replace(drafted.authority, merge="ask")
        drafted = replace(drafted, fields=fields, authority=granted, merge_chosen=True)
    shown, policy = draft_json(drafted), load_policy()
    merge = policy.merge if call.actor.may_approve else "ask"
    shown["draft"]["allowed"] = {
        "usd": policy.limits.usd,
        "minutes": policy.limits.minutes,
        "merge": merge,
    }
    # The page starts the run with these. Whoever may start one can read all that they hold anyway.
    return shown | {name: AsTyped(shown[name]) for name in drafted.fields}


def start(call: Call) -> Status:
    packet = packet_from(call.body(Json), "the packet")
    run = checked(packet if call.actor.may_approve else replace(packet, merge="ask"))
    return registry.status_of(submit(replace(run, started_by=call.member)).id)


@contextmanager
def _as_seen(run_id: str, seen: str | None) -> Iterator[Status]:
    """Holds the lock that `control` takes, so that no other command comes between the check and the act."""
    with control.controls(run_id):
        status = registry.status_of(run_id)
        asked = detail.ask(status, detail.record_of(status))
        if seen is not None and seen != (asked and asked["seen"]):
            message = f"{run_id} no longer asks what you were shown"
            raise HelmError(message, "read what it asks now; nothing was changed", code="moved_on")
        yield status


def resume(call: Call) -> Status:
    run_id, given = call.run_id, call.body(_Resumption)
    with _as_seen(run_id, given.seen):
        control.resume(run_id, given.answer, usd=given.usd, minutes=given.minutes, by=call.actor)
    return registry.status_of(run_id)


def approve(call: Call) -> Status:
    run_id, commit = call.run_id, call.body(_Approval).commit
    with _as_seen(run_id, None) as status:
        if detail.code_of(status) == "plan":
            message = f"{run_id} has a plan to approve, not a commit"
            raise HelmError(message, "read the plan, and approve that", code="not_ready")
        control.approve(run_id, commit, by=call.actor)
    return registry.status_of(run_id)


def approve_plan(call: Call) -> Status:
    run_id, given = call.run_id, call.body(_PlanApproval)
    if given.plan is not None and not given.plan.strip():
        raise BadInput("the plan is empty", "write its steps, or have it planned again")
    with _as_seen(run_id, given.seen) as status:
        if detail.code_of(status) != "plan":
            raise HelmError(f"{run_id} has no plan that waits", "see what it needs", code="not_ready")
        if given.plan is not None:
            if (shown := detail.plan_of(run_id)) and shown.secret and MARK in given.plan:
                message = f"the plan holds {shown.secret}, and this edit would save {MARK} in its place"
                raise BadInput(message, "edit plan.md itself, or write a variable's name there")
            artifacts.save_as_typed(run_id, "plan.md", given.plan)
        control.approve(run_id, by=call.actor)
    return registry.status_of(run_id)


def revise(call: Call) -> Status:
    run_id, text = call.run_id, call.body(_Text).text
    refresh([run_id])
    control.revise(run_id, text, by=call.actor)
    return registry.status_of(run_id)


def lift(call: Call) -> Status:
    run_id = call.run_id
    control.lift(run_id, call.body(_Lifting).test, by=call.actor)
    return registry.status_of(run_id)


def revert(call: Call) -> Status:
    """The status of the new run."""
    run_id, _ = call.run_id, call.body(Body)
    with control.controls(run_id):  # or two people could each start one
        return registry.status_of(submit(replace(reverting(run_id), started_by=call.member)).id)


def note(call: Call) -> Status:
    run_id, text = call.run_id, call.body(_Text).text.strip()
    if not 0 < len(text) <= LONGEST_NOTE:
        message = f"the note has {len(text):,} characters" if text else "the note is empty"
        raise BadInput(message, f"write up to {LONGEST_NOTE:,}")
    events.append(
        run_id, detail.NOTE, f"{call.member or 'a person'} noted: {text}", {"text": text, "by": call.member}
    )
    return registry.status_of(run_id)


def pause(call: Call) -> Status:
    run_id, _ = call.run_id, call.body(Body)
    control.pause(run_id, by=call.actor)
    return registry.status_of(run_id)


def cancel(call: Call) -> Status:
    run_id, _ = call.run_id, call.body(Body)
    control.cancel(run_id, f"by {call.member or 'a person'}")
    return registry.status_of(run_id)


def chat(call: Call) -> Json:
    run_id = call.run_id
    message = control.tell(run_id, call.body(_Text).text, by=call.actor)
    fleet_copies.sync_if_possible([run_id])  # it is stored, and the next look at the fleet passes it on
    return message_json(message, room.arrivals([message.id])[message.id])


def pause_schedule(call: Call) -> ScheduleView:
    return view_of(schedules.pause(call.path["schedule"]))


def resume_schedule(call: Call) -> ScheduleView:
    if load_schedule(call.path["schedule"]).packet.merge != "ask":
        check_role(call.role, Role.APPROVER, "resuming a schedule whose runs merge by themselves")
    return view_of(schedules.resume(call.path["schedule"]))
