"""Starts the process that keeps an epic going with nobody there. `upkeep.mind` is what it does."""

import fcntl
import os

from helm_tools.shared import process, runtime
from helm_tools.shared.paths import policy_file, state_subdir


def ensure(epic_id: str) -> None:
    """An epic has one at most: it inherits a lock, and holds it for its whole life."""
    folder = state_subdir("epics")
    with (folder / f"{epic_id}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        helmctl = runtime.helmctl_argv(runtime.lasting_copy())
        argv = [*helmctl, "supervise", "--epic", epic_id, str(lock.fileno())]
        env = os.environ | {"HELMCTL_HOME": str(folder.parent)}  # it starts in another folder
        if env.get("HELMCTL_POLICY"):
            env["HELMCTL_POLICY"] = str(policy_file())
        process.detach(argv, env=env, log=folder / f"{epic_id}.log", keep=[lock.fileno()])
