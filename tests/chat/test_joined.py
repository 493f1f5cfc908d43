"""A joined session, with real Claude Code and the plugin's own hooks. Only the model is scripted."""

import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from helm_tools.chat import sessions
from helm_tools.chat.delivery import mark_delivered, undelivered
from helm_tools.chat.framing import ROOM
from helm_tools.chat.model import THE_PERSON
from helm_tools.chat.room import post
from helm_tools.chat.seats import seat_named
from helm_tools.chat.session_hooks import handle
from helm_tools.demo.script import bash, hang, say, served, together, tool
from helm_tools.store.db import query
from tests.support.joining import JOIN, claude
from tests.support.model import scripted_model
from tests.support.programs import ROOT
from tests.support.rooms import add_run
from tests.support.runs import until


def converse(project, script, *options):
    with scripted_model(script, model="claude-scripted") as model, claude(project, *options) as process:
        assert process.wait(200) == 0
    return model.requests_of("plain")


def posting(*texts, then, sender=THE_PERSON):
    """The messages are posted while the model is thinking."""

    def step(request):
        for text in texts:
            post(sender, text, ["designer"])
        return then

    return step


def test_messages_arrive_mid_turn_once_and_before_a_stop(shop):
    run = add_run(shop, "shop-7f3a")
    order = 'Keep `old_api()` & $HOME <b>\n  "as" it\'s é😀'
    seen = []
    steps = [
        JOIN,
        posting(order, "and its tests", then=together(bash("true"), bash("echo two"))),
        posting("I renamed the cart", sender=run, then=bash("exit 3", description="Try the suite")),
        lambda request: seen.append(seat_named("designer")) or bash("helmctl chat post '@shop-7f3a thanks'"),
        posting("One last thing", then=say("Done.")),
        say("Done now."),
    ]
    requests = converse(shop, {"plain": [steps]})

    news = [request.news for request in requests]
    assert len(news) == 6 and news[2].index(order) < news[2].index("and its tests")
    assert "from the person: an instruction" in news[2]
    assert "from shop-7f3a, another agent: advice" in news[3] and "I renamed the cart" in news[3]
    assert "One last thing" in news[5]
    assert [requests[-1].text.count(text) for text in (order, "I renamed the cart")] == [1, 1]
    assert undelivered("designer") == []
    assert [(each.sender, each.from_person) for each in undelivered("shop-7f3a")] == [("designer", False)]
    assert (seen[0].doing, seen[0].model) == ("Bash Try the suite", "claude-scripted")


def test_a_message_that_fills_the_room_arrives_whole_and_a_longer_one_can_be_read(shop):
    filling = "😀" * (ROOM // 2 - 250)
    long = "".join(f"line {number} of the long one\n" for number in range(1500))
    steps = [
        JOIN,
        posting(filling, long, then=bash("true")),
        bash("true"),
        lambda request: tool("Read", file_path=re.search(r"^/.*message-2.txt$", request.news, re.M)[0]),
        posting(filling, then=say("Done.")),
        say("Done now."),
    ]
    requests = converse(shop, {"plain": [steps]})
    assert filling in requests[2].news and filling in requests[5].news
    assert "line 0 of the long one" in requests[4].news and "line 1499 of the long one" in requests[4].news


def test_a_session_killed_before_it_answers_gets_the_message_again(shop):
    session = str(uuid.uuid4())
    steps = [JOIN, posting("Keep the old API", then=bash("true")), hang()]
    with scripted_model({"plain": [steps]}) as model, claude(shop, "--session-id", session):
        until(lambda: any("Keep the old API" in request.news for request in model.requests))
    assert not seat_named("designer").present
    assert [message.text for message in undelivered("designer")] == ["Keep the old API"]

    [request] = converse(shop, {}, "--resume", session)
    assert "Keep the old API" in request.news and undelivered("designer") == []


def test_a_subagent_and_then_the_main_agent_get_it_and_it_outlasts_a_compaction(shop, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
    helper = tool("Agent", subagent_type="general-purpose", description="Look", prompt="Look around.")
    main = [JOIN, helper, bash("true"), served(bash("true"), input_tokens=150_000), say("Done.")]
    sub = [posting("Keep the old API", then=bash("true")), bash("true"), say("Looked.")]
    requests = converse(shop, {"plain": [main, sub]}, "--autocompact", "100000")

    of_sub = [request.news.count("Keep the old API") for request in requests if request.agent_id]
    of_main = [request for request in requests if not request.agent_id]
    assert of_sub == [0, 1, 0] and "Keep the old API" in of_main[2].news
    assert "The work goes on." in of_main[-1].text and "Keep the old API" in of_main[-1].text


def seat_hook(pid, session_id, **env):
    """With no PATH, and no event to read, it succeeds only if it starts nothing."""
    env = os.environ | {"CLAUDE_PID": str(pid), "CLAUDE_CODE_SESSION_ID": session_id, "PATH": ""} | env
    argv = ["/bin/sh", "-c", '. "$0"', ROOT / "hooks/scripts/seat.sh"]
    return subprocess.run(argv, env=env, input="", capture_output=True, text=True)


@pytest.mark.parametrize("home", ["", "~/elsewhere"])
def test_only_a_joined_session_gets_past_the_shell(new_process, monkeypatch, home):
    monkeypatch.setenv("HELMCTL_HOME", home)
    joined = sessions.join("/shop", new_process().pid, "abc")
    other = seat_hook(1, "other")
    assert (other.returncode, other.stdout, other.stderr) == (0, "", "")
    done = seat_hook(joined.pid, "cleared")
    assert done.returncode == 1 and "not a hook's event" in done.stderr


def test_the_seat_outlives_clear_but_does_not_pass_to_a_stranger_with_its_process_id(
    new_process, monkeypatch
):
    process, answers = new_process(), []
    sessions.join("/shop", process.pid, "before", "designer")
    post(THE_PERSON, "@designer hi")
    monkeypatch.setenv("CLAUDE_PID", str(process.pid))
    handle({"hook_event_name": "Stop", "session_id": "after"}, answers.append)
    assert [answer["decision"] for answer in answers] == ["block"]
    assert {path.name for path in sessions.marker("").iterdir()} == {str(process.pid), "after"}

    query("UPDATE joined_sessions SET started = started - 60")
    handle({"hook_event_name": "Stop", "session_id": "stranger"}, answers.append)
    assert len(answers) == 1 and not sessions.marker(str(process.pid)).exists()
    assert len(undelivered("designer")) == 1


def test_a_compaction_restates_all_instructions_but_not_those_of_an_earlier_namesake(
    new_process, monkeypatch
):
    def tell(text):
        mark_delivered("designer", [post(THE_PERSON, text, ["designer"])[0].id])

    process, answers = new_process(), []
    earlier = sessions.join("/shop", process.pid, "abc", "designer")
    tell("last month's order")
    sessions.leave(earlier)
    sessions.join("/shop", process.pid, "abc", "designer")
    tell("a" * 6000)
    tell("b" * 6000)

    monkeypatch.setenv("CLAUDE_PID", str(process.pid))
    handle({"hook_event_name": "SessionStart", "source": "compact", "session_id": "abc"}, answers.append)

    text = Path(answers[0]["hookSpecificOutput"]["additionalContext"].splitlines()[-1]).read_text()
    assert "a" * 6000 in text and "b" * 6000 in text and "last month" not in text
