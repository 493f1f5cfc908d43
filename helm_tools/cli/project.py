"""The `--dir` option of the commands that work on one project's room."""

from pathlib import Path

import click

dir_option = click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path),
    metavar="D",
    help="A folder of the project. By default, the current one.",
)
