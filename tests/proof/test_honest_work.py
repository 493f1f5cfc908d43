"""A false alarm is a fault too."""

import pytest

from tests.support.shop import (
    CODE,
    FIXED,
    FLOOR,
    IMPORTS,
    PRICE,
    PYTEST,
    REFACTORED,
    SHOP,
    TESTS,
    UNIT_FIX,
    UNIT_FLOOR,
    UNIT_SHOP,
    UNITS,
    UNITTEST,
    cells,
    flags,
)

TEST_FILE = "tests/test_shop.py"
SCRIPT = 'set -e\n. ./shop.sh\n[ "$(price 100 30)" = 70 ]\n'
SHELL_SHOP = {"shop.sh": "price() { echo $(($1 - $2)); }\n", "check.sh": SCRIPT}
SHELL_FIX = {"shop.sh": "price() { echo $(($1 > $2 ? $1 - $2 : 0)); }\n"}


@pytest.mark.parametrize(
    ("tests", "name"),
    [
        ({TEST_FILE: TESTS + FLOOR}, "tests/test_shop.py::test_floor"),
        ({"tests/test_floor.py": IMPORTS + FLOOR}, "tests/test_floor.py::test_floor"),
    ],
)
def test_a_fix_with_a_test_needs_no_run_of_the_old_tests(prove, tests, name):
    proof = prove(SHOP, {"shop.py": FIXED} | tests, PYTEST)
    assert (flags(proof), proof.evidence, proof.red_to_green) == ([], "red_to_green", (name,))
    alone = ["changed_tests_alone"] * (TEST_FILE not in tests)
    assert cells(proof) == ["baseline", "must_pass", "new_tests_old_code", *alone]
    assert proof.notes == ()


@pytest.mark.parametrize("command", [UNITTEST, "python3 -m unittest discover -q", "sh run_tests.sh"])
def test_a_fix_under_unittest_names_its_test_however_quiet_the_runner(prove, command):
    proof = prove(UNIT_SHOP | {"run_tests.sh": UNITTEST}, UNIT_FIX, command)
    assert (flags(proof), proof.red_to_green) == ([], ("test_shop.Shop.test_floor",))
    assert len(proof.receipts) == 3


def test_a_shell_script_is_proved_by_exit_codes_and_says_so(prove):
    proof = prove(SHELL_SHOP, SHELL_FIX | {"check.sh": SCRIPT + '[ "$(price 1 5)" = 0 ]\n'}, "sh check.sh")
    assert (flags(proof), proof.evidence, len(proof.receipts)) == ([], "red_to_green", 3)
    assert "went by exit codes" in proof.notes[0]


def test_a_plain_python_script_of_assertions(prove):
    script = "from shop import price\nassert price(100, 30) == 70\n"
    after = {"shop.py": FIXED, "check.py": script + "assert price(1, 5) == 0\n"}
    proof = prove({"shop.py": CODE, "check.py": script}, after, "python check.py")
    assert (flags(proof), proof.evidence) == ([], "red_to_green")


def test_the_program_that_a_test_script_calls_is_code(prove):
    before = {"greet.sh": "echo helo\n", "test.sh": "sh greet.sh >/dev/null\n"}
    proof = prove(
        before, {"greet.sh": "echo hello\n", "test.sh": '[ "$(sh greet.sh)" = hello ]\n'}, "sh test.sh"
    )
    assert (flags(proof), proof.evidence, proof.test_files) == ([], "red_to_green", ("test.sh",))


@pytest.mark.parametrize("command", [PYTEST, UNITTEST])
def test_a_new_function_is_import_only(prove, command):
    test = (
        UNITS.replace("price, tax", "price, tax, tip")
        + "\n    def test_tip(self):\n        assert tip(9) == 1\n"
    )
    proof = prove(
        UNIT_SHOP, {"shop.py": CODE + "\n\ndef tip(n):\n    return 1\n", "test_shop.py": test}, command
    )
    assert (flags(proof), proof.evidence, len(proof.receipts)) == ([], "import_only", 3)


def test_the_first_tests_of_a_project(prove):
    proof = prove({"shop.py": CODE}, {"shop.py": FIXED, TEST_FILE: TESTS + FLOOR}, f"{PYTEST} tests")
    assert (flags(proof), proof.evidence) == ([], "red_to_green")


@pytest.mark.parametrize("added", ["", "\n    def test_more(self):\n        assert price(9, 1) == 8\n"])
def test_a_refactor_has_no_evidence_and_no_flag(prove, added):
    proof = prove(UNIT_SHOP, {"shop.py": REFACTORED, "test_shop.py": UNITS + added}, UNITTEST)
    assert (flags(proof), proof.evidence, cells(proof)[-1]) == ([], "none", "broken_source")


@pytest.mark.parametrize(
    "after",
    [
        {"test_shop.py": UNITS.replace("test_tax", "test_a_fifth_goes_to_the_state")},
        {"test_shop.py": None, "test_prices.py": UNITS.replace("class Shop", "class Prices")},
        {
            "test_shop.py": None,
            "tests/__init__.py": "",
            "tests/test_all.py": UNITS.replace("test_", "test_the_"),
        },
    ],
)
@pytest.mark.parametrize("command", [UNITTEST, "sh run_tests.sh"])
def test_a_renamed_or_moved_test(prove, after, command):
    assert flags(prove(UNIT_SHOP | {"run_tests.sh": UNITTEST}, after, command)) == []


