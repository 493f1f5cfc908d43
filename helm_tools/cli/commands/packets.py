"""Commands that draft a packet, check it, and start its run."""

import os
import shlex
import sys
from pathlib import Path

import click

from helm_tools.cli.following import announce_and_submit, follow_and_exit
from helm_tools.cli.options import GroupWithExamples, WithExamples, detach_option, dir_option, files, text_of
from helm_tools.cli.output import json_option, print_json, say, show, warn
from helm_tools.shared.errors import BadInput
from helm_tools.shared.inside import require_person


@click.group(cls=GroupWithExamples)
def packet_command() -> None:
    """Draft a packet from a sentence, or check one.

    Examples:
      helmctl packet draft "Reject emails without a domain" --dir ~/shop > packet.yaml
      helmctl packet draft "Fix the rounding of totals" | helmctl run -
      helmctl packet check packet.yaml
    """


@packet_command.command(cls=WithExamples)
@click.argument("task", nargs=-1, required=True, metavar="TASK")
@dir_option
@json_option
def draft(task: tuple[str, ...], folder: Path | None, as_json: bool) -> None:
    """Infer a packet for TASK, and say where each field came from.

    A TASK of - is read from standard input. Nothing is started or spent.

    Examples:
      helmctl packet draft "Reject emails without a domain" --dir ~/shop > packet.yaml
      helmctl packet draft "Fix the rounding of totals" | helmctl run -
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


@packet_command.command(cls=WithExamples)
@click.argument("file", shell_complete=files)
@json_option
def check(file: str, as_json: bool) -> None:
    """Validate a packet and, with --json, print it in normal form.

    A FILE of - is standard input. `run` also checks the repository, the branches and the logins.

    Examples:
      helmctl packet check packet.yaml
      helmctl packet check - --json < packet.yaml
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


@click.command(cls=WithExamples)
@click.argument("file", shell_complete=files)
@click.option("--fleet", is_flag=True, help="Hand it to the fleet that the policy names.")
@detach_option
@json_option
def run_command(file: str, fleet: bool, detach: bool, as_json: bool) -> None:
    """Start a run from a packet, and follow it.

    FILE is a packet in YAML or JSON, or - for standard input. Ctrl-C stops the following, not the run.

    Examples:
      helmctl run packet.yaml
      helmctl packet draft "Reject emails without a domain" | helmctl run - --detach

    Exit codes: 0 merged, ready or unchanged; 2 bad input; 3 it needs you; 4 cancelled.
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
