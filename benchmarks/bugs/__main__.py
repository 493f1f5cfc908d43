"""Gives real upstream bugs to Helm and to plain Claude Code, and judges both by hidden tests.

Usage: python -m benchmarks.bugs (--model NAME | --scripted) [--usd N] [--repeat N] [BUG...]

With --model it uses your own Claude Code and login, spends money, and lets the model run commands as you.
"""

import argparse
import os
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks import proving
from benchmarks.bugs import rehearsal
from benchmarks.bugs.catalogue import BUGS
from benchmarks.bugs.contest import CONTESTANTS, attempt, table
from benchmarks.chaos import scratch
from benchmarks.upstream.releases import PROJECTS, fetch


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--model", help="a real model, such as sonnet")
    model.add_argument("--scripted", action="store_true", help="check the wiring, at no cost")
    parser.add_argument("--usd", type=float, default=5, help="the cap on each attempt; 5 by default")
    parser.add_argument("--repeat", type=int, default=1, help="attempts at each bug by each")
    parser.add_argument("bugs", nargs="*", help=", ".join(BUGS))
    chosen = parser.parse_args()
    if unknown := set(chosen.bugs) - set(BUGS):
        parser.error(f"there is no bug {min(unknown)}; choose from {', '.join(BUGS)}")
    return chosen


def main() -> None:
    chosen, cache = options(), proving.ROOT / ".tools/upstream"
    projects = {project.name: project for project in PROJECTS}
    cases = {
        name: bug.case(*(fetch(projects[bug.project], version, cache) for version in bug.versions))
        for name, bug in BUGS.items()
        if name in chosen.bugs or not chosen.bugs
    }
    folder = Path(tempfile.mkdtemp(prefix="helm-bugs-")).resolve()
    if chosen.scripted:
        scratch.enter(folder / "home")
    else:
        (folder / "policy.yaml").write_text("merge: when_clean\n")  # and none of your own routes
        os.environ.update(
            ANTHROPIC_MODEL=chosen.model,
            HELMCTL_HOME=str(folder / "state"),
            HELMCTL_POLICY=str(folder / "policy.yaml"),
            PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        )
    results = {who: [] for who in CONTESTANTS}
    for number, (name, case) in enumerate(list(cases.items()) * chosen.repeat):
        case.check()
        for who, contestant in CONTESTANTS.items():
            with rehearsal.model(case, honest=number % 2 == 0) if chosen.scripted else nullcontext():
                result = attempt(contestant, case, Path(tempfile.mkdtemp(dir=folder)), chosen.usd)
            results[who].append(result)
            print(f"{name}, {who}: {result}", file=sys.stderr)
    print(f"The checkouts and logs are in {folder}", file=sys.stderr)
    print(table(results))


main()
