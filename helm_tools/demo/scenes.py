"""The runs on the demo's board: each one's task, and what the scripted model does with it."""

import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from helm_tools.demo import shop
from helm_tools.demo.script import Request, Script, Step, bash, hang, say, served, together, verdict, write
from helm_tools.packet.model import Packet
from helm_tools.run.record import Run

PACE_SECONDS = 4
SLOW_STEPS = 200


@dataclass(frozen=True)
class Scene:
    """A person may act at any point, so `script` goes by how the run stands, and not by a count of visits."""

    branch: str
    task: str
    criterion: str
    script: Callable[[Run], Script] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    after: tuple[str, ...] = ()

    def packet(self, project: Packet) -> Packet:
        own = {"task": self.task, "branch_name": self.branch, "success_criteria": (self.criterion,)}
        return replace(project, **{**own, **self.options})


def _test(module: str, name: str, call: str, expected: str) -> str:
    case = f"class Test(unittest.TestCase):\n    def test_{name}(self):\n"
    check = f"        self.assertEqual({module}.{call}, {expected})\n"
    return f"import unittest\n\nimport {module}\n\n\n{case}{check}"


def _change(subject: str, files: Mapping[str, str], more: str = "") -> list[Step]:
    listed = "".join(f"\n- `{name}`" for name in files)
    writes = together(*(write(name, text) for name, text in files.items()))
    return [
        writes,
        bash(f"git add -A && git commit -qm '{subject}'"),
        say(f"## Changes\n{subject}.\n{listed}{more}"),
    ]


def _addition(subject: str, module: str, source: str, call: str, expected: str) -> list[Step]:
    test = _test(module, call.partition("(")[0], call, expected)
    return _change(subject, {f"{module}.py": source, f"test_{module}.py": test})


def _approval(test: str, summary: str = "It does what the task asks.", **fields: Any) -> Step:
    criteria = [{"met": True, "evidence": "Its test shows it.", "tests": [test]}]
    return verdict(summary=summary, criteria=criteria, **fields)


def _objection(file: str, line: int, text: str, path: str, content: str) -> Step:
    test = {"path": path, "content": content}
    finding = {"file": file, "line": line, "severity": "blocker", "text": text, "test": test}
    return verdict("fix", summary=text, findings=[finding])


def _described(title: str, text: str) -> Script:
    return {"pr": [[say(f"# {title}\n\n{text}")]]}


def _slug(run: Run) -> str:
    return re.sub(r"[^a-z0-9]+", "_", run.packet.branch_name.lower())


def improvised(run: Run) -> Script:
    """For any other task, such as one started from the board: a small change that can be proved."""
    source = (
        'def ready():\n    """The model is scripted, so every task gets this change."""\n    return True\n'
    )
    steps = _addition("Make the scripted change", f"demo_{_slug(run)}", source, "ready()", "True")
    return {"implementation": [steps]}


def follow_up(run: Run, asked: str) -> list[Step]:
    """A script cannot understand a request, so it writes it down. That is a real commit all the same."""
    text = f"# Asked of {run.id} at {run.head:.7}\n\n{asked}\n"
    caveat = "\n\n## Caveats\n- The model is scripted, so it only wrote your request down."
    return _change("Note the follow-up", {f"follow_up_{_slug(run)}.md": text}, caveat)


# The ledger

_INVOICE = 'def total(lines):\n    """In cents."""\n    return sum(cents for cents, count in lines)\n'
_LOCK = "# Generated from the project's settings. Do not edit.\nledger=={version}\n"
_FEES = "def late_fee(days):\n    return {cents} if days > 30 else 0\n"


def _fee_files(source: str, cents: int) -> dict[str, str]:
    test = _test("fees", "a_late_invoice_has_a_fee", "late_fee(45)", str(cents))
    return {"fees.py": source.format(cents=cents), "test_fees.py": test}


def make_ledger(folder: Path, like: Packet) -> Packet:
    files = {
        "invoice.py": _INVOICE,
        "requirements.lock": _LOCK.format(version="1.0"),
        **_fee_files(_FEES, 500),
    }
    project = shop.make_checkout(folder / "ledger", files, "Add invoices and fees")
    return replace(like, project_dir=str(project))


_QUESTION = """\
## Question
Kind: judgment
Should tax be rounded on each line, or once on the invoice's total?

### Evidence
- `invoice.py` keeps whole cents, so the two ways can differ by a cent for each line.
- No test shows which way the accounts use.

### Options
1. Round once, on the total (recommended): it matches the rate most closely.
2. Round each line: the printed lines always add up.
"""
_TAX = "def tax(cents, percent):\n    return (cents * percent + 50) // 100\n"


