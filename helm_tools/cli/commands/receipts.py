import sys
from dataclasses import asdict
from pathlib import Path

import click

from helm_tools.cli.options import run_argument
from helm_tools.cli.output import json_option, print_json, say
from helm_tools.run import registry

GROUP = "Checking"


@click.command("receipts", epilog="Example: helmctl receipts shop-7f3a")
@run_argument
@json_option
def command(name: str, as_json: bool) -> None:
    """Show what Helm itself ran for a run. Exits 1 if a receipt no longer resolves."""
    from helm_tools.git.repo import Repo
    from helm_tools.proof.receipts import receipt_problem, receipts_of
    from helm_tools.proof.report import receipts_text

    run_id = registry.find(name)
    repo, receipts = Repo(Path(registry.status_of(run_id)["project"])), receipts_of(run_id)
    problems = [receipt_problem(repo, receipt) for receipt in receipts]
    if as_json:
        pairs = zip(receipts, problems, strict=True)
        print_json([asdict(each) | {"resolves": not problem, "problem": problem} for each, problem in pairs])
    else:
        say(receipts_text(repo, receipts) if receipts else f"{run_id} has no receipts.")
    sys.exit(1 if any(problems) else 0)
