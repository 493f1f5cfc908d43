import sys
from pathlib import Path

import click

from helm_tools.cli.options import dir_option, files, text_of
from helm_tools.cli.output import json_option, print_json, say, show, warn

GROUP = "Everyday"
DRAFT = """\b
Examples:
  helmctl packet draft "Reject emails without a domain" --dir ~/shop > packet.yaml
  helmctl packet draft "Fix the rounding of totals" | helmctl run -
"""
CHECK = """\b
Examples:
  helmctl packet check packet.yaml
  helmctl packet check - --json < packet.yaml
"""


@click.group("packet", epilog=DRAFT + "  helmctl packet check packet.yaml")
def command() -> None:
    """Draft a packet from a sentence, or check one."""


@command.command(epilog=DRAFT)
@click.argument("task", nargs=-1, required=True, metavar="TASK")
@dir_option
@json_option
def draft(task: tuple[str, ...], folder: Path | None, as_json: bool) -> None:
    """Infer a packet for TASK, and say where each field came from.

    A TASK of - is read from standard input. Nothing is started or spent.
    """
    from helm_tools.draft.model import draft_json, draft_yaml
    from helm_tools.draft.packet import draft_packet

    drafted = draft_packet(text_of(task), folder or Path())
    if as_json:
        print_json(draft_json(drafted))
        return
    say(draft_yaml(drafted).removesuffix("\n"))
    if not sys.stdout.isatty():  # where the draft goes to a file, nobody may read its comments
        warn(drafted.warnings)
    if drafted.missing:
        say(f"Not inferred: {', '.join(drafted.missing)}. Fill that in before you run the packet.", err=True)


@command.command(epilog=CHECK)
@click.argument("file", shell_complete=files)
@json_option
def check(file: str, as_json: bool) -> None:
    """Validate a packet and, with --json, print it in normal form.

    A FILE of - is standard input. `run` also checks the repository, the branches and the logins.
    """
    from helm_tools.draft.cautions import cautions_for
    from helm_tools.draft.model import terms
    from helm_tools.packet.load import load_packet, normal_form
    from helm_tools.policy.authority import authority
    from helm_tools.policy.load import load_policy
    from helm_tools.run.context import files_named

    packet = load_packet(file)
    granted = authority(packet, load_policy())
    files_named(packet)
    warn(cautions_for(packet))
    valid = f"The packet is valid: {packet.branch_name} into {packet.pr_target}, in {packet.project_dir}"
    show(normal_form(packet), [valid, *terms(granted), *granted.notes], as_json)
