"""Statuses in a narrow terminal."""

import sys

import pytest

from helm_tools.cli import run_view
from helm_tools.run.record import Escalation
from helm_tools.run.state import State
from helm_tools.run.status import status
from helm_tools.shared.stage import Stage
from tests.support.records import new_run


@pytest.fixture
def asking():
    stop = Escalation("question", "Should the total be rounded? " * 5, options=("Yes", "No"))
    run = new_run(state=State.ESCALATED, stage=Stage.IMPLEMENTATION, escalation=stop)
    return status(run, 0) | {"id": "a-rather-long-project-na-d1fd", "task": "Count the first price " * 5}


def test_prose_fits_80_columns_and_a_path_stays_whole(asking, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    run_view.show_all([asking], everything=False)
    run_view.show_one(asking)
    lines = capsys.readouterr().out.splitlines()
    lines.remove(f"  report     {asking['escalation']['report']}")
    assert max(map(len, lines)) <= 80
    assert "  option 2   No" in lines
    assert "  code       question" in lines


def test_a_pipe_gets_whole_lines(asking, capsys):
    run_view.show_one(asking)
    assert asking["task"] in capsys.readouterr().out
