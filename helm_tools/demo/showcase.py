"""Fills the demo's board: ordinary runs, an epic and a schedule, and the scene that each run plays."""

import json
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from helm_tools.demo import shop
from helm_tools.demo.model import Player
from helm_tools.demo.script import (
    Reply,
    Request,
    Script,
    Step,
    answer,
    bash,
    hang,
    say,
    served,
    together,
    verdict,
    write,
)
from helm_tools.intake.epics import control as epics
from helm_tools.intake.epics.advance import advance
from helm_tools.intake.schedules import control as schedules
from helm_tools.intake.schedules.timing import read_timing
from helm_tools.intake.serve import serve
from helm_tools.memory import editing
from helm_tools.memory.model import Note
from helm_tools.memory.scope import Scope
from helm_tools.packet.load import normal_form
from helm_tools.packet.model import Packet
from helm_tools.run import control, registry
from helm_tools.run.start import start
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import run_at
from helm_tools.shared.stage import AGENT_STAGES, Stage

PACE_SECONDS = 4
SLOW_STEPS = 200
# Made up, so that the board has costs to show: the tokens that each reply of a stage claims to have written.
_WRITTEN = {"discovery": 2100, "planning": 4800, "implementation": 5200, "testing": 2600, "review": 3400}
_READ = 9000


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


def _play(request: Request) -> Step:
    """A worktree lies in its run's folder, and the run's branch names its scene."""
    assert request.worktree
    branch = registry.status_of(run_at(request.worktree) or "")["branch"]
    script = SCRIPTS.get(branch) or {"implementation": [improvised(branch)]}
    step = answer(Player(script).step(request), request)
    if not isinstance(step, Reply):
        return step
    return replace(step, input_tokens=_READ, output_tokens=_WRITTEN.get(request.stage, 600))


SCRIPT: Script = dict.fromkeys((*AGENT_STAGES, Stage.REVIEW), _play)


def perform(folder: Path, stop: threading.Event, report: Callable[[str], None]) -> None:
    """Until `stop` is set. The scripted model ends with this process, so no run may outlive it."""
    epic_id = None
    try:
        signup = shop.make_project(folder)
        ledger = make_ledger(folder, signup)
        editing.add(Scope.resolve(Path(ledger.project_dir)), Note("Money is integer cents, never floats"))
        epic_id = _start_epic(folder, signup)
        started = [start(scene.packet(ledger)).id for scene in IN_LEDGER]
        start(replace(FOLLOWER.packet(ledger), after=(started[0],)))
        weekly = WEEKLY.packet(ledger)
        schedules.add(weekly, *read_timing(time.time(), cron="0 3 * * 1", zone="UTC"))
        serve(stop, report)
    finally:
        _end(epic_id)


def _start_epic(folder: Path, signup: Packet) -> str:
    packets = [normal_form(signup)]
    packets += [normal_form(scene.packet(signup)) | {"after": scene.after} for scene in IN_EPIC]
    plan = folder / "signup.json"
    plan.write_text(json.dumps({"title": "A signup form that says what is wrong", "packets": packets}))
    epic = epics.propose(str(plan), None)
    epics.accept(epic)
    advance(epic.id)
    return epic.id


def _end(epic_id: str | None) -> None:
    if epic_id:
        epics.cancel(epic_id)
    for run_id in reversed(registry.ids_in(*registry.OPEN)):
        with suppress(HelmError):  # it merged meanwhile
            control.cancel(run_id, "the demo ended")
