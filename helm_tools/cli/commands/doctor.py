from pathlib import Path

import click

from helm_tools.cli.output import colour, json_option, print_json, printable
from helm_tools.cli.project import dir_option

GROUP = "Upkeep"


@click.command("doctor", epilog="Example: helmctl doctor --dir ~/shop")
@dir_option
@json_option
def command(folder: Path | None, as_json: bool) -> None:
    """Check the installation, the policy and a project's forge. It costs nothing.

    It exits 1 if a check fails. A warning is something that you may not have meant, and does not count.
    """
    import sys

    from helm_tools.doctor.checks import examine
    from helm_tools.git.repo import Repo

    findings = []
    for found in examine(Repo.containing(folder.expanduser()).path if folder else Path.cwd()):
        findings.append(found)
        if not as_json:
            word, fg = (
                ("warn", "yellow") if found.warning else ("ok  ", "green") if found.ok else ("FAIL", "red")
            )
            mark = colour(word, fg=fg)
            click.echo(f"{mark}  {found.name:8}  {printable(found.message)}")
            if found.next_step:
                click.echo(f"{'':16}{printable(found.next_step)}")
    healthy = all(found.ok for found in findings)
    if as_json:
        print_json({"ok": healthy, "checks": findings})
    sys.exit(0 if healthy else 1)
