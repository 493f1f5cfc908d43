from pathlib import Path

import click

from helm_tools.cli.options import GroupWithExamples, chosen_repo, dir_option, subcommands
from helm_tools.cli.output import json_option, show
from helm_tools.shared.errors import HelmError
from helm_tools.shared.inside import require_person
from helm_tools.shared.paths import policy_file


@click.group(cls=GroupWithExamples)
def notify_command() -> None:
    """Try the notifications, or mute a project's.

    Examples:
      helmctl notify test
      helmctl notify mute --dir ~/shop
      helmctl notify unmute --dir ~/shop
    """


verb = subcommands(notify_command, dir_option, json_option)


@verb("test")
def test(folder: Path | None, as_json: bool) -> None:
    """Send a notice to the desktop and to each address in the policy, and say what became of it."""
    from helm_tools.chat.caller import room_of
    from helm_tools.chat.model import THE_PERSON
    from helm_tools.notify.channels import Notice, channels
    from helm_tools.notify.notices import is_muted, send

    require_person("notify test")
    project = room_of(THE_PERSON, folder)
    if not (to := channels()):
        raise HelmError(
            "there is nowhere to send a notice: no desktop, and no `notify` in the policy",
            f"add `notify: [ADDRESS]`, with an Apprise address, to {policy_file()}",
            code="no_channel",
        )
    faults = send(Notice("Helm test", "Notices reach you here when a run needs you."), to)
    muted = project is not None and is_muted(project)
    results = [{"channel": label, "sent": not fault, "fault": fault} for label, fault in faults.items()]
    lines = [f"{label}: {fault or 'sent'}" for label, fault in faults.items()]
    if muted:
        lines.append(f"{project} is muted, so its runs send nothing until `helmctl notify unmute`.")
    show({"muted": muted, "channels": results}, lines, as_json)
    if any(faults.values()):
        raise SystemExit(1)


@verb("mute")
def mute(folder: Path | None, as_json: bool) -> None:
    """Send no notices for this project."""
    _switch(folder, as_json, muted=True)


@verb("unmute")
def unmute(folder: Path | None, as_json: bool) -> None:
    """Send this project's notices again, from now on."""
    _switch(folder, as_json, muted=False)


def _switch(folder: Path | None, as_json: bool, *, muted: bool) -> None:
    from helm_tools.notify.notices import set_muted

    require_person("notify mute" if muted else "notify unmute")
    project = chosen_repo(folder).project
    set_muted(project, muted)
    text = f"Notices for {project} are {'muted' if muted else 'on'}."
    show({"project": str(project), "muted": muted}, text, as_json)
