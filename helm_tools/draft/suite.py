"""What `helmctl prove` takes from the project when it is given no base or no test command."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from helm_tools.draft.defaults import defaults_at, project_target
from helm_tools.draft.model import Sourced
from helm_tools.draft.origin import branches_of
from helm_tools.draft.programs import missing_programs
from helm_tools.draft.project import project_commands
from helm_tools.git.repo import Repo
from helm_tools.languages.common.project import Tree
from helm_tools.packet.load import packet_from
from helm_tools.packet.model import free_ports, with_placeholders_filled
from helm_tools.proof.model import Suite
from helm_tools.shared.errors import BadInput

_SHOWN = {
    "setup_command": "set-up",
    "lint_commands": "lint",
    "test_command": "tests",
    "teardown_command": "teardown",
}
_UNUSED = dict.fromkeys(("task", "success_criteria", "branch_name"), "proof") | {"pr_target": "base"}


@dataclass(frozen=True)
class DraftedSuite:
    suite: Suite
    variables: dict[str, str]
    lines: list[str]  # for the person to read before anything runs


def drafted_base(repo: Repo) -> str:
    """The project's target as of the last fetch, or else the local branch of that name."""
    target = project_target(repo, replace(branches_of(repo), may_fetch=False))
    if not target.value:
        raise BadInput("--base: no branch stands out as the one to merge into", "name it, as in --base main")
    theirs = f"{repo.remote}/{target.value}"
    return theirs if repo.commit(theirs) else str(target.value)


def drafted_suite(repo: Repo, folder: Path, base: str, head: str, given: Mapping[str, Any]) -> DraftedSuite:
    """From the base, as a branch must not set its own terms, unless it brings the project's first tests."""
    target = repo.commit(base) or head
    defaults = defaults_at(repo, target)
    defaults |= {name: Sourced(given[name], "given") for name in _SHOWN if name in given}
    found = project_commands(Tree(repo, target), folder, defaults)
    if not (found.fields | defaults)["test_command"].value:
        found = project_commands(Tree(repo, head), folder, defaults)
    fields = found.fields | defaults
    test = fields["test_command"]
    if test.value in (None, "none"):
        why = test.source.partition("; give")[0] if test.value is None else f"it is none ({test.source})"
        next_step = "give --test-command, or run `helmctl defaults set test_command COMMAND`"
        raise BadInput(f"the test command is NOT INFERRED: {why}", next_step)
    values = {name: field.value for name, field in fields.items() if name not in given}
    packet = packet_from(values | _UNUSED | {"project_dir": str(repo.path), "constraints": []}, "the draft")
    # With no forge to run the full suite, it runs here.
    suite = replace(Suite.of(packet), **given, full_suite="local")
    lines = [line for name, word in _SHOWN.items() if name in fields for line in _shown(word, fields[name])]
    lines += [f"not run: {each}" for each in found.not_run if "this machine lacks" in each.reason]
    lines += [f"warning: {each}" for each in found.warnings]
    lines += [f"warning: {each.message}" for each in missing_programs(values) if each.certain]
    name = f"proof-{os.getpid()}"
    variables = with_placeholders_filled(packet, name, free_ports(packet))
    is_named = "HELMCTL_RUN" in f"{suite.setup_command} {suite.command} {suite.teardown_command}"
    return DraftedSuite(suite, variables | ({"HELMCTL_RUN": name} if is_named else {}), lines)


def _shown(word: str, field: Sourced) -> list[str]:
    commands = [field.value] if isinstance(field.value, str) else field.value
    return [*(f"{word}: {each}" for each in commands), f"  why: {field.source}"] if commands else []
