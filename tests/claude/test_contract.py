"""Facts about Claude Code and the plugin's hooks that Helm leans on. A release that breaks one fails here."""

import json
import os
import subprocess
import sys

import pytest

from helm_tools.claude.model import Ending
from helm_tools.demo.script import bash, say, tool, write
from helm_tools.shared.paths import plugin_root
from hooks.scripts.relay import PATIENCE_SECONDS
from tests.claude.listener import Recorder, decision
from tests.claude.setting import write_json
from tests.support.model import scripted_model


def claude(work, *options, **variables):
    argv = [os.environ["HELMCTL_CLAUDE"], "-p", f"--plugin-dir={plugin_root()}", *options]
    env = os.environ | variables
    return subprocess.run(argv, input="Go.", cwd=work, env=env, capture_output=True, text=True, timeout=200)


def test_in_other_sessions_the_hooks_do_nothing(work, scratch_home):
    (work / "python").write_text("#!/bin/sh\ntouch started\n")
    (work / "python").chmod(0o755)
    with scripted_model({"plain": [[bash("touch done"), say("Hello.")]]}):
        done = claude(work, "--allowedTools=Bash", HELMCTL_PYTHON=str(work / "python"))
    assert done.stdout.strip() == "Hello."
    assert sorted(path.name for path in work.iterdir()) == ["done", "python"]
    assert not (scratch_home / "state/sessions.log").exists()


def test_a_session_whose_supervisor_is_gone_ends_itself(work):
    with scripted_model({"plain": lambda _: bash("touch done")}) as model:
        done = claude(work, "--allowedTools=Bash", HELMCTL_SOCKET="gone", HELMCTL_PYTHON=sys.executable)
    assert done.returncode != 0
    assert len(model.requests) <= 1
    assert not (work / "done").exists()


def test_what_hooks_say_reaches_the_right_agent(session):
    brief = "Helm stage: discovery\n" + "brief " * 10_000 + "THE END"

    def answer(event):
        name, called = event["hook_event_name"], event.get("tool_name")
        if (name, called) == ("PreToolUse", "Agent"):
            return decision("allow", updatedInput=event["tool_input"] | {"prompt": brief})
        if name == "PostToolUse":
            return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": f"after {called}"}}
        if name == "Stop" and not event["stop_hook_active"]:
            return {"decision": "block", "reason": "Not yet."}
        return None

    with scripted_model({"discovery": [[tool("Glob", pattern="*")]]}) as model:
        _, heard = session("discovery", Recorder(answer))
    lead, stage = model.requests_of("lead"), model.requests_of("discovery")
    offered = [set(requests[0].tools) - {"DeferredToolPlaceholder"} for requests in (lead, stage)]
    assert offered == [{"Agent"}, {"Read", "Grep", "Glob"}]
    assert "/helm:bootstrap Next stage" not in lead[0].text  # the skill took its place
    assert brief in stage[0].text
    assert "after Glob" in stage[1].news
    assert "after Agent" in lead[1].news
    assert "Not yet." in lead[2].news
    callers = [(event["agent_type"], "agent_id" in event) for event in heard.named("PreToolUse")]
    assert callers == [("helm:lead", False), ("helm:discovery", True)]
    assert len(heard.named("Stop")) == 2


@pytest.mark.parametrize("kind", ["deny", "ask"])
def test_a_users_rule_beats_the_hooks_allow(session, work, scratch_home, kind):
    write_json(scratch_home / ".claude/settings.json", {"permissions": {kind: ["Bash(touch *)"]}})
    with scripted_model({"testing": [[bash("touch a"), write("b", "")]]}):
        outcome, _ = session()
    assert (outcome.ending, outcome.denied_tools) == (Ending.FINISHED, ("Bash",))
    assert [path.name for path in work.iterdir()] == ["b"]


def test_a_command_ends_at_the_tool_timeout(session):
    with scripted_model({"testing": [[bash("tail -f /dev/null")]]}) as model:
        outcome, heard = session(tool_timeout_seconds=1)
    assert outcome.ending is Ending.FINISHED
    assert "timed out" in model.requests_of("testing")[1].news
    assert len(heard.named("PostToolUseFailure", "Bash")) == 1


def test_every_hook_outwaits_the_relay():
    events = json.loads((plugin_root() / "hooks/hooks.json").read_text())["hooks"]
    hooks = [hook for groups in events.values() for group in groups for hook in group["hooks"]]
    assert min(hook["timeout"] for hook in hooks if "relay.py" in hook["command"]) > PATIENCE_SECONDS
