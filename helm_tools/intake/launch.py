"""Starts a run for an issue, a plan or a schedule, on a branch that nothing else has."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from helm_tools.draft.branch import free_branch_name
from helm_tools.draft.cautions import cautions_for
from helm_tools.git.repo import Repo
from helm_tools.intake import links
from helm_tools.packet.model import Packet
from helm_tools.policy.load import load_policy
from helm_tools.run import start
from helm_tools.run.record import Environment, Run, Stack
from helm_tools.shared.errors import BadInput


def on_fresh_branch(packet: Packet) -> Run:
    """Checked, and not stored yet."""
    repo = Repo.containing(Path(packet.project_dir))
    return checked(replace(packet, branch_name=free_branch_name(repo, packet.branch_name)))


def checked(packet: Packet, *, adopt: bool = False) -> Run:
    return start.checked(packet, adopt=adopt, fleet=_to_the_fleet())


def cautions(packets: Iterable[Packet]) -> list[str]:
    """What `helmctl run` would warn of, each once. A worker gives its own warnings."""
    if _to_the_fleet():
        return []
    distinct = {(packet.project_dir, *packet.env.items()): packet for packet in packets}
    return list(dict.fromkeys(caution for packet in distinct.values() for caution in cautions_for(packet)))


def check_stackable() -> None:
    if _to_the_fleet():
        raise BadInput(
            "a stack runs on one machine, and the policy's fleet.intake sends an epic's runs to the fleet",
            "add --no-stack, or set fleet.intake: false",
            code="stack_on_fleet",
        )


def _to_the_fleet() -> bool:
    fleet = load_policy().fleet
    return bool(fleet and fleet.intake)


def enqueue(
    run: Run,
    source: str,
    *,
    issue: int | None = None,
    label: str = "",
    epic: str = "",
    environment: Environment | None = None,
    below: tuple[str, ...] = (),
    also: Callable[[], None] = lambda: None,
) -> None:
    """With the `environment` of the person who asked, whoever starts it cannot change who pays.

    What `also` stores is stored together with the run, so a crash leaves both or neither.
    """
    run = replace(run, source=source, closes=issue, environment=environment or run.environment)
    if below:
        run = replace(run, stack=Stack(below=below))
    links.add(run.id, source, issue=issue, label=label, epic=epic)  # it counts only once the run is stored
    start.enqueue(run, also)
