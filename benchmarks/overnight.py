"""Leaves a plan alone, and checks what has become of it. Claude Code is real; the model is scripted.

    .venv/bin/python -m benchmarks.overnight changelog [--tasks N]
    .venv/bin/python -m benchmarks.overnight stack [--tasks N]

changelog: each task adds a line at the top of one changelog, and merges by itself into a local origin.
stack: a stacked plan with a diamond and `merge: ask`, on a real Gitea with squash merges. Once all is ready,
each task is approved with the command that `helmctl epic` shows for it. Neither is part of CI.
"""

import argparse
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.epic_setting import conclude, scratch_setting
from helm_tools.demo.script import bash
from helm_tools.forge.address import pull_number
from helm_tools.intake.epics.view import all_epics
from tests.intake.steps import builds_its_part, plan_of_parts
from tests.support import runs
from tests.support.forges import OWNER, project_on
from tests.support.model import scripted_model
from tests.support.repos import git

# The first four make a diamond. Any number from the start is a plan.
GRAPH = {"a": "", "b": "a", "c": "a", "d": "bc", "e": "d", "f": "", "g": "f", "h": "g", "i": "", "j": "i"}
GRAPH |= {"k": "hj", "l": ""}
PARALLEL = 4
PATIENCE_SECONDS = 3600
KEEP_BOTH = "grep -vE '^(<{7}|={7}|>{7})' CHANGELOG.md > .kept; mv .kept CHANGELOG.md"


def at_rest():
    """It only reads the store, so nothing but the plan itself moves the plan on."""
    deadline, last = time.monotonic() + PATIENCE_SECONDS, None
    while runs.processes_of():
        assert time.monotonic() < deadline, runs.all_logs()
        if (states := " ".join(child.state for child in all_epics()[0].children)) != last:
            print(time.strftime("%H:%M:%S"), last := states, flush=True)
        time.sleep(2)
    return all_epics()[0]


def adds_a_line(request):
    if request.turn:
        return runs.CHANGED
    if asked := re.search(r"`git merge ([0-9a-f]{7,})`", request.text):
        return bash(f"git merge --no-edit {asked[1]} || {{ {KEEP_BOTH}; git commit -qam Merge; }}")
    name = re.search(r"Build part (\w+)", request.text)[1]
    line = f"{{ echo '- Part {name}'; cat CHANGELOG.md; }} > .new; mv .new CHANGELOG.md\n"
    [call] = builds_its_part(request).blocks
    return bash(line + call["input"]["command"])


def target_history(site):
    """Each commit at which the target stood, oldest first: what it added, and whether the suite passes."""
    clone, found = site.checkout("main"), []
    for commit in tips(site, clone):
        git(clone, "checkout", "-q", commit)
        parts = {path.stem.removeprefix("part_") for path in clone.glob("part_*.py")}
        found.append((parts, subprocess.run(shlex.split(runs.TEST_COMMAND), cwd=clone, capture_output=True)))
    return [(parts, suite.returncode == 0) for parts, suite in found]


def tips(site, clone):
    """A fast-forward leaves no trace in the first parents, so a local origin's reflog is asked."""
    if site.kind == "local":
        return git(origin_of(site), "reflog", "--format=%H", "main").split()[::-1]
    return git(clone, "rev-list", "--first-parent", "--reverse", "HEAD").split()[1:]


def origin_of(site):
    return Path(git(site.project, "remote", "get-url", "origin"))


def changelog(folder, names):
    files = runs.FILES | {"CHANGELOG.md": "- The first release\n"}
    policy = {"limits": {"parallel_runs": PARALLEL}}
    with (
        project_on("local", folder, files, policy) as site,
        scripted_model({"implementation": adds_a_line}) as model,
    ):
        git(origin_of(site), "config", "core.logAllRefUpdates", "true")
        runs.ask("epic", plan_of_parts(site.project, dict.fromkeys(names, "")), "--accept", "--detach")
        epic, history = at_rest(), target_history(site)
        repairs = sum(each.visit > 0 and each.turn == 0 for each in model.requests_of("implementation"))
        lines = site.read("main", "CHANGELOG.md").splitlines()[:-1]
        print(runs.helmctl("news").stdout, f"{repairs} conflict repairs", sep="")
        return {
            "all merged": [child.state for child in epic.children] == ["merged"] * len(names),
            "each line once": sorted(lines) == [f"- Part {name}" for name in names],
            f"at most {len(names) - 1} conflict repairs": repairs < len(names),
            "every tip of the target green": [green for _, green in history] == [True] * len(names),
        }


def stack(folder, names):
    graph, policy = {name: GRAPH[name] for name in names}, {"limits": {"parallel_runs": PARALLEL}}
    script = {"implementation": builds_its_part}
    with project_on("gitea", folder, runs.FILES) as site, scripted_model(script) as model:
        site.forges[site.server.host]["merge_method"] = "squash"
        site.write_policy(policy)
        runs.ask("epic", plan_of_parts(site.project, graph, merge="ask", stack=True), "--accept", "--detach")
        morning, reviews = at_rest(), len(model.requests_of("review"))
        print(runs.helmctl("news").stdout)
        results = {
            "all ready, with nobody there": [it.state for it in morning.children] == ["ready"] * len(names),
            "nothing merged yet": target_history(site) == [],
            "each pull request shows only its own change": all(
                files_of(site, child) == [f"part_{child.key}.py", f"test_{child.key}.py"]
                for child in morning.children
            ),
        }
        if not all(results.values()):
            return results
        for key in morning.approval_order:
            command = next(child.next_action for child in all_epics()[0].children if child.key == key)
            runs.ask(*shlex.split(command)[1:], timeout=PATIENCE_SECONDS)
            epic = at_rest()
        history, order = target_history(site), morning.approval_order
        return results | {
            "all merged": epic.state == "done",
            "one commit each, in the order of approval": [parts for parts, _ in history]
            == [set(order[: at + 1]) for at in range(len(names))],
            "every tip of the target green": all(green for _, green in history),
            "no second review": len(model.requests_of("review")) == reviews,
        }


def files_of(site, child):
    listed = site.call(OWNER, "GET", f"/pulls/{pull_number(child.pr_url)}/files") if child.pr_url else []
    return sorted(each["filename"] for each in listed)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", choices=["changelog", "stack"])
    parser.add_argument(
        "--tasks", type=int, default=len(GRAPH), choices=range(1, len(GRAPH) + 1), metavar="N"
    )
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, scratch_setting(Path(folder)):
        results = {"changelog": changelog, "stack": stack}[asked.case](
            Path(folder), list(GRAPH)[: asked.tasks]
        )
        conclude(results)


if __name__ == "__main__":
    main()
