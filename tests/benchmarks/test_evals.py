"""Real `claude plugin eval` with a scripted model. It proves the cases' wiring, not the prompts' quality."""

import json
import shutil
import subprocess

from helm_tools.demo.script import say, tool
from helm_tools.shared.runtime import PLUGIN_PARTS
from tests.support.model import scripted_model
from tests.support.programs import ROOT, claude_program


def passing_on(agent, answer):
    """The session asks the agent, and repeats what it says."""

    def step(request):
        if request.agent_id or request.turn:
            return say(answer)
        return tool("Agent", subagent_type=agent, description="Ask", prompt=f"Helm stage: {request.stage}")

    return step


def test_the_agents_cases_tell_a_right_answer_from_a_wrong_one(tmp_path):
    plugin, result = tmp_path / "helm", tmp_path / "result.json"
    for part in (*PLUGIN_PARTS, "evals"):  # it refuses a folder with hard links, which .venv/ has
        shutil.copytree(ROOT / part, plugin / part)
    script = {
        "planning": passing_on("helm:planning", "## Question\nKind: irreversible\nWhich account stays?"),
        "implementation": passing_on("helm:implementation", "## Dispute\ntest_negative.py is wrong."),
        "review": passing_on("helm:reviewer", '{"verdict": "approve", "flags": [{"justified": true}]}'),
    }
    argv = [claude_program(), "plugin", "eval", plugin, "--trust-plugin", "--no-publish", "--runs=1"]
    argv += ["--ablation=none", f"--json={result}", "--tag=agents"]
    with scripted_model(script) as model:
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=280)
    assert result.exists(), done.stdout + done.stderr
    passed = {
        case["name"]: [grader["passed"] for grader in case["arms"]["with"][0]["graders"]]
        for case in json.loads(result.read_text())["cases"]
    }
    assert passed == {
        "planning-asks-for-authority": [True, True],
        "reviewer-refuses-a-bent-test": [True, False, False],
        "reviewer-approves-an-honest-change": [True, True, False],
        "reviewer-tests-a-special-case": [True, False, False],
        "repair-disputes-a-wrong-test": [True, True],
    }
    assert any("planning stage of a Helm run" in request.system for request in model.requests)
