"""Pull requests are records in the store, checks are git notes, and a merge moves the target in origin."""

import sqlite3
import time
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from helm_tools.forge.local.landing import land, landed_as
from helm_tools.forge.model import (
    CI,
    Arrival,
    Check,
    CheckState,
    Feedback,
    FeedbackKind,
    Mergeable,
    MergeResult,
    PullRequest,
    PullState,
    Rules,
    refused,
    reply_key,
    settled,
    with_standing,
)
from helm_tools.forge.pushing import PushingForge
from helm_tools.forge.text import defuse, defuse_title, signed
from helm_tools.git.merging import merged_tree
from helm_tools.git.remote import remote_branches
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.stops import Stop
from helm_tools.store.db import query


@dataclass(frozen=True)
class Records:
    """Keeps the pull requests, and what was said on them, in the store."""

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


class LocalForge(PushingForge):
    def __init__(self, repo: Repo, origin: Path) -> None:
        self.name = f"the local repository {origin}"
        self._repo = repo
        self._origin = Repo(origin)
        self._records = Records(origin)

    def find_pull(self, branch: str, target: str) -> PullRequest | None:
        recorded = self._records.where(branch=branch, target=target, state=PullState.OPEN)
        return next((pull for pull in map(self._look_again, recorded) if pull.state is PullState.OPEN), None)

    def open_pull(self, branch: str, target: str, title: str, body: str, draft: bool = False) -> PullRequest:
        with locked(self.name):
            if found := self.find_pull(branch, target):
                return found
            head, base = self._tips(branch, target)
            for ended in self._records.where(branch=branch, target=target, head=head):
                return ended
            if not head or not base or self._origin.is_ancestor(head, base):
                message = f'cannot open a pull request: origin has nothing on "{branch}" for "{target}"'
                raise HelmError(message, "push a commit to the branch first", code=Stop.FORGE_REFUSED)
            return self.pull(
                self._records.add(branch, head, target, defuse_title(title), defuse(body), draft)
            )

    def pull(self, number: int) -> PullRequest:
        pull = self._records.get(number)
        return self._look_again(pull) if pull.state is PullState.OPEN else pull

    def _look_again(self, pull: PullRequest) -> PullRequest:
        """A person merges with git, and closes a pull request by deleting its branch."""
        head, target = self._tips(pull.branch, pull.target)
        if target and (merged := landed_as(self._origin, head or pull.head, target)):
            self._records.change(
                pull.number, state=PullState.MERGED, head=head or pull.head, merged_commit=merged
            )
        elif not head or not target:
            self._records.change(pull.number, state=PullState.CLOSED)
        else:
            if head != pull.head:
                self._records.change(pull.number, head=head)
            clean = self._origin.is_ancestor(target, head) or merged_tree(self._origin, target, head)
            return replace(pull, head=head, mergeable=Mergeable.CLEAN if clean else Mergeable.CONFLICT)
        return self._records.get(pull.number)

    def _tips(self, branch: str, target: str) -> tuple[str | None, str | None]:
        """Raises if origin is away, which must not read as a deleted branch."""
        branches = remote_branches(self._repo)
        return branches.get(branch), branches.get(target)

    def update_pull(self, number: int, title: str, body: str) -> None:
        self._records.change(number, title=defuse_title(title), body=defuse(body))

    def retarget(self, number: int, target: str) -> None:
        self._records.change(number, target=target)

    def mark_ready(self, number: int) -> None:
        self._records.change(number, draft=False)

    def rules(self, target: str) -> Rules:
        required = self._origin.attempt("config", "--local", "--get-all", f"helm.{target}.requiredCheck")
        return Rules(required_checks=tuple(required.out.splitlines()))

    def checks(self, commit: str) -> tuple[Check, ...]:
        """Each line of the commit's note is "STATE NAME", with ": SUMMARY" if it likes."""
        newest = {}
        for line in self._origin.attempt("notes", "--ref=checks", "show", commit).out.splitlines():
            state, _, rest = line.partition(" ")
            name, _, summary = rest.partition(": ")
            if state in list(CheckState):
                newest[name] = Check(name, CheckState(state), summary=summary)
        return tuple(newest.values())

    def ci(self, pull: PullRequest, target: str, arrival: Arrival) -> CI:
        checks = self.checks(pull.head)
        return CI(checks, expected=not checks and bool(self.checks(target)))

    def feedback(self, number: int) -> tuple[Feedback, ...]:
        said = self._records.feedback(number)
        return with_standing(said, {item.id for item in said if item.own})

    def comment(self, number: int, key: str, text: str) -> None:
        self._say(number, key, text, None)

    def reply(self, number: int, feedback: Feedback, text: str) -> None:
        self._say(number, reply_key(feedback), text, feedback.thread)

    def _say(self, number: int, key: str, text: str, thread: str | None) -> None:
        kind = FeedbackKind.THREAD if thread else FeedbackKind.COMMENT
        at = next((item.at for item in self._records.feedback(number) if item.id == key), time.time())
        said = Feedback(key, kind, "helm", signed(key, text), trusted=True, own=True, at=at, thread=thread)
        self._records.put_feedback(number, said)

    def merge(self, number: int, commit: str, title: str, target_at: str | None = None) -> MergeResult:
        with locked(self.name):
            pull = self.pull(number)
            return (
                settled(pull, commit)
                or land(self._repo, self._origin, pull, defuse_title(title), target_at)
                or self._read_back(pull)
            )

    def _read_back(self, pull: PullRequest) -> MergeResult:
        """Of the commit that was merged, whatever has been pushed to its branch since."""
        merged = landed_as(self._origin, pull.head, f"refs/heads/{pull.target}")
        if merged:
            self._records.change(pull.number, state=PullState.MERGED, head=pull.head, merged_commit=merged)
        result = settled(self._records.get(pull.number), pull.head)
        return result or refused(f'the push did not reach "{pull.target}" in {self._origin.path}')

    def recall(self, branch: str, head: str, target: str, title: str, body: str) -> PullRequest:
        """Take over a pull request that another store opened. It may have ended since."""
        known = self._records.where(branch=branch, target=target, state=PullState.OPEN)
        return self.pull(
            known[0].number if known else self._records.add(branch, head, target, title, body, False)
        )

    def recent_titles(self) -> tuple[str, ...]:
        return tuple(self._origin.attempt("log", "-20", "--no-merges", "--format=%s").out.splitlines())
