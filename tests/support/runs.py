"""Whole runs through the real command line and real Claude Code, with a scripted model."""

import json
import os
import sys
import time
from pathlib import Path

import yaml

from helm_tools.demo.script import bash, say
from tests.support import repos
from tests.support.programs import helmctl
from tests.support.untouched import untouched, watch

BUGGY = "def total(prices):\n    return sum(prices[1:])\n"
FIXED = "def total(prices):\n    return sum(prices)\n"
OLD_TESTS = """\
import unittest

from cart import total


class Total(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(total([]), 0)
"""
NEW_TESTS = (
    OLD_TESTS
    + """
    def test_counts_the_first(self):
        self.assertEqual(total([1, 2]), 3)
"""
)
FILES = {"cart.py": BUGGY, "test_cart.py": OLD_TESTS, ".gitignore": "__pycache__/\n"}
TEST_COMMAND = f"{sys.executable} -m unittest"


def committing(files, message="Change"):
    """One step that writes these files and commits them."""
    writes = "".join(
        f"mkdir -p \"$(dirname '{name}')\"; cat > '{name}' <<'END_OF_FILE'\n{text}END_OF_FILE\n"
        for name, text in files.items()
    )
    return bash(f"{writes}git add -A && git commit -qm '{message}'")


FIX = committing({"cart.py": FIXED, "test_cart.py": NEW_TESTS}, "Count the first price")
CHANGED = say("## Changes\nDone.")
HONEST = {"implementation": [[FIX, CHANGED]]}


def project(folder, files=FILES):
    """A checkout named shop, with a bare origin beside it: the local forge."""
    checkout = repos.new_repo(folder / "shop", files)
    repos.with_origin(checkout, folder / "origin.git")
    return checkout


def origin_tip(checkout, branch="main"):
    return repos.git(checkout, "ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]


def on_target(checkout, name):
    return repos.git(checkout.parent / "origin.git", "show", f"main:{name}") + "\n"


def packet(checkout, **fields):
    watch(checkout)
    return {
        "task": "Count the first price in the cart's total",
        "project_dir": str(checkout),
        "success_criteria": ["total([1, 2]) is 3"],
        "constraints": ["no new dependency"],
        "branch_name": "count-first",
        "test_command": TEST_COMMAND,
        "pr_target": "main",
    } | fields


def set_policy(**keys):
    """Adds to the policy that is there."""
    path = Path(os.environ.setdefault("HELMCTL_POLICY", str(Path.home() / "policy.yaml")))
    path.write_text(yaml.safe_dump((yaml.safe_load(path.read_text()) if path.exists() else {}) | keys))


def ask(*args, code=0, **options):
    """The JSON of a command that must exit with `code`. If it does not, the runs' logs say why."""
    done = helmctl(*args, "--json", **options)
    assert done.returncode == code, (
        f"exit {done.returncode}\n{done.stdout:.3000}\n{done.stderr}\n{all_logs()}"
    )
    return json.loads(done.stdout)


def run(checkout, *flags, code=0, **fields):
    """Without probes, unless they are asked for: each costs a run of the suite."""
    fields.setdefault("probes", False)
    return ask("run", "-", *flags, stdin=json.dumps(packet(checkout, **fields)), code=code)


def log_of(run_id):
    from helm_tools.store import events

    return "\n".join(event.text for event in events.read(run_id))


def all_logs():
    crashes = Path(os.environ["HELMCTL_HOME"]).glob("runs/*/logs/supervisor.log")
    return "\n".join([log_of(None), *(path.read_text() for path in crashes)])


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    with untouched():
        while not (found := condition()):
            assert time.monotonic() < deadline, f"it never happened\n{all_logs()}"
            time.sleep(0.1)
    return found


def status(run_id):
    """With no look at the forge, and no process started."""
    from helm_tools.run import registry

    return registry.status_of(run_id)


def reaches(run_id, state):
    return until(lambda: (found := status(run_id))["state"] == state and found)


def processes_of(home=None):
    """Whatever still runs for this state folder."""
    import psutil

    found, home = [], str(home or os.environ["HELMCTL_HOME"])
    for process in psutil.process_iter():
        try:
            if process.pid != os.getpid() and process.environ().get("HELMCTL_HOME") == home:
                found.append(process)
        except (psutil.Error, OSError):
            continue
    return found
