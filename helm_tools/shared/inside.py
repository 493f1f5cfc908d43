"""Tells whether this process works for a run, and so cannot speak for the person."""

import os

from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir


def current_run() -> str | None:
    """The run's id. Unsetting HELMCTL_RUN does not help, as the process's ancestors still have it."""
    if run := os.environ.get("HELMCTL_RUN"):
        return run
    import psutil

    from helm_tools.shared.process import passing_over

    for parent in psutil.Process().parents():
        with passing_over():
            theirs = parent.environ()
            # A suite that tests Helm, with a store of its own, is not inside any run of that store.
            if theirs.get("HELMCTL_RUN") and theirs.get("HELMCTL_HOME") == str(state_dir()):
                return theirs["HELMCTL_RUN"]
    return None


def require_person(command: str) -> None:
    if run := current_run():
        raise HelmError(
            f"`helmctl {command}` carries a person's authority, and was called from inside the run {run}",
            "end the stage with `## Question` or `## Escalation` to reach the person",
            code="inside_run",
        )
