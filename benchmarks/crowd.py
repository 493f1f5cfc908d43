"""Twenty runs, started at once on one repository, through the real command line and real Claude Code.

Usage: python -m benchmarks.crowd [RUNS [PLACES]]

Each run adds a script and its test. PLACES is `limits.parallel_runs`; the default policy has 4.
"""

import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.chaos import judge, scratch, stories
from benchmarks.chaos.havoc import survivors
from helm_tools.run import follow
from helm_tools.run.folders import Folders
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import helmctl

LONGEST_SECONDS = 3600


def add_a_part(request):
    if request.turn:
        return runs.CHANGED
    n = re.search(r"Add part (\d+)", request.text)[1]
    return runs.committing({f"part{n}.sh": f"echo {n}\n", f"tests/{n}.sh": f'[ "$(sh part{n}.sh)" = {n} ]\n'})


def start(checkout, n):
    own = {"task": f"Add part {n}", "branch_name": f"part-{n}", "test_command": stories.SUITE}
    packet = json.dumps(runs.packet(checkout, quick=True, **own))
    done = helmctl("run", "-", "--detach", "--json", stdin=packet, timeout=LONGEST_SECONDS)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["id"]


def crowd(folder, count):
    checkout = runs.project(folder, stories.FILES)
    with scripted_model({"implementation": add_a_part}), ThreadPoolExecutor(count) as pool:
        ids = list(pool.map(lambda n: start(checkout, n), range(count)))
        ends = [follow.follow(each, LONGEST_SECONDS, lambda _: None) for each in ids]
        leftovers = survivors()
    for each in ids:
        shutil.rmtree(Folders.of(each).temp, ignore_errors=True)
    target = folder / "target"
    repos.git(folder, "clone", "-q", "-b", "main", folder / "origin.git", target)
    landed = repos.git(target, "rev-list", "--first-parent", "--min-parents=1", "main").split()
    print(dict(Counter((end["escalation"] or {}).get("message", end["state"]) for end in ends)))
    return {
        "each run merged, once": sorted(landed) == sorted(end["merged_commit"] or "" for end in ends),
        "the target has every part": len(list(target.glob("part*.sh"))) == count,
        "the target passes its suite": judge.passes(target),
        "no run was restarted": not re.search("was gone|ended early", runs.log_of(None)),
        "no branch is left": len(repos.git(checkout, "ls-remote", "--heads", "origin").splitlines()) == 1,
        "no worktree is left": len(repos.git(checkout, "worktree", "list").splitlines()) == 1,
        "no process is left": not leftovers,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="crowd-") as place:
        scratch.enter(Path(place, "home").resolve())
        if sys.argv[2:]:
            runs.set_policy(limits={"parallel_runs": int(sys.argv[2])})
        results = crowd(Path(place).resolve(), int(sys.argv[1]) if sys.argv[1:] else 20)
        for claim, holds in results.items():
            print(f"{claim}: {'yes' if holds else 'NO'}")
        sys.exit(0 if all(results.values()) else runs.all_logs())
