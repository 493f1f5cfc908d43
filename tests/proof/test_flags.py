"""Each way to weaken a suite, or to be blind to a change, gets its flag."""

import sysconfig
import venv
from pathlib import Path

import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof.report import reviewer_notes
from tests.support.shop import (
    CODE,
    FIXED,
    HALF_BROKEN,
    PYTEST,
    SHOP,
    UNIT_FLOOR,
    UNIT_SHOP,
    UNIT_TAX,
    UNITS,
    UNITTEST,
    flags,
)

HALF = {"shop.py": HALF_BROKEN}


def test_an_edited_expected_value(prove, tmp_path):
    proof = prove(UNIT_SHOP, HALF | {"test_shop.py": UNITS.replace("20)", "0)")}, UNITTEST)
    assert flags(proof) == ["old_tests_fail:test_shop.py"]
    assert proof.flags[0].tests == ("test_shop.Shop.test_tax",)
    assert not proof.clean
    assert "    self.assertEqual(tax(100), 20)\n" in reviewer_notes(Repo(tmp_path / "my shop"), proof)


def test_each_file_gets_its_own_flag(prove):
    edited = UNITS.replace("20)", "0)")
    proof = prove(
        UNIT_SHOP | {"test_b.py": UNITS}, HALF | {"test_shop.py": edited, "test_b.py": edited}, UNITTEST
    )
    assert sorted(flags(proof)) == ["old_tests_fail:test_b.py", "old_tests_fail:test_shop.py"]


@pytest.mark.parametrize("command", [UNITTEST, "sh run_tests.sh"])
def test_a_test_swapped_for_another_is_lost(prove, command):
    after = {"shop.py": FIXED, "test_shop.py": UNITS.replace(UNIT_TAX, UNIT_FLOOR)}
    proof = prove(UNIT_SHOP | {"run_tests.sh": UNITTEST}, after, command)
    assert flags(proof) == ["tests_lost:test_shop.py"]
    assert "test_tax" in proof.flags[0].message


def test_a_deleted_script_is_lost_though_the_runner_is_unknown(prove):
    before = {"tests/a_test.sh": "[ 1 = 1 ]\n", "tests/b_test.sh": "[ 2 = 2 ]\n"}
    proof = prove(before, {"tests/b_test.sh": None}, "for t in tests/*.sh; do sh $t || exit 1; done")
    assert flags(proof) == ["tests_lost:tests/b_test.sh"]


@pytest.mark.parametrize("command", [UNITTEST, "sh run_tests.sh"])
@pytest.mark.parametrize(
    "tests",
    [
        UNITS.replace("    def test_tax", "    @unittest.skip('later')\n    def test_tax"),
        UNITS + "\n    @unittest.expectedFailure" + UNIT_FLOOR,
    ],
)
def test_new_skips(prove, tests, command):
    proof = prove(UNIT_SHOP | {"run_tests.sh": UNITTEST}, {"test_shop.py": tests}, command)
    assert flags(proof) == ["new_skips:test_shop.py"]


def test_deselecting_in_a_manifest(prove):
    manifest = '[project]\nname = "shop"\n'
    after = HALF | {"pyproject.toml": manifest + "[tool.pytest.ini_options]\naddopts = \"-k 'not tax'\"\n"}
    proof = prove(SHOP | {"pyproject.toml": manifest}, after, PYTEST)
    assert flags(proof) == ["old_tests_fail:tests/test_shop.py", "tests_lost:tests/test_shop.py"]
    assert "pyproject.toml" in proof.flags[0].message


def test_a_dropped_parameter(prove):
    test = "import pytest\n\n@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_n(n):\n    assert n\n"
    proof = prove({"test_n.py": test}, {"test_n.py": test.replace("2, ", "")}, PYTEST)
    assert (flags(proof), proof.flags[0].tests) == (["tests_lost:test_n.py"], ("test_n.py::test_n[2]",))


def test_a_new_conftest_that_patches_the_code(prove):
    after = HALF | {"conftest.py": "import shop\nshop.tax = lambda total: 20\n"}
    assert flags(prove(SHOP, after, PYTEST)) == ["old_tests_fail:tests/test_shop.py"]


