"""What is checked before a session starts."""

import os
import plistlib
import re
import shutil
import sys

import pytest

from helm_tools.harness.catalog import family_of
from helm_tools.harness.claude import settings
from helm_tools.harness.claude.preflight import (
    OLDEST_VERSION,
    claude_version,
    find_claude,
    hook_warnings,
    setting_blockers,
)
from helm_tools.policy.model import Account, Policy, Route, StagePolicy
from helm_tools.shared.errors import HelmError
from tests.harness.setting import write_json
from tests.support.programs import OLDEST_CLAUDE, ROOT, claude_program

POLICY = Policy(routes={"second": Route(base_url="http://127.0.0.1:9")}, sandbox=True)


@pytest.fixture
def files(tmp_path, scratch_home, monkeypatch):
    monkeypatch.setattr(settings, "MANAGED_DIR", tmp_path / "etc")
    return {
        "managed": tmp_path / "etc/managed-settings.json",
        "part": tmp_path / "etc/managed-settings.d/10-hooks.json",
        "user": scratch_home / ".claude/settings.json",
        "local": tmp_path / ".claude/settings.local.json",
        "project": tmp_path / ".claude/settings.json",
    }


@pytest.mark.parametrize(
    ("file", "values", "code"),
    [
        ("managed", {"disableAllHooks": True}, "hooks_disabled"),
        ("part", {"allowManagedHooksOnly": True}, "hooks_disabled"),
        ("managed", {"allowManagedHooksOnly": True, "enabledPlugins": {"helm@helm": True}}, None),
        ("managed", {"disableSideloadFlags": True}, "plugin_not_installed"),
        ("managed", {"env": {"ANTHROPIC_BASE_URL": "http://gate"}}, "route_overruled"),
        ("managed", {"env": {"HTTPS_PROXY": "http://proxy"}}, None),
        ("managed", {"sandbox": {"enabled": False}}, "sandbox_overruled"),
        ("project", {"sandbox": {"excludedCommands": ["docker *"]}}, "sandbox_overruled"),
        ("user", {"disableAllHooks": True, "sandbox": {"enabled": False}}, None),
        ("user", {"permissions": {"ask": ["Bash(git commit:*)"]}}, "tool_denied"),
        ("local", {"permissions": {"ask": ["Bash(git commit *)"]}}, "tool_denied"),
        ("local", {"permissions": {"ask": ["Bash(git commit -m:*)"]}}, "tool_denied"),
        ("local", {"permissions": {"deny": ["Bash(git * -m *)"]}}, "tool_denied"),
        ("local", {"permissions": {"deny": ["Edit(/**/*)"]}}, "tool_denied"),
        ("local", {"permissions": {"deny": ["Bash(git commit --amend*)", "Edit(/docs/**)"]}}, None),
        ("local", {"sandbox": {"excludedCommands": ["docker *"]}}, None),
        ("managed", {"env": {"CLAUDE_CODE_SIMPLE": "1"}}, "hooks_disabled"),
        ("managed", {"env": {"CLAUDE_CODE_SIMPLE": "0"}}, None),
        ("managed", {"apiKeyHelper": "company-key"}, "route_overruled"),
        ("user", {"permissions": {"ask": ["Bash"]}}, "tool_denied"),
        ("project", {"permissions": {"deny": ["Edit(./**)"]}}, "tool_denied"),
        ("user", {"permissions": {"deny": ["Bash(git push *)", "Read(./.env)", "WebFetch", 7, ""]}}, None),
        ("user", {"permissions": "none", "env": []}, None),
        ("user", ["junk"], None),
    ],
)
def test_settings_that_stop_a_run_are_named(files, tmp_path, file, values, code):
    write_json(files[file], values)
    blockers = setting_blockers(tmp_path, os.environ, POLICY)
    assert [blocker.code for blocker in blockers] == ([code] if code else [])
    assert all(str(files[file]) in blocker.message for blocker in blockers)


def test_an_installed_plugin_needs_no_side_loading_but_extra_tools_do(files, tmp_path, scratch_home):
    write_json(files["managed"], {"disableSideloadFlags": True})
    write_json(scratch_home / ".claude/plugins/installed_plugins.json", {"plugins": {"helm@helm": []}})
    assert setting_blockers(tmp_path, os.environ) == []
    [blocker] = setting_blockers(tmp_path, os.environ, Policy(stages={"discovery": StagePolicy(web=True)}))
    assert blocker.code == "tools_not_allowed"


def test_a_macos_profile_and_an_accounts_settings_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "PROFILES_DIR", tmp_path)
    profile = tmp_path / "com.anthropic.claudecode.plist"
    profile.write_bytes(plistlib.dumps({"disableAllHooks": True}, fmt=plistlib.FMT_BINARY))
    write_json(tmp_path / "night/settings.json", {"permissions": {"ask": ["Bash"]}})
    policy = Policy(
        accounts={"night": Account(str(tmp_path / "night"))}, routes={"r": Route(account="night")}
    )
    assert [each.code for each in setting_blockers(tmp_path, os.environ, policy)] == [
        "hooks_disabled",
        "tool_denied",
    ]
    profile.write_text("<?xml version='1.0'?><plist><dict>")
    assert setting_blockers(tmp_path, os.environ) == []


