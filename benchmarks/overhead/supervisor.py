"""A supervisor's memory under a long stream or a large file, and its processor time while it waits."""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil

from benchmarks.overhead import scene
from benchmarks.overhead.measure import Row, duration, end_descendants, judged, timed
from benchmarks.overhead.whole_run import read
from helm_tools.demo.script import bash, hang, usage_limit
from helm_tools.run import registry
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import claude_program

WAIT_SECONDS = 15
FLOOD = Path(__file__).with_name("flood.py")
LONG_FILE = "".join(f"Line {number} of a long file, which an agent reads whole.\n" for number in range(900))


def flooding_claude(megabytes: int, folder: Path) -> str:
    flood = shlex.join([sys.executable, str(FLOOD), str(megabytes), str(folder / "flooded")])
    program = folder / "claude"
    program.write_text(f'#!/bin/sh\n{shlex.quote(str(claude_program()))} "$@" | {flood}\n')
    program.chmod(0o700)
    return str(program)


def peak_memory(megabytes: int, folder: Path) -> tuple[int, int]:
    """The supervisor's and Claude Code's largest resident sizes, until the whole stream has been read."""
    checkout = runs.project(folder, runs.FILES | {"long.txt": LONG_FILE})
    ours = theirs = 0
    script = {"discovery": [[read("long.txt"), hang()]]}
    with (
        scripted_model(script, input_tokens=1, output_tokens=1) as model,
        mock.patch.dict(os.environ, HELMCTL_CLAUDE=flooding_claude(megabytes, folder)),
    ):
        supervisor = scene.start_run(checkout)
        runs.until(lambda: model.requests)
        claude = scene.claude_under(supervisor)
        while not (folder / "flooded").exists():
            time.sleep(0.05)
            ours, theirs = max(ours, supervisor.memory_info().rss), max(theirs, claude.memory_info().rss)
        end_descendants()
    return ours, theirs


def memory_rows(folder: Path) -> Iterator[Row]:
    (short, claude), (long, _) = (peak_memory(size, folder / str(size)) for size in (50, 500))
    for measure, goal, most, ours, theirs in (
        ("A supervisor's memory, against its Claude Code's", "at most 0.35", 0.35, short, claude),
        ("The same after a stream of 500 MB, against 50 MB", "flat", 1.1, long, short),
    ):
        sizes = f"{ours / 1e6:.0f} MB against {theirs / 1e6:.0f} MB"
        yield Row(measure, goal, judged(ours / theirs, most), measured=sizes)


def peak_with_binary(size: int, folder: Path) -> int:
    """The supervisor's largest resident size in a run that merges a file of random bytes for its tests."""
    adding = bash(f"mkdir tests && head -c {size} /dev/urandom > tests/sample")
    peak = 0
    with scripted_model({"implementation": [[adding, runs.FIX, runs.CHANGED]]}):
        supervisor = scene.start_run(runs.project(folder), branch_name=f"adds-{size}")
        with suppress(psutil.NoSuchProcess):
            while supervisor.status() != psutil.STATUS_ZOMBIE:
                peak = max(peak, supervisor.memory_info().rss)
                time.sleep(0.01)
    assert all(status["state"] == "merged" for status in registry.statuses()), runs.all_logs()
    return peak


def binary_rows(folder: Path) -> Iterator[Row]:
    small, large = (peak_with_binary(size, folder / str(size)) for size in (1000, 50 * 10**6))
    yield Row(
        "A supervisor's memory when the change adds a 50 MB binary, against 1 KB",
        "at most 1.5",
        judged(large / small, 1.5),
        measured=f"{large / 1e6:.0f} MB against {small / 1e6:.0f} MB",
    )


def waiting_rows(folder: Path) -> Iterator[Row]:
    del os.environ["ANTHROPIC_API_KEY"]
    os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"
    with scripted_model({"lead": [[usage_limit(time.time() + 3600)]]}):
        supervisor = scene.start_run(runs.project(folder))
        runs.until(lambda: registry.statuses(["waiting"]))
        time.sleep(3)  # it tells the person of the wait first
        cost = timed(lambda: time.sleep(WAIT_SECONDS), [supervisor])
        assert registry.statuses(["waiting"])
    yield Row(
        "A run that waits for a usage limit, as a share of one core",
        "not measurable",
        f"{cost.processor / cost.clock:.2%}",
        measured=f"{duration(cost.processor)} in {WAIT_SECONDS} s, counted in ticks of 10 ms",
    )
