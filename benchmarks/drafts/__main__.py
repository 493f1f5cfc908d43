"""Scores drafts for real projects against labels, by comparing commands. It runs none of them.

Usage: python benchmarks/drafts --source ADDRESS_OR_FOLDER [--cache FOLDER] [OWNER/NAME...]

Each project is cloned from SOURCE/OWNER/NAME, and read at the commit in projects.toml.
"""

import argparse
import os
import re
import subprocess
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from helm_tools.draft.project import ProjectCommands, project_commands
from helm_tools.git.repo import Repo
from helm_tools.languages.common.project import Tree

PROJECTS = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
SET_ASIDE = list(PROJECTS)[2::3]


def verdict(draft: ProjectCommands, label: dict) -> str:
    """A linter that this machine lacks is right if the draft names its command and says so."""
    values = {name: field.value for name, field in draft.fields.items()}
    test, setup = values["test_command"], values.get("setup_command", "")
    drafted = values.get("lint_commands", [])
    lints = [*drafted, *(each.step for each in draft.not_run if "this machine lacks" in each.reason)]
    wanted = label.get("lint", [])
    missed = [each for each in wanted if not any(re.search(each, lint) for lint in lints)]
    has_extra = any(not any(re.search(each, lint) for each in wanted) for lint in drafted)
    runs = (
        test and re.search(label["test"], test) and all(re.search(e, setup) for e in label.get("setup", []))
    )
    if runs and not missed and not has_extra:
        return "right"
    is_named = all(any(re.search(each, step.step) for step in draft.not_run) for each in missed)
    return (
        "flagged" if (runs or not test or draft.warnings) and is_named and not has_extra else "silently wrong"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", required=True)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("names", nargs="*", metavar="OWNER/NAME")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROJECTS):
        parser.error(f"projects.toml has no {', '.join(sorted(unknown))}")
    scores = {"set aside": Counter(), "others": Counter()}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HELMCTL_HOME"] = f"{scratch}/state"  # with no memory of earlier runs
        for name in options.names or PROJECTS:
            folder = (options.cache or Path(scratch)).resolve() / name
            if not folder.exists():
                clone = ["git", "clone", "--quiet", "--no-checkout", f"{options.source}/{name}", folder]
                subprocess.run(clone, check=True)
            draft = project_commands(Tree(Repo(folder), PROJECTS[name]["commit"]), folder, {})
            result = verdict(draft, PROJECTS[name])
            scores["set aside" if name in SET_ASIDE else "others"][result] += 1
            print(f"{result:15}{name}")
            if result != "right":
                print(*(f"    {key}: {field.value}" for key, field in draft.fields.items()), sep="\n")
    for part, counts in scores.items():
        print(f"{part}: {counts.total()} projects; " + ", ".join(f"{n} {word}" for word, n in counts.items()))


main()
