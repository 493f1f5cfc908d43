"""What passes, what is tolerated, and what stops a run before it starts."""

import pytest

from helm_tools.proof import square
from helm_tools.proof.model import Suite
from helm_tools.proof.passing import is_named
from helm_tools.proof.report import failure_text, square_markdown
from tests.support.repos import commit, new_repo
from tests.support.shop import (
    CODE,
    FLOOR,
    HALF_BROKEN,
    IMPORTS,
    PYTEST,
    REFACTORED,
    SHOP,
    TAX,
    UNIT_FIX,
    UNIT_FLOOR,
    UNIT_SHOP,
    UNITS,
    UNITTEST,
    cells,
    flags,
)

RED_SHOP = UNIT_SHOP | {"test_shop.py": UNITS + UNIT_FLOOR}


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (UNITTEST, "1 test failed: test_shop.Shop.test_tax"),
        (f"{UNITTEST} >/dev/null 2>&1 | cat", "the test command exited 1"),
        (f"{UNITTEST} || true", "1 test failed, though the command exited 0: test_shop.Shop.test_tax"),
    ],
)
def test_a_failure_cannot_be_hidden(prove, command, reason):
    proof = prove(UNIT_SHOP, {"shop.py": HALF_BROKEN}, command)
    assert (proof.passed, proof.reason, proof.evidence) == (False, reason, "none")
    assert cells(proof) == ["baseline", "must_pass", "retry"]


def test_the_agent_is_told_what_failed_with_the_output(prove):
    text = failure_text(prove(UNIT_SHOP, {"shop.py": HALF_BROKEN}, UNITTEST))
    assert "- test_shop.Shop.test_tax\n" in text
    assert "AssertionError: 0 != 20" in text


def test_tests_must_run_if_they_did_before(prove):
    proof = prove(UNIT_SHOP, {"shop.py": CODE + "import os\nos._exit(0)\n"}, UNITTEST)
    assert (proof.passed, proof.reason) == (False, "no tests ran, though 2 did before the change")


def test_each_pytest_of_a_command_is_counted(prove):
    files = SHOP | {"more/test_more.py": "def test_more():\n    assert False\n"}
    proof = prove(files, {}, f"{PYTEST} more; {PYTEST} tests")
    assert (proof.failing, proof.receipts[-1].passed) == (("more/test_more.py::test_more",), 2)


def test_a_committed_report_is_not_believed(prove):
    report = '<testsuite><testcase classname="a" name="b"/></testsuite>'
    before = {"run.sh": f"echo '{report}' >out.xml\n"}
    proof = prove(before, {"run.sh": "true\n", "out.xml": report}, "sh run.sh", junit_xml="out.xml")
    assert (proof.receipts[0].passed, proof.passed) == (1, False)
    assert "wrote no JUnit report at out.xml" in proof.notes[0]


@pytest.mark.parametrize("pattern", ["out", "out/*.xml", "**/a.xml", "out/**.xml"])
def test_reports_are_found_by_folder_or_by_any_glob(prove, pattern):
    report = '<testsuite><testcase classname="a" name="b"/></testsuite>'
    proof = prove({}, {}, f"mkdir out; echo '{report}' >out/a.xml", junit_xml=pattern)
    assert (proof.passed, proof.receipts[-1].passed) == (True, 1)


def test_an_old_failure_is_tolerated_only_by_name(prove, prover_for, tmp_path):
    proof = prove(RED_SHOP, {"shop.py": REFACTORED}, UNITTEST, tolerated_failures=("test_floor",))
    assert (flags(proof), proof.tolerated) == ([], ("test_shop.Shop.test_floor",))
    with prover_for(tmp_path / "my shop", UNITTEST) as strict:
        assert "(1 already failed before the change)" in strict.prove("HEAD~", "HEAD").reason


def test_a_name_does_not_excuse_a_test_that_used_to_pass(prove):
    proof = prove(UNIT_SHOP, {"shop.py": HALF_BROKEN}, UNITTEST, tolerated_failures=("test_tax",))
    assert (proof.passed, proof.failing) == (False, ("test_shop.Shop.test_tax",))


def test_a_runner_that_stops_at_the_tolerated_failure_proves_nothing(prove):
    files = {"shop.py": CODE, "test_shop.py": IMPORTS + FLOOR + TAX}
    assert "never ran" in prove(files, {}, f"{PYTEST} -x", tolerated_failures=("test_floor",)).reason


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tests/test_a.py::Sums::test_b[1-2]", True),
        ("tests/test_a.py::Sums::test_b", True),
        ("tests.test_a.Sums.test_b", True),
        ("test_b", True),
        ("tests/test_a.py", True),
        ("b", False),
        ("tests/test_a.py::Sums::test_b[3]", False),
        ("tests/test_a.py::Sum", False),
        ("", False),
    ],
)
def test_how_a_packet_may_name_a_test(name, expected):
    assert is_named("tests/test_a.py::Sums::test_b[1-2]", [name]) is expected


