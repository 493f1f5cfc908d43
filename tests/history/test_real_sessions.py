"""Transcripts that the real Claude Code wrote."""

import os
import subprocess

from helm_tools.demo.script import bash, say, tool
from helm_tools.history.search import Query, search
from helm_tools.history.sessions import list_sessions, read_window
from helm_tools.history.transcripts.model import Skipped
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import claude_program
from tests.support.repos import git, new_repo

DELEGATE = tool("Agent", description="Look", prompt="Helm stage: planning", subagent_type="general-purpose")
SCRIPT = {
    "discovery": [[bash("printf 'one\\nzebra%s' fish"), DELEGATE, say("All done")]],
    "planning": [[say("The walrus is in the basket")]],
}


def shell(command, cwd, prompt, **variables):
    environ = os.environ | {"PATH": f"{claude_program().parent}:{os.environ['PATH']}"} | variables
    environ["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"
    options = {"cwd": cwd, "env": environ, "input": prompt, "capture_output": True, "text": True}
    done = subprocess.run(f"{command} -p --allowedTools Bash", shell=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_a_session_in_a_worktree_under_an_account(tmp_path):
    # Claude Code's folder for this has a dash for the space, the dot and the dash alike.
    shop, account = new_repo(tmp_path / "my shop.v-2", {"a": "a"}), tmp_path / "work account"
    worktree = shop / ".claude/worktrees/fix"
    git(shop, "worktree", "add", "-q", "-b", "fix", worktree)
    runs.set_policy(accounts={"work": {"config_dir": str(account)}})
    with scripted_model(SCRIPT) as model:
        shell("claude --name Baskets", worktree, "Helm stage: discovery", CLAUDE_CONFIG_DIR=str(account))
        git(shop, "worktree", "remove", "--force", worktree)
        before = snapshot(account)

        found = list_sessions()
        [session] = found.sessions
        assert (session.project, session.cwd) == (str(shop), str(worktree))
        assert (session.title, session.branch, found.skipped) == ("Baskets", "fix", Skipped())
        window = read_window(session.id[:8])
        assert [each.role for each in window.messages] == ["user", *["call", "result"] * 2, "assistant"]
        [hit] = search(Query(["zebrafish"])).hits
        assert (hit.session, hit.message, hit.excerpt) == (session.id, 3, "one zebrafish")
        [agent] = window.subagents
        assert agent.id in {hit.session for hit in search(Query(["walrus"])).hits}
        assert read_window(agent.id, start=-1).messages[0].text == "The walrus is in the basket"
        assert snapshot(account) == before

        shell(session.resume, tmp_path, "And the narwhal?")
        assert "zebrafish" in str(model.requests[-1].body)
    assert [hit.session for hit in search(Query(["narwhal"])).hits] == [session.id]
