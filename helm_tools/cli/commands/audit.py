import click

from helm_tools.cli.options import run_ids
from helm_tools.cli.output import json_option, show
from helm_tools.run import registry
from helm_tools.shared.inside import require_person

GROUP = "History"
EXAMPLES = """\b
Examples:
  helmctl audit verify
  helmctl audit verify --run shop-7f3a
  helmctl audit verify --head 412:9f2c41d07be3
"""


@click.group("audit", epilog=EXAMPLES)
def command() -> None:
    """Check that the event log was not changed."""


@command.command(epilog=EXAMPLES)
@click.option("--head", "heads", multiple=True, metavar="ID:HASH", help="A head that the log must hold.")
@click.option(
    "--run",
    "runs",
    multiple=True,
    metavar="RUN",
    help="Take one from this run's pull request.",
    shell_complete=run_ids,
)
@json_option
def verify(heads: tuple[str, ...], runs: tuple[str, ...], as_json: bool) -> None:
    """Name the first entry that was changed, removed or reordered, and exit 1 if there is one.

    This is local evidence, not a signature.
    """
    from helm_tools.history import audit, views

    given = [audit.parse_head(head) for head in heads]
    if runs:
        require_person("audit verify --run")  # it uses the person's login to the forge
    report = audit.verify(given + [audit.head_on_pull_request(registry.find(run)) for run in runs])
    show(report, views.audit_lines(report), as_json)
    raise SystemExit(0 if report.intact else 1)
