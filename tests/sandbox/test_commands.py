import os
import sys

import pytest

from helm_tools.policy.model import Policy
from helm_tools.sandbox import confine, sandbox_blocker


def test_with_the_sandbox_off_a_command_is_left_alone(tmp_path):
    with confine(Policy(), tmp_path, tmp_path / "temp") as wrap:
        assert wrap(["make", "test"], tmp_path) == ["make", "test"]
    assert sandbox_blocker(Policy(), {"PATH": ""}) is None


def test_a_working_sandbox_or_wrapper_blocks_nothing(site):
    assert sandbox_blocker(Policy(sandbox=True, allowed_hosts=("packages.test",))) is None
    assert sandbox_blocker(Policy(wrapper=("env", "WRAPPED=1"))) is None


def test_a_wrapper_is_told_the_folders(site):
    wrapper = ("env", "A={worktree}:{worktree}", "B={git_dir}", "C={temp}", "D={other}")
    shown = site.run('echo "$A|$B|$C|$D"', wrapper=wrapper).stdout
    assert shown == f"{site.worktree}:{site.worktree}|{site.repo.common_dir}|{site.temp}|{{other}}\n"


def test_missing_programs_are_named(tmp_path):
    blocker = sandbox_blocker(Policy(sandbox=True), {"PATH": str(tmp_path)})
    assert blocker.code == "sandbox_unavailable"
    assert "bwrap or socat" in blocker.message


def test_a_bubblewrap_that_cannot_start_blocks_with_its_own_words(site, tmp_path, on_path):
    on_path(tmp_path / "bwrap", "echo 'setting up uid map: Permission denied' >&2; exit 1")
    blocker = sandbox_blocker(Policy(sandbox=True))
    assert "uid map" in blocker.message
    assert "user namespaces" in blocker.next_step


@pytest.mark.parametrize(
    ("wrapper", "said"),
    [("no-such-wrapper", "cannot start"), ("false", "exit code 1"), ("true", "without running it")],
)
def test_a_broken_wrapper_blocks(wrapper, said):
    assert said in sandbox_blocker(Policy(wrapper=(wrapper,))).message


def test_other_systems_need_a_wrapper(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "wrapper" in sandbox_blocker(Policy(sandbox=True), os.environ).next_step
    assert sandbox_blocker(Policy(sandbox=True, wrapper=("env",))) is None
