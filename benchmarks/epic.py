"""Takes a twelve-issue epic through a real Gitea, and checks what merged, in which order and how often.

    .venv/bin/python -m benchmarks.epic

The graph has a diamond, and a child that fails. After the third merge, `serve` and one supervisor are
killed, and `serve` is started again. Claude Code is real; the model is scripted. It is not part of CI.
"""

import os
import signal
import tempfile
import time
from pathlib import Path

from benchmarks.epic_setting import conclude, scratch_setting
from helm_tools.intake.epics.view import all_epics
from helm_tools.run import registry
from tests.intake.steps import builds_its_part, make_epic, run_ids, serving
from tests.support import runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.repos import git

GRAPH = {
    "a": [],
    "b": ["a"],
    "c": ["a"],
    "d": ["b", "c"],
    "broken": [],
    "f": ["broken"],
    "g": ["f", "a"],
    "h": [],
    "i": ["h"],
    "j": [],
    "k": ["j"],
    "l": ["h", "j"],
}
STOPPED = {"broken": "escalated", "f": "held", "g": "held"}
PATIENCE_SECONDS = 3600


def wait_for(probe):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, runs.all_logs()
        time.sleep(1)
    return found


def drive(site, parent, log):
    with serving(log) as server:
        flags = ["--test-command", runs.TEST_COMMAND, "--parallel", 4, "--accept", "--detach"]
        runs.ask("epic", site.issue_url(parent), "--dir", site.project, *flags, timeout=PATIENCE_SECONDS)
        wait_for(lambda: len(registry.statuses(["merged"])) >= 3)
        victim = wait_for(
            lambda: [each for each in registry.statuses(["running"]) if each["supervisor_pid"]]
        )[0]
        server.kill()
        os.kill(victim["supervisor_pid"], signal.SIGKILL)
        print(f"killed serve, and the supervisor of {victim['branch']} in {victim['stage']}", flush=True)
    with serving(log):
        wait_for(lambda: all_epics()[0].state != "running")
    wait_for(lambda: not runs.processes_of())


def checks(site, parent, numbers):
    states = {child.key: child.state for child in all_epics()[0].children}
    added = git(site.checkout("main"), "log", "--reverse", "--diff-filter=A", "--format=", "--name-only")
    order = [Path(name).stem.removeprefix("part_") for name in added.split() if name.startswith("part_")]
    wanted = [name for name in GRAPH if name not in STOPPED]
    print(f"merged in the order {' '.join(order)}")
    print("still open:", *(name for name, number in numbers.items() if site.issue_state(number) == "open"))
    return {
        "each child's state": all(
            states[f"#{n}"] == STOPPED.get(name, "merged") for name, n in numbers.items()
        ),
        "the right children, once each": sorted(order) == sorted(wanted),
        "prerequisites first": all(set(GRAPH[name]) <= set(order[:at]) for at, name in enumerate(order)),
        "one run each": len(run_ids()) == len(wanted) + 1,
        "one pull request each": [pull.state for pull in site.pulls()] == ["merged"] * len(wanted),
        "their issues closed": [name for name, n in numbers.items() if site.issue_state(n) == "closed"]
        == wanted,
        "one comment each": all(len(site.comments(numbers[name])) == 1 for name in [*wanted, "broken"]),
        "the parent open": site.issue_state(parent) == "open",
        "one summary": [f"{len(wanted)} of 12" in text for text in site.comments(parent)] == [True],
    }


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        scratch_setting(Path(folder)),
        project_on("gitea", Path(folder), runs.FILES) as site,
        scripted_model({"implementation": builds_its_part}),
    ):
        parent, numbers = make_epic(site, GRAPH)
        site.edit_issue(parent, body="Merge when clean: yes")
        drive(site, parent, log := Path(folder, "serve.log"))
        results = checks(site, parent, numbers)
        print(log.read_text(), site.comments(parent)[0], sep="\n")
        conclude(results)


if __name__ == "__main__":
    main()
