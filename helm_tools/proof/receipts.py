"""Keeps receipts and their per-test results, and says when one no longer resolves."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from helm_tools.git.repo import Repo
from helm_tools.languages.common.results import Results
from helm_tools.proof import log
from helm_tools.proof.model import Cell, Receipt
from helm_tools.store.db import query

# These run a tree that Helm put together, in which `commit` is only where the code came from.
_MIXED = (Cell.PROBE, Cell.NEW_TESTS, Cell.OLD_TESTS, Cell.BROKEN_SOURCE, Cell.BROKEN_TESTS)


@dataclass(frozen=True)
class SuiteResult:
    """One cell's receipt and results."""

    receipt: Receipt
    results: Results

    @property
    def green(self) -> bool:
        return self.receipt.green

    @property
    def output(self) -> str:
        return log.tail(Path(self.receipt.log), 20_000)

    @property
    def failing(self) -> list[str]:
        return list(dict.fromkeys(case.id for case in self.results.failures))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def save(result: SuiteResult, run: str, key: str, environment: str) -> SuiteResult:
    results = msgspec.json.encode(result.results).decode()
    receipt = replace(result.receipt, results_sha256=_digest(results))
    row = [receipt.id, run, key, environment, msgspec.json.encode(receipt).decode(), results]
    query("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?)", row)
    return SuiteResult(receipt, result.results)


def with_key(key: str) -> list[tuple[Receipt, str]]:
    """Each receipt for a tree, the newest first, with the hash of the variables that it ran under."""
    rows = query("SELECT receipt, environment FROM receipts WHERE key = ? ORDER BY rowid DESC", [key])
    return [(msgspec.json.decode(row["receipt"], type=Receipt), row["environment"]) for row in rows]


def receipts_of(run: str) -> list[Receipt]:
    rows = query("SELECT receipt FROM receipts WHERE run = ? ORDER BY rowid", [run])
    return [msgspec.json.decode(row["receipt"], type=Receipt) for row in rows]


def logs_of_runs() -> set[Path]:
    """The logs that a run's receipts name. `helmctl prove` belongs to no run."""
    rows = query("SELECT json_extract(receipt, '$.log') AS log FROM receipts WHERE run != ''")
    return {Path(row["log"]) for row in rows}


def forget_logs_in(folder: Path) -> None:
    """Without its log, a receipt of no run can serve nothing."""
    query(
        "DELETE FROM receipts WHERE run = '' AND instr(json_extract(receipt, '$.log'), ?) = 1", [f"{folder}/"]
    )


def results_of(receipt: Receipt) -> Results | None:
    """None if they are gone, or are not the ones that the receipt was written for."""
    rows = query("SELECT results FROM receipts WHERE id = ?", [receipt.id])
    if not rows or _digest(rows[0]["results"]) != receipt.results_sha256:
        return None
    return msgspec.json.decode(rows[0]["results"], type=Results)


def log_problem(receipt: Receipt) -> str | None:
    try:
        same = log.digest(Path(receipt.log)) == receipt.log_sha256
    except OSError:
        return f"its log {receipt.log} is gone"
    return None if same else f"its log {receipt.log} has been changed"


def receipt_problem(repo: Repo, receipt: Receipt) -> str | None:
    """Why the receipt no longer resolves, if it does not."""
    if not repo.path.is_dir() or not repo.commit(receipt.commit):
        return f"its commit {receipt.commit:.7} is no longer in {repo.path}"
    if receipt.cell not in _MIXED and repo.tree(receipt.commit) != receipt.tree:
        return f"its tree {receipt.tree:.7} is not the tree of {receipt.commit:.7}"
    if results_of(receipt) is None:
        return "its per-test results are gone from the store, or have been changed"
    return log_problem(receipt)
