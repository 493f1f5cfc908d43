"""What the shell offers for a RUN or a FILE."""

from typing import TYPE_CHECKING

import click

from helm_tools.cli.output import printable
from helm_tools.shared.errors import HelmError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

MOST = 50


def files(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    """As a type, `click.Path` would also check the file, which the reader does with better messages."""
    return click.Path().shell_complete(ctx, param, typed)


def run_ids(_ctx: click.Context, _param: click.Parameter, typed: str) -> "list[CompletionItem]":
    """Newest first. A key press neither makes a store nor reports a fault in it."""
    from click.shell_completion import CompletionItem

    from helm_tools.store import runs
    from helm_tools.store.db import store_file

    try:
        rows = runs.newest(runs.Filter(id_prefix=printable(typed)), MOST) if store_file().exists() else []
    except (HelmError, OSError):
        return []
    return [CompletionItem(row.id, help=printable(f"{row.state} on {row.branch}")) for row in rows]
