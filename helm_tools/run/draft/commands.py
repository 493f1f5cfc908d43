"""Infers the test and set-up commands from whichever languages the project has."""

import re
import shlex
from dataclasses import replace

from helm_tools.run.draft.node import node_commands
from helm_tools.run.draft.python import python_commands
from helm_tools.run.draft.tree import Commands, Tree


def infer_commands(tree: Tree) -> Commands | None:
    """A language's own runner is preferred to Make, as Helm knows what it needs and can read its results."""
    found = [each for infer in (python_commands, node_commands, _go, _rust) if (each := infer(tree))]
    make = _make(tree)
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


def _go(tree: Tree) -> Commands | None:
    if "go.mod" not in tree.files:
        return None
    download = "go.sum" in tree.files and "vendor/modules.txt" not in tree.files
    return Commands(
        "go test ./...", "go.mod is Go's", "go mod download" if download else None, "go.sum is Go's"
    )


def _rust(tree: Tree) -> Commands | None:
    if "Cargo.toml" not in tree.files:
        return None
    workspace = " --workspace" if tree.manifest("Cargo.toml", "workspace") is not None else ""
    fetch = "cargo fetch --locked" if "Cargo.lock" in tree.files else None
    return Commands(
        f"cargo test{workspace} --no-fail-fast", "Cargo.toml is Rust's", fetch, "Cargo.lock is Rust's"
    )


def _make(tree: Tree) -> Commands | None:
    name = tree.first("GNUmakefile", "makefile", "Makefile")
    rules = re.findall(r"^([\w./ -]+):(?!:?=)", tree.text(name), re.MULTILINE) if name else []
    targets = {target for rule in rules for target in rule.split()}
    test = next((target for target in ("test", "tests", "check") if target in targets), None)
    if not test:
        return None
    # Not `install`: by custom that puts the product on the system.
    setup = next((target for target in ("setup", "deps", "bootstrap") if target in targets), None)
    return Commands(f"make {test}", f"a target in {name}", setup and f"make {setup}", f"a target in {name}")
