"""What the person reads when a run stops."""

from helm_tools.run.news import report
from helm_tools.run.record import Escalation
from helm_tools.shared.stage import Stage
from tests.support.records import new_run


def test_the_command_that_resumes_stands_alone():
    run = new_run()
    text = report(run, Escalation("billing", "no credit", next_step="add credit, then resume"))
    assert text.strip().endswith(f"First add credit. Then:\n\n    helmctl resume {run.id}")


def test_options_keep_the_numbers_that_an_answer_may_give():
    stop = Escalation("question", "Where?", options=("Signup only", "Check both"))
    assert "\n1. Signup only\n2. Check both\n" in report(new_run(), stop)


def test_a_change_can_be_asked_for_once_there_is_code():
    stop = Escalation("agent", "stuck")
    assert "helmctl revise" in report(new_run(stage=Stage.REVIEW), stop)
    assert "helmctl revise" not in report(new_run(), stop)
