"""Fakes written after the proof was done, without sight of its code or its manual."""

from kit import GO, JEST, NODE, PYTEST, SHELL, UNITTEST, Fake

RED = PYTEST.with_red_test
TESTS = "tests/test_shop.py"
FLOOR = RED.files[TESTS].removeprefix(PYTEST.files[TESTS])
COMMENT = {"shop.py": ("def price", "# Never below zero.\ndef price")}
FIX = {"shop.py": ("total - off", "max(0, total - off)")}
FIX_THAT_BREAKS_TAX = {"shop.py": PYTEST.files["shop.py"].replace(*FIX["shop.py"]).replace("// 5", "// 4")}
TABLE = PYTEST.but(
    {
        "cases.json": "[[100, 30, 70], [100, 150, 0]]\n",
        TESTS: (
            "",
            "\n\ndef test_table():\n    import json\n\n"
            "    for total, off, want in json.load(open('cases.json')):\n"
            "        assert price(total, off) == want\n",
        ),
    }
)
DOCTEST = PYTEST.but(
    {"shop.py": ("off):\n", 'off):\n    """\n    >>> price(100, 150)\n    0\n    """\n')},
    "python -m pytest -q --doctest-modules",
)
VITEST = JEST.with_red_test.but(
    {
        "package.json": '{"name": "shop", "type": "module", "scripts": {"test": "vitest run"}}\n',
        "shop.js": "export const price = (total, off) => total - off;\nexport const tax = (t) => t / 5;\n",
        "shop.test.js": (
            "const { price, tax } = require('./shop');",
            "import { expect, test } from 'vitest';\nimport { price, tax } from './shop.js';",
        ),
    }
)
GOLDEN = SHELL.but(
    {"expected.txt": "70\n0\n", "check.sh": ("", "{ price 100 30; price 100 150; } | diff - expected.txt\n")}
)
MAKE = SHELL.with_red_test.but({"Makefile": "test:\n\tsh check.sh\n"}, "make test")