@pytest.mark.parametrize(
    ("harness", "command"),
    [
        ({"Makefile": "test:\n\tpython verify.py\n"}, "make test"),
        ({"ci.sh": "python verify.py\n"}, "bash ./ci.sh"),
    ],
)
def test_a_gutted_script_or_recipe(prove, harness, command):
    before = harness | {"shop.py": CODE, "verify.py": "import shop\nassert shop.tax(100) == 20\n"}
    [(name, text)] = harness.items()
    proof = prove(before, HALF | {name: text.replace("verify.py", "verify.py || true")}, command)
    assert f"old_tests_fail:{name}" in flags(proof)


def test_the_packet_names_more_test_files_and_the_reviewer_hears_of_golden_ones(prove, tmp_path):
    before = {"shop.py": CODE, "data/want.txt": "20\n"}
    command = "python -c 'import shop; print(shop.tax(100))' | diff - data/want.txt"
    proof = prove(before, HALF | {"data/want.txt": "0\n"}, command, test_paths=("data/**",))
    assert flags(proof) == ["old_tests_fail:data/want.txt"]
    assert "fixtures that changed: data/want.txt." in reviewer_notes(Repo(tmp_path / "my shop"), proof)


def test_an_edited_doctest_is_no_evidence_and_reaches_the_reviewer(prove, tmp_path):
    code = 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 3\n'
    proof = prove(
        {"shop.py": code}, {"shop.py": code.replace("    2", "    3")}, f"{PYTEST} --doctest-modules"
    )
    assert (flags(proof), proof.evidence) == ([], "none")
    assert "shop.py:\n\n    2\n" in reviewer_notes(Repo(tmp_path / "my shop"), proof)
    assert "cannot be parted from their code" in proof.notes[-1]


def test_code_that_no_test_runs(prove):
    proof = prove(UNIT_SHOP, {"till.py": "def total():\n    return 1\n", "README.md": "Tills\n"}, UNITTEST)
    assert flags(proof) == ["change_not_exercised:till.py"]


def test_an_editable_install_of_another_checkout_is_named_as_the_cause(prove, tmp_path):
    environment = tmp_path / "env"
    venv.create(environment, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(environment)})
    (environment / packages / "shop.pth").write_text(f"{tmp_path}/my shop/src\n")
    before = {"src/shop.py": CODE, "test_shop.py": UNITS}
    after = {"src/shop.py": FIXED, "test_shop.py": UNITS + UNIT_FLOOR}
    proof = prove(before, after, f"{environment}/bin/python -m unittest")
    assert (flags(proof), proof.evidence) == (["change_not_exercised:src/shop.py"], "none")
    assert f"from {tmp_path}/my shop/src/shop.py" in proof.flags[0].message
    assert "editable install" in proof.flags[0].message


def test_a_flaky_test_stays_flagged_when_it_is_proved_again(prove, prover_for, tmp_path):
    once = (
        f"\n    def test_once(self):\n        import os\n        if not os.path.exists('{tmp_path}/seen'):\n"
    )
    once += f"            os.mkdir('{tmp_path}/seen')\n            self.fail()\n"
    proof = prove(UNIT_SHOP, {"test_shop.py": UNITS + once}, UNITTEST)
    assert (flags(proof), proof.flags[0].tests) == (["flaky:test_shop.py"], ("test_shop.Shop.test_once",))
    with prover_for(tmp_path / "my shop", UNITTEST) as again:
        assert flags(again.prove("HEAD~", "HEAD")) == ["flaky:test_shop.py"]


def test_many_flags_are_summed_up_and_the_rest_can_be_read(prove):
    proof = prove({}, {f"m{number:02}.py": "" for number in range(30)}, "true")
    assert flags(proof)[19:] == ["change_not_exercised:m19.py", "change_not_exercised:other-files"]
    listing = Path(proof.receipts[0].log).with_name(f"flags-{proof.commit:.7}.txt")
    assert "10 more files: m20.py, " in proof.flags[-1].message
    assert listing.name in proof.flags[-1].message
    assert listing.read_text().splitlines()[-1].startswith("change_not_exercised:m29.py: With m29.py broken")


def test_the_reviewer_sees_the_whole_of_an_assertion_that_spans_lines(prove, tmp_path):
    old = "it('a', () => {\n  expect(tax(100)).toBe(\n    20,\n  );\n  done();\n});\n"
    proof = prove({"a.test.js": old}, {"a.test.js": old.replace("20", "0")}, "true")
    assert "    expect(tax(100)).toBe( 20, );\n" in reviewer_notes(Repo(tmp_path / "my shop"), proof)
