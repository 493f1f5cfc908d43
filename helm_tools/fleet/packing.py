"""Turns a run into what Temporal may keep, and back. No variable, secret or transcript goes in."""

import base64
import json
import time
import zlib
from dataclasses import replace

import msgspec

from helm_tools.fleet.job import Line, Progress
from helm_tools.packet.load import normal_form, packet_from
from helm_tools.run.record import Environment, Run, from_stored, to_stored
from helm_tools.run.status import status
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
    shown = json.loads(redact(json.dumps(status(run, time.time()))))
    return Progress(pack_record(run), shown, run.hold.wake_at, lines)
