import shlex
import shutil
import sys
from pathlib import Path

import click

from helm_tools.cli.following import follow_and_exit
from helm_tools.cli.intake import stop_on_signals
from helm_tools.cli.options import port_option
from helm_tools.cli.output import json_option, print_json, say
from helm_tools.run.state import ACTIVE
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import plugin_root, state_dir

INTRODUCTION = """\
The model is scripted: this needs no account and costs nothing. The API key
below is a dummy. Claude Code, its hooks, git and the tests are real. The model
will claim that the tests pass when they do not, and Helm will send it back.
"""
BOARD_INTRODUCTION = """\
The model is scripted and its prices are made up: this needs no account and
costs nothing. The runs are real. Soon one has merged, and others
wait for you to answer or approve them.
"""


@click.command(epilog="\b\nExamples:\n  helmctl demo\n  helmctl demo --web")
@click.option("--web", is_flag=True, help="Show the board, with several runs to act on, until Ctrl-C.")
@port_option
@json_option
def demo_command(web: bool, port: int | None, as_json: bool) -> None:
    """Watch a scripted model take a small bug to a merge, for free."""
    if web:
        _on_the_board(port, as_json)
    elif port is not None:
        raise click.UsageError("--port is for the board: add --web")
    else:
        _in_the_terminal(as_json)


def _on_the_board(port: int | None, as_json: bool) -> None:
    from helm_tools import web

    if not web.is_installed():
        raise HelmError("this installation has no board", web.HOW_TO_GET, code="no_board")
    from helm_tools.demo import showcase
    from helm_tools.demo.rehearsal import rehearsal
    from helm_tools.web.server import links_text, serving

    stop = stop_on_signals()
    with rehearsal(showcase.SCRIPT) as folder, serving(port=port, demo=True) as access:
        say(f"{BOARD_INTRODUCTION}\n{links_text(access)}\n\nCtrl-C ends the demo.", err=as_json)
        if as_json:
            links = {"link": access.link(access.owner), "read_only_link": access.link(access.reader)}
            print_json(links | {"home": state_dir()})
        showcase.perform(folder, stop, lambda line: say(line, err=as_json))
    say(f"The demo's open runs are cancelled. Its files are in {folder}.", err=as_json)


def _in_the_terminal(as_json: bool) -> None:
    from helm_tools.demo import shop
    from helm_tools.demo.rehearsal import rehearsal
    from helm_tools.run import control, registry
    from helm_tools.run.start import start

    with rehearsal(shop.SCRIPT) as folder:
        say(INTRODUCTION, err=as_json)
        run = start(shop.make_project(folder))
        try:
            follow_and_exit(run.id, as_json=as_json)
        finally:
            if registry.status_of(run.id)["state"] in ACTIVE:  # its model ends with this process
                control.cancel(run.id)
                say("The demo's run is cancelled.", err=True)
            elif registry.status_of(run.id)["pr_url"]:
                look = f"HELMCTL_HOME={shlex.quote(str(folder / 'state'))} {_as_typed()} open {run.id}"
                say(f"\nTo read its pull request: {look}", err=as_json)


def _as_typed() -> str:
    """The demo is often the first command, run by its path, before `helmctl` is on PATH."""
    paths = [Path(sys.argv[0]).absolute(), plugin_root() / "bin" / "helmctl"]
    found = [path for path in paths if path.name == "helmctl" and path.is_file()]
    return shlex.quote(str(found[0])) if found and not shutil.which("helmctl") else "helmctl"
