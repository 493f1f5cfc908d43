"""A row added to a table of cases needs no run of the old tests. An edit that looks like one does."""

import pytest

from helm_tools.proof.files import only_adds_tests
from tests.support.shop import CODE, FIXED, UNITTEST, cells, flags

PY, JS, GO = "test_a.py", "a.test.js", "a_test.go"
MARKED = '# é\n@pytest.mark.parametrize("a, b", {})\ndef test_a(a, b):\n    assert f(a) == b\n'
LOOP = "def test_a():\n    for a, b in [ROWS]:\n        assert f(a) == b\n"
GO_TABLE = (
    "package a\n\nfunc TestA(t *testing.T) {\n\tcases := []struct{ a, b int }{ROWS}\n"
    '\tfor _, c := range cases {\n\t\tif f(c.a) != c.b {\n\t\t\tt.Error("no")\n\t\t}\n\t}\n}\n'
)
PAIRS, ARRAYS = ("(1, 2)", "(1, 2), (3, 4),"), ("[1, 2]", "[1, 2], [3, 4]")


@pytest.mark.parametrize(
    ("path", "text", "rows", "harmless"),
    [
        (PY, MARKED.format("[ROWS]"), PAIRS, True),
        (PY, "\n" + MARKED.format("[ROWS]"), ("(1, 2)", "pytest.param(0, 1, id='é'), (1, 2)"), True),
        (PY, "CASES = [ROWS]\n" + MARKED.format("CASES"), PAIRS, True),
        (PY, LOOP, PAIRS, True),
        (JS, "test.each([ROWS])('a', (a, b) => { expect(f(a)).toBe(b); });\n", ARRAYS, True),
        (JS, "const all = [ROWS];\nfor (const [a, b] of all) { test('a', () => ok(a, b)); }\n", ARRAYS, True),
        (JS, "[ROWS].forEach(([a, b]) => { it('a', () => ok(a, b)); });\n", ARRAYS, True),
        (GO, GO_TABLE, ("{1, 2}", "{1, 2}, {3, 4}"), True),
        (GO, GO_TABLE, ("{1, 2}", "{1, 3}, {3, 4}"), False),
        (PY, MARKED.format("[ROWS]"), ("([1], 2)", "([1, 5], 2)"), False),
        (PY, MARKED.format("[ROWS]"), ("(1, 2)", "(1, 2), (setattr(shop, 'f', abs), 0)"), False),
        (PY, LOOP, ("(1, 2)", "(3, 4), (1, 2)"), False),
        (PY, LOOP + "    assert total() == 6\n", PAIRS, False),
        (PY, "def test_a():\n    assert f() == [ROWS]\n", PAIRS, False),
        (PY, "def test_a():\n    for a in f():\n        assert a in [ROWS]\n", PAIRS, False),
        (PY, "ALL = [ROWS]\n" + MARKED.format("ALL") + "    assert g() == ALL\n", PAIRS, False),
    ],
)
def test_only_a_new_row_is_harmless(path, text, rows, harmless):
    assert only_adds_tests(path, *(text.replace("ROWS", each) for each in rows)) is harmless


def test_a_fix_with_a_new_row_takes_three_runs(prove):
    table = (
        "import unittest\nfrom shop import price\n\nclass Shop(unittest.TestCase):\n"
        "    def test_price(self):\n"
        "        for off, left in [(30, 70)]:\n            with self.subTest(off):\n"
        "                self.assertEqual(price(100, off), left)\n"
    )
    after = {"shop.py": FIXED, "test_shop.py": table.replace("70)]", "70), (150, 0)]")}
    proof = prove({"shop.py": CODE, "test_shop.py": table}, after, UNITTEST)
    assert (flags(proof), proof.evidence, len(cells(proof))) == ([], "red_to_green", 3)
