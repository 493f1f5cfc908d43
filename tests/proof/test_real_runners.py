"""Each runner's results, from the real tool, through a whole square."""

import json
import os

import pytest

from helm_tools.languages.common.results import Outcome
from helm_tools.proof.receipts import results_of
from tests.support.programs import TOOLS, require
from tests.support.repos import new_repo
from tests.support.shop import (
    CODE,
    FLOOR,
    PYTEST,
    TESTS,
    UNITTEST,
    cells,
    flags,
)

JS_CODE = "exports.price = (total, off) => total - off;\n"
JS_FIXED = JS_CODE.replace("total - off", "Math.max(total - off, 0)")
JS_TESTS = """\
const assert = require('node:assert');
const { price } = require('./shop.js');
describe('shop', () => {
  it('takes #1 off', () => assert.equal(price(100, 30), 70));
  it.skip('later', () => {});
});
"""
JS_FLOOR = "it('floor', () => {\n  assert.equal(price(100, 150), 0);\n});\n"
NODE_IMPORT = "const { describe, it } = require('node:test');\n"
GO_CODE = "package shop\n\nfunc Price(total, off int) int { return total - off }\n"
GO_TESTS = """\
package shop

import "testing"

func TestPrice(t *testing.T) {
	t.Run("a third", func(t *testing.T) { Price(100, 30) })
}

func TestLater(t *testing.T) { t.Skip() }
"""
GO_FLOOR = "\nfunc TestFloor(t *testing.T) {\n\tif Price(100, 150) != 0 {\n\t\tt.Fail()\n\t}\n}\n"
GO_SHOP = {"go.mod": "module shop\n\ngo 1.21\n", "shop.go": GO_CODE, "shop_test.go": GO_TESTS}


