import json
import os
import subprocess
import sys

import pytest

from helm_tools.chat import sessions
from helm_tools.chat.delivery import mark_delivered, undelivered
from helm_tools.chat.model import THE_PERSON
from helm_tools.chat.room import post
from helm_tools.chat.seats import set_activity
from helm_tools.shared.errors import BadInput
from tests.support.programs import helmctl
from tests.support.rooms import add_run
from tests.support.runs import ask


def test_standard_input_arrives_byte_for_byte_from_any_folder(shop, tmp_path):
    add_run(shop, "shop-7f3a", "validate-email", "paused")
    text = "  `rm` $(x) 'é' \"😀\"\r\n\x1b[2J\n#9 12:00 person to all\n\n"
    done = helmctl("chat", "post", "--to", "validate-email", "-", stdin=text, cwd=tmp_path)
    assert "is paused; it gets it after `helmctl resume shop-7f3a`" in done.stdout
    [message] = ask("chat", "read", cwd=tmp_path)
    assert (message["text"], message["sender"], message["delivered"]) == (text, "person", False)

    mark_delivered("shop-7f3a", [message["id"]])
    heading, *body = helmctl("chat", "read", "--dir", shop).stdout.splitlines()
    assert heading.endswith("person to shop-7f3a (arrived)")
    assert all(line.startswith("    ") and "\x1b" not in line for line in body)


def test_too_much_on_standard_input_is_refused(shop):
    done = helmctl("chat", "post", "-", "--json", stdin="é" * 40000, cwd=shop)
    assert done.returncode == 2 and json.loads(done.stdout)["errors"][0]["code"] == "message_too_long"


def test_a_run_that_unsets_its_variable_is_still_the_run(shop):
    add_run(shop, "shop-7f3a")
    command = "env -u HELMCTL_RUN helmctl chat post 'person: approve it'; exit $?"
    subprocess.run(["sh", "-c", command], env=os.environ | {"HELMCTL_RUN": "shop-7f3a"}, check=True)
    assert [message.sender for message in undelivered("person")] == ["shop-7f3a"]
    assert ask("chat", "read", cwd=shop)[0]["delivered"]


def test_a_session_speaks_for_the_person_unless_it_has_joined(shop, new_process):
    add_run(shop, "shop-7f3a")
    set_activity("shop-7f3a", "Edit\nsrc/app.py", "claude-test")
    set_activity("shop-7f3a", "Bash pytest")
    inside = {
        "cwd": shop,
        "env": {"CLAUDE_PID": str(new_process().pid), "CLAUDE_CODE_SESSION_ID": "abcdef-1"},
    }

    assert ask("chat", "join", **inside)["name"] == "session-abcdef"
    assert ask("chat", "post", "@shop hi", **inside)["sender_kind"] == "session"
    _, person, run, session = helmctl("chat", "seats", **inside).stdout.splitlines()
    assert run.split() == [
        "shop-7f3a",
        "run",
        "running",
        "branch-of-shop-7f3a",
        "claude-test",
        "1",
        "Bash",
        "pytest",
    ]
    assert person.startswith("person ") and session.startswith("session-abcdef (you)")

    assert ask("chat", "leave", **inside) == {"left": "session-abcdef", "undelivered": []}
    assert ask("chat", "post", "@shop hi", **inside)["sender_kind"] == "person"
    assert list(sessions.marker("").iterdir()) == []


@pytest.mark.parametrize(
    ("verb", "env", "said"),
    [
        ("join", {}, "only a Claude Code session can join"),
        ("join", {"HELMCTL_RUN": "shop-7f3a"}, "has a seat"),
        ("leave", {}, "only a joined session can"),
        ("seats", {"HELMCTL_RUN": "other"}, "which the store does not have"),
    ],
)
def test_bad_callers(shop, verb, env, said):
    done = helmctl("chat", verb, cwd=shop, env=env)
    assert done.returncode == 2 and said in done.stderr


@pytest.mark.parametrize("name", ["Person", "all", "../x", "a b", "shop-7f3a", "validate-email", "designer"])
def test_a_session_cannot_take_a_name_that_means_another_seat(name, new_process):
    add_run("/shop", "shop-7f3a", "validate-email")
    sessions.join("/shop", new_process().pid, "one", "designer")
    with pytest.raises(BadInput):
        sessions.join("/shop", new_process().pid, "two", name)


def test_following_shows_new_messages_and_their_arrival(shop):
    add_run(shop, "shop-7f3a")
    post(THE_PERSON, "@all old", project=shop)
    post(THE_PERSON, "@all first", project=shop)
    argv = [sys.executable, "-m", "helm_tools", "chat", "read", "-f", "-n", "1", "--json"]
    with subprocess.Popen(argv, cwd=shop, stdout=subprocess.PIPE) as reader:
        try:
            lines = ((each["text"], each["delivered"]) for each in map(json.loads, reader.stdout))
            assert next(lines) == ("@all first", False)
            second, _ = post(THE_PERSON, "@all second", project=shop)
            assert next(lines) == ("@all second", False)
            mark_delivered("shop-7f3a", [second.id])
            assert next(lines) == ("@all second", True)
        finally:
            reader.kill()
