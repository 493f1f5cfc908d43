"""The small task that the measurements share, and the two ways to start on it."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.overhead.measure import call
from helm_tools.demo.script import Request, hang
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import claude_program


def plain_claude(prompt: str, folder: Path, *options: str) -> None:
    argv = [str(claude_program()), "--print", "--verbose", "--output-format=stream-json"]
    call([*argv, "--permission-mode=dontAsk", "--allowedTools=Bash,Read,Agent", *options], prompt, cwd=folder)


def start_run(checkout: Path, **fields) -> psutil.Process:
    """The run's supervisor."""
    return psutil.Process(runs.run(checkout, "--detach", **fields)["supervisor_pid"])


def claude_under(supervisor: psutil.Process) -> psutil.Process:
    found = supervisor.children(recursive=True)
    return next(each for each in found if each.as_dict(["exe"])["exe"] == str(claude_program().resolve()))


@dataclass(frozen=True)
class Held:
    supervisor: psutil.Process
    request: Request


@contextmanager
def held_in(stage: str, checkout: Path, **fields) -> Iterator[Held]:
    """A run whose model gives no answer to this stage's first request."""
    asked = threading.Event()
    with scripted_model({stage: lambda _: asked.set() or hang()}) as model:
        supervisor = start_run(checkout, **fields)
        assert asked.wait(900), runs.all_logs()
        yield Held(supervisor, model.requests_of(stage)[0])


def size(request: Request) -> int:
    return len(json.dumps(request.body))
