"""What the commands for memory and for packs share: whose memory they mean."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from helm_tools.memory.scope import Scope

user_option = click.option("--user", is_flag=True, help="Your own, which holds in all your projects.")


def memory_scope(folder: Path | None, user: bool, changes: str = "") -> "Scope":
    """`changes` names a command that writes, and so needs a person."""
    from helm_tools.memory.scope import Scope
    from helm_tools.shared.inside import require_person

    if changes:
        require_person(changes)
    return Scope.resolve(folder, user=user)
