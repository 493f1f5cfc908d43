"""Shows a proof: to a person at a terminal, on a pull request, and to the agent that must mend it."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.proof import log
from helm_tools.proof.model import Cell, Evidence, Proof, Receipt
from helm_tools.proof.receipts import receipt_problem
from helm_tools.proof.wording import CELL_NAMES, outcome
from helm_tools.shared.templates import render
from helm_tools.shared.wording import count, some

EVIDENCE = {
    Evidence.RED_TO_GREEN: "tests failed on the old code, and pass on the new",
    Evidence.IMPORT_ONLY: "tests failed on the old code only because they could not load or compile",
    Evidence.NONE: "no test failed on the old code, as is right for a refactor and not for a fix",
}


def _headline(proof: Proof) -> str:
    if not proof.passed:
        return "failed"
    return f"passed, with {count(len(proof.flags), 'flag')}" if proof.flags else "passed"


def _square(proof: Proof) -> tuple[list[list[str]], list[Receipt]]:
    """The table's rows, and the receipts that have no place in it."""
    green = Cell.QUICK if proof.receipt(Cell.QUICK) else Cell.MUST_PASS
    cells = (Cell.BASELINE, Cell.OLD_TESTS, Cell.NEW_TESTS, green)
    if not proof.passed or not proof.receipt(Cell.BASELINE):
        absent = "not run"
    else:
        absent = "not needed" if proof.test_files else "same tests"
    said = [outcome(receipt) if (receipt := proof.receipt(cell)) else absent for cell in cells]
    rows = [["old tests", *said[:2]], ["new tests", *said[2:]]]
    return rows, [receipt for receipt in proof.receipts if receipt.cell not in cells]


def _label(receipt: Receipt) -> str:
    return "the full suite, new code" if receipt.cell is Cell.MUST_PASS else CELL_NAMES[receipt.cell]


def _code(text: str) -> str:
    """A Markdown code span that nothing inside it can end."""
    fence = "`" * (max(map(len, re.findall(r"`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{' '.join(text.split())}{pad}{fence}"


def _prose(text: str) -> str:
    """Test names are the change's own text: they must not format, link or mention anything."""
    return re.sub(r"([\\*_\[\]<>~|#])", r"\\\1", " ".join(text.split())).replace("@", "@\u200b")


def _render(template: str, proof: Proof) -> str:
    rows, others = _square(proof)
    return render(
        template,
        proof=proof,
        verdict=_headline(proof),
        evidence=EVIDENCE[proof.evidence],
        rows=rows,
        others=[(_label(receipt), outcome(receipt)) for receipt in others],
        width=max(len(row[1]) for row in rows) + 4,
        output=_last_output(proof, 2500),
        code=_code,
        prose=_prose,
        some=some,
    )


def _last_output(proof: Proof, size: int) -> str:
    return "" if proof.passed or not proof.receipts else log.tail(Path(proof.receipts[-1].log), size)


def square_markdown(proof: Proof) -> str:
    return _render("proof.md.j2", proof)


def proof_text(proof: Proof) -> str:
    return _render("proof.txt.j2", proof).rstrip()


def failure_text(proof: Proof) -> str:
    """Why the proof did not pass, or else its flags. Empty for a clean proof."""
    if proof.passed:
        return flags_text(proof)
    return render("proof-failure.md.j2", proof=proof, output=_last_output(proof, 6000), code=_code).rstrip()


def flags_text(proof: Proof) -> str:
    return "\n".join(f"- {flag.id}: {flag.message}" for flag in proof.flags)


def receipts_text(repo: Repo, receipts: Iterable[Receipt]) -> str:
    shown = [
        {
            "receipt": receipt,
            "cell": CELL_NAMES[receipt.cell],
            "outcome": outcome(receipt),
            "when": datetime.fromtimestamp(receipt.at).strftime("%Y-%m-%d %H:%M:%S"),
            "tools": ", ".join(f"{name} {version}" for name, version in receipt.versions.items()),
            "problem": receipt_problem(repo, receipt),
        }
        for receipt in receipts
    ]
    return render("proof-receipts.txt.j2", shown=shown, some=some, count=count).rstrip()
