"""One suite at a time in each repository, first come first served, across processes.

A slot in the queue is a numbered file that its owner keeps locked. The system frees the lock when the
owner dies, and the next in line removes the file.
"""

import fcntl
import hashlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from helm_tools.git.repo import Repo
from helm_tools.proof.command import POLL_SECONDS, never, nothing, shell
from helm_tools.proof.model import Stopped
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.errors import HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.paths import state_subdir, write_atomically
from helm_tools.shared.process import Tree

HELD = "HELMCTL_SUITE_QUEUE"


@contextmanager
def turn(
    repo: Repo,
    environ: Mapping[str, str],
    stop: Callable[[], bool] = never,
    waiting: Callable[[bool], None] = nothing,
) -> Iterator[dict[str, str]]:
    """Wait for this repository's turn. Yields the variable that tells a nested Helm not to wait again."""
    name = hashlib.sha256(bytes(repo.project_git_dir)).hexdigest()[:24]
    if environ.get(HELD) == name:
        yield {}
        return
    folder = state_subdir("queues", name)
    with locked(str(folder)):
        slot = folder / str(max(_numbers(folder), default=0) + 1)
        ticket = slot.open("wb")
        fcntl.flock(ticket, fcntl.LOCK_EX)
    with ticket:
        try:
            _wait(slot, stop, waiting)
            yield {HELD: name}
        finally:
            slot.unlink(missing_ok=True)


def run_in_turn(command: str, cwd: Path, environ: Mapping[str, str], tell: Callable[[str], None]) -> int:
    """Run a shell command in the queue of the repository at `cwd`. Its output and exit code pass through."""

    def waiting(started: bool) -> None:
        if started:
            tell("waiting for another suite of this repository")

    with ExitStack() as held:
        env = for_project_command(environ)
        try:
            env |= held.enter_context(turn(Repo.containing(cwd), environ, waiting=waiting))
        except (HelmError, OSError) as error:  # the tests matter more than their turn
            tell(f"running outside the suite queue: {error}")
        with Tree(shell(command, env), cwd=cwd, env=env, stdout=1, stderr=2) as tree:
            return tree.keeper.wait()


@dataclass(frozen=True)
class Answer:
    """What an agent's command prints and returns, of Helm's run in its place. With no code there was none."""

    text: str = ""
    exit_code: int | None = None

    def write(self, file: Path) -> None:
        write_atomically(file, json.dumps(asdict(self)), lasting=False)

    @classmethod
    def awaited(cls, file: Path) -> Self:
        """The session ends with the supervisor, so nobody waits for one that has died."""
        while True:
            with suppress(FileNotFoundError):
                return cls(**json.loads(file.read_bytes()))
            time.sleep(POLL_SECONDS)


def _wait(slot: Path, stop: Callable[[], bool], waiting: Callable[[bool], None]) -> None:
    if not _anyone_ahead(slot):
        return
    waiting(True)
    try:
        while _anyone_ahead(slot):
            if stop():
                raise Stopped
            time.sleep(2 * POLL_SECONDS)
    finally:
        waiting(False)


def _numbers(folder: Path) -> list[int]:
    return [int(file.name) for file in folder.iterdir() if file.name.isdecimal()]


def _anyone_ahead(slot: Path) -> bool:
    folder = slot.parent
    with locked(str(folder)):
        return any(_is_held(folder / str(n)) for n in _numbers(folder) if n < int(slot.name))


def _is_held(slot: Path) -> bool:
    try:
        with slot.open("rb") as ticket:
            fcntl.flock(ticket, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    slot.unlink(missing_ok=True)
    return False
