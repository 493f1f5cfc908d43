import click

from helm_tools.cli.output import json_option, say

GROUP = "Everyday"
INTRODUCTION = """\
The model is scripted: this needs no account and costs nothing. Claude Code, its hooks, git and the
tests are real. The model will claim that the tests pass when they do not, and Helm will send it back.
"""


@click.command("demo", epilog="Example: helmctl demo")
@json_option
def command(as_json: bool) -> None:
    """Watch a scripted model take a small bug to a merge, for free."""
    import shlex

    from helm_tools.cli.following import follow_and_exit
    from helm_tools.demo import shop
    from helm_tools.demo.rehearsal import rehearsal
    from helm_tools.run import control, registry
    from helm_tools.run.start import start
    from helm_tools.run.state import ACTIVE

    say(INTRODUCTION, err=as_json)
    with rehearsal(shop.SCRIPT) as folder:
        run = start(shop.make_project(folder))
        try:
            follow_and_exit(run.id, as_json=as_json)
        finally:
            if registry.status_of(run.id)["state"] in ACTIVE:  # its model ends with this process
                control.cancel(run.id)
                say("The demo's run is cancelled.", err=True)
            look = f"HELMCTL_HOME={shlex.quote(str(folder / 'state'))} helmctl open {run.id}"
            say(f"\nTo read its pull request: {look}", err=as_json)