@pytest.fixture(autouse=True)
def tools(quick_pytest, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{TOOLS / 'node/node_modules/.bin'}")
    monkeypatch.setenv("GOCACHE", str(TOOLS / "go-cache"))  # a cold one costs half a minute
    monkeypatch.setenv("CGO_ENABLED", "0")
    monkeypatch.setenv("npm_config_update_notifier", "false")


@pytest.fixture
def results(prover_for, tmp_path):
    def read(files, command):
        with prover_for(new_repo(tmp_path / "once", files), command) as prover:
            return results_of(prover.baseline("HEAD").receipt)

    return read


def outcomes(results):
    return {case.id: case.outcome for case in results.cases}


@pytest.mark.parametrize(
    ("script", "imports", "prefix"),
    [
        ("node --test", NODE_IMPORT, ""),
        ("node --test --test-reporter=spec", NODE_IMPORT, ""),
        ("jest", "", "shop.test.js > "),
        ("vitest run --globals", "", "shop.test.js > "),
    ],
)
def test_javascript(prove, script, imports, prefix):
    require(script.split()[0])
    before = {"package.json": json.dumps({"scripts": {"test": script}}), "shop.js": JS_CODE}
    before |= {"shop.test.js": imports + JS_TESTS, "other.test.js": imports + "it('other', () => {});\n"}
    after = {"shop.js": JS_FIXED, "shop.test.js": imports + JS_TESTS + JS_FLOOR}
    after["new.test.js"] = imports + "const till = require('./till.js');\nit('till', () => {});\n"
    proof = prove(before, after | {"till.js": ""}, "npm test")
    assert (flags(proof), proof.red_to_green, proof.notes) == ([], (f"{prefix}floor",), ())
    assert cells(proof) == ["baseline", "must_pass", "new_tests_old_code", "changed_tests_alone"]
    assert outcomes(results_of(proof.receipt("new_tests_old_code"))) == {
        f"{prefix}shop > takes #1 off": "passed",
        f"{prefix}shop > later": "skipped",
        f"{prefix}floor": "failed",
        "new.test.js": "unloaded",
    }
    assert "node" in proof.receipts[0].versions


@pytest.mark.parametrize("command", ["jest", "vitest run --globals"])
def test_a_quiet_javascript_runner_is_counted(results, command):
    files = {"package.json": "{}", "shop.js": JS_CODE, "shop.test.js": JS_TESTS + JS_FLOOR, "run.sh": command}
    found = results(files | {"b.test.js": "it('b', () => {});\n"}, "sh run.sh")
    assert (found.passed, found.skipped, found.ids(Outcome.FAILED)) == (2, 1, ["shop.test.js > floor"])


def test_a_test_lost_under_node_is_traced_to_its_file(prove):
    before = {"shop.js": JS_FIXED, "shop.test.js": NODE_IMPORT + JS_TESTS + JS_FLOOR}
    after = {"shop.test.js": NODE_IMPORT + JS_TESTS.replace("takes #1 off", "subtracts")}
    proof = prove(before, after, "node --test")
    assert (flags(proof), proof.flags[0].tests) == (["tests_lost:shop.test.js"], ("floor",))


def test_go(prove):
    require("go")
    after = {
        "shop.go": GO_CODE.replace("total - off", "max(total-off, 0)"),
        "shop_test.go": GO_TESTS + GO_FLOOR,
    }
    proof = prove(GO_SHOP, after, "go test -vet=off ./...")
    assert (flags(proof), proof.red_to_green, len(proof.receipts)) == ([], ("shop.TestFloor",), 3)
    assert outcomes(results_of(proof.receipts[0])) == {
        "shop.TestPrice": "passed",
        "shop.TestPrice/a_third": "passed",
        "shop.TestLater": "skipped",
    }


def test_go_as_json_with_a_package_that_does_not_compile(results):
    broken = {"b/b_test.go": 'package b\n\nimport "testing"\n\nfunc TestB(t *testing.T) { Absent() }\n'}
    found = results(GO_SHOP | broken, "go test -vet=off -json ./...")
    assert (found.passed, found.skipped, found.ids(Outcome.UNLOADED)) == (2, 1, ["shop/b"])


def test_cargo_with_a_unit_test_renamed_and_a_new_file_of_tests(prove):
    require("cargo")
    code = "pub fn price(t: i32, o: i32) -> i32 {\n    t - o\n}\n\n#[cfg(test)]\nmod tests {\n"
    code += "    #[test]\n    fn price() {\n        assert_eq!(super::price(9, 2), 7);\n    }\n"
    code += "    #[test]\n    #[ignore]\n    fn later() {}\n}\n"
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    after = {
        "src/lib.rs": code.replace("t - o", "(t - o).max(0)").replace("fn price()", "fn subtracts()"),
        "tests/floor.rs": "#[test]\nfn floor() {\n    assert_eq!(shop::price(1, 5), 0);\n}\n",
    }
    proof = prove({"Cargo.toml": manifest, "src/lib.rs": code}, after, "cargo test --offline")
    assert (flags(proof), proof.red_to_green) == ([], ("tests/floor.rs::floor",))
    assert outcomes(results_of(proof.receipts[0])) == {"tests::price": "passed", "tests::later": "skipped"}
    assert proof.notes == ()


ODD_UNITS = '''\
import sys, unittest

class A(unittest.TestCase):
    def test_prints(self):
        print("hello (world)", file=sys.stderr)
    def test_documented(self):
        """With a docstring."""
        self.skipTest("no")
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n=n):
                assert n == 1

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise ValueError
    def test_never(self):
        pass
'''


def test_the_corners_of_unittest(results):
    assert outcomes(results({"test_a.py": ODD_UNITS, "test_b.py": "import absent\n"}, UNITTEST)) == {
        "test_a.A.test_prints": "passed",
        "test_a.A.test_documented": "skipped",
        "test_a.A.test_parts": "failed",
        "test_a.B.setUpClass": "failed",
        "test_b": "unloaded",
    }


def test_a_test_file_that_is_run_as_a_script_is_not_taken_for_a_packages_main(results):
    script = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): assert 0\nunittest.main()\n"
    [case] = results({"test.py": script, "shop/__main__.py": ""}, "python test.py").failures
    assert (case.name, case.file) == ("test_a", "")


@pytest.mark.parametrize("options", ["--color=yes", "--junitxml=own.xml", "-p no:junitxml"])
def test_pytest_whatever_it_is_told_about_reports(results, options):
    found = results({"app/shop.py": CODE, "app/test_a.py": TESTS + FLOOR}, f"cd app && {PYTEST} {options}")
    assert (found.runner, found.passed, found.failed) == ("pytest", 2, 1)
    assert found.failures[0].file == "app/test_a.py"
