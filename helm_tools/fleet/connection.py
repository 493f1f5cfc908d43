"""Connects to Temporal, and turns its faults into errors that a person can act on."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from helm_tools.policy.model import FleetPolicy
from helm_tools.shared.errors import BadInput, HelmError

CONNECT_SECONDS = 10


async def connect(settings: FleetPolicy, identity: str = "helmctl") -> Client:
    key = os.environ.get(settings.api_key_env) if settings.api_key_env else None
    if settings.api_key_env and not key:
        raise BadInput(
            f"fleet.api_key_env names {settings.api_key_env}, which is not set", "export the key in it"
        )
    connecting = Client.connect(
        settings.address,
        namespace=settings.namespace,
        api_key=key,
        tls=_tls(settings),
        identity=identity,
        runtime=_quiet_runtime(),
    )
    with explained(settings):
        return await asyncio.wait_for(connecting, CONNECT_SECONDS)


@cache
def _quiet_runtime() -> Runtime:
    """Temporal's own log would go to standard output, where `--json` allows nothing else."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


def _tls(settings: FleetPolicy) -> TLSConfig | bool:
    """A key is sent in the clear only if the policy says `tls: false`."""
    files = [settings.ca_file, settings.cert_file, settings.key_file]
    if not any(files):
        return bool(settings.api_key_env) if settings.tls is None else settings.tls
    authority, certificate, key = (Path(name).read_bytes() if name else None for name in files)
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)


@contextmanager
def explained(settings: FleetPolicy) -> Iterator[None]:
    try:
        yield
    except (RPCError, RuntimeError, TimeoutError) as error:
        refused = isinstance(error, RPCError) and error.status in (
            RPCStatusCode.UNAUTHENTICATED,
            RPCStatusCode.PERMISSION_DENIED,
        )
        said = " ".join(str(error).split())[:200] or "it gave no answer"
        next_step = (
            "check the key in fleet.api_key_env, or the certificate"
            if refused
            else "start it, or mend `fleet` in the policy; no run is lost meanwhile"
        )
        message = f"cannot use the fleet's Temporal server at {settings.address}: {said}"
        raise HelmError(message, next_step, code="fleet_unreachable") from None
