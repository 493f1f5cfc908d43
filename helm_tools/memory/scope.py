"""The one resolver: whose memory a folder has, and what can be seen from there."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from helm_tools.git.repo import Repo
from helm_tools.memory.model import USER
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.inside import current_run
from helm_tools.store import runs


@dataclass(frozen=True)
class Scope:
    """With neither field, it is the user's own memory."""

    checkout: Repo | None = None
    gone: str = ""  # a project whose folder is no longer there

    @classmethod
    def resolve(cls, folder: Path | None, *, user: bool = False) -> Self:
        if user and folder:
            raise BadInput("--user and --dir name different memories", "give one of them")
        if user:
            return cls()
        try:
            scope = cls(Repo.containing(Path(os.path.expanduser(folder or Path.cwd()))))
        except BadInput as error:
            raise BadInput(error.message, "name a project with --dir, or your own with --user") from None
        scope._refuse_other_runs()
        return scope

    @property
    def name(self) -> str:
        """Where writes go. Every worktree of a repository has the same."""
        return str(self.checkout.project) if self.checkout else self.gone or USER

    @property
    def visible(self) -> tuple[str, str]:
        return self.name, USER

    @property
    def title(self) -> str:
        return self.name or "all your projects"

    @cached_property
    def files(self) -> frozenset[str]:
        """Those of the checkout that are there now."""
        if not self.checkout:
            return frozenset()
        listed = self.checkout.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return frozenset(listed) - frozenset(self.checkout.names("ls-files", "-z", "--deleted"))

    def _refuse_other_runs(self) -> None:
        run = current_run()
        if run and (row := runs.get(run)) and row.project != self.name:
            message = f"the run {run} does not work on {self.name}, so it may not read that project's memory"
            raise HelmError(message, "leave out --dir", code="inside_run")
