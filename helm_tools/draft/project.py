"""A project's commands: its defaults, then what Helm saw work, then its CI, then its manifests."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from helm_tools.draft.ci import local
from helm_tools.draft.ci.choose import Choice, Known, Lint, choose
from helm_tools.draft.ci.kinds import Kind
from helm_tools.draft.ci.model import NotRun
from helm_tools.draft.commands import infer_commands, with_measured
from helm_tools.draft.model import Sourced
from helm_tools.languages.common.project import Commands, Tree

_NO_TESTS = "no tests were found; give the command that runs them, or none to go without proof"
_NOT_TAKEN = {
    Kind.TEST: "it is another run of tests, and Helm takes one",
    Kind.LINT: "a drafted command runs that linter",
}
_MAKES_ITS_OWN_ENVIRONMENT = {"uv", "uvx", "tox", "nox", "hatch", "pip", "pip3"}


@dataclass(frozen=True)
class ProjectCommands:
    fields: dict[str, Sourced]  # by packet field; `defaults` is not among them
    not_run: tuple[NotRun, ...]
    warnings: tuple[str, ...]


def project_commands(tree: Tree, folder: Path, defaults: Mapping[str, Sourced]) -> ProjectCommands:
    """`folder` is where the person is: its manifests count if the top of the repository has none."""
    guess, is_part = infer_commands(tree), False
    if not guess and folder != tree.repo.path and folder.is_relative_to(tree.repo.path):
        guess = infer_commands(Tree(tree.repo, tree.commit, f"{folder.relative_to(tree.repo.path)}/"))
        is_part = guess is not None
    ci = choose(tree, str(folder.relative_to(tree.repo.path)) if is_part else ".")
    found = _from_ci(ci, guess, tree)
    doubts = ci.doubts
    if not found:
        doubts = doubts or [each.not_run(_why_not(each)) for each in ci.tests if each.is_a(Kind.TEST)][:1]
        ci = replace(ci, installs=[], tests=[])
    fields = _fields(found or guess, doubts if not found else [], defaults)
    chosen = fields if "test_command" in defaults else with_measured(fields, tree)
    is_ours = "test_command" not in defaults and chosen["test_command"].value == fields["test_command"].value
    taken = [*ci.installs, *ci.tests] if is_ours else []
    lints = [] if "lint_commands" in defaults else [each for each in ci.lints if not _lacking(each)]
    chosen |= _lint_fields(lints, chosen.get("setup_command"), defaults.get("setup_command"), tree)
    taken += [each for lint in lints for each in (lint.check, *lint.installs, *lint.builds)]
    warnings = [*ci.unreadable, *(_warnings(doubts, found, guess, ci) if is_ours else ())]
    return ProjectCommands(chosen, tuple(_not_run(ci, taken, defaults)), tuple(warnings))


def _from_ci(ci: Choice, guess: Commands | None, tree: Tree) -> Commands | None:
    tests = [each for each in ci.tests if each.is_a(Kind.TEST)]
    if not tests or (guess and any(local.lacking_helpers(each.purpose.programs) for each in tests)):
        return None
    test = local.command_line([each.call for each in ci.tests], tree)
    setup = local.command_line([each.call for each in ci.installs], tree)
    source = _sources(ci.installs)
    programs = {name for each in (*ci.installs, *ci.tests) for name in each.purpose.programs}
    is_set_up = any(not local.installs_a_tool(each.call.text) for each in ci.installs)
    if guess and guess.setup and not is_set_up and not programs & _MAKES_ITS_OWN_ENVIRONMENT:
        # An action or an image has installed what CI's tests need. The overlay stands for a `.venv`.
        theirs = re.sub(r"^python3 -m venv .*\.venv/bin/", "", guess.setup)
        setup, source = _joined([setup, theirs]), "; ".join(filter(None, [source, guess.setup_source]))
        programs |= set(theirs.split()[:1])
    tools = local.tool_install(programs, setup, tree)
    source = "; ".join(filter(None, [source, (tools and "CI has a tool that this machine lacks") or ""]))
    return Commands(test, _sources(tests), _joined([*tools, setup]) or None, source)


def _joined(lines: list[str]) -> str:
    """Each starts at the top of the checkout."""
    lines = list(dict.fromkeys(filter(None, lines)))
    moves = (bool(re.search(r"(?:^|&& )cd ", line)) and line is not lines[-1] for line in lines)
    return " && ".join(f"({line})" if moved else line for line, moved in zip(lines, moves, strict=True))


def _sources(steps: list[Known]) -> str:
    return f"CI runs it at {'; '.join(dict.fromkeys(each.source for each in steps))}" if steps else ""


def _fields(
    found: Commands | None, refused: list[NotRun], defaults: Mapping[str, Sourced]
) -> dict[str, Sourced]:
    if refused and (not found or (found.test == refused[0].step and "test_command" not in defaults)):
        why = f"CI's tests are {refused[0]}; give a command that runs here, or none to go without proof"
        return {"test_command": Sourced(None, why)}
    if not found:
        return {"test_command": Sourced(None, _NO_TESTS)}
    fields = {"test_command": Sourced(found.test, found.test_source)}
    chosen = defaults.get("test_command", fields["test_command"]).value
    # An environment that Helm would make is of no use to a command that does not name it.
    is_needless = chosen == "none" or (".venv/" in found.test and ".venv/" not in chosen)
    if found.setup and not is_needless:
        fields["setup_command"] = Sourced(found.setup, found.setup_source)
    return fields


def _lacking(lint: Lint) -> list[str]:
    installs = " && ".join(each.call.text for each in lint.installs)
    return local.lacking_for(lint.check.call.text, lint.check.purpose.programs, installs)


def _lint_fields(
    lints: list[Lint], drafted: Sourced | None, given: Sourced | None, tree: Tree
) -> dict[str, Sourced]:
    """What the linters need joins a drafted set-up. One that the person gave stays as it is."""
    if not lints:
        return {}
    setup = given or drafted or Sourced("", "")
    commands, added, used = [], list[str](), []
    for lint in lints:
        had = _joined([setup.value, *([] if given else added)])
        installs = [each for each in lint.installs if not local.repeats(each.call, had)]
        needs = [local.beside_the_tests(local.command_line([each.call], tree)) for each in installs]
        programs = {name for each in (lint.check, *installs) for name in each.purpose.programs}
        if lint.installs:  # they bring the linter, at the project's version
            programs &= local.INSTALLERS
        needs = [*local.tool_install(programs, _joined([had, *needs]), tree), *needs]
        line = local.command_line([each.call for each in (*lint.builds, lint.check)], tree)
        commands.append(_joined([*needs, line]) if given else line)
        added += needs
        used += installs
    fields = {"lint_commands": Sourced(commands, _sources([lint.check for lint in lints]))}
    if added and not given:
        why = f"for the linters: {_sources(used) or 'a tool that this machine lacks'}"
        fields["setup_command"] = Sourced(
            _joined([setup.value, *added]), "; ".join(filter(None, [setup.source, why]))
        )
    return fields


def _why_not(known: Known) -> str:
    return f"this machine lacks {', '.join(local.lacking_helpers(known.purpose.programs))}"


def _warnings(
    doubts: list[NotRun], found: Commands | None, guess: Commands | None, ci: Choice
) -> Iterator[str]:
    if found:
        yield from (
            f"The tests may need what CI does before them, and Helm will not: {each}" for each in doubts[:3]
        )
    elif guess and doubts:
        yield f"The test command is from the manifests, as Helm will not run CI's: {doubts[0]}"
    elif guess and ci.others:
        yield "Helm found no tests in CI, so the test command is from the manifests. Check it."


def _not_run(ci: Choice, taken: list[Known], defaults: Mapping[str, Sourced]) -> Iterator[NotRun]:
    """Once for each step, whatever its matrix. Another job's installs and builds are left unsaid."""
    lacking = {lint.check.call.text: names for lint in ci.lints if (names := _lacking(lint))}
    said = {str(each.call) for each in taken}
    variants: set[object] = {(each.call.place, each.purpose.through, each.purpose.kind) for each in taken}
    found = []
    for each in ci.others:
        kind, place = each.purpose.kind, each.call.place
        variant = (place, each.purpose.through or (each.call.text if kind is Kind.UNKNOWN else None), kind)
        is_given = {Kind.TEST: "test_command", Kind.LINT: "lint_commands"}.get(kind) in defaults
        reason = (
            f"this machine lacks {', '.join(lacking[each.call.text])}"
            if each.call.text in lacking
            else _NOT_TAKEN.get(kind)
        )
        if kind is Kind.TEST and not ci.tests:
            reason = "the test command is not from CI"
        if (reason or each.call.refusal) and not (is_given or str(each.call) in said or variant in variants):
            said.add(str(each.call))
            variants.add(variant)
            found.append((not each.is_a(Kind.LINT, Kind.TEST), each.not_run(reason or "")))
    yield from (each for _, each in sorted(found, key=lambda pair: (pair[0], pair[1].place)))
