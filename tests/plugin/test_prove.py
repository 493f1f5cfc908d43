"""`/helm:prove` in real Claude Code. Only the model is scripted."""

import json
import os
import re
import subprocess
import sys

from helm_tools.demo.script import bash, say
from helm_tools.proof.model import Evidence, FlagCode
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import ROOT, claude_program
from tests.support.repos import commit, git, new_repo

SKILL = (ROOT / "skills/prove/SKILL.md").read_text()


def test_the_skill_may_run_the_proof_and_nothing_more(plugin, tmp_path, monkeypatch):
    defaults = {".helmctl.yaml": json.dumps({"test_command": runs.TEST_COMMAND, "probes": False})}
    shop = new_repo(tmp_path / "shop", runs.FILES | defaults)
    git(shop, "switch", "-qc", "fix")
    commit(shop, {"cart.py": runs.FIXED, "test_cart.py": runs.NEW_TESTS})
    monkeypatch.setenv("HELMCTL_PYTHON", sys.executable)
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])  # only the plugin's helmctl
    refused = ["helmctl prove --test-command 'touch a'", "helmctl prove; touch a", "helmctl approve shop"]
    steps = [bash(re.search(r"```sh\n(.*)\n", SKILL)[1]), *map(bash, refused), say("It passed.")]
    with scripted_model({"plain": [steps]}) as model:
        options = ["--plugin-dir", plugin, "--permission-mode", "default", "--output-format", "json"]
        done = subprocess.run(
            [claude_program(), "-p", *options], input="/helm:prove", cwd=shop, capture_output=True, text=True
        )
    first, second, *_ = model.requests_of("plain")
    assert "# Prove this branch" in first.text
    assert "Evidence: red_to_green" in second.text and "test_counts_the_first" in second.text
    assert [
        each["tool_input"]["command"] for each in json.loads(done.stdout)["permission_denials"]
    ] == refused


def test_the_skill_explains_every_flag_and_kind_of_evidence():
    assert [word for word in (*FlagCode, *Evidence) if f"`{word}`" not in SKILL] == []
