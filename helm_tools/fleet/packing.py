"""Turns a run into what Temporal may keep, and back. No variable, secret or transcript goes in."""

import base64
import json
import time
import zlib
from dataclasses import replace

import msgspec

from helm_tools.fleet.job import Line, Order, Progress
from helm_tools.packet.load import normal_form, packet_from
from helm_tools.run.core import events as e
from helm_tools.run.core.machine import advance
from helm_tools.run.core.record import Environment, Escalation, Run
from helm_tools.run.core.state import ENDED, State
from helm_tools.run.stored import escalation, news
from helm_tools.run.stored.status import status
from helm_tools.shared.secrets import redact

HANDOFF = "saved in handoff.md"  # it sums up a transcript, so it travels with the artifacts
TEXTS = ("escalation.md", "plan.md")  # what the person reads in order to answer


def _packed(value: object) -> str:
    return base64.b64encode(zlib.compress(redact(json.dumps(value)).encode())).decode()


def _unpacked(text: str) -> dict[str, object]:
    value: dict[str, object] = json.loads(zlib.decompress(base64.b64decode(text)))
    return value


def pack_packet(run: Run) -> str:
    """With the project's path where the run was started, which names it on every machine."""
    return _packed({"project": run.project, "packet": normal_form(run.packet)})


def pack_record(run: Run) -> str:
    bare = Environment(payer=run.environment.payer)
    fields = msgspec.to_builtins(replace(run, environment=bare, handoff=run.handoff and HANDOFF))
    return _packed({name: value for name, value in fields.items() if name not in ("packet", "project")})


def unpack(packet: str, record: str) -> Run:
    """The packet is checked again, as whoever can reach Temporal can send one."""
    start = _unpacked(packet)
    checked = packet_from(msgspec.convert(start["packet"], dict[str, object]), "the fleet's packet")
    whole = _unpacked(record) | {"project": start["project"], "packet": msgspec.to_builtins(checked)}
    return msgspec.convert(whole, Run)


def progress_of(run: Run, lines: list[Line]) -> Progress:
    shown = json.loads(redact(json.dumps(status(run, time.time()))))
    return Progress(pack_record(run), shown, run.wake_at, lines)


def decide(packet: str, record: str, order: Order) -> Progress:
    """Apply an order through the same state machine as on one machine."""
    progress = after_event(unpack(packet, record), _event(order))
    return replace(progress, texts=progress.texts | order.texts)


def after_event(before: Run, event: e.Event) -> Progress:
    after, _ = advance(before, event)
    lines = [Line("order", redact(event.line))] if event.line and after != before else []
    if after.state is not before.state and after.state in (State.ESCALATED, *ENDED):
        lines.append(Line(news.KIND, escalation.headline(after), {"state": after.state.value}))
    stop = after.escalation if after.escalation != before.escalation else None
    return replace(
        progress_of(after, lines), texts={"escalation.md": escalation.report(after, stop)} if stop else {}
    )


def _event(order: Order) -> e.Event:
    if order.kind == "PrerequisiteCancelled":
        message = f"it comes after {order.fields['other']}, which was cancelled"
        return e.Escalated(Escalation("prerequisite_cancelled", message))
    kinds = {kind.__name__: kind for kind in e.Command.__subclasses__()}
    return msgspec.convert(order.fields, kinds[order.kind]) if order.kind in kinds else e.StockTaken()
