from pathlib import Path

import click

from helm_tools.cli.following import announce_and_submit, follow_and_exit
from helm_tools.cli.options import detach_option, dir_option, run_argument, text_of
from helm_tools.cli.output import json_option
from helm_tools.run.follow import refresh
from helm_tools.shared.inside import require_person

GROUP = "Steering"
EXAMPLES = """\b
Examples:
  helmctl revise shop-7f3a "Also handle the empty case"
  helmctl revise my-branch "Add the missing tests" --dir ~/shop
"""


@click.command("revise", epilog=EXAMPLES)
@run_argument
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@dir_option
@detach_option
@json_option
def command(name: str, words: tuple[str, ...], folder: Path | None, detach: bool, as_json: bool) -> None:
    """Ask for more on an open pull request.

    RUN may also be a branch of your own, a pull request's address or '#12'. Helm then adopts it. A TEXT of -
    is read from standard input.
    """
    from helm_tools.run import control, registry
    from helm_tools.run.start import adopt
    from helm_tools.store import events

    require_person("revise")
    text = text_of(words)
    run_id, seen = registry.lookup(name), events.chain_head()[0]
    if run_id and (run_id.startswith(name) or registry.status_of(run_id)["state"] != "cancelled"):
        refresh([run_id])
        control.revise(run_id, text)
    else:
        run = adopt(name, text, folder or Path.cwd())
        announce_and_submit(run, as_json=as_json)
        run_id = run.id
    follow_and_exit(run_id, as_json=as_json, detach=detach, after=seen)