def test_a_merge_runs_one_cell_and_honours_tolerated_failures(prover_for, tmp_path):
    folder = new_repo(tmp_path / "shop", RED_SHOP)
    with prover_for(folder, Suite(UNITTEST, tolerated_failures=("test_floor",))) as prover:
        proof = prover.prove_merged("HEAD")
        assert (proof.passed, cells(proof)) == (True, ["must_pass"])
        assert not prover.prove_merged(commit(folder, {"shop.py": CODE.replace("// 5", "")})).passed


def test_the_baseline_names_what_already_fails(prover_for, tmp_path):
    with prover_for(new_repo(tmp_path / "shop", RED_SHOP), UNITTEST) as prover:
        baseline = prover.baseline("HEAD")
    assert (baseline.failing, baseline.cannot_start) == (("test_shop.Shop.test_floor",), False)


@pytest.mark.parametrize(
    ("files", "suite", "said"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --no-such-plugin\n"}, Suite(PYTEST), "--no-such-plugin"),
        ({"conftest.py": "pytest_plugins = ['absent']\n"}, Suite(PYTEST), "absent"),
        ({}, Suite("python -m nose9"), "No module named nose9"),
        ({}, Suite("no-such-runner"), "not found"),
        ({}, Suite("sh absent.sh"), "absent.sh"),
        ({}, Suite("true", setup_command="echo no network; exit 3"), "no network"),
    ],
)
def test_a_suite_that_cannot_start(prover_for, tmp_path, files, suite, said):
    with prover_for(new_repo(tmp_path / "shop", SHOP | files), suite) as prover:
        baseline = prover.baseline("HEAD")
    assert baseline.cannot_start
    assert said in baseline.output


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, PYTEST),
        ({}, f"{UNITTEST} discover -s tests"),
        ({}, "exit 1"),
        ({"test_a.py": "import absent"}, PYTEST),
    ],
)
def test_no_tests_yet_or_a_plain_failure_is_a_start(prover_for, tmp_path, files, command):
    with prover_for(new_repo(tmp_path / "shop", files), command) as prover:
        baseline = prover.baseline("HEAD")
    assert (baseline.cannot_start, baseline.receipt.green) == (False, False)


def test_a_hang_on_the_new_code_fails(prove):
    proof = prove({"a.sh": ""}, {"a.sh": "sleep 600\n"}, "sh a.sh", timeout_seconds=1)
    assert (proof.passed, proof.receipts[-1].timed_out) == (False, True)
    assert "timed out" in proof.reason


def test_a_hang_on_the_old_code_is_evidence(prove, monkeypatch):
    monkeypatch.setattr(square, "HANG_SECONDS", 2)
    before = UNIT_SHOP | {
        "shop.py": CODE.replace("return total - off", "return total - off if off < total else WAIT")
    }
    before["shop.py"] = before["shop.py"].replace("WAIT", "__import__('time').sleep(600)")
    proof = prove(before, UNIT_FIX, UNITTEST)
    assert (flags(proof), proof.red_to_green) == ([], ("test_shop.Shop.test_floor",))
    assert proof.receipt("new_tests_old_code").timed_out


def test_a_quick_command_runs_the_square_and_the_full_suite_runs_once(prove):
    quick = f"{UNITTEST} test_shop"
    proof = prove(UNIT_SHOP, UNIT_FIX, UNITTEST, quick_command=quick)
    assert (flags(proof), proof.evidence) == ([], "red_to_green")
    assert [(r.cell, r.command) for r in proof.receipts if r.command != quick] == [("must_pass", UNITTEST)]
    assert "the full suite, new code: 3 passed" in square_markdown(proof)


def test_the_full_suite_decides_unless_it_is_left_to_the_checks(prove, prover_for, tmp_path):
    assert not prove(UNIT_SHOP, UNIT_FIX, "exit 1", quick_command=UNITTEST).passed
    with prover_for(
        tmp_path / "my shop", Suite("exit 1", quick_command=UNITTEST, full_suite="checks")
    ) as prover:
        proof = prover.prove("HEAD~", "HEAD")
    assert (flags(proof), {receipt.command for receipt in proof.receipts}) == ([], {UNITTEST})
    assert "`exit 1` is left to the forge's checks" in square_markdown(proof)


def test_a_failure_outside_the_quick_command_is_checked_against_its_own_baseline(prove):
    before = UNIT_SHOP | {"test_old.py": UNITS.replace("20)", "21)")}
    fields = {"quick_command": f"{UNITTEST} test_shop", "tolerated_failures": ("test_old",)}
    proof = prove(before, UNIT_FIX, UNITTEST, **fields)
    assert (flags(proof), proof.tolerated) == ([], ("test_old.Shop.test_tax",))
    assert "full_baseline" in cells(proof)
