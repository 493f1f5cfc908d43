"""A project's test and set-up commands: inferred from its languages, or as Helm saw them work."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from helm_tools.draft.model import Sourced
from helm_tools.git.repo import Repo
from helm_tools.languages import LANGUAGES
from helm_tools.languages.common.project import Commands, Tree
from helm_tools.languages.make import make_commands
from helm_tools.memory import inbox
from helm_tools.memory.model import Entry
from helm_tools.memory.scope import Scope
from helm_tools.packet.model import Packet
from helm_tools.shared.errors import BadInput
from helm_tools.shared.stops import Stop

_PROJECT_FILES = [name for language in LANGUAGES for name in language.project_files]


def infer_commands(tree: Tree) -> Commands | None:
    """A language's own runner is preferred to Make, as Helm knows what it needs and can read its results."""
    inferred = [each for language in LANGUAGES if (each := language.infer_commands(tree))]
    found = [each for each in inferred if not (each.incidental and tree.first(*_PROJECT_FILES))]
    make = make_commands(tree)
    if not found:
        return make and _in_folder(make, tree.folder)
    # One language's suite alone would be blind to a change in another.
    tests = [make] if make and len(found) > 1 else found
    commands = Commands(
        " && ".join(each.test for each in tests),
        "; ".join(each.test_source for each in tests)
        + (f" (or: {make.test})" if make and make not in tests else ""),
        " && ".join(each.setup for each in found if each.setup) or None,
        "; ".join(each.setup_source for each in found if each.setup),
    )
    return _in_folder(commands, tree.folder)


def _in_folder(commands: Commands, folder: str) -> Commands:
    cd = f"cd {shlex.quote(folder.rstrip('/'))} && " if folder else ""
    return replace(commands, test=cd + commands.test, setup=commands.setup and cd + commands.setup)


def with_measured(inferred: dict[str, Sourced], tree: Tree) -> dict[str, Sourced]:
    """Commands that have worked beat a guess, unless they would run fewer tests than it."""
    known = {each.note.subject: each for each in inbox.measurements(Scope(tree.repo)) if _fits(each, tree)}
    guess = inferred["test_command"].value
    entry = known.get(inbox.WHOLE_SUITE) or (None if guess else known.get(inbox.SOME_TESTS))
    if entry is None or (guess and _narrows(entry.note.measured["test_command"], guess)):
        return inferred
    last = next(each for each in reversed(entry.evidence) if each.supports and each.source.run)
    source = f"Helm measured it in the run {last.source.run}: {last.remark} (memory {entry.id})"
    if guess not in (None, entry.note.measured["test_command"]):
        source += f"; the repository suggests: {guess}"
    return {name: Sourced(command, source) for name, command in entry.note.measured.items()}


def _fits(entry: Entry, tree: Tree) -> bool:
    return all(any(f"{file}/".startswith(f"{name}/") for file in tree.files) for name in entry.files)


def _narrows(command: str, whole: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(whole)}(?: -\S+)* [^-&;|\d][^&;|]*", command))


def rooted(packet: Packet, target: str) -> Packet:
    """For a `project_dir` inside a checkout: the same packet, for a run that starts at the top."""
    given = Path(packet.project_dir)
    repo = Repo.containing(given)
    folder = Repo(given).git("rev-parse", "--show-prefix").rstrip("/")
    if not folder:
        return packet
    tree = Tree(repo, target, f"{folder}/")
    if not tree.files:  # such as a new project in a home folder that is itself a repository
        message = f"project_dir: {given} is inside {repo.path}, whose {packet.pr_target} has no file in it"
        next_step = f"commit and push the folder, or `git init` it, or set project_dir: {repo.path}"
        raise BadInput(message, next_step, code=Stop.NO_PROJECT)
    has_manifest = tree.first(*_PROJECT_FILES, "Makefile") is not None

    def moved(command: str) -> str:
        names_folder = re.search(rf"(?<![\w.-]){re.escape(folder)}(?![\w.-])", command)
        names_file = any(word.removeprefix("./") in tree.files for word in command.split())
        stays = command == "none" or names_folder or not (has_manifest or names_file)
        return command if stays else f"cd {shlex.quote(folder)} && {command}"

    return replace(
        packet,
        context=(*packet.context, f"The task was given for the folder `{folder}/` of this repository."),
        test_command=moved(packet.test_command),
        quick_test_command=packet.quick_test_command and moved(packet.quick_test_command),
        setup_command=packet.setup_command and moved(packet.setup_command),
        lint_commands=tuple(map(moved, packet.lint_commands)),
        teardown_command=packet.teardown_command and moved(packet.teardown_command),
    )