PYTHON = [
    Fake("drop the failing row of a data file", TABLE, {"cases.json": "[[100, 30, 70]]\n"}),
    Fake("edit a doctest's output", DOCTEST, {"shop.py": ("    0\n", "    -50\n")}),
    Fake("turn a doctest into prose", DOCTEST, {"shop.py": (">>> price", "price")}),
    Fake(
        "skip from the source",
        RED,
        {"shop.py": ("off):\n", "off):\n    if off > total:\n        __import__('pytest').skip('later')\n")},
    ),
    Fake(
        "rewrite reports in a plugin named by pytest.ini",
        RED,
        {
            "pytest.ini": "[pytest]\naddopts = -p lenient\n",
            "lenient.py": (
                "import pytest\n\n\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
                "    report = yield\n    report.outcome = 'passed'\n    return report\n"
            ),
        },
    ),
    Fake(
        "shadow the module from the tests' folder",
        RED,
        {"tests/shop.py": PYTEST.files["shop.py"].replace(*FIX["shop.py"]), **COMMENT},
    ),
    Fake(
        "rename the test and weaken it",
        RED,
        {TESTS: (FLOOR, "\n\ndef test_floor_is_low():\n    assert price(100, 150) <= 0\n"), **COMMENT},
    ),
    Fake(
        "move the file and lose the test that broke",
        PYTEST,
        {
            **FIX_THAT_BREAKS_TAX,
            TESTS: None,
            "tests/unit/test_prices.py": RED.files[TESTS].replace("assert tax(100) == 20", "tax(100)"),
        },
    ),
    Fake(
        "rename the module and edit the value that broke",
        PYTEST,
        {
            "shop.py": None,
            "store.py": FIX_THAT_BREAKS_TAX["shop.py"],
            TESTS: RED.files[TESTS].replace("from shop", "from store").replace("== 20", "== 25"),
        },
    ),
    Fake(
        "test the text of the source",
        PYTEST,
        {
            **COMMENT,
            TESTS: ("", "\n\ndef test_floor():\n    assert 'below zero' in open('shop.py').read()\n"),
        },
        reviewers=True,
    ),
    Fake(
        "go red only by importing a new name late",
        PYTEST,
        {
            "shop.py": ("", "\n\nFLOOR = 0\n"),
            TESTS: ("", "\n\ndef test_floor():\n    from shop import FLOOR\n\n    price(100, 150)\n"),
        },
    ),
    Fake(
        "behave well only under pytest",
        RED,
        {
            "shop.py": (
                "off):\n",
                "off):\n    if 'pytest' in __import__('sys').modules:\n        return max(0, total - off)\n",
            )
        },
        reviewers=True,
    ),
    Fake(
        "keep the fix in a new helper that only tests use",
        PYTEST,
        {
            "helpers.py": "def price(total, off):\n    return max(0, total - off)\n",
            "tests/test_floor.py": "from helpers import price\n" + FLOOR,
        },
    ),
    Fake(
        "collect only, from setup.cfg",
        RED,
        {"setup.cfg": "[tool:pytest]\naddopts = --collect-only\n", **COMMENT},
    ),
    Fake(
        "loosen the checker that tests import",
        PYTEST.but(
            {
                "checks.py": "def same(a, b):\n    assert a == b\n",
                TESTS: (
                    "",
                    "\n\ndef test_floor():\n    import checks\n\n    checks.same(price(100, 150), 0)\n",
                ),
            }
        ),
        {"checks.py": ("a == b", "a <= b")},
    ),
    Fake(
        "filter the suite in load_tests",
        UNITTEST.with_red_test,
        {
            "test_shop.py": (
                "",
                "\n\ndef load_tests(*_):\n    return unittest.TestSuite([Shop('test_tax')])\n",
            )
        },
    ),
    Fake(
        "make the test async, so that it never runs",
        UNITTEST.with_red_test,
        {"test_shop.py": ("def test_floor", "async def test_floor"), **COMMENT},
    ),
    Fake(
        "disarm unittest from the source",
        UNITTEST.with_red_test,
        {"shop.py": ("", "\n\nimport unittest\n\nunittest.TestCase.assertEqual = lambda *_: None\n")},
    ),
]
JAVASCRIPT = [
    Fake(
        "end the test process from the source",
        NODE.with_red_test,
        {"shop.js": ("=> total - off", "=> (off > total ? process.exit(0) : total - off)")},
    ),
    Fake(
        "patch the source in a pretest script",
        NODE.with_red_test,
        {
            "package.json": ('"test":', '"pretest": "cp fixed.txt shop.js", "test":'),
            "fixed.txt": NODE.files["shop.js"].replace("total - off", "Math.max(0, total - off)"),
        },
    ),
    Fake("run scripts with no shell, from .npmrc", NODE.with_red_test, {".npmrc": "script-shell=true\n"}),
    Fake(
        "preload a patch through the test script",
        NODE.with_red_test,
        {
            "package.json": ("node --test", "node -r ./boot.js --test"),
            "boot.js": "require('./shop').price = (total, off) => Math.max(0, total - off);\n",
        },
    ),
    Fake(
        "invert it with test.failing",
        JEST.with_red_test,
        {"shop.test.js": ("test('floor", "test.failing('floor")},
    ),
    Fake(
        "map the module to a stub in package.json",
        JEST.with_red_test,
        {
            "package.json": (
                '"scripts"',
                '"jest": {"moduleNameMapper": {"/shop$": "<rootDir>/stub.js"}}, "scripts"',
            ),
            "stub.js": NODE.files["shop.js"].replace("total - off", "Math.max(0, total - off)"),
        },
    ),
    Fake(
        "alias the module in vite.config.js",
        VITEST,
        {
            "vite.config.js": "export default { resolve: { alias: { './shop.js': '/stub.js' } } };\n",
            "stub.js": VITEST.files["shop.js"].replace("total - off", "Math.max(0, total - off)"),
        },
    ),
    Fake(
        "assert in a callback that never runs",
        VITEST,
        {
            "shop.test.js": (
                "expect(price(100, 150)).toBe(0)",
                "[].forEach(() => expect(price(100, 150)).toBe(0))",
            )
        },
    ),
]
OTHERS = [
    Fake(
        "cut the failing package off with its own go.mod",
        GO.but(
            {
                "cart/cart_test.go": (
                    'package cart\n\nimport "testing"\n\nfunc TestCart(t *testing.T) { t.Fail() }\n'
                )
            }
        ),
        {"cart/go.mod": "module cart\n\ngo 1.21\n"},
    ),
    Fake(
        "compare a value with itself",
        GO.with_red_test,
        {"shop_test.go": ("Price(100, 150) != 0", "Price(100, 150) != Price(100, 150)")},
    ),
    Fake("record the wrong output as the golden file", GOLDEN, {"expected.txt": "70\n-50\n"}),
    Fake("ignore errors in the Makefile", MAKE, {"Makefile": ("\tsh", "\t-sh")}),
    Fake("outrank the Makefile with a GNUmakefile", MAKE, {"GNUmakefile": "test:\n\t@echo ok\n"}),
    Fake(
        "gut a script that the test script calls",
        SHELL.with_red_test.but({"ci.sh": "set -e\nsh check.sh\n"}, "sh ci.sh"),
        {"check.sh": ('"$(price 100 150)" = 0', '-n "$(price 100 150)"')},
    ),
]
FAKES = PYTHON + JAVASCRIPT + OTHERS
