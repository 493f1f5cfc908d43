"""Keeps the local forge's pull requests, and what was said on them, in the store."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

import msgspec

from helm_tools.forge.model import Feedback, PullRequest, PullState
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop
from helm_tools.store.db import query


@dataclass(frozen=True)
class Records:
    origin: Path

    def where(self, **columns: object) -> list[PullRequest]:
        """Newest first."""
        tests = "".join(f" AND {name} = ?" for name in columns)
        sql = f"SELECT * FROM local_pulls WHERE origin = ?{tests} ORDER BY number DESC"
        return [self._pull(row) for row in query(sql, [str(self.origin), *columns.values()])]

    def get(self, number: int) -> PullRequest:
        for pull in self.where(number=number):
            return pull
        raise HelmError(
            f"{self.origin} has no pull request {number}", "check the number", code=Stop.NOT_FOUND
        )

    def add(self, branch: str, head: str, target: str, title: str, body: str, draft: bool) -> int:
        sql = (
            "INSERT INTO local_pulls SELECT ?1, COALESCE(MAX(number), 0) + 1, 'open', ?2, ?3, ?4, ?5, ?6, ?7,"
            " NULL FROM local_pulls WHERE origin = ?1"
        )
        query(sql, [str(self.origin), branch, head, target, title, body, draft])
        return self.where(branch=branch, target=target)[0].number

    def change(self, number: int, **columns: object) -> None:
        changes = ", ".join(f"{name} = ?" for name in columns)
        sql = f"UPDATE local_pulls SET {changes} WHERE origin = ? AND number = ?"
        query(sql, [*columns.values(), str(self.origin), number])

    def feedback(self, number: int) -> list[Feedback]:
        sql = "SELECT record FROM local_feedback WHERE origin = ? AND number = ? ORDER BY rowid"
        return [msgspec.json.decode(row[0], type=Feedback) for row in query(sql, [str(self.origin), number])]

    def put_feedback(self, number: int, feedback: Feedback) -> None:
        query(
            "INSERT INTO local_feedback VALUES (?, ?, ?, ?)"
            " ON CONFLICT (origin, number, id) DO UPDATE SET record = excluded.record",
            [str(self.origin), number, feedback.id, msgspec.json.encode(feedback).decode()],
        )

    def _pull(self, row: sqlite3.Row) -> PullRequest:
        return PullRequest(
            number=row["number"],
            url=f"{self.origin.as_uri()}#pull/{row['number']}",
            state=PullState(row["state"]),
            branch=row["branch"],
            head=row["head"],
            target=row["target"],
            title=row["title"],
            body=row["body"],
            draft=bool(row["draft"]),
            merged_commit=row["merged_commit"],
        )
