"""A small Python project with one fault, for the tests of the proof."""

PYTEST = "python -m pytest -q"
UNITTEST = "python -m unittest"

CODE = "def price(total, off):\n    return total - off\n\n\ndef tax(total):\n    return total // 5\n"
FIXED = CODE.replace("total - off", "max(total - off, 0)")
REFACTORED = CODE.replace("total - off", "-off + total")
HALF_BROKEN = FIXED.replace("total // 5", "0")

IMPORTS = "import pytest\n\nfrom shop import price, tax\n"
PRICE = "\n\ndef test_price():\n    assert price(100, 30) == 70\n"
TAX = "\n\ndef test_tax():\n    assert tax(100) == 20\n"
FLOOR = "\n\ndef test_floor():\n    assert price(100, 150) == 0\n"
TESTS = IMPORTS + PRICE + TAX
SHOP = {"shop.py": CODE, "tests/test_shop.py": TESTS}

UNIT_TAX = "\n    def test_tax(self):\n        self.assertEqual(tax(100), 20)\n"
UNIT_FLOOR = "\n    def test_floor(self):\n        self.assertEqual(price(100, 150), 0)\n"
UNITS = (
    "import unittest\n\nfrom shop import price, tax\n\n\nclass Shop(unittest.TestCase):\n"
    "    def test_price(self):\n        self.assertEqual(price(100, 30), 70)\n" + UNIT_TAX
)
UNIT_SHOP = {"shop.py": CODE, "test_shop.py": UNITS}
UNIT_FIX = {"shop.py": FIXED, "test_shop.py": UNITS + UNIT_FLOOR}


def flags(proof):
    assert proof.passed, proof.reason
    return [flag.id for flag in proof.flags]


def cells(proof):
    return [receipt.cell for receipt in proof.receipts]
