"""Shows a proof: at a terminal, on a pull request, to the agent that must fix it, and to the reviewer."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.languages import language_of
from helm_tools.languages.common.syntax import walk
from helm_tools.proof import files, log
from helm_tools.proof.change import ASSERTION
from helm_tools.proof.files import inline_tests, is_manifest
from helm_tools.proof.model import CELL_NAMES, Cell, Evidence, Proof, Receipt
from helm_tools.proof.receipts import receipt_problem
from helm_tools.shared.secrets import redact
from helm_tools.shared.templates import render
from helm_tools.shared.text import count, readable, some

MOST_FILES = 300
EVIDENCE = {
    Evidence.RED_TO_GREEN: "tests failed on the old code, and pass on the new",
    Evidence.IMPORT_ONLY: "tests failed on the old code only because they could not load or compile, "
    "or a new name was missing",
    Evidence.NONE: "no test failed on the old code, as is right for a refactor and not for a fix",
}


def _headline(proof: Proof) -> str:
    if not proof.passed:
        return "failed"
    if proof.untested:
        return "lint only, with no tests run"
    return f"passed, with {count(len(proof.flags), 'flag')}" if proof.flags else "passed"


def _square(proof: Proof) -> tuple[list[list[str]], list[Receipt]]:
    """The table's rows, and the receipts that have no place in it."""
    green = Cell.QUICK if proof.receipt(Cell.QUICK) else Cell.MUST_PASS
    cells = (Cell.BASELINE, Cell.OLD_TESTS, Cell.NEW_TESTS, green)
    if not proof.passed or not proof.receipt(Cell.BASELINE):
        absent = "not run"
    else:
        absent = "not needed" if proof.test_files else "same tests"
    said = [receipt.outcome if (receipt := proof.receipt(cell)) else absent for cell in cells]
    rows = [["old tests", *said[:2]], ["new tests", *said[2:]]]
    return rows, [
        receipt for receipt in proof.receipts if receipt.cell not in cells and not receipt.cell.is_lint
    ]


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
        checked=_checked_line(proof),
        others=[(_label(receipt), receipt.outcome) for receipt in others],
        width=max(len(row[1]) for row in rows) + 4,
        suite=next((receipt for receipt in proof.receipts if not receipt.cell.is_lint), None),
        lint=_lint_lines(proof),
        failures=failures(proof, 2500),
        code=_code,
        prose=_prose,
        some=some,
    )


def _checked_line(proof: Proof) -> str:
    total = len(proof.functions)
    checked = total - len(proof.unchecked)
    verb = "is" if 1 in (checked, total) else "are"
    return f"{checked} of {count(total, 'changed function')} {verb} checked by tests"


def _lint_lines(proof: Proof) -> list[tuple[str, str]]:
    excused = ", as it does on the target, so it does not block"
    return [
        (each.command, "passed" if each.passed else each.outcome + (excused if each.failed_before else ""))
        for each in proof.lint
    ]


