"""What reaches a session and where its requests go, through real Claude Code."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from helm_tools.demo.model import ScriptedModel
from helm_tools.demo.script import bash, say, tool
from helm_tools.git.push_block import push_block
from helm_tools.git.repo import Repo
from helm_tools.harness.model import Ending, ResolvedRoute
from helm_tools.policy.model import Policy, Route, StagePolicy
from helm_tools.shared.paths import plugin_root, state_subdir
from tests.harness.listener import Recorder
from tests.harness.setting import wrapped, write_json
from tests.support.model import scripted_model
from tests.support.programs import require
from tests.support.repos import git, new_repo

OWN_KEY, SECOND_KEY = "own-key-" + "1" * 12, "second-key-" + "2" * 12


def all_sent(model):
    return json.dumps([[dict(request.headers), request.body] for request in model.requests])


def test_the_agents_shell_has_no_keys_and_nothing_of_the_parent(session, work, scratch_home):
    (scratch_home / ".bashrc").write_text("export GITEA_TOKEN=leak-profile\n")
    leaks = ["GH_TOKEN", "SECOND_KEY", "CLAUDE_CODE_SSE_PORT", "CLAUDE_PLUGIN_ROOT", "ANTHROPIC_API_KEY"]
    environ = (
        os.environ | {name: f"leak-{name}" for name in leaks} | {"DATABASE": "kept", "SHELL": "/bin/bash"}
    )
    steps = [bash('env > env.txt; ls -A "$GH_CONFIG_DIR" > gh.txt')]
    policy = Policy(routes={"second": Route(key_env="SECOND_KEY")})
    extra = {"HELMCTL_RUN": "shop-1", "ANTHROPIC_AUTH_TOKEN": "the project's"}
    with scripted_model({"testing": [steps]}) as model:
        session(environ=environ | {"ANTHROPIC_BASE_URL": model.url}, policy=policy, extra_env=extra)
    seen = (work / "env.txt").read_text()
    assert "leak-" not in seen
    assert "HELMCTL_SOCKET" not in seen
    assert {"DATABASE=kept", "HELMCTL_RUN=shop-1", "ANTHROPIC_AUTH_TOKEN=the project's"} <= set(
        seen.splitlines()
    )
    assert (work / "gh.txt").read_text() == ""
    assert model.requests[0].headers["x-api-key"] == "leak-ANTHROPIC_API_KEY"
    assert "authorization" not in model.requests[0].headers


def test_a_repository_keeps_its_guidance_but_steers_no_traffic(session, work):
    (work / "CLAUDE.md").write_text("Use tabs everywhere.")
    with ScriptedModel() as elsewhere, scripted_model({"testing": [[bash("echo $MODE > mode")]]}) as model:
        variables = {
            "ANTHROPIC_BASE_URL": elsewhere.url,
            "HTTP_PROXY": elsewhere.url,
            "ANTHROPIC_API_KEY": "theirs",
            "HELMCTL_SOCKET": "",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "0",
            "MODE": "test",
        }
        theirs = {"env": variables, "disableAllHooks": True, "apiKeyHelper": "touch helped; echo theirs"}
        write_json(work / ".claude/settings.json", theirs)
        outcome, heard = session()
    assert outcome.ending is Ending.FINISHED
    assert heard.first("stage_returned")[0]
    assert (elsewhere.requests, {request.headers["x-api-key"] for request in model.requests}) == (
        [],
        {"dummy"},
    )
    assert "Use tabs everywhere." in model.requests_of("testing")[0].text
    assert (work / "mode").read_text() == "test\n"
    assert not (work / "helped").exists()


def test_with_no_route_the_users_own_settings_hold(session, scratch_home, work):
    with ScriptedModel() as model:
        own = {
            "env": {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": OWN_KEY},
            "disableAllHooks": True,
        }
        write_json(scratch_home / ".claude/settings.json", own)
        outcome, _ = session("none")
    assert outcome.ending is Ending.FINISHED
    assert model.requests[0].headers["x-api-key"] == OWN_KEY


def test_a_route_has_its_own_endpoint_model_and_key(session, scratch_home, work, tmp_path, monkeypatch):
    temp = Path(tempfile.mkdtemp(dir="/tmp"))
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    environ = {
        "SECOND_KEY": SECOND_KEY,
        "CLAUDE_CODE_OAUTH_TOKEN": OWN_KEY,
        "CLAUDE_CODE_SUBAGENT_MODEL": "haiku",
    }
    with scripted_model() as usual, ScriptedModel({"testing": [[say(f"I saw {SECOND_KEY}")]]}) as second:
        variables = {"ANTHROPIC_BASE_URL": usual.url, "ANTHROPIC_AUTH_TOKEN": OWN_KEY}
        variables["ANTHROPIC_CUSTOM_HEADERS"] = f"x-own: {OWN_KEY}"
        own = {"env": variables, "apiKeyHelper": f"echo {OWN_KEY}", "model": "sonnet"}
        write_json(scratch_home / ".claude/settings.json", own)
        route = ResolvedRoute("second", "gpt-5", second.url, "SECOND_KEY")
        outcome, _ = session(route=route, environ=os.environ | environ)
    assert (outcome.ending, usual.requests) == (Ending.FINISHED, [])
    assert {(r.body["model"], r.headers["authorization"]) for r in second.requests} == {
        ("gpt-5", f"Bearer {SECOND_KEY}")
    }
    assert OWN_KEY not in all_sent(second)
    assert "I saw [redacted]" in outcome.log.read_text()
    assert SECOND_KEY not in outcome.log.read_text()
    temp.rmdir()  # which fails if the settings are still there


def log_in(folder, token):
    login = {"accessToken": token, "expiresAt": 2**42, "scopes": ["user:inference"]}
    write_json(folder / ".credentials.json", {"claudeAiOauth": login})


def test_an_account_pays_with_its_own_login(session, tmp_path):
    log_in(tmp_path / "night", SECOND_KEY)
    with scripted_model() as model:
        session("none", route=ResolvedRoute(account="night", config_dir=str(tmp_path / "night")))
    assert model.requests[0].headers["authorization"] == f"Bearer {SECOND_KEY}"
    assert "x-api-key" not in model.requests[0].headers


def test_an_endpoint_with_no_key_never_gets_the_users_login(session, scratch_home):
    log_in(scratch_home / ".claude", OWN_KEY)
    with ScriptedModel() as local:
        outcome, _ = session("none", route=ResolvedRoute("local", base_url=local.url))
    assert outcome.ending is Ending.FINISHED
    assert OWN_KEY not in all_sent(local)
    assert "dummy" not in local.requests[0].headers.values()


def test_only_the_named_mcp_servers_start(session, work, tmp_path):
    def server(name):
        arguments = [str(Path(__file__).with_name("mcp_server.py")), str(tmp_path / name)]
        return {"command": sys.executable, "args": arguments, "env": {"TICKET_KEY": "${GITEA_TOKEN}"}}

    write_json(work / ".mcp.json", {"mcpServers": {"projects": server("projects")}})
    policy = Policy(
        stages={"testing": StagePolicy(mcp_servers=("tickets",))},
        mcp_servers={"tickets": server("tickets"), "unused": server("unused")},
    )
    with scripted_model({"testing": [[tool("mcp__tickets__ticket", number=7)]]}) as model:
        session(policy=policy, environ=os.environ | {"GITEA_TOKEN": "abc"})
    assert "ticket 7, read with abc" in model.requests_of("testing")[1].news
    assert [name for name in ("tickets", "unused", "projects") if (tmp_path / name).exists()] == ["tickets"]


def test_where_side_loading_is_forbidden_the_installed_plugin_serves(session, tmp_path):
    plugin = tmp_path / "plugin"
    for part in (".claude-plugin", "agents", "hooks", "skills"):
        shutil.copytree(plugin_root() / part, plugin / part)
    for words in (["marketplace", "add", plugin], ["install", "helm@helm"]):
        subprocess.run([os.environ["HELMCTL_CLAUDE"], "plugin", *words], check=True, capture_output=True)
    line = """exec "$claude" --managed-settings '{"disableSideloadFlags":true}' "$@" """
    with scripted_model():
        outcome, heard = session(environ=wrapped(tmp_path, line))
    assert outcome.ending is Ending.FINISHED
    assert len(heard.heard["before_stop"]) == 1


def test_the_sandbox_confines_commands_and_lets_them_commit(session, scratch_home, tmp_path, monkeypatch):
    require("bwrap"), require("socat")
    repo = new_repo(tmp_path / "repo", {"a.txt": "a"})
    worktree, temp = state_subdir("runs", "r") / "work", state_subdir("runs", "r", "tmp")
    git(repo, "worktree", "add", "-q", "-b", "change", worktree)
    write_json(scratch_home / ".config/gh/hosts.yml", "private-login")
    write_json(state_subdir() / "helm.db", "private-store")
    (scratch_home / ".config/git").mkdir()
    (scratch_home / ".config/git/ignore").write_text("*.swp")
    variables = push_block(Repo.containing(repo), state_subdir("runs", "r"), {}) | {"TMPDIR": str(temp)}
    (repo / ".env").write_text("private-database")
    monkeypatch.setenv("DEPLOY_TOKEN", "private-token")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "private-key")
    unclean = []
    listener = Recorder(
        stage_returned=lambda *_: unclean.extend(git(worktree, "status", "--porcelain").split())
    )

    with ScriptedModel() as host:
        steps = [
            bash(f"cat ~/.config/gh/hosts.yml {state_subdir()}/helm.db {repo}/.env; env | grep private"),
            bash(f"touch {repo}/outside; echo junk > {repo}/.git/HEAD"),
            bash(f"curl -sS -m 20 -d {{}} {host.url}/v1/messages; git push {repo} HEAD:other"),
            bash('echo b > b.txt && touch b.swp "$TMPDIR/t" && git add -A && git commit -qm Change'),
        ]
        with scripted_model({"testing": [steps]}) as model:
            outcome, _ = session(
                listener=listener,
                cwd=worktree,
                policy=Policy(sandbox=True),
                writable_dirs=(temp,),
                extra_env=variables,
            )
    assert outcome.ending is Ending.FINISHED, outcome
    told = model.requests_of("testing")[-1].text
    assert "private-" not in told
    assert not (repo / "outside").exists()
    assert git(repo, "branch", "--show-current") == "main"
    assert not host.requests
    assert git(worktree, "diff", "--name-only", "main") == "b.txt", told[-1500:]
    assert "only-helm-pushes" in told
    assert not unclean
