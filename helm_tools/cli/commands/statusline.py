import click

from helm_tools.cli.output import json_option, print_json, say, show

GROUP = "Steering"
EXAMPLES = """\b
Examples:
  helmctl statusline
  helmctl statusline install
"""


@click.group(invoke_without_command=True, epilog=EXAMPLES)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show in one line the runs that need you and those that work."""
    if context.invoked_subcommand:
        return
    from helm_tools.run.registry import glance, line

    runs = glance()
    show(runs, line(runs), as_json)


@command.command(epilog=EXAMPLES)
@json_option
def install(as_json: bool) -> None:
    """Make it Claude Code's status line, unless you have one of your own."""
    from helm_tools.doctor import status_line
    from helm_tools.shared.inside import require_person

    require_person("statusline install")
    done = status_line.install()
    if as_json:
        print_json(done)
    elif done.installed:
        say(f"Helm's status line is set in {done.settings}. To remove it, delete statusLine there.")
    else:
        say(f"{done.settings} has a status line of your own, and was left as it is.")
        say(f"To show Helm's too, have your script run: {done.command}")
