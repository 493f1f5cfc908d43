"""Reads and checks a packet, and gives its normal form."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import msgspec

from helm_tools.documents.fault import Fault, quoted
from helm_tools.documents.read import Data, load_schema, read_data, read_file
from helm_tools.packet.model import Packet


def load_packet(source: str) -> Packet:
    """`source` is a path, or "-" for standard input."""
    return _packet(read_file(source, load_schema("packet"), RULES))


def packet_from(data: Mapping[str, Any], source: str) -> Packet:
    """`source` names the data in errors."""
    return _packet(read_data(data, source, load_schema("packet"), RULES))


def normal_form(packet: Packet) -> Data:
    """Every field that has a value, as JSON data. `packet_from` gives the same packet back."""
    fields = asdict(packet, dict_factory=lambda pairs: {k: v for k, v in pairs if v is not None})
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}


def _packet(data: Data) -> Packet:
    optional = ("setup_command", "quick_test_command", "teardown_command")
    absent = {name: None for name in optional if data.get(name) == "none"}
    lint = [command for command in dict.fromkeys(data.get("lint_commands", ())) if command != "none"]
    return msgspec.convert(data | absent | {"lint_commands": lint}, Packet)


def _branch_is_not_the_target(data: Data) -> Iterator[Fault]:
    branch, target = data.get("branch_name"), data.get("pr_target")
    if not branch or not target:
        return
    # A Mac's file system takes Main and main for one branch, and git keeps no branch inside another.
    shorter, longer = sorted((f"{branch.lower()}/", f"{target.lower()}/"), key=len)
    if longer.startswith(shorter):
        fact = "is the same as" if shorter == longer else "cannot exist beside"
        yield Fault(("branch_name",), f"{quoted(branch)} {fact} pr_target", "name a new branch for the work")


def _full_suite_needs_a_quick_command(data: Data) -> Iterator[Fault]:
    if data.get("full_suite") == "checks" and data.get("quick_test_command", "none") == "none":
        fact = "leaves the suite to the forge's checks, so Helm would have no tests to run itself"
        yield Fault(("full_suite",), fact, "add a quick_test_command")


def _paths_are_within_the_project(data: Data) -> Iterator[Fault]:
    """An absolute path would match nothing, and so protect nothing."""
    for name in ("protected_paths", "test_paths"):
        for pattern in data.get(name, ()):
            if pattern.startswith(("~/", f"{data.get('project_dir', '~')}/")):
                yield Fault(
                    (name,), f"{quoted(pattern)} is absolute", "give it from the top of the repository"
                )


def _report_is_within_the_checkout(data: Data) -> Iterator[Fault]:
    """Helm deletes a stale report, and the suite runs in a checkout of Helm's own."""
    if (report := data.get("junit_xml", "")).startswith(("/", "~/")):
        yield Fault(("junit_xml",), f"{quoted(report)} is absolute", "give it from the top of the repository")


RULES = (
    _branch_is_not_the_target,
    _paths_are_within_the_project,
    _report_is_within_the_checkout,
    _full_suite_needs_a_quick_command,
)
