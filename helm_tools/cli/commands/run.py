import os
import shlex

import click

from helm_tools.cli.following import announce_and_submit, follow_and_exit
from helm_tools.cli.options import detach_option, files
from helm_tools.cli.output import json_option
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person

GROUP = "Everyday"
EXAMPLES = """\b
Examples:
  helmctl run packet.yaml
  helmctl packet draft "Reject emails without a domain" | helmctl run - --detach

\b
Exit codes: 0 merged, ready or unchanged; 2 bad input; 3 it needs you; 4 cancelled.
"""


@click.command("run", epilog=EXAMPLES)
@click.argument("file", shell_complete=files)
@click.option("--fleet", is_flag=True, help="Hand it to the fleet that the policy names.")
@detach_option
@json_option
def command(file: str, fleet: bool, detach: bool, as_json: bool) -> None:
    """Start a run from a packet, and follow it.

    FILE is a packet in YAML or JSON, or - for standard input. Ctrl-C stops the following, not the run.
    """
    from helm_tools.packet.load import load_packet
    from helm_tools.run.start import checked

    require_person("run")
    if _is_a_sentence(file):
        next_step = (
            f"for a task, draft a packet first: helmctl packet draft {shlex.quote(file)} | helmctl run -"
        )
        raise BadInput(f'there is no file "{file}"', next_step, code="bad_document")
    run = checked(load_packet(file), fleet=fleet)
    announce_and_submit(run, as_json=as_json)
    follow_and_exit(run.id, as_json=as_json, detach=detach)


def _is_a_sentence(file: str) -> bool:
    return " " in file and not file.endswith((".yaml", ".yml", ".json")) and not os.path.lexists(file)