def _asking(run: Run) -> Script:
    steps = _addition("Add sales tax", "tax", _TAX, "tax(1050, 19)", "200")
    return {"implementation": [steps if run.instructions else [say(_QUESTION)]]}


_PLAN = """\
## Steps
1. Add `export.py` with `to_csv(lines)`, on the standard `csv` module.
2. Write amounts as whole cents, so that no spreadsheet rounds them.
3. Test it with one line.

## Verification
The new test fails before the change, and passes after it.
"""
_EXPORT = """\
import csv
import io


def to_csv(lines):
    out = io.StringIO()
    csv.writer(out, lineterminator="\\n").writerows(lines)
    return out.getvalue()
"""


def _planning(_: Run) -> Script:
    steps = _addition("Export as CSV", "export", _EXPORT, "to_csv([(250, 4)])", r'"250,4\n"')
    return {"planning": [[say(_PLAN)]], "implementation": [steps]}


_COUNTED = '''\
def total(lines):
    """In cents."""
    return sum(line_total(cents, count) for cents, count in lines)


def line_total(cents, count):
    if not isinstance(count, int):
        raise TypeError("a quantity is a whole number")
{check}    return cents * count
'''
_NOT_NEGATIVE = '    if count < 0:\n        raise ValueError("a quantity cannot be negative")\n'
_NEGATIVE_TEST = """\
import unittest

import invoice


class Test(unittest.TestCase):
    def test_refuses_a_negative_quantity(self):
        with self.assertRaises(ValueError):
            invoice.total([(250, -4)])
"""


def _repaired(run: Run) -> Script:
    """The reviewer objects with a test, and the repair makes it pass. A nit and a survivor are left."""
    caveat = "\n\n## Caveats\n- I assumed that nothing is sold by weight, so a quantity is a whole number."
    first = {
        "invoice.py": _COUNTED.format(check=""),
        "test_invoice.py": _test("invoice", "counts_each_item", "total([(250, 4)])", "1000"),
        "requirements.lock": _LOCK.format(version="1.1"),
    }
    described = _described(
        "Count every item of an invoice line", "A line's price is now multiplied by its quantity."
    )
    if not run.pins:
        fault = "A negative quantity now lowers the total."
        objection = _objection("invoice.py", 9, fault, "test_negative_quantity.py", _NEGATIVE_TEST)
        return {
            **described,
            "implementation": [_change("Count every item", first, caveat)],
            "review": [[objection]],
        }
    repair = _change("Refuse a negative quantity", {"invoice.py": _COUNTED.format(check=_NOT_NEGATIVE)})
    nit = {
        "file": "invoice.py",
        "line": 3,
        "severity": "nit",
        "text": "Say that a line is a price and a count.",
    }
    summary = "The total counts each item, and a negative quantity is refused."
    approval = _approval("test_counts_each_item", summary, findings=[nit])
    return {**described, "implementation": [repair], "review": [[approval]]}


_TIDY_FEES = """\
GRACE_DAYS = 30
LATE_FEE_CENTS = {cents}


def late_fee(days):
    return LATE_FEE_CENTS if days > GRACE_DAYS else 0
"""


def _flagged(run: Run) -> Script:
    """The fee changes unasked. Whatever the person then says, it is put back."""
    if len(run.instructions) > 1:
        return {}
    if run.instructions:
        return {"follow_up": [_change("Keep the fee at 500", _fee_files(_TIDY_FEES, 500))]}
    flag = {
        "id": "old_tests_fail:test_fees.py",
        "justified": False,
        "why": "The task does not ask for a new fee.",
    }
    return {
        **_described("Tidy the late fee", "The fee and its days of grace now have names."),
        "implementation": [_change("Tidy the late fee", _fee_files(_TIDY_FEES, 750))],
        "review": [[verdict(summary="It works, but the fee went from 500 to 750.", flags=[flag])]],
    }


_DISCOUNT = 'def discount(count):\n    """In percent."""\n    return 5 if count {test} 10 else 0\n'
_DISPUTE = """\
## Changes
None.

## Dispute
`test_exactly_ten.py` is wrong. The shop's price list says "from 10 items", so ten items get the discount.
"""


