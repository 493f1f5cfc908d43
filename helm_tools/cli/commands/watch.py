import sys

import click

from helm_tools.cli.following import Amount
from helm_tools.cli.intake import pass_on_news, stop_on_signals
from helm_tools.cli.output import json_option, log, show
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person
from helm_tools.shared.paths import policy_file

GROUP = "Intake"
EXAMPLES = """\b
Examples:
  helmctl watch
  helmctl watch --once --json

\b
In the policy:
  watch:
    - {project_dir: ~/shop, label: helm}
"""


@click.command("watch", epilog=EXAMPLES)
@click.option("--once", is_flag=True, help="Poll once. Exit with 1 if a project or an issue failed.")
@click.option(
    "--interval",
    type=Amount("seconds"),
    default=60,
    metavar="S",
    help="Seconds between polls; 60 if not given.",
)
@json_option
def command(once: bool, interval: float, as_json: bool) -> None:
    """Start a run for each issue that someone trusted labels.

    Removing the label, or closing the issue, stops its run. `helmctl serve` does this too.
    """
    from helm_tools.intake import jobs, links, serve, watch
    from helm_tools.policy.load import load_policy

    require_person("watch")
    if as_json and not once:
        raise BadInput("--json prints one value, and `watch` does not end", "add --once")
    if not (watched := load_policy().watch) and not links.open_on_issues():
        next_step = f"add `watch: [{{project_dir: ~/shop}}]` to {policy_file()}"
        raise BadInput("the policy lists no project to watch", next_step, code="nothing_watched")
    if not once:
        stop = stop_on_signals()
        log(f"watching {', '.join(f'{entry.project_dir} ({entry.label})' for entry in watched)}")
        jobs.repeat([serve.polling(interval)], stop, log)
        return
    outcomes = list(watch.poll())
    pass_on_news()
    show(outcomes, "\n".join(map(str, outcomes)) or "Nothing new.", as_json)
    sys.exit(any(outcome.action == "failed" for outcome in outcomes))
