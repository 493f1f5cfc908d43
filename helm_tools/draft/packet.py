"""Puts a draft together: the project's defaults first, then what the repository shows."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from helm_tools.documents.read import load_schema
from helm_tools.draft.branch import drafted_name
from helm_tools.draft.cautions import cautions, typed_secret
from helm_tools.draft.defaults import project_defaults, project_target
from helm_tools.draft.model import Draft, Sourced
from helm_tools.draft.origin import Branches, branches_of, commit_of
from helm_tools.draft.programs import missing_programs
from helm_tools.draft.project import project_commands
from helm_tools.draft.sizing import estimates, looks_small, sizing_notes
from helm_tools.git.repo import Repo
from helm_tools.harness.routes import default_route, resolve, who_pays
from helm_tools.languages.common.project import Tree
from helm_tools.memory import inbox, selection
from helm_tools.memory.scope import Scope
from helm_tools.packet.load import packet_from
from helm_tools.policy.authority import authority
from helm_tools.policy.load import load_policy
from helm_tools.policy.model import Policy
from helm_tools.shared.errors import BadInput
from helm_tools.store import runs

_NOT_CHOSEN = "nobody has chosen for this project yet: helmctl defaults set merge when_clean (or ask)"


def draft_packet(task: str, folder: Path, test_command: str | None = None, *, fetch: bool = True) -> Draft:
    """Without `fetch`, it reads only the commits that the repository has, and adds no ref there."""
    if not (task := task.strip()):
        raise BadInput("the task is empty", 'say what to do: helmctl packet draft "Reject empty names"')
    policy = load_policy()
    folder = Path(os.path.expanduser(folder)).resolve()
    repo = Repo.containing(folder)
    branches = replace(branches_of(repo), may_fetch=fetch)
    if not branches.targets:
        raise BadInput(f"{repo.path} has no branch with a commit", "make a first commit, then draft again")
    target, commit = _target(repo, branches)
    defaults = project_defaults(repo, target.value, branches)
    if test_command:
        defaults["test_command"] = Sourced(test_command, "given")
    commands = project_commands(Tree(repo, commit), folder, defaults)
    fields = {
        "task": Sourced(task, ""),
        "project_dir": Sourced(str(repo.path), ""),
        "success_criteria": Sourced([task], "the task stands in; replace it with what a reviewer can check"),
        "constraints": Sourced([], ""),
        "branch_name": drafted_name(repo, task, branches),
        "merge": Sourced("ask", _NOT_CHOSEN),
        **commands.fields,
        **defaults,
        "pr_target": target,
    }
    fields = {name: fields[name] for name in load_schema("packet")["properties"] if name in fields}
    # With a stand-in for what is missing, the rest can be checked now, and judged against the policy.
    stand_ins = {name: "unknown" if field.value is None else field.value for name, field in fields.items()}
    granted = authority(packet_from(stand_ins, "the draft"), policy)
    notes = (*granted.notes, *_branch_notes(repo, branches, target.value, commit), *_program_notes(fields))
    is_small, known = looks_small(task), tuple(estimates(str(repo.project)))
    notes += (*sizing_notes(is_small, known), *_first_run_notes(repo), *_flaky_notes(Scope(repo)))
    warnings = (
        *cautions(repo, fields["env"].value if "env" in fields else {}),
        *commands.warnings,
        *typed_secret(task),
    )
    memory = tuple(dict.fromkeys([*selection.select(Scope(repo), task).lines, *selection.profile().lines]))
    merge_chosen = "merge" in defaults or policy.merge == "ask"
    return Draft(
        fields,
        granted,
        _pays(policy),
        merge_chosen,
        notes,
        memory,
        warnings,
        commands.not_run,
        is_small,
        known,
    )


def _target(repo: Repo, branches: Branches) -> tuple[Sourced, str]:
    """With no target, the checkout's own commit still shows which commands the project uses."""
    target = project_target(repo, branches)
    if target.value and target.value not in branches.targets:
        target = Sourced(
            None, f'there is no branch "{target.value}" ({target.source}); name one to merge into'
        )
    commit = target.value and commit_of(repo, branches, target.value)
    return target, commit or repo.head()


def _branch_notes(repo: Repo, branches: Branches, target: str | None, commit: str) -> Iterator[str]:
    if not branches.has_origin:
        yield "The repository has no origin, so the run ends ready, for you to merge by hand."
    elif not branches.reached:
        yield "origin did not answer, so this draft is as of the last fetch."
    if (mine := branches.local.get(target or "")) and not repo.is_ancestor(mine, commit):
        yield f"Your {target} has commits that origin lacks. The run starts from origin's, without them."


def _program_notes(fields: dict[str, Sourced]) -> Iterator[str]:
    for each in missing_programs({name: field.value for name, field in fields.items()}):
        yield f"{each.message}: {each.next_step}."


def _first_run_notes(repo: Repo) -> Iterator[str]:
    if not runs.count(runs.Filter(project=str(repo.project))):
        yield "This project has had no run yet. `helmctl doctor --rehearse` tries one for free."


def _flaky_notes(scope: Scope) -> Iterator[str]:
    tests = [test for each in inbox.measurements(scope) if (test := each.note.measured.get("flaky"))]
    if tests:
        more = f", and {len(tests) - 3} more" if len(tests) > 3 else ""
        yield f"Earlier runs found these tests flaky: {', '.join(tests[-3:])}{more}"


def _pays(policy: Policy) -> str:
    usual = who_pays(os.environ, default_route(policy)).description
    named = {
        policy.review.route,
        policy.last_attempt_route,
        *(stage.route for stage in policy.stages.values()),
    }
    others = {
        name: who_pays(os.environ, resolve(policy, name, os.environ)).description
        for name in policy.routes
        if name in named
    }
    return "; ".join(
        [usual, *(f"for the route {name}, {who}" for name, who in others.items() if who != usual)]
    )