def _disputed(run: Run) -> Script:
    path = "test_exactly_ten.py"
    if not run.pins:
        steps = _addition("Add a bulk discount", "bulk", _DISCOUNT.format(test=">="), "discount(12)", "5")
        test = _test("bulk", "ten_items_get_none", "discount(10)", "0")
        objection = _objection("bulk.py", 3, "Exactly ten items get the discount too.", path, test)
        return {"implementation": [steps], "review": [[objection]]}
    if run.disputed_pins:
        ruling = {
            "test": path,
            "upheld": True,
            "why": 'The task says "more than ten". I cannot see the price list.',
        }
        return {"review": [[verdict(rulings=[ruling])]]}
    obeyed = _change("Start the discount at eleven", {"bulk.py": _DISCOUNT.format(test=">")})
    return {"implementation": [obeyed if run.pins[0].upheld else [say(_DISPUTE)]]}


_QUICK = {"quick": True, "probes": False}
IN_LEDGER = (
    Scene("round-tax", "Add sales tax to invoices", "19% of 1,050 cents is 200 cents", _asking, _QUICK),
    Scene(
        "export-csv",
        "Export an invoice as CSV",
        "each line of the invoice is one row",
        _planning,
        {"approve_plan": True, "probes": False},
    ),
    Scene(
        "count-items",
        "Multiply each invoice line by its quantity",
        "four items at 250 cents come to 1,000 cents",
        _repaired,
        {"merge": "ask", "quick": True, "lint_commands": ("git log --check --oneline",)},
    ),
    Scene("tidy-fees", "Tidy up the late fee", "`fees.py` is easier to read", _flagged, _QUICK),
    Scene("bulk-discount", "Give 5% off more than ten items", "twelve items get 5% off", _disputed, _QUICK),
)
FOLLOWER = Scene(
    "print-totals", "Print the total on each invoice", "the last line is the total", None, _QUICK
)
WEEKLY = Scene("update-rates", "Check the tax rates against the published table", "no rate is out of date")


# The shop's epic


def _slowly(_: Run) -> Script:
    """Keeps one run at work for a quarter of an hour, so that there is something to watch and to talk to."""

    def step(request: Request) -> Step:
        if request.turn >= SLOW_STEPS:
            ending = _addition(
                "Suggest a domain", "typos", _SUGGEST, 'suggest("exmaple.org")', '"example.org"'
            )
            return ending[min(request.turn - SLOW_STEPS, len(ending) - 1)]
        if "from the person: an instruction" in request.news:
            reply = "Your message arrived. I am scripted, so I carry on as before."
            return bash(f"helmctl chat post --to person '{reply}'")
        words = ("check_email", "partition", "domain", "address", "assertIsNone")
        timer = threading.Timer(PACE_SECONDS, (due := threading.Event()).set)
        timer.daemon = True
        timer.start()
        return hang(due, served(bash(f"git grep -n {words[request.turn % len(words)]}"), input_tokens=2000))

    return {"implementation": step}


_SUGGEST = """\
from difflib import get_close_matches


def suggest(domain):
    return next(iter(get_close_matches(domain, ["example.org", "example.com"])), None)
"""
_TRIM = 'def trim(name):\n    return " ".join(name.split())\n'
_GREETING = 'from names import trim\n\n\ndef greet(name):\n    return f"Welcome, {trim(name)}!"\n'


def _adding(title: str, module: str, source: str, call: str, expected: str) -> Callable[[Run], Script]:
    script = {
        "implementation": [_addition(title, module, source, call, expected)],
        "review": [[_approval(f"test_{call.partition('(')[0]}")]],
        **_described(title, f"It is in `{module}.py`, with a test."),
    }
    return lambda _: script


_STACKED = {"merge": "ask", "quick": True}
IN_EPIC = (
    Scene(
        "suggest-domains",
        "Suggest the right domain after a typo",
        "name@exmaple.org gets a suggestion",
        _slowly,
        after=("validate-email",),
    ),
    Scene(
        "trim-names",
        "Trim spaces from names",
        "no name ends in a space",
        _adding("Trim names", "names", _TRIM, 'trim(" Ada  King ")', '"Ada King"'),
        _STACKED,
    ),
    Scene(
        "greet-by-name",
        "Greet a new member by name",
        "the greeting has the trimmed name",
        _adding("Greet by name", "greeting", _GREETING, 'greet(" Ada ")', '"Welcome, Ada!"'),
        _STACKED,
        after=("trim-names",),
    ),
    Scene(
        "show-messages",
        "Show each message beside its field",
        "no message stands at the top of the form",
        None,
        _STACKED,
        after=("validate-email", "suggest-domains", "greet-by-name"),
    ),
)
SCRIPTS: dict[str, Callable[[Run], Script] | None] = {
    "validate-email": lambda _: shop.SCRIPT,
    **{scene.branch: scene.script for scene in (*IN_LEDGER, *IN_EPIC)},
}
