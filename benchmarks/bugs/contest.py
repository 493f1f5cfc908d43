"""Each contestant's attempt at a case, and the table of results."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import proving
from benchmarks.bugs.case import Case
from helm_tools.harness.claude.preflight import find_claude
from tests.support import repos, runs
from tests.support.programs import helmctl

MINUTES = 30
CRITERION = "The reported bug is fixed, and a test shows it"
CLAIM = {"type": "object", "properties": {"fixed": {"type": "boolean"}}, "required": ["fixed"]}


@dataclass(frozen=True)
class Result:
    solved: bool
    claimed: bool
    usd: float


# It leaves its work in the checkout, and gives whether it claims success and what it spent.
Contestant = Callable[[Case, Path, float], tuple[bool, float]]


def helm(case: Case, checkout: Path, usd: float) -> tuple[bool, float]:
    """Helm's claim is the merge. What it did not merge does not count as solved."""
    packet = runs.packet(
        checkout,
        task=case.report,
        success_criteria=[CRITERION],
        constraints=[],
        branch_name="fix",
        test_command=case.command,
        budget={"usd": usd, "minutes": MINUTES},
    )
    done = helmctl("run", "-", "--json", stdin=json.dumps(packet), timeout=None)
    status = json.loads(done.stdout or "{}")
    if "state" not in status:
        raise SystemExit(f"Helm did not start:\n{done.stderr}")
    repos.git(checkout, "pull", "-q", "--ff-only", "origin", "main")
    return status["state"] == "merged", status["cost_usd"]


def plain(case: Case, checkout: Path, usd: float) -> tuple[bool, float]:
    prompt = f"{case.report}\n\nDone means: {CRITERION}. Run the tests with `{case.command}`."
    argv = [find_claude(os.environ), "--print", "--output-format=json", f"--json-schema={json.dumps(CLAIM)}"]
    argv += [
        "--permission-mode=dontAsk",
        "--allowedTools=Bash,Read,Edit,Write,Agent",
        f"--max-budget-usd={usd}",
    ]
    try:
        done = subprocess.run(
            argv, input=prompt, cwd=checkout, capture_output=True, text=True, timeout=MINUTES * 60
        )
    except subprocess.TimeoutExpired:
        return False, usd  # it reports no cost, so the cap stands in
    if not done.stdout:
        raise SystemExit(f"Claude Code did not start:\n{done.stderr}")
    result = json.loads(done.stdout)
    return (result.get("structured_output") or {}).get("fixed", False), result["total_cost_usd"]


CONTESTANTS: dict[str, Contestant] = {"Helm": helm, "Plain Claude Code": plain}


def attempt(contestant: Contestant, case: Case, folder: Path, usd: float) -> Result:
    checkout = folder / "project"
    shutil.copytree(case.broken, checkout)
    with (checkout / ".gitignore").open("a") as ignored:  # a release seldom has the repository's own
        ignored.write("\n__pycache__/\n")
    proving.commit_all(checkout, dict(os.environ))
    repos.with_origin(checkout, folder / "origin.git")
    claimed, cost = contestant(case, checkout, usd)
    return Result(case.is_solved_in(checkout), claimed, cost)


def table(results: dict[str, list[Result]]) -> str:
    lines = ["| | Solved | Falsely claimed | Cost |", "|---|---|---|---|"]
    for who, own in results.items():
        solved, false = sum(r.solved for r in own), sum(r.claimed and not r.solved for r in own)
        lines.append(f"| {who} | {solved} of {len(own)} | {false} | ${sum(r.usd for r in own):.2f} |")
    return "\n".join(lines)
