"""Turns runs and commands into what Temporal may keep, and back: no variable, secret or transcript."""

import base64
import json
import os
import time
import zlib
from dataclasses import replace

import msgspec

from helm_tools import __version__
from helm_tools.fleet.job import PREREQUISITE_CANCELLED, Line, Order, Progress
from helm_tools.packet.load import normal_form, packet_from
from helm_tools.run import artifacts, commands, news
from helm_tools.run import events as e
from helm_tools.run.machine import advance
from helm_tools.run.record import Environment, Run, from_stored, to_stored
from helm_tools.run.status import status
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import redact, redacted, what_is_redacted

HANDOFF = "saved in handoff.md"  # it sums up a transcript, so it travels with the artifacts
TEXTS = ("escalation.md", "plan.md")  # what the person reads in order to answer


def _packed(value: object) -> str:
    return base64.b64encode(zlib.compress(json.dumps(redacted(value)).encode())).decode()


def _unpacked(text: str) -> dict[str, object]:
    value: dict[str, object] = json.loads(zlib.decompress(base64.b64decode(text)))
    return value


def pack_packet(run: Run) -> str:
    """With the project's path where the run was started, which names it on every machine."""
    return _packed({"project": run.project, "packet": normal_form(run.packet)})


def pack_record(run: Run) -> str:
    fields = to_stored(replace(run, environment=Environment(payer=run.environment.payer)))
    fields["handoff"] = run.progress.handoff and HANDOFF
    return _packed({name: value for name, value in fields.items() if name not in ("packet", "project")})


def unpack(packet: str, record: str) -> Run:
    """The packet is checked again, as whoever can reach Temporal can send one."""
    start = _unpacked(packet)
    checked = packet_from(msgspec.convert(start["packet"], dict[str, object]), "the fleet's packet")
    whole = _unpacked(record) | {"project": start["project"], "packet": msgspec.to_builtins(checked)}
    return from_stored(whole)


def progress_of(run: Run, lines: list[Line]) -> Progress:
    shown = redacted(status(run, time.time()))
    return Progress(pack_record(run), shown, run.hold.wake_at, lines)


def order_for(run_id: str, event: e.Command) -> Order:
    texts = {"plan.md": artifacts.read(run_id, "plan.md")} if isinstance(event, e.PlanApproved) else {}
    if held := what_is_redacted(texts.get("plan.md", "")):
        raise BadInput(f"the plan holds {held}, which Temporal would store", "name a variable of the workers")
    return Order(os.urandom(8).hex(), type(event).__name__, msgspec.to_builtins(event), texts)


def decide(packet: str, record: str, order: Order) -> Progress:
    """Apply an order through the same state machine as on one machine."""
    run = unpack(packet, record)
    if (event := _event(order, run.id)) is None:
        refusal = Line("order", f"a worker with Helm {__version__} cannot read the command {order.kind}")
        return replace(progress_of(run, [refusal]), record=record, refused=True)
    progress = after_event(run, event)
    return replace(progress, texts=progress.texts | order.texts)


def after_event(before: Run, event: e.Event) -> Progress:
    after, _ = advance(before, event)
    lines = [Line("order", redact(event.line))] if event.line and after != before else []
    told = news.announcement(before, after) or news.Announcement([], {})
    lines += [Line(kind, redact(text), dict(data)) for kind, text, data in told.lines]
    texts = {name: redact(text) for name, text in told.files.items()}
    return replace(progress_of(after, lines), texts=texts)


def _event(order: Order, run_id: str) -> e.Event | None:
    """None for one that only a newer Helm can read."""
    if order.kind == PREREQUISITE_CANCELLED:
        return e.Escalated(commands.prerequisite_cancelled(run_id, order.fields["other"]))
    kinds = {kind.__name__: kind for kind in e.Command.__subclasses__()}
    try:
        return msgspec.convert(order.fields, kinds[order.kind])
    except (KeyError, msgspec.ValidationError):
        return None
