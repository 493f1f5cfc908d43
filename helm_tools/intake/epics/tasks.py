"""Which run is a child's. In a plan a name can be used again, so a changed task is a new task."""

from helm_tools.intake import links
from helm_tools.intake.epics.model import Child
from helm_tools.packet.model import Packet
from helm_tools.run import storage
from helm_tools.shared.errors import HelmError


def link_of(child: Child) -> links.Link | None:
    """Its latest run. One that was given an earlier task keeps the child's place until it has ended."""
    link = links.latest(child.source)
    return None if link and link.ended and is_outdated(child, link.run) else link


def is_outdated(child: Child, run_id: str) -> bool:
    """An issue is the same task whatever its text says."""
    if child.issue:
        return False
    try:
        given = storage.load(run_id).packet
    except HelmError:  # a damaged record; `resume` says so
        return False
    return not same_task(child.packet, given)


def same_task(wanted: Packet, given: Packet) -> bool:
    """What is asked for, and where. How it is to be run makes no difference."""
    return _asked(wanted) == _asked(given)


def _asked(packet: Packet) -> tuple[object, ...]:
    criteria = {" ".join(each.split()) for each in packet.success_criteria}
    return packet.task.split(), criteria, packet.project_dir, packet.pr_target
