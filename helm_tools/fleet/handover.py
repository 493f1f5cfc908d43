"""Makes the job that hands a run to the fleet, if the run can work on another machine."""

from dataclasses import replace

from helm_tools.fleet import packing
from helm_tools.fleet.job import Job, Line
from helm_tools.fleet.origins import origin_of
from helm_tools.run import context, registry
from helm_tools.run.record import Environment, Run
from helm_tools.shared.errors import BadInput
from helm_tools.shared.secrets import is_secret


def job_for(run: Run, takeover_seconds: float) -> Job:
    _check_portable(run)
    run = replace(run, environment=Environment(payer="the account of the worker that takes it"))
    first = packing.progress_of(run, [])
    return Job(
        run.id,
        origin_of(run.project),
        packing.pack_packet(run),
        first.record,
        first.status,
        takeover_seconds,
        labels=list(run.packet.labels),
        after=list(run.packet.after),
        lines=[Line("created", "handed to the fleet")],
        line_count=1,
    )


def _check_portable(run: Run) -> None:
    packet = run.packet
    if secret := next((name for name, value in packet.env.items() if is_secret(name, value)), None):
        raise BadInput(
            f"env: {secret} looks like a secret, which Temporal would store", "set it on the workers instead"
        )
    if context.files_named(packet):
        raise BadInput(
            "context: it names files of this machine, which workers cannot read", "give their text instead"
        )
    if local := next((other for other in packet.after if not registry.status_of(other).get("fleet")), None):
        raise BadInput(f"after: {local} is not a fleet run", "start this run once it has merged")