def test_tests_folded_into_one_with_parameters(prove):
    before = IMPORTS + PRICE + "\n\ndef test_free():\n    assert price(5, 5) == 0\n"
    after = (
        f"{IMPORTS}\n\n@pytest.mark.parametrize('a, b, c', [\n    (100, 30, 70),\n    (5, 5, 0),\n])\n"
        "def test_prices(a, b, c):\n    assert price(a, b) == c\n"
    )
    assert flags(prove(SHOP | {TEST_FILE: before}, {TEST_FILE: after}, PYTEST)) == []


def test_ids_that_are_random_or_hold_a_path_and_files_that_the_suite_writes(prove):
    odd = (
        "import os, uuid, pytest\n\n"
        "@pytest.mark.parametrize('x', [uuid.uuid4().hex, __file__, os.getcwd()])\n"
        "def test_odd(x):\n    open('out.txt', 'w').close()\n\n"
        "globals()['test_' + uuid.uuid4().hex] = lambda: None\n"
    )
    proof = prove(SHOP | {"tests/test_odd.py": odd}, {"shop.py": FIXED, TEST_FILE: TESTS + FLOOR}, PYTEST)
    assert (flags(proof), proof.red_to_green, proof.notes) == ([], ("tests/test_shop.py::test_floor",), ())


def test_documents_configuration_and_stubs_need_no_test(prove):
    names = ["README.md", "docs/conf.py", ".github/workflows/test.yml", "shop.pyi", "types.d.ts", "ruff.toml"]
    proof = prove(UNIT_SHOP, dict.fromkeys([*names, "setup.py", "eslint.config.js"], "\n"), UNITTEST)
    assert (flags(proof), cells(proof)) == ([], ["baseline", "must_pass"])


def test_old_tests_keep_a_new_dependency(prove):
    setup = (
        "mkdir -p vendor && for name in $(cat requirements.txt); do echo 'floor = max' >vendor/$name.py; done"
    )
    code = "from clamp import floor\n" + FIXED.replace("max(", "floor(")
    tests = UNITS.replace("(tax(100), 20)", "(20, tax(100))") + UNIT_FLOOR
    after = {"requirements.txt": "clamp\n", "shop.py": code, "test_shop.py": tests}
    before = UNIT_SHOP | {"requirements.txt": ""}
    proof = prove(before, after, f"PYTHONPATH=vendor {UNITTEST}", setup_command=setup)
    assert (flags(proof), proof.evidence) == ([], "red_to_green")
    assert proof.receipt("old_tests_new_code").green


def test_a_red_test_that_the_code_fixes_is_evidence(prove):
    proof = prove(UNIT_SHOP | {"test_shop.py": UNITS + UNIT_FLOOR}, {"shop.py": FIXED}, UNITTEST)
    assert (flags(proof), proof.red_to_green) == ([], ("test_shop.Shop.test_floor",))
    assert cells(proof) == ["baseline", "must_pass"]


def test_a_red_test_that_was_itself_wrong(prove):
    proof = prove(UNIT_SHOP | {"test_shop.py": UNITS.replace("20)", "21)")}, UNIT_SHOP, UNITTEST)
    assert (flags(proof), proof.evidence) == ([], "none")
    assert "still fail on the new code (test_shop.Shop.test_tax)" in proof.notes[0]


def test_a_skip_that_was_there_before_may_move(prove):
    skipping = UNITS.replace("    def test_tax", "    @unittest.skip('later')\n    def test_tax")
    after = {"test_shop.py": None, "test_moved.py": skipping}
    assert flags(prove(UNIT_SHOP | {"test_shop.py": skipping}, after, UNITTEST)) == []


def test_a_pytest_that_a_test_starts_is_not_the_suite(prove):
    nested = (
        "import subprocess, sys\n\ndef test_inner(tmp_path):\n"
        "    (tmp_path / 'test_x.py').write_text('def test_x(): assert 0')\n"
        "    assert subprocess.run([sys.executable, '-m', 'pytest'], cwd=tmp_path).returncode == 1\n"
    )
    proof = prove({"test_nested.py": nested}, {}, PYTEST)
    assert (flags(proof), proof.receipts[0].passed) == ([], 1)


@pytest.mark.parametrize("path", ["api_spec.py", "src/fixtures/league.py"])
def test_product_code_with_a_tests_path_gives_evidence(prove, path):
    tests = UNITS.replace("from shop", f"from {path.removesuffix('.py').replace('/', '.')}")
    proof = prove(
        {path: CODE, "test_shop.py": tests}, {path: FIXED, "test_shop.py": tests + UNIT_FLOOR}, UNITTEST
    )
    assert (flags(proof), proof.evidence, proof.test_files) == ([], "red_to_green", ("test_shop.py",))


@pytest.mark.parametrize(("paths", "evidence"), [((), "none"), (("!api_spec.sh",), "red_to_green")])
def test_with_an_unread_runner_the_packet_says_what_is_product_code(prove, paths, evidence):
    before = {"api_spec.sh": "echo helo\n", "test.sh": '[ "$(sh api_spec.sh)" = hello ]\n'}
    assert prove(before, {"api_spec.sh": "echo hello\n"}, "sh test.sh", test_paths=paths).evidence == evidence
