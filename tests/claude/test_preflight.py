"""What is checked before a session starts."""

import os
import re
import shutil

import pytest

from helm_tools.claude import settings
from helm_tools.claude.family import family_of
from helm_tools.claude.preflight import setting_blockers
from helm_tools.claude.program import claude_version, find_claude
from helm_tools.policy.model import Policy, Route, StagePolicy
from helm_tools.shared.errors import HelmError
from tests.claude.setting import write_json
from tests.support.programs import claude_program

POLICY = Policy(routes={"second": Route(base_url="http://127.0.0.1:9")}, sandbox=True)


@pytest.fixture
def files(tmp_path, scratch_home, monkeypatch):
    monkeypatch.setattr(settings, "MANAGED_DIR", tmp_path / "etc")
    return {
        "managed": tmp_path / "etc/managed-settings.json",
        "part": tmp_path / "etc/managed-settings.d/10-hooks.json",
        "user": scratch_home / ".claude/settings.json",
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
