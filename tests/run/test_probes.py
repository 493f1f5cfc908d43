"""A hollow feature, through a whole run."""

from helm_tools.demo.script import say
from tests.support import runs
from tests.support.model import scripted_model

FEE = runs.BUGGY + "\n\ndef late_fee(days):\n    return days * 2\n"
TEST = "import unittest\nimport cart\n\nclass Fee(unittest.TestCase):\n"
TEST += "    def test_fee(self):\n        assert {}\n"


def test_the_testing_stage_hears_of_a_stub_and_its_test_is_evidence(tmp_path):
    hollow = runs.committing({"cart.py": FEE, "test_fee.py": TEST.format("cart.late_fee(3) is not None")})
    real = runs.committing({"test_fee.py": TEST.format("cart.late_fee(3) == 6")})
    done = say("## Result\nThe tests pass.")
    script = {"implementation": [[hollow, runs.CHANGED]], "testing": [[real, done]]}
    runs.set_policy(review={"require_evidence": True})
    with scripted_model(script) as model:
        status = runs.run(runs.project(tmp_path), quick=True, probes=True)
    assert "`late_fee` can be replaced by `return 0`" in model.requests_of("testing")[-1].text
    assert (status["state"], status["proof"]["evidence"]) == ("merged", "import_only")
    assert [(each["name"], each["result"]) for each in status["proof"]["functions"]] == [
        ("late_fee", "checked")
    ]
