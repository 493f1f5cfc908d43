"""What counts as a test, what only adds tests, and how a manifest is parted."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.proof.files import MANIFESTS, Harness, declared_tests, is_test_file, only_adds_tests
from helm_tools.proof.flags import carries_on
from helm_tools.proof.model import Flag, FlagCode, Proof
from helm_tools.proof.report import square_markdown
from tests.support.shop import (
    FLOOR,
    IMPORTS,
    PRICE,
    TAX,
    TESTS,
    UNIT_FLOOR,
    UNITS,
)

JS = "const { a } = require('./a');\ntest('a', () => {\n  expect(a()).toBe(1);\n});\n"
JS_MORE = "test('b', () => {\n  const n = a();\n  expect(n).toBe(2);\n});\n"
MAIN = "\n\nif __name__ == '__main__':\n    unittest.main()\n"


def test_which_paths_are_tests():
    tests = (
        "tests/a.py a_test.go src/a.spec.ts pkg/conftest.py pytest.ini jest.config.js __snapshots__/a.snap"
    )
    tests += " test.sh testdata/go.mod src/test/java/A.java out.golden app/tests.py .mocharc.yml"
    code = (
        "latest.py contest/a.py src/attest.js package.json requirements-test.txt .github/workflows/test.yml"
    )
    assert [path for path in f"{tests} {code}".split() if is_test_file(path)] == tests.split()


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", TESTS, "# Prices\n" + IMPORTS.replace("tax", "tax, tip") + PRICE + FLOOR + TAX),
        ("test_a.py", UNITS + MAIN, UNITS + UNIT_FLOOR + MAIN),
        ("test_a.py", None, UNITS + MAIN),
        ("test_a.py", None, UNITS + "\n    def setUp(self):\n        self.n = 1\n"),
        ("test_a.py", TESTS, TESTS + "def test_m(monkeypatch):\n    monkeypatch.setattr('shop.tax', abs)\n"),
        ("tests/__init__.py", None, ""),
        ("a.test.js", JS, JS + "\n" + JS_MORE),
        ("a.test.js", JS, JS.replace("test(", JS_MORE + "test(")),
        ("a.test.js", JS, JS.replace("{ a }", "{ a, b }") + JS_MORE),
        ("check.sh", "set -eu\n[ 1 ]\n", "set -eu\n[ 1 ]\n[ 2 ]\n"),
    ],
)
def test_additions_that_cannot_touch_an_old_test(path, old, new):
    assert only_adds_tests(path, old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", TESTS, TESTS + "def test_tax():\n    pass\n"),
        ("test_a.py", TESTS, TESTS + "def tax(n):\n    return 20\n"),
        ("test_a.py", TESTS, TESTS + "from fake import tax\n"),
        ("test_a.py", TESTS, TESTS + "pytestmark = pytest.mark.skip\n"),
        ("test_a.py", TESTS, TESTS + "@pytest.fixture(autouse=True)\ndef f():\n    pass\n"),
        ("test_a.py", TESTS, TESTS.replace("    assert tax", "    return\n    assert tax")),
        ("test_a.py", UNITS, UNITS + "\n    def setUp(self):\n        pass\n"),
        ("test_a.py", None, "import shop\ndef test_a():\n    shop.tax = abs\n"),
        ("test_a.py", None, "import shop\ndef test_a():\n    s = shop\n    s.tax = abs\n"),
        ("test_a.py", None, "import shop\ndef test_a():\n    shop.set_rate(5)\n"),
        ("test_a.py", None, "def ("),
        ("a_test.go", None, "package a\n\nfunc max(a, b int) int { return 0 }\n"),
        ("conftest.py", None, "def helper():\n    pass\n"),
        ("a.test.js", JS, JS + JS_MORE.replace("test(", "test.only(")),
        ("a.test.js", JS, JS.replace("  expect", "  return;\n  expect")),
        ("a.test.js", JS, JS.replace("test(", "/*\ntest(") + "*/\n"),
        ("a.test.js", JS, JS.replace("  expect", "  const a = require('./fake');\n  expect")),
        ("a_test.go", None, "package a\n\nfunc TestMain(m *testing.M) {}\n"),
        ("check.sh", "[ 1 ]\n", "[ 1 ]\ntrue\n"),
        (
            "test.sh",
            "set -e\nok=1\n[ 1 ] || ok=0\n[ $ok = 1 ] && echo\n",
            "set -e\nok=1\n[ 1 ] || ok=0\n[ $ok = 1 ] && echo\ntrue\n",
        ),
    ],
)
def test_additions_that_could(path, old, new):
    assert not only_adds_tests(path, old, new)


def test_a_rename_keeps_what_is_checked():
    price, tax, floor = declared_tests("test_a.py", TESTS + FLOOR).values()
    assert carries_on(price, "def test_x(self):\n    self.assertEqual(shop.price(100, 30), 70)\n")
    assert not carries_on(price, floor)
    assert not carries_on(tax, "def test_x():\n    assert True\n")


def test_a_package_file_is_read_past_its_byte_order_mark():
    old, new = ("\ufeff" + json.dumps({"scripts": {"test": line}}) for line in ("sh all.sh", "true"))
    called = Harness({"package.json", "all.sh"}, {"package.json": old}.get).follow("npm test")
    assert called.files == {"all.sh"}
    mixed = MANIFESTS["package.json"](new, old, called.tasks)
    assert json.loads(mixed) == {"scripts": {"test": "sh all.sh"}}


def test_scripts_are_followed_through_tasks_but_not_into_the_product():
    files = {
        "package.json": json.dumps(
            {"scripts": {"test": "make check", "pretest": "node gen.js", "x": "sh x.sh"}}
        ),
        "Makefile": "check: unit\n\t@bash scripts/ci.sh app.py\nunit:\n\tjest --config conf/j.js\n",
        "scripts/ci.sh": '. "$(dirname "$0")/lib.sh"\n./app.py\n',
    } | dict.fromkeys(["scripts/lib.sh", "app.py", "src/cli.js", "gen.js", "x.sh", "conf/j.js"], "")
    called = Harness(files, files.get).follow("node src/cli.js -h && CI=1 timeout 60 npm test")
    assert called.files == {"scripts/ci.sh", "scripts/lib.sh", "gen.js", "conf/j.js"}


def test_a_manifest_takes_back_its_test_settings_and_keeps_its_dependencies():
    old = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    new = '[tool.pytest.ini_options]\naddopts = "-k x"\n[project]\ndependencies = [\n"a",\n]\n'
    assert tomllib.loads(MANIFESTS["pyproject.toml"](new, old, ())) == {
        "project": {"dependencies": ["a"]},
        "tool": {"pytest": {"ini_options": {"addopts": "-q"}}},
    }
    old = {"scripts": {"test": "jest", "build": "a"}}
    new = {"scripts": {"test": "true", "build": "b"}, "jest": {"testMatch": []}, "dependencies": {"a": "1"}}
    assert json.loads(MANIFESTS["package.json"](json.dumps(new), json.dumps(old), {"test"})) == {
        "scripts": {"test": "jest", "build": "b"},
        "dependencies": {"a": "1"},
    }
    mixed = MANIFESTS["Makefile"]("SRC = a b\ntest:\n\ttrue\n", "SRC = a\ntest:\n\t./t\n", {"test"})
    assert mixed == "SRC = a b\ntest:\n\t./t\n"


PIECES = [
    "def test_a(",
    "):",
    "\n",
    "    ",
    "test('a', ",
    "{",
    "}",
    "[tool.pytest]",
    "test:",
    "\t",
    "'",
    "\\",
    "\0",
]
mangled = st.lists(st.sampled_from([*PIECES, '"scripts"', ":", "1", "[", "]", "cd ", "npm test"])).map(
    "".join
)


@given(old=mangled, new=mangled)
def test_no_text_breaks_the_readers_of_source(old, new):
    for path in ("test_a.py", "a.test.js", "a_test.go", "test.sh", "tests/a.rs"):
        assert only_adds_tests(path, old, new) in (True, False)
        assert all(carries_on(source, source) for source in declared_tests(path, new).values())
    for path in ("pyproject.toml", "package.json", "setup.cfg", "Makefile"):
        assert isinstance(MANIFESTS[path](new, old, {"test"}), str)
        assert MANIFESTS[path](new, new, {"test"}) == new
    assert Harness({"package.json"}, lambda _: old).follow(new).files == set()


def test_a_test_name_cannot_format_the_pull_request_or_mention_anyone():
    flag = Flag("flaky:a`b", FlagCode.FLAKY, "@everyone <img> [x](y)\n# Heading")
    text = square_markdown(Proof("a" * 40, "b" * 40, True, flags=(flag,)))
    assert "  - `` flaky:a`b ``: @\u200beveryone \\<img\\> \\[x\\](y) \\# Heading\n" in text
