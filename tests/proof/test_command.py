"""A project's own command gets no input and no keys, and nothing of it outlives it."""

import os

import psutil
import pytest

from helm_tools.proof import log
from helm_tools.proof.command import run_project_command


@pytest.fixture
def run(tmp_path):
    def go(command, timeout=120, **variables):
        return run_project_command(command, tmp_path, os.environ | variables, timeout, tmp_path / "out.log")

    return go


def test_standard_input_is_empty_and_colour_is_dropped(run):
    ran = run(r"cat; printf '\033[31mred\033[0m\n'")
    assert (ran.ok, ran.tail) == (True, "red")


def test_no_model_or_forge_key_reaches_it(run):
    assert run('echo "[$ANTHROPIC_API_KEY$GH_TOKEN]$PORT"', GH_TOKEN="x", PORT="8").tail == "[]8"


def test_nor_does_any_other_key_that_claude_code_reads(run):
    names = ["CLAUDE_CODE_OAUTH_REFRESH_TOKEN", "ANTHROPIC_AWS_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"]
    assert run(f'echo "[${"$".join(names)}]"', **dict.fromkeys(names, "x")).tail == "[]"


def test_secrets_are_kept_out_of_the_log_though_they_come_in_pieces(run, tmp_path):
    token, password = "ghp" + "_" + "a1" * 18, "correct-" + "horse-battery"
    run(f"printf {token[:10]}; sleep 0.2; echo {token[10:]} $DB_PASSWORD", DB_PASSWORD=password)
    assert (tmp_path / "out.log").read_text() == "[redacted] [redacted]\n"


@pytest.mark.parametrize(("ending", "timeout"), [("true", 120), ("sleep 600", 5)])
def test_a_server_that_it_leaves_is_ended(run, tmp_path, ending, timeout):
    ran = run(f"sleep 600 & echo $! >pid; {ending}", timeout)
    assert (ran.timed_out, ran.ok) == (ending != "true", ending == "true")
    assert ran.leftovers >= 1
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_flood_keeps_its_start_and_its_end(run, tmp_path, monkeypatch):
    monkeypatch.setattr(log, "HEAD_BYTES", 1000)
    monkeypatch.setattr(log, "END_BYTES", 1000)
    ran = run("echo first; head -c 20000000 /dev/zero | tr '\\0' x; echo; echo last")
    text = (tmp_path / "out.log").read_text()
    assert (ran.ok, ran.cut, text[:6], text[-5:]) == (True, True, "first\n", "last\n")
    assert len(text) < 1_000_000
