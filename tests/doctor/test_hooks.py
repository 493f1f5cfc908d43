"""`hooks status`, with real Claude Code."""

import json
import os
from pathlib import Path

from helm_tools.demo.model import ScriptedModel
from helm_tools.doctor.checks import CHECKS
from tests.support import runs
from tests.support.programs import claude_program, helmctl


def save(name, **settings):
    (Path.home() / ".claude").mkdir(exist_ok=True)
    (Path.home() / ".claude" / name).write_text(json.dumps(settings))


def test_each_hook_fires_and_the_users_endpoint_hears_nothing(tmp_path):
    with ScriptedModel() as theirs:
        own = {"ANTHROPIC_BASE_URL": theirs.url, "ANTHROPIC_AUTH_TOKEN": "theirs"}
        save("settings.json", env=own, disableAllHooks=True, apiKeyHelper=f"touch {tmp_path}/asked")
        trial = runs.ask("hooks", "status", env=own)

    assert [hook["event"] for hook in trial["hooks"] if not hook["fired"]] == []
    assert (trial["ok"], len(trial["hooks"])) == (True, 8)
    assert theirs.requests == [] and not (tmp_path / "asked").exists()
    assert not list((Path.home() / ".claude").glob("projects/*/*.jsonl"))


def test_hooks_that_an_administrator_silenced_are_named(tmp_path):
    managed = tmp_path / "claude"
    setting = "--managed-settings '{\"allowManagedHooksOnly\": true}'"
    managed.write_text(f'#!/bin/sh\nexec "{claude_program()}" {setting} "$@"\n')
    managed.chmod(0o755)

    done = helmctl("hooks", "status", env={"HELMCTL_CLAUDE": str(managed)})

    assert done.returncode == 1
    assert done.stdout.count("SILENT") == 8 and "Next: " in done.stdout


def test_nothing_is_tried_where_managed_settings_choose_the_endpoint(tmp_path):
    save("remote-settings.json", env={"ANTHROPIC_BASE_URL": os.environ["ANTHROPIC_BASE_URL"]})

    assert runs.ask("hooks", "status", code=1)["errors"][0]["code"] == "cannot_try_hooks"
    assert CHECKS["hooks"](tmp_path).startswith("not tried: env.ANTHROPIC_BASE_URL")
