"""Loads the fleet's client when it is needed, which is never on a machine that has no fleet."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from helm_tools.shared.errors import HelmError

if TYPE_CHECKING:
    from helm_tools.fleet.client import FleetClient
    from helm_tools.policy.model import FleetPolicy


def require_extra() -> None:
    if find_spec("temporalio") is None:
        next_step = (
            "in Helm's checkout, `pip install '.[fleet]'`; with the plugin, `helmctl workers` fetches it"
        )
        raise HelmError(
            "the fleet needs the extra `fleet`, which is not installed", next_step, code="no_extra"
        )


def connect(settings: "FleetPolicy") -> "FleetClient":
    require_extra()
    from helm_tools.fleet import client

    return client.connect(settings)
