"""A `project_dir` that is a folder inside a checkout. The run still gets the whole repository."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.packet.model import Packet
from helm_tools.run.draft.tree import Tree
from helm_tools.shared.errors import BadInput

MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "go.mod"),
    *("Cargo.toml", "Makefile", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json"),
)


def rooted(packet: Packet, target: str) -> Packet:
    """The same packet, for commands and agents that start at the worktree's root."""
    given = Path(packet.project_dir)
    repo = Repo.containing(given)
    folder = Repo(given).git("rev-parse", "--show-prefix").rstrip("/")
    if not folder:
        return packet
    tree = Tree(repo, target, f"{folder}/")
    if not tree.files:  # such as a new project in a home folder that is itself a repository
        message = f"project_dir: {given} is inside {repo.path}, whose {packet.pr_target} has no file in it"
        next_step = f"commit and push the folder, or `git init` it, or set project_dir: {repo.path}"
        raise BadInput(message, next_step, code="no_project")
    has_manifest = tree.first(*MANIFESTS) is not None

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
        teardown_command=packet.teardown_command and moved(packet.teardown_command),
    )