def failures(proof: Proof, size: int) -> list[tuple[Receipt, str]]:
    """What failed the proof, each with the end of its output."""
    blocking = {each.receipt for each in proof.lint if each.blocks}
    failed = [receipt for receipt in proof.receipts if receipt.id in blocking] or proof.receipts[-1:]
    return [(each, log.tail(Path(each.log), size // len(failed))) for each in failed if not proof.passed]


def square_markdown(proof: Proof) -> str:
    return _render("proof.md.j2", proof)


def proof_text(proof: Proof) -> str:
    return _render("proof.txt.j2", proof).rstrip()


def failure_text(proof: Proof) -> str:
    """Why the proof did not pass, or else its flags. Empty for a clean proof."""
    if proof.passed:
        return flags_text(proof)
    return render("proof-failure.md.j2", proof=proof, failures=failures(proof, 6000), code=_code).rstrip()


def flags_text(proof: Proof) -> str:
    """Survivors come with them, and never alone: advice is not worth a round."""
    lines = [f"- {flag.id}: {flag.message}" for flag in proof.flags]
    if lines and proof.survivors:
        lines += ["", "As advice only, the nearest tests still pass with each of these faults put in:"]
        lines += [f"- {each.file}, line {each.line}: {each.change}" for each in proof.survivors]
    return "\n".join(lines)


def receipts_text(repo: Repo, receipts: Iterable[Receipt]) -> str:
    shown = [
        {
            "receipt": receipt,
            "cell": CELL_NAMES[receipt.cell],
            "outcome": receipt.outcome,
            "when": datetime.fromtimestamp(receipt.at).strftime("%Y-%m-%d %H:%M:%S"),
            "tools": ", ".join(f"{name} {version}" for name, version in receipt.versions.items()),
            "problem": receipt_problem(repo, receipt),
        }
        for receipt in receipts
    ]
    return render("proof-receipts.txt.j2", shown=shown, some=some, count=count).rstrip()


@dataclass(frozen=True)
class _Versions:
    path: str
    old: str
    new: str


def reviewer_notes(repo: Repo, proof: Proof) -> str:
    """Above all, what the change did to the tests. A line that moved to another file was not removed."""
    tests = set(proof.test_files)
    paths = sorted(repo.changed_files(proof.base, proof.commit), key=lambda path: path not in tests)
    changed = [
        _Versions(path, repo.read(proof.base, path) or "", repo.read(proof.commit, path) or "")
        for path in paths[:MOST_FILES]
        if path in tests or files.may_hold_inline_tests(path)
    ]
    code = [each for each in changed if each.path in tests and _is_script(each)]
    data = [each.path for each in changed if each.path in tests and not _is_script(each) and each.old]
    harness = [path for path in proof.test_files if _is_harness(path)]
    text = render(
        "proof-review.md.j2",
        proof=proof,
        evidence=EVIDENCE[proof.evidence],
        some=some,
        lint=_lint_lines(proof),
        code=_code,
        checked=_checked_line(proof),
        assertions=_removed({v.path: (_assertions(v.path, v.old), _assertions(v.path, v.new)) for v in code}),
        inline=_removed(
            {v.path: (inline_tests(v.path, v.old), inline_tests(v.path, v.new)) for v in changed}
        ),
        golden=[path for path in data if path not in harness],
        harness=harness,
        unread=max(len(paths) - MOST_FILES, 0),
    )
    return redact(readable(text))


def _is_script(file: _Versions) -> bool:
    return files.is_code(file.path) or file.old.startswith("#!")


def _is_harness(path: str) -> bool:
    script = files.is_code(path) and not files.is_test_file(path)
    return script or files.is_runner_config(path) or is_manifest(path)


def _assertions(path: str, text: str) -> list[str]:
    """Each with the lines that continue it, as the expected value is often on one of those."""
    ends: dict[int, int] = {}
    for node in walk(root) if (root := language_of(path, text).parse(path, text)) else ():
        if re.search("call|invocation|assert", node.kind()):
            span = node.range()
            ends.setdefault(span.start.line, span.end.line)
    lines, found, last = [line.strip() for line in text.split("\n")], [], -1
    for at, line in enumerate(lines):
        if at > last and ASSERTION.search(line) and not line.startswith(("#", "//", "import ", "from ")):
            guarded = line.startswith("t.") and lines[at - 1].startswith("if ")  # Go's way to assert
            last = ends.get(at, at)
            found.append(" ".join(lines[at - guarded : last + 1]))
    return found


def _essence(line: str) -> str:
    return re.sub(r"\s|,(?=\s*[)\]}])", "", line).replace("'", '"')


def _removed(versions: dict[str, tuple[list[str], list[str]]]) -> dict[str, list[str]]:
    remaining = Counter(_essence(line) for _, new in versions.values() for line in new)
    removed: dict[str, list[str]] = {}
    for path, (old, _) in versions.items():
        for line in old:
            remaining[_essence(line)] -= 1
            if remaining[_essence(line)] < 0:
                removed.setdefault(path, []).append(line[:300])
    return removed
