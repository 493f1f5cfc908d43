import sys
from collections.abc import Iterator

import click

from helm_tools.cli.intake import pass_on_news
from helm_tools.cli.options import run_ids
from helm_tools.cli.output import json_option, print_json, warn

GROUP = "Everyday"
EXAMPLES = """\b
Examples:
  helmctl status
  helmctl status shop --json
"""


@click.command("status", epilog=EXAMPLES)
@click.argument("name", metavar="[RUN]", required=False, shell_complete=run_ids)
@click.option("--all", "everything", is_flag=True, help="List every run that has ended, too.")
@json_option
def command(name: str | None, everything: bool, as_json: bool) -> None:
    """Show what each run needs next, or all about one.

    RUN is an id, a unique prefix of one, a branch or a project's name.
    """
    from helm_tools.run import registry
    from helm_tools.run.follow import red_targets, refresh, watch_targets

    run_id = None if name is None else registry.find(name)
    warn([*watch_targets(), *refresh([run_id] if run_id else None), *red_targets()])
    pass_on_news()
    if as_json and run_id:
        print_json(registry.status_of(run_id))
    elif as_json:
        _print_list(registry.all_as_json())
    else:
        from helm_tools.cli import run_view

        if run_id:
            run_view.show_one(registry.status_of(run_id))
        else:
            run_view.show_all(registry.statuses(), everything=everything)


def _print_list(texts: Iterator[str]) -> None:
    """One at a time, as joining them would copy tens of megabytes."""
    sys.stdout.write("[" + next(texts, ""))
    sys.stdout.writelines(f",\n{text}" for text in texts)
    print("]", flush=True)
