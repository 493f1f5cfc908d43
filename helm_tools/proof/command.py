"""Runs one of the project's own commands: no input, no keys, a deadline, and nothing left behind."""

import os
import selectors
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from helm_tools.proof.log import LogWriter, tail
from helm_tools.proof.model import Stopped
from helm_tools.sandbox import Confine
from helm_tools.shared import secrets
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.process import Tree

POLL_SECONDS = 0.05
WEIGH_SECONDS = 0.3


def unconfined(argv: list[str], cwd: Path) -> list[str]:
    return argv


def never() -> bool:
    return False


def nothing(*_: object) -> None:
    """For a callback that the caller does not need."""


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    seconds: float
    timed_out: bool
    leftovers: int
    tail: str
    cut: bool  # the output was a flood, and the log lacks its middle

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out


def shell(command: str, environ: Mapping[str, str]) -> list[str]:
    """With pipefail, `pytest | tee log` fails when pytest does."""
    bash = shutil.which("bash", path=environ.get("PATH")) or shutil.which("bash", path=os.defpath)
    return [bash or "/bin/sh", "-o", "pipefail", "-c", command]


def run_project_command(
    command: str,
    cwd: Path,
    environ: Mapping[str, str],
    timeout: float,
    log: Path,
    confine: Confine = unconfined,
    stop: Callable[[], bool] = never,
    tick: Callable[[], None] = nothing,
    most_memory: int | None = None,
) -> CommandResult:
    """Run a shell command into `log`. `tick` is called often while it runs. Raises `Stopped`.

    One that takes more than `most_memory` bytes is ended, as if its time had run out.
    """
    for name, value in environ.items():
        if secrets.is_secret(name, value):
            secrets.remember(f"the value of {name}", value)
    env = for_project_command(environ) | {"PWD": str(cwd)}
    log.parent.mkdir(parents=True, exist_ok=True)
    started, weighed = time.monotonic(), [0]

    def carry_on() -> bool:
        tick()
        if stop():
            raise Stopped
        seconds = time.monotonic() - started
        if most_memory and seconds >= len(weighed) * WEIGH_SECONDS:
            weighed.append(tree.memory())
        return seconds < timeout and weighed[-1] <= (most_memory or 0)

    with log.open("wb") as file, Tree(confine(shell(command, env), cwd), cwd=cwd, env=env) as tree:
        writer = LogWriter(file)
        try:
            finished = _pump(tree, writer, carry_on)
        finally:
            writer.finish()
        code = tree.end()
    seconds = round(time.monotonic() - started, 3)
    return CommandResult(code, seconds, not finished, tree.leftovers, tail(log), bool(writer.dropped))


def _pump(tree: Tree, writer: LogWriter, carry_on: Callable[[], bool]) -> bool:
    """Copy the output until the command ends. False if its time ran out first."""
    assert tree.keeper.stdout
    pipe = tree.keeper.stdout.fileno()
    asked_at = 0.0
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while True:
            ended = tree.keeper.poll() is not None
            if selector.select(POLL_SECONDS):
                # The keeper holds the pipe too, so it closes only when the whole tree has ended.
                if not (chunk := os.read(pipe, 1 << 16)):
                    return True
                writer.add(chunk)
            elif ended:
                return True
            else:
                writer.add(b"")
            if time.monotonic() - asked_at >= POLL_SECONDS:
                asked_at = time.monotonic()
                if not carry_on():
                    return ended
