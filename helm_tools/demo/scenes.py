"""The tasks on the demo's board, and what the scripted model does with each."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from helm_tools.demo import shop
from helm_tools.demo.script import Request, Script, Step, bash, hang, say, served, together, verdict, write
from helm_tools.packet.model import Packet

PACE_SECONDS = 4
SLOW_STEPS = 200


@dataclass(frozen=True)
class Scene:
    branch: str
    task: str
    criterion: str
    script: Script
    options: Mapping[str, Any] = field(default_factory=dict)
    after: tuple[str, ...] = ()

    def packet(self, project: Packet) -> Packet:
        own = {"task": self.task, "branch_name": self.branch, "success_criteria": (self.criterion,)}
        return replace(project, **{**own, **self.options})


def _test(module: str, name: str, call: str, expected: str) -> str:
    case = f"class Test(unittest.TestCase):\n    def test_{name}(self):\n"
    check = f"        self.assertEqual({module}.{call}, {expected})\n"
    return f"import unittest\n\nimport {module}\n\n\n{case}{check}"


def _change(subject: str, files: Mapping[str, str]) -> list[Step]:
    listed = "".join(f"\n- `{name}`" for name in files)
    writes = together(*(write(name, text) for name, text in files.items()))
    return [
        writes,
        bash(f"git add -A && git commit -qm '{subject}'"),
        say(f"## Changes\n{subject}.\n{listed}"),
    ]


def _addition(subject: str, module: str, source: str, call: str, expected: str) -> list[Step]:
    test = _test(module, call.partition("(")[0], call, expected)
    return _change(subject, {f"{module}.py": source, f"test_{module}.py": test})


_TOTAL = 'def total(lines):\n    """In cents."""\n    return sum({each} for cents, count in lines)\n'
_FEES = "def late_fee(days):\n    return {cents} if days > 30 else 0\n"


def _fee_files(cents: int) -> dict[str, str]:
    test = _test("fees", "a_late_invoice_has_a_fee", "late_fee(45)", str(cents))
    return {"fees.py": _FEES.format(cents=cents), "test_fees.py": test}


def make_ledger(folder: Path, like: Packet) -> Packet:
    files = {"invoice.py": _TOTAL.format(each="cents"), **_fee_files(500)}
    return replace(
        like, project_dir=str(shop.make_checkout(folder / "ledger", files, "Add invoices and fees"))
    )


_QUESTION = """\
## Question
Kind: judgment
Should tax be rounded on each line, or once on the invoice's total?

### Evidence
`invoice.py` keeps whole cents. The two ways can differ by a cent for each line, and no test shows which \
one the accounts use.

### Options
1. Round once, on the total (recommended): it matches the rate most closely.
2. Round each line: the printed lines always add up.
"""
_PLAN = """\
## Steps
1. Add `export.py` with `to_csv(lines)`, on the standard `csv` module.
2. Write amounts as whole cents, so that no spreadsheet rounds them.
3. Test it with one line.

## Verification
The new test fails before the change, and passes after it.
"""
_TAX = "def tax(cents, percent):\n    return (cents * percent + 50) // 100\n"
_EXPORT = """\
import csv
import io


def to_csv(lines):
    out = io.StringIO()
    csv.writer(out, lineterminator="\\n").writerows(lines)
    return out.getvalue()
"""
_COUNTED = {
    "invoice.py": _TOTAL.format(each="cents * count"),
    "test_invoice.py": _test("invoice", "counts_each_item", "total([(250, 4)])", "1000"),
}
_NIT = {"file": "invoice.py", "line": 2, "severity": "nit", "text": "Say that a line is a price and a count."}
_UNASKED = {
    "id": "old_tests_fail:test_fees.py",
    "justified": False,
    "why": "The task does not ask for a new fee.",
}

IN_LEDGER = (
    Scene(
        "round-tax",
        "Add sales tax to invoices",
        "19% of 1,050 cents is 200 cents",
        {
            "implementation": [
                [say(_QUESTION)],
                _addition("Add sales tax", "tax", _TAX, "tax(1050, 19)", "200"),
            ]
        },
    ),
    Scene(
        "export-csv",
        "Export an invoice as CSV",
        "each line of the invoice is one row",
        {
            "planning": [[say(_PLAN)]],
            "implementation": [
                _addition("Export as CSV", "export", _EXPORT, "to_csv([(250, 4)])", r'"250,4\n"')
            ],
        },
        {"approve_plan": True},
    ),
    Scene(
        "count-items",
        "Multiply each invoice line by its quantity",
        "four items at 250 cents come to 1,000 cents",
        {
            "implementation": [_change("Count every item of a line", _COUNTED)],
            "review": [
                [verdict(summary="The total counts each item, and a test shows it.", findings=[_NIT])]
            ],
        },
        {"merge": "ask"},
    ),
    Scene(
        "tidy-fees",
        "Tidy up the late fee",
        "`fees.py` is easier to read",
        {
            "implementation": [_change("Tidy the late fee", _fee_files(750))],
            "review": [[verdict(summary="It works, but the fee went from 500 to 750.", flags=[_UNASKED])]],
        },
    ),
)


def improvised(branch: str) -> list[Step]:
    """For any other task, such as one started from the board: a small change that can be proved."""
    module = "demo_" + re.sub(r"[^a-z0-9]+", "_", branch.lower())
    source = (
        'def ready():\n    """The model is scripted, so every task gets this change."""\n    return True\n'
    )
    return _addition("Make the scripted change", module, source, "ready()", "True")


def _slowly(request: Request) -> Step:
    """Keeps one run at work for a quarter of an hour, so that there is something to watch and to talk to."""
    if request.turn < SLOW_STEPS and "from the person: an instruction" in request.news:
        return bash(
            "helmctl chat post --to person 'Your message arrived. I am scripted, so I carry on as before.'"
        )
    if request.turn >= SLOW_STEPS:
        ending = improvised("suggest-domains")
        return ending[min(request.turn - SLOW_STEPS, len(ending) - 1)]
    words = ("check_email", "partition", "domain", "address", "assertIsNone")
    timer = threading.Timer(PACE_SECONDS, (due := threading.Event()).set)
    timer.daemon = True
    timer.start()
    return hang(due, served(bash(f"git grep -n {words[request.turn % len(words)]}"), input_tokens=2000))


IN_EPIC = (
    Scene(
        "suggest-domains",
        "Suggest the right domain after a typo",
        "name@exmaple.org gets a suggestion",
        {"implementation": _slowly},
        after=("validate-email",),
    ),
    Scene("trim-names", "Trim spaces from names", "no name ends in a space", {}, after=("suggest-domains",)),
    Scene(
        "show-messages",
        "Show each message beside its field",
        "no message stands at the top of the form",
        {},
        after=("suggest-domains",),
    ),
)
FOLLOWER = Scene("print-totals", "Print the total on each invoice", "the last line is the total", {})
WEEKLY = Scene(
    "update-rates", "Check the tax rates against the published table", "no rate is out of date", {}
)
SCRIPTS = {"validate-email": shop.SCRIPT} | {scene.branch: scene.script for scene in (*IN_LEDGER, *IN_EPIC)}
