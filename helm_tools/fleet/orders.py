"""A person's command as an order, and what an order does to a run between its shifts."""

import os
from dataclasses import replace

import msgspec

from helm_tools import __version__
from helm_tools.fleet.job import PREREQUISITE_CANCELLED, Line, Order, Progress
from helm_tools.fleet.packing import progress_of, unpack
from helm_tools.run import artifacts, commands, news
from helm_tools.run import events as e
from helm_tools.run.machine import advance
from helm_tools.run.record import Run
from helm_tools.shared.secrets import redact


def order_for(run_id: str, event: e.Command) -> Order:
    texts = {"plan.md": artifacts.read(run_id, "plan.md")} if isinstance(event, e.PlanApproved) else {}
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
