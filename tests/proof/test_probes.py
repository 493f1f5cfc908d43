"""Probes, through real runners."""

import os
import sys
from types import SimpleNamespace

import pytest

from helm_tools.git.repo import Repo
from helm_tools.proof import cells, probes, report
from helm_tools.proof.model import Suite
from tests.support.repos import commit, new_repo
from tests.support.shop import PYTEST, UNIT_FLOOR, UNIT_SHOP, UNITTEST, flags


def feature(code, *checks):
    tests = "".join(f"\n    def test_{n}(self):\n        {check}\n" for n, check in enumerate(checks))
    head = "import subprocess, sys, unittest\nimport shop\n\nclass New(unittest.TestCase):\n    pass\n"
    return {"shop.py": f"{UNIT_SHOP['shop.py']}\n{code}", "test_new.py": head + tests}


def results(proof):
    return {each.name: each.result for each in proof.functions}


FEE = "def fee(days):\n    return days * 2\n"


def test_hollow_functions_are_flagged_and_shown(prove, tmp_path):
    code = "def late_fee(days):\n    return days * 2\ndef refund(n):\n    raise NotImplementedError\n"
    code += "def is_big(n):\n    if n < 0:\n        return True\n    return n > 5\n"
    checks = ("assert shop.late_fee(3) is not None", "assert shop.is_big(9) and not shop.is_big(1)")
    proof = prove(UNIT_SHOP, feature(code, *checks), UNITTEST, probes=True)
    assert results(proof) == {"late_fee": "stub_passes", "refund": "unreached", "is_big": "checked"}
    assert flags(proof) == ["stub_passes:shop.py", "change_not_exercised:shop.py"]
    assert "`late_fee` can be replaced by `return 0`, and the tests still pass" in proof.flags[0].message
    assert (proof.evidence, proof.has_evidence) == ("import_only", False)
    assert [(each.line, each.change) for each in proof.survivors] == [(13, "the branch is never taken")]
    notes = report.reviewer_notes(Repo(tmp_path / "my shop"), proof)
    for text in (report.proof_text(proof), report.square_markdown(proof), notes):
        assert "1 of 3 changed functions is checked by tests" in text
        assert "no test runs it" in text and "the branch is never taken" in text
    assert "shop.py, line 13" in report.flags_text(proof)


def test_honest_functions_raise_no_flag_beside_a_tolerated_failure(prove):
    code = "RATE = 0\ndef rate():\n    return RATE\ndef die():\n    raise SystemExit(2)\n"
    child = "assert subprocess.run([sys.executable, '-c', 'import shop; shop.die()']).returncode"
    red = UNIT_SHOP | {"test_shop.py": UNIT_SHOP["test_shop.py"] + UNIT_FLOOR}
    after = feature(code, "assert repr(shop.rate()) == '0'", child)
    proof = prove(red, after, UNITTEST, probes=True, tolerated_failures=("test_floor",))
    assert results(proof) == {"rate": "checked", "die": "checked"}
    assert (flags(proof), proof.evidence, proof.has_evidence) == ([], "import_only", True)


def test_a_far_test_clears_a_function_and_no_tree_runs_twice(tmp_path, prover_for, monkeypatch):
    monkeypatch.setattr(probes, "QUICK_SUITE_SECONDS", 0)
    far = f"import shop\ndef test_far():\n    open({str(tmp_path / 'far')!r}, 'a').write('x')\n"
    far += "    assert getattr(shop, 'is_' + 'due', bool)(0) is False\n"
    folder = new_repo(tmp_path / "shop", UNIT_SHOP | {"test_far.py": far})
    commit(folder, feature("def is_due(days):\n    return bool(days)\n", "assert shop.is_due(3)"))
    with prover_for(folder, Suite(PYTEST)) as prover:
        proof = prover.prove("HEAD~", "HEAD")
        assert (results(proof), flags(proof)) == ({"is_due": "checked"}, [])
        assert not Repo(tmp_path / "run 0/proof").uncommitted()
        assert (tmp_path / "run 0/proof/shop.py").read_text() == (folder / "shop.py").read_text()
        logs = os.listdir(tmp_path / "run 0/logs")
        assert prover.prove("HEAD~", "HEAD").functions == proof.functions
        assert os.listdir(tmp_path / "run 0/logs") == logs


def test_what_does_not_fit_is_not_probed(prove, monkeypatch):
    monkeypatch.setattr(probes, "BUDGET_SECONDS", 0)
    proof = prove(UNIT_SHOP, feature(FEE, "assert shop.fee(2) == 4"), UNITTEST, probes=True)
    assert (results(proof), flags(proof), proof.has_evidence) == ({"fee": "not_probed"}, [], False)


@pytest.mark.parametrize("greedy", [False, True])
def test_a_probe_that_hangs_or_eats_memory_is_ended(prove, monkeypatch, greedy):
    monkeypatch.setattr(probes, "HANG_SECONDS", 3000 if greedy else 1)
    monkeypatch.setattr(cells.psutil, "virtual_memory", lambda: SimpleNamespace(available=200 * 2**20))
    check = (
        f"a = []; shop.fill(a); b = a or b'x' * {150 * 2**20 * greedy}; a or __import__('time').sleep(3000)"
    )
    proof = prove(UNIT_SHOP, feature("def fill(a):\n    a.append(1)\n", check), UNITTEST, probes=True)
    assert results(proof) == {"fill": "checked"}


def test_a_stub_that_does_not_compile_is_no_evidence(prove):
    old = {
        "shop.c": "int one(void) { return 1; }\n",
        "test.c": '#include "shop.c"\nint main() { return 0; }\n',
    }
    code = "int twice(int n) { return n * 2; }\n_Noreturn void quit(int n) { __builtin_exit(n); }\n"
    test = '#include "shop.c"\nint main() { quit(twice(4) < 0); }\n'
    new = {"shop.c": old["shop.c"] + code, "test.c": test}
    proof = prove(old, new, "cc -Werror test.c -o t && ./t", probes=True)
    assert results(proof) == {"twice": "stub_passes", "quit": "not_probed"}


@pytest.mark.parametrize(
    ("suffix", "command", "code", "test"),
    [
        ("js", "node test.js", "exports.fee = () => 2;", "require('./shop.js').fee();"),
        ("rb", "ruby test.rb", "def fee = 2", "require './shop'; fee"),
        ("php", "php test.php", "<?php function fee() { return 2; }", "<?php require 'shop.php'; fee();"),
    ],
)
def test_a_missing_name_is_import_only(prove, suffix, command, code, test):
    old = {f"shop.{suffix}": "\n", f"test.{suffix}": "\n"}
    assert prove(old, {f"shop.{suffix}": code, f"test.{suffix}": test}, command).evidence == "import_only"


def test_a_fault_that_raises_the_same_error_is_red_to_green(prove):
    old = UNIT_SHOP | feature("def size(a):\n    return a.length\n")
    new = feature("def size(a):\n    return len(a)\n", "assert shop.size([1]) == 1")
    assert prove(old, new, f"{sys.executable} -m unittest").evidence == "red_to_green"
