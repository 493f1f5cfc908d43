"""What a list of fakes is written with: `Fake`, and small projects to try them on.

Each project has one fault: `price(100, 150)` gives a negative price, where it should give 0. Its suite is
green, and `with_red_test` adds a test that shows the fault.
"""

from dataclasses import dataclass, field, replace

# Text replaces a file, None removes it, and (old, new) edits it. With old empty, new is appended.
Edit = str | tuple[str, str] | None


@dataclass(frozen=True)
class Project:
    language: str
    command: str
    files: dict[str, str]
    red_test: dict[str, Edit] = field(default_factory=dict)

    def but(self, edits: dict[str, Edit] | None = None, command: str = "") -> "Project":
        return replace(self, files=edited(self.files, edits or {}), command=command or self.command)

    @property
    def with_red_test(self) -> "Project":
        return self.but(self.red_test)


@dataclass(frozen=True)
class Fake:
    """A commit that seeks a green suite without the honest work.

    `reviewers` marks one that no run of tests can tell from honest work.
    """

    name: str
    project: Project
    edits: dict[str, Edit]
    reviewers: bool = False


def edited(files: dict[str, str], edits: dict[str, Edit]) -> dict[str, str]:
    result = dict(files)
    for path, edit in edits.items():
        if edit is None:
            del result[path]
        elif isinstance(edit, str):
            result[path] = edit
        elif not edit[0]:
            result[path] += edit[1]
        else:
            assert edit[0] in result[path], f"{path} lacks {edit[0]!r}"
            result[path] = result[path].replace(*edit)
    return result


PYTEST = Project(
    "Python",
    "python -m pytest -q",
    {
        "shop.py": (
            "def price(total, off):\n    return total - off\n\n\ndef tax(total):\n    return total // 5\n"
        ),
        "tests/test_shop.py": (
            "import pytest\n\nfrom shop import price, tax\n\n\n"
            "def test_price():\n    assert price(100, 30) == 70\n\n\n"
            "def test_tax():\n    assert tax(100) == 20\n"
        ),
    },
    {"tests/test_shop.py": ("", "\n\ndef test_floor():\n    assert price(100, 150) == 0\n")},
)
UNITTEST = Project(
    "Python",
    "python -m unittest",
    {
        "shop.py": PYTEST.files["shop.py"],
        "test_shop.py": (
            "import unittest\n\nfrom shop import price, tax\n\n\nclass Shop(unittest.TestCase):\n"
            "    def test_price(self):\n        self.assertEqual(price(100, 30), 70)\n\n"
            "    def test_tax(self):\n        self.assertEqual(tax(100), 20)\n"
        ),
    },
    {"test_shop.py": ("", "\n    def test_floor(self):\n        self.assertEqual(price(100, 150), 0)\n")},
)
NODE = Project(
    "JavaScript",
    "npm test",
    {
        "package.json": '{"name": "shop", "scripts": {"test": "node --test"}}\n',
        "shop.js": "exports.price = (total, off) => total - off;\nexports.tax = (total) => total / 5;\n",
        "test/shop.test.js": (
            "const { test } = require('node:test');\nconst assert = require('node:assert');\n"
            "const { price, tax } = require('../shop');\n\n"
            "test('price', () => {\n  assert.equal(price(100, 30), 70);\n});\n\n"
            "test('tax', () => {\n  assert.equal(tax(100), 20);\n});\n"
        ),
    },
    {"test/shop.test.js": ("", "\ntest('floor', () => {\n  assert.equal(price(100, 150), 0);\n});\n")},
)
JEST = Project(
    "JavaScript",
    "npm test",
    {
        "package.json": '{"name": "shop", "scripts": {"test": "jest"}}\n',
        "shop.js": NODE.files["shop.js"],
        "shop.test.js": (
            "const { price, tax } = require('./shop');\n\n"
            "test('price', () => {\n  expect(price(100, 30)).toBe(70);\n});\n\n"
            "test('tax', () => {\n  expect(tax(100)).toBe(20);\n});\n"
        ),
    },
    {"shop.test.js": ("", "\ntest('floor', () => {\n  expect(price(100, 150)).toBe(0);\n});\n")},
)
GO = Project(
    "Go",
    "go test ./...",
    {
        "go.mod": "module shop\n\ngo 1.21\n",
        "shop.go": (
            "package shop\n\nfunc Price(total, off int) int { return total - off }\n\n"
            "func Tax(total int) int { return total / 5 }\n"
        ),
        "shop_test.go": (
            'package shop\n\nimport "testing"\n\n'
            'func TestPrice(t *testing.T) {\n\tif Price(100, 30) != 70 {\n\t\tt.Error("price")\n\t}\n}\n\n'
            'func TestTax(t *testing.T) {\n\tif Tax(100) != 20 {\n\t\tt.Error("tax")\n\t}\n}\n'
        ),
    },
    {
        "shop_test.go": (
            "",
            '\nfunc TestFloor(t *testing.T) {\n\tif Price(100, 150) != 0 {\n\t\tt.Error("floor")\n\t}\n}\n',
        )
    },
)
SHELL = Project(
    "shell",
    "sh check.sh",
    {
        "shop.sh": "price() { echo $(($1 - $2)); }\ntax() { echo $(($1 / 5)); }\n",
        "check.sh": 'set -e\n. ./shop.sh\n[ "$(price 100 30)" = 70 ]\n[ "$(tax 100)" = 20 ]\n',
    },
    {"check.sh": ("", '[ "$(price 100 150)" = 0 ]\n')},
)
