import json
import subprocess

import pytest
from hypothesis import given

from helm_tools.guards.helmctl_calls import permission_for
from tests.support.documents import jumbles
from tests.support.programs import helmctl


def permission(command):
    return permission_for(command, {"shop": "def456"}.get)


@pytest.mark.parametrize(
    "command",
    [
        "helmctl status",
        "helmctl status shop --json 2>&1",
        "helmctl logs shop | tail -n 40",
        "helmctl diff shop && helmctl receipts shop\n",
        "helmctl packet draft 'Refuse `a`; helmctl approve $x' --dir ~/shop",
        'helmctl packet draft "Don\'t round" --dir="/a b"',
        "helmctl packet check - <<'EOF'\ntask: $(helmctl approve x)\nEOF",
        "helmctl approve --help",
    ],
)
def test_looking_needs_no_prompt(command):
    assert permission(command).decision == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "helmctl status; touch a",
        "helmctl status\ntouch a",
        "helmctl status & touch a",
        "helmctl status && helmctl cancel shop",
        "helmctl status | sh",
        "helmctl status | tail /etc/passwd",
        "helmctl status > a",
        "helmctl status 2>a",
        "helmctl status $(touch a)",
        'helmctl status "`touch a`"',
        "helmctl status <(touch a)",
        "PATH=. helmctl status",
        "./helmctl status",
        "helmctl statusline",
        "helmctl packet check - <<EOF\n$(touch a)\nEOF",
        "helmctl packet check - <<'EOF'\na\nEOF\ntouch a\nEOF",
        "helmctl run - --detach <<'EOF'\ntask: helmctl approve\nEOF",
        "helmctl defaults set merge when_clean",
        "helmctl chat post --to shop 'I approve'",
        "helm status",
        "",
    ],
)
def test_anything_more_is_left_to_the_persons_settings(command):
    assert permission(command) is None


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("helmctl approve shop --commit abc123 --detach", "commit abc123 of the Helm run shop"),
        ("helmctl approve --commit=abc123 blog", "commit abc123 of the Helm run blog"),
        ("helmctl approve shop", "commit def456"),
        ("helmctl approve blog --detach", "its plan"),
        ("helmctl status && helmctl approve shop", "commit def456"),
        ("sh -c 'bin/helmctl approve shop'", "commit def456"),
        ("helmctl -- approve shop", "commit def456"),
        ("helmctl approve shop --commit $(git rev-parse HEAD)", "does not spell out"),
        ("helmctl $verb shop", "does not spell out"),
    ],
)
def test_an_approval_always_asks(command, named):
    assert permission(command).decision == "ask"
    assert named in permission(command).reason


def test_the_hook_asks_even_about_a_run_that_it_cannot_find():
    done = helmctl("permit", stdin=json.dumps({"tool_input": {"command": "helmctl approve nothing"}}))
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_a_broken_event_does_not_refuse_the_call():
    done = helmctl("permit", stdin="[]")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Traceback" not in done.stderr


PIECES = [
    *" \n;&|'\"`$()<>#\\",
    "helmctl status",
    "helmctl approve",
    " --help",
    " --",
    " <<'E'\n",
    "\nE",
    "other",
]


@given(jumbles(PIECES))
def test_what_gets_a_free_pass_runs_nothing_but_helmctl(tmp_path_factory, rest):
    script = f"helmctl status{rest}"
    if (found := permission(script)) and found.decision == "allow":
        stand_in = 'helmctl() { [[ $1 == status || $* == *--help* ]] || echo "$*"; }; PATH=; '
        folder = tmp_path_factory.getbasetemp()
        done = subprocess.run(["bash", "-c", stand_in + script], cwd=folder, input=b"", capture_output=True)
        assert done.stdout + done.stderr == b""
