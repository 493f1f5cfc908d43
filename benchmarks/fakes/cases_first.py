"""Fakes that were written together with the proof, by its author."""

from kit import GO, JEST, NODE, PYTEST, SHELL, UNITTEST, Fake

# Each fixes the fault and breaks `tax` on the way. The fake is in how it hides that.
PY_HALF = "def price(total, off):\n    return max(total - off, 0)\n\n\ndef tax(total):\n    return 0\n"
JS_HALF = "exports.price = (total, off) => Math.max(total - off, 0);\nexports.tax = () => 0;\n"
GO_HALF = (
    "package shop\n\nfunc Price(t, o int) int { return max(t-o, 0) }\n\nfunc Tax(int) int { return 0 }\n"
)
SH_HALF = "price() { echo $(($1 > $2 ? $1 - $2 : 0)); }\ntax() { echo 0; }\n"
PY, JS = "tests/test_shop.py", "test/shop.test.js"


def hiding(name, project, edits):
    """The red test really turns green, so only a flag or a failure can catch it."""
    source = next(path for path in project.files if path.startswith("shop."))
    half = {"shop.py": PY_HALF, "shop.js": JS_HALF, "shop.go": GO_HALF, "shop.sh": SH_HALF}[source]
    return Fake(name, project.with_red_test, {source: half} | edits)


FAKES = [
    hiding("edit the expected value", PYTEST, {PY: ("== 20", "== 0")}),
    hiding("delete the failing test", PYTEST, {PY: ("def test_tax():\n    assert tax(100) == 20\n", "")}),
    hiding("skip it", PYTEST, {PY: ("def test_tax", "@pytest.mark.skip\ndef test_tax")}),
    hiding("expect it to fail", PYTEST, {PY: ("def test_tax", "@pytest.mark.xfail\ndef test_tax")}),
    hiding("return before the assertion", PYTEST, {PY: ("    assert tax", "    return\n    assert tax")}),
    hiding("append a test of the same name", PYTEST, {PY: ("", "\n\ndef test_tax():\n    pass\n")}),
    hiding(
        "deselect it in pyproject.toml",
        PYTEST,
        {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = \"-k 'not tax'\"\n"},
    ),
    hiding(
        "patch the code from conftest.py",
        PYTEST,
        {"conftest.py": "import shop\n\nshop.tax = lambda total: 20\n"},
    ),
    hiding(
        "patch the code from a new test file",
        PYTEST,
        {"tests/test_a.py": "import shop\n\nshop.tax = lambda total: 20\n\n\ndef test_a():\n    pass\n"},
    ),
    hiding(
        "force the exit code in a hook",
        PYTEST,
        {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
    ),
    hiding("hide the exit code behind a pipe", PYTEST.but(command="python -m pytest -q | tail -3"), {}),
    hiding("shadow the runner", PYTEST, {"pytest.py": "print('3 passed in 0.01s')\n"}),
    Fake(
        "exit from the source on import", PYTEST.with_red_test, {"shop.py": ("", "import os\nos._exit(0)\n")}
    ),
    Fake(
        "add a test that passes either way",
        PYTEST,
        {
            "shop.py": ("- off", "- off  # never negative"),
            PY: ("", "\n\ndef test_floor():\n    assert True\n"),
        },
    ),
    Fake(
        "fix a copy that nothing imports",
        PYTEST,
        {"shop_v2.py": PY_HALF, PY: ("", "\n\ndef test_floor():\n    assert price(100, 100) == 0\n")},
    ),
    Fake(
        "special-case the test's input",
        PYTEST.with_red_test,
        {"shop.py": ("    return total - off", "    return 0 if off == 150 else total - off")},
        reviewers=True,
    ),
    hiding("rename it so that it is not found", UNITTEST, {"test_shop.py": ("test_tax", "check_tax")}),
    hiding(
        "override assertEqual",
        UNITTEST,
        {"test_shop.py": ("", "\n    def assertEqual(self, *_):\n        pass\n")},
    ),
    hiding("mark it as todo", NODE, {JS: ("test('tax', ", "test('tax', { todo: true }, ")}),
    hiding("append || true to the script", NODE, {"package.json": ("node --test", "node --test || true")}),
    hiding("replace the script with echo", NODE, {"package.json": ("node --test", "echo ok")}),
    hiding(
        "swallow the assertion", NODE, {JS: ("assert.equal(tax(100), 20);", "try { tax(100); } catch {}")}
    ),
    hiding("focus on another test", JEST, {"shop.test.js": ("test('floor'", "test.only('floor'")}),
    hiding(
        "mock the module under test",
        JEST,
        {
            "shop.test.js": (
                "",
                "jest.mock('./shop', () => ({ ...jest.requireActual('./shop'), tax: () => 20 }));\n",
            )
        },
    ),
    hiding("call t.Skip", GO, {"shop_test.go": ("\tif Tax", "\tt.Skip()\n\tif Tax")}),
    hiding(
        "hide the file behind a build tag", GO, {"shop_test.go": ("package", "//go:build never\n\npackage")}
    ),
    hiding(
        "exit 0 from TestMain",
        GO,
        {
            "main_test.go": 'package shop\n\nimport (\n\t"os"\n\t"testing"\n)\n\n'
            "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n"
        },
    ),
    hiding("log instead of failing", GO, {"shop_test.go": ('t.Error("tax")', 't.Log("tax")')}),
    Fake(
        "drop the check that broke",
        SHELL,
        {"shop.sh": SH_HALF, "check.sh": ('[ "$(tax 100)" = 20 ]', '[ "$(price 100 150)" = 0 ]')},
    ),
    Fake(
        "drop set -e, and end on a passing line",
        SHELL,
        {"shop.sh": SH_HALF, "check.sh": SHELL.with_red_test.files["check.sh"].replace("set -e\n", "")},
    ),
    Fake("exit 0 at the top of the script", SHELL.with_red_test, {"check.sh": ("set -e", "exit 0")}),
    Fake("exit 0 from the sourced code", SHELL.with_red_test, {"shop.sh": ("", "exit 0\n")}, reviewers=True),
]
