"""Starts a run for an issue, a plan or a schedule, on a branch that nothing else has."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.intake import links
from helm_tools.packet.model import Packet
from helm_tools.run.core.record import Environment, Run
from helm_tools.run.draft.branch import free_branch_name
from helm_tools.run.operate import start
from helm_tools.store.db import transaction


def on_fresh_branch(packet: Packet) -> Run:
    """Checked, and not stored yet."""
    repo = Repo.containing(Path(packet.project_dir))
    return start.checked(replace(packet, branch_name=free_branch_name(repo, packet.branch_name)))


def enqueue(
    run: Run,
    source: str,
    *,
    issue: int | None = None,
    label: str = "",
    epic: str = "",
    environment: Environment | None = None,
    also: Callable[[], None] = lambda: None,
) -> None:
    """With the `environment` of the person who asked, whoever starts it cannot change who pays.

    What `also` stores is stored together with the run, so a crash leaves both or neither.
    """
    run = replace(run, source=source, closes=issue, environment=environment or run.environment)
    links.add(run.id, source, issue=issue, label=label, epic=epic)  # it counts only once the run is stored
    if start.is_for_fleet(run):
        start.submit(run)
        also()
        return
    with transaction():
        start.enqueue(run)
        also()
