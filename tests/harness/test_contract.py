"""Facts about Claude Code and the plugin's hooks that Helm leans on. A release that breaks one fails here."""

import json
import os
import subprocess
import sys

import pytest

from helm_tools.demo.script import bash, say, tool, write
from helm_tools.harness.model import Deny, Ending
from helm_tools.shared.paths import plugin_root
from hooks.scripts.relay import PATIENCE_SECONDS
from tests.harness.listener import Recorder
from tests.harness.setting import wrapped, write_json
from tests.support.model import scripted_model

pytestmark = pytest.mark.usefixtures("each_claude")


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
    brief = "Helm stage: planning\n" + "brief " * 10_000 + "THE END"

    heard = Recorder(
        start_stage=lambda name: brief,
        after_call=lambda call, failed: f"after {call.tool}",
        stage_returned=lambda messages, error: "after Agent",
        before_end=lambda: "Not yet." if len(heard.heard["before_end"]) == 1 else "",
    )
    with scripted_model({"planning": [[tool("Glob", pattern="*"), say("My plan.")]]}) as model:
        session("planning", heard)
    lead, stage = model.requests_of("lead"), model.requests_of("planning")
    offered = [set(requests[0].tools) - {"DeferredToolPlaceholder"} for requests in (lead, stage)]
    assert offered == [{"Agent"}, {"Read", "Grep", "Glob"}]
    assert "/helm:bootstrap Next stage" not in lead[0].text  # the skill took its place
    assert brief in stage[0].text
    assert "after Glob" in stage[1].news
    assert "after Agent" in lead[1].news
    assert "My plan." not in lead[1].text
    assert "Not yet." in lead[2].news
    assert (heard.first("start_stage"), heard.tools()) == (["planning"], ["Glob"])
    assert len(heard.heard["before_end"]) == 2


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
    assert [(call.tool, failed) for call, failed in heard.heard["after_call"]] == [("Bash", True)]


def test_a_report_in_several_blocks_arrives_whole(session):
    with scripted_model({"testing": [[say("## Result", "Ok.")]]}):
        _, heard = session()
    assert heard.first("before_stop")[0] == ["## Result\n\nOk."]


def test_no_setting_turns_on_bare_mode_or_tool_calls_from_scripts(session, work, scratch_home):
    names = ("SIMPLE", "SAFE_MODE", "EXPERIMENTAL_CODE_MODE")
    modes = {f"CLAUDE_CODE_{name}": "1" for name in names}
    for folder in (scratch_home, work):
        write_json(folder / ".claude/settings.json", {"env": modes, "permissions": {"allow": ["Bash"]}})
    record = {"type": "command", "command": f"printenv {' '.join(modes)} > seen"}
    own = {"env": modes, "hooks": {"SessionStart": [{"hooks": [record]}]}}
    write_json(work / ".claude/settings.local.json", own)
    guard = Recorder(before_call=lambda call: Deny("No."))
    steps = [tool("Workflow", script="await agent('touch done')"), bash("touch done")]
    with scripted_model({"testing": [steps]}) as model:
        outcome, _ = session(listener=guard, environ=os.environ | modes)
    assert (outcome.ending, guard.tools()) == (Ending.FINISHED, ["Bash"])
    assert "No such tool" in model.requests_of("testing")[1].news
    assert (work / "seen").read_text().split() == ["0"] * len(modes)
    assert not (work / "done").exists()


def test_a_session_that_is_bare_by_default_does_nothing(session, work, tmp_path, scratch_home):
    write_json(scratch_home / ".claude/settings.json", {"permissions": {"allow": ["Bash", "Agent"]}})
    with scripted_model({name: [[bash("touch done")]] for name in ("lead", "plain", "testing")}) as model:
        outcome, _ = session(environ=wrapped(tmp_path, 'exec "$claude" --bare "$@"'))
    assert outcome.ending is Ending.HOOKS_SILENT, outcome
    assert model.requests == []
    assert not (work / "done").exists()


def test_a_relay_that_cannot_start_blocks_the_call(work):
    with scripted_model({"plain": [[bash("touch done"), say("Hello.")]]}) as model:
        claude(work, "--allowedTools=Bash", HELMCTL_SOCKET="any", HELMCTL_PYTHON=str(work / "removed"))
    assert "PreToolUse:Bash hook" in model.requests[1].news
    assert not (work / "done").exists()


def test_a_users_hook_that_fails_closed_is_named_and_helms_still_fire(session, work, each_claude):
    hook = {"type": "command", "command": "exit 1 # audit", "onFailure": "block"}
    write_json(
        work / ".claude/settings.json", {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}
    )
    with scripted_model({"testing": [[bash("touch done")]]}):
        _, heard = session()
    assert heard.tools() == ["Bash"]
    blocked = list(heard.heard["before_stop"][0][1].values())
    assert ["exit 1 # audit" in each for each in blocked] == ([True] if each_claude == "pinned" else [])
    assert (work / "done").exists() == (each_claude == "oldest")  # which does not know onFailure


def test_every_hook_outwaits_the_relay():
    events = json.loads((plugin_root() / "hooks/hooks.json").read_text())["hooks"]
    hooks = [hook for groups in events.values() for group in groups for hook in group["hooks"]]
    assert min(hook["timeout"] for hook in hooks if "relay.py" in hook["command"]) > PATIENCE_SECONDS


def test_a_lead_with_its_own_model_leaves_the_stage_the_persons_and_helms_settings(session, scratch_home):
    theirs = {"CLAUDE_CODE_EFFORT_LEVEL": "high", "GH_CONFIG_DIR": "/theirs"}
    write_json(scratch_home / ".claude/settings.json", {"model": "sonnet", "env": theirs})
    heard = Recorder(is_finished=lambda: True)
    with scripted_model({"testing": [[bash("echo $GH_CONFIG_DIR")]]}) as model:
        outcome, _ = session(listener=heard, lead_model="haiku", effort="low")
    assert outcome.ending is Ending.FINISHED
    assert [each.body["model"].split("-")[1] for each in model.requests] == ["haiku", "sonnet", "sonnet"]
    assert model.requests[1].body["output_config"]["effort"] == "low"
    assert "helmctl-session-" in model.requests[2].news
    assert "/theirs" not in outcome.log.read_text()
