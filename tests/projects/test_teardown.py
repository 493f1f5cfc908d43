"""However a run stops, what its set-up made is torn down."""

import os
import signal
from pathlib import Path

import pytest

from tests.support import runs
from tests.support.model import scripted_model


@pytest.fixture
def place(tmp_path, monkeypatch):
    (tmp_path / "made").mkdir()
    monkeypatch.setenv("PLACE", str(tmp_path / "made"))
    return tmp_path / "made"


def commands(then):
    """Set-up makes a folder, which cannot be done twice. Only the run's own variables say where."""
    made = '"$PLACE/$HELMCTL_RUN"'
    return {"setup_command": f"mkdir {made} && {then}", "teardown_command": f"rmdir {made}"}


def test_after_a_failed_set_up(tmp_path, place):
    status = runs.run(runs.project(tmp_path), code=3, **commands("false"))

    assert status["escalation"]["code"] == "setup_failed"
    runs.until(lambda: "torn down" in runs.log_of(status["id"]))
    assert not os.listdir(place)
    runs.ask("cancel", status["id"])
    assert runs.log_of(status["id"]).count("torn down") == 1
    assert "teardown_command failed" not in runs.log_of(status["id"])


def test_after_a_killed_supervisor_and_from_another_shell(tmp_path, place):
    marks = tmp_path / "marks"
    run = runs.run(runs.project(tmp_path), "--detach", **commands(f"echo >> {marks} && sleep 900"))["id"]

    for times in (1, 2):  # the second set-up finds what the first left
        runs.until(lambda times=times: marks.exists() and len(marks.read_text()) == times)
        os.kill(runs.status(run)["supervisor_pid"], signal.SIGKILL)
        runs.reaches(run, "interrupted")
        if times == 1:
            runs.ask("resume", run, "--detach")
    runs.ask("cancel", run, env={"PLACE": str(tmp_path / "elsewhere")})

    assert not os.listdir(place)
    assert not runs.processes_of()


def test_a_set_up_that_cannot_run_twice_and_has_no_teardown_is_explained(tmp_path):
    with scripted_model() as model:
        status = runs.run(runs.project(tmp_path), code=3, quick=True, setup_command=f"mkdir {tmp_path}/once")

    assert "failed when it ran again" in status["escalation"]["message"]
    assert "a teardown_command that undoes it" in Path(status["escalation"]["report"]).read_text()
    assert not model.requests
