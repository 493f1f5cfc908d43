"""Lint in a whole run."""

from dataclasses import replace

from helm_tools.demo.script import say, verdict
from tests.support import runs
from tests.support.forges import project_on
from tests.support.model import scripted_model
from tests.support.records import PACKET, at_the_gate
from tests.support.runs import CHANGED, FIXED, NEW_TESTS, committing


def test_a_missing_linter_costs_nothing_and_a_failure_goes_back_with_its_output(tmp_path):
    linter = tmp_path / "no-todo"
    first = {"cart.py": FIXED + "# TODO\n", "test_cart.py": NEW_TESTS, "more/test_more.py": NEW_TESTS}
    done = say("## Result\nPassed.")
    script = {
        "implementation": [[committing(first), CHANGED]],
        "testing": [[committing({"cart.py": FIXED}), done], [done]],
        "review": [[verdict(justify_flags=True)]],
    }
    with project_on("github", tmp_path, runs.FILES) as site, scripted_model(script) as model:
        stopped = runs.run(site.project, quick=True, lint_commands=[f"{linter} cart.py", "false"], code=3)
        assert f"{linter} is not installed" in stopped["escalation"]["message"]
        assert (stopped["cost_usd"], model.requests_of("lead")) == (0, [])

        linter.write_text('#!/bin/sh\n! grep -Hn TODO "$@"\n')
        linter.chmod(0o755)
        status = runs.ask("resume", stopped["id"])
        body = site.pulls()[0].body
    assert status["state"] == "merged"
    assert [(each["passed"], each["failed_before"]) for each in status["proof"]["lint"]] == [
        (True, False),
        (False, True),
    ]
    assert [flag["id"] for flag in status["proof"]["flags"]] == ["tests_not_run:more/test_more.py"]
    assert str(linter) in model.requests_of("implementation")[0].text
    assert "cart.py:3:# TODO" in model.requests_of("testing")[0].text
    assert "Lint: `false` failed" in model.requests_of("review")[0].text
    assert "**Lint:** `false` failed (exit 1), as it does on the target" in body


def test_with_no_suite_lint_must_still_pass():
    packet = replace(PACKET, test_command="none")
    assert at_the_gate(packet=packet, proof=None).is_proved
    assert not at_the_gate(packet=replace(packet, lint_commands=("mypy",)), proof=None).is_proved