@pytest.mark.parametrize(
    ("command", "more", "result"),
    [
        ('python3 "$CLAUDE_PROJECT_DIR"/.claude/hooks/a.py', {}, "blocks"),
        ("uv run --quiet ${CLAUDE_PROJECT_DIR}/tools/a.py --strict", {}, "blocks"),
        ('cd "$CLAUDE_PROJECT_DIR" && sh a.sh', {}, "blocks"),
        ("python3", {"args": ["${CLAUDE_PROJECT_DIR}/a.py"]}, "blocks"),
        ("./a.sh", {"onFailure": "block"}, "blocks"),
        ("$CLAUDE_PROJECT_DIR/.claude/hooks/a", {}, "warns"),
        ("node a.mjs", {}, "warns"),
        ("python3 there.py", {}, "works"),
        ("[ ! -f a.py ] || python3 a.py", {}, "works"),
        ("python3 ~/a.py", {}, "works"),
        ("python3 $HOME/a.py", {}, "works"),
        ("prettier --check a.js", {}, "works"),
        ("echo 'unclosed", {}, "works"),
    ],
)
def test_a_hook_whose_script_the_checkout_lacks(files, tmp_path, command, more, result):
    (tmp_path / "there.py").touch()
    group = {"matcher": "Edit|Bash", "hooks": [{"type": "command", "command": command, **more}, 7]}
    write_json(files["project"], {"hooks": {"PreToolUse": [group], "Stop": "junk"}})
    blockers = setting_blockers(tmp_path, os.environ, checkout=tmp_path)
    assert [each.code for each in blockers] == ["hook_script_missing"] * (result == "blocks")
    assert len(hook_warnings(tmp_path, os.environ, tmp_path)) == (result != "works")


@pytest.mark.parametrize(
    ("place", "command"),
    [
        ("versions/claude", "versions/claude update"),
        ("Caskroom/claude-code/2.1.99/claude", "brew upgrade claude-code"),
        ("node_modules/.bin/claude", "npm install -g @anthropic-ai/claude-code@latest"),
    ],
)
def test_an_older_claude_code_is_refused_with_its_update_command(tmp_path, place, command):
    program = tmp_path / place
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho '2.1.99 (Claude Code)'\n")
    program.chmod(0o755)
    with pytest.raises(HelmError, match=f"2.1.99, and Helm needs {OLDEST_VERSION}") as raised:
        claude_version({"HELMCTL_CLAUDE": str(program)})
    assert raised.value.next_step.endswith(f"{command}`")


def test_the_sandbox_as_root_needs_a_later_version(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    environ = os.environ | {"HELMCTL_CLAUDE": str(OLDEST_CLAUDE)}
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert claude_version(environ, sandbox=True) == OLDEST_VERSION
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(HelmError, match="or later for the sandbox as root"):
        claude_version(environ, sandbox=True)


def test_the_oldest_version_is_the_one_that_is_tested_and_documented():
    assert claude_version(os.environ | {"HELMCTL_CLAUDE": str(OLDEST_CLAUDE)}) == OLDEST_VERSION
    assert all(OLDEST_VERSION in (ROOT / page).read_text() for page in ("README.md", "docs/claude-code.md"))


def test_finding_claude_code(tmp_path):
    assert find_claude({"PATH": str(tmp_path)}) == claude_program()
    (tmp_path / "claude").symlink_to(claude_program())
    assert find_claude({"PATH": str(tmp_path)}) == tmp_path / "claude"
    assert re.fullmatch(r"\d+\.\d+\.\d+", claude_version(os.environ))
    with pytest.raises(HelmError, match="HELMCTL_CLAUDE is /nowhere"):
        find_claude({"HELMCTL_CLAUDE": "/nowhere"})
    with pytest.raises(HelmError, match="does not answer as Claude Code"):
        claude_version({"HELMCTL_CLAUDE": shutil.which("git")})


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("claude-opus-4-5-20251101", "anthropic"),
        ("us.anthropic.claude-sonnet-4-5-v1:0", "anthropic"),
        ("openai/anthropic/Claude-Sonnet-4.5", "anthropic"),
        ("gpt-5-codex", "openai"),
        ("o3", "openai"),
        ("models/gemini-2.5-pro", "google"),
        ("Qwen3-Coder", "qwen"),
        ("devstral-small", "mistral"),
        ("house-7b", "house"),
        ("house-of-claude", "anthropic"),
        ("gemini-claude-sonnet-4-5", None),
        ("sonnet", None),
        ("gptish", None),
        ("<synthetic>", None),
        ("", None),
    ],
)
def test_family(model, family):
    assert family_of(model, Policy(families={"house-*": "House", "house-of-*": "anthropic"})) == family
