"""What Helm knows of a pull request, what it asks of any forge, and the rules that all forges share."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Protocol

from helm_tools.forge.text import failing_part
from helm_tools.forge.workflows import Workflow
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.stops import Stop


class PullState(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"


class Mergeable(StrEnum):
    CLEAN = "clean"  # says nothing of drafts, or of checks that are not required
    CONFLICT = "conflict"
    BEHIND = "behind"  # only where the target demands an up-to-date branch
    BLOCKED = "blocked"  # by the target's protection: a review or a check is missing
    UNKNOWN = "unknown"  # ask again


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: PullState
    branch: str
    head: str
    target: str
    title: str
    body: str
    draft: bool = False
    mergeable: Mergeable = Mergeable.UNKNOWN
    merged_commit: str | None = None
    in_queue: bool = False


class CheckState(StrEnum):
    GREEN = "green"
    RED = "red"
    RUNNING = "running"
    CANCELLED = "cancelled"  # it says nothing of the code
    HELD = "held"  # until someone approves it on the forge


@dataclass(frozen=True)
class WorkflowRun:
    id: int
    workflow: str  # its file
    event: str
    state: CheckState
    attempt: int = 1
    count: int = 1  # how many runs that workflow has had on this commit for this event


@dataclass(frozen=True)
class Check:
    name: str
    state: CheckState
    url: str = ""
    summary: str = ""
    job: int | None = None  # the forge's own CI job, whose log can be read
    run: WorkflowRun | None = None
    skipped: bool = False  # which counts as green
    ended_at: float = 0

    @property
    def key(self) -> str:
        """The same for one job on every commit. Gitea ends a name with the event."""
        name = self.name.removesuffix(" (push)").removesuffix(" (pull_request)")
        return f"{self.run.workflow}: {name}" if self.run else name


@dataclass(frozen=True)
class Arrival:
    """How a commit became the head of its pull request, which decides what CI starts. Empty if unknown."""

    action: str = ""  # "opened" or "synchronize"
    before: str | None = None  # the branch's commit before the push; "" for a new branch
    target: str = ""
    draft: bool = False


@dataclass(frozen=True)
class CI:
    """What has reported on a pull request's head, and what is still to come."""

    checks: tuple[Check, ...] = ()
    expected: bool = False  # nothing has reported, and there is CI whose triggers Helm cannot read
    awaited: tuple[str, ...] = ()  # workflows with a run that has not appeared yet
    missed: tuple[str, ...] = ()  # why CI that is meant for this change will not run on this commit
    idle: tuple[Workflow, ...] = ()  # those that this change does not start
    started: tuple[Workflow, ...] = ()

    def never_reports(self, check: str) -> str | None:
        """The idle workflow that this check is a job of."""
        if any(each.has_job(check) or "${{" in "".join(each.jobs) for each in self.started):
            return None
        return next((each.path for each in self.idle if each.has_job(check)), None)


@dataclass(frozen=True)
class Rules:
    """What a target branch demands, as far as the forge lets this account see."""

    required_checks: tuple[str, ...] = ()
    up_to_date: bool = False
    merge_queue: bool = False
    approvals: int = 0
    methods: tuple[str, ...] = ()  # the only merge methods that the branch takes; empty for any
    patterns: bool = False  # whether `required_checks` are globs
    resolved_conversations: bool = False
    signatures: bool = False

    def requires(self, check: Check) -> bool:
        return len(self.missing([check])) < len(self.required_checks)

    def missing(self, checks: Iterable[Check]) -> tuple[str, ...]:
        """The required checks that have not reported."""
        names = {check.name for check in checks}
        return tuple(
            required
            for required in self.required_checks
            if required not in names
            and not (self.patterns and any(fnmatchcase(name, required) for name in names))
        )


class FeedbackKind(StrEnum):
    COMMENT = "comment"
    THREAD = "thread"  # one comment on a line of the diff
    CHANGES_REQUESTED = "changes_requested"
    APPROVAL = "approval"


@dataclass(frozen=True)
class Feedback:
    id: str  # stable, and unique within the pull request
    kind: FeedbackKind
    author: str
    text: str
    trusted: bool = False  # has write access, or is a bot that the policy lists
    own: bool = False  # written by Helm, which may share a person's login
    at: float = 0
    url: str = ""
    path: str | None = None
    line: int | None = None
    commit: str | None = None  # what a review or a thread was about
    thread: str | None = None  # shared by the comments of one thread
    resolved: bool = False
    standing: bool = False  # its author's latest approval or request for changes, and not dismissed
    answered: bool = False  # `reply` was called for it


class MergeOutcome(StrEnum):
    MERGED = "merged"
    QUEUED = "queued"  # watch `pull()`: it ends merged, or open and no longer `in_queue`
    HEAD_MOVED = "head_moved"
    TARGET_MOVED = "target_moved"  # it is not at `target_at`
    BEHIND = "behind"  # the branch must take in the target first
    REFUSED = "refused"


@dataclass(frozen=True)
class MergeResult:
    outcome: MergeOutcome
    merged_commit: str | None = None
    reason: str = ""


class ForgeUnavailable(HelmError):
    """Trouble that passes. A write may have taken effect: make the same call again at `retry_at`."""

    def __init__(self, message: str, wait_seconds: float = 5) -> None:
        super().__init__(message, "try again shortly", code="forge_unavailable")
        self.retry_at = time.time() + wait_seconds


class PushRejected(HelmError):
    """The branch holds a commit that the pushed one lacks."""

    def __init__(self, branch: str) -> None:
        super().__init__(
            f'origin\'s branch "{branch}" holds a commit that Helm does not have',
            "merge it into the work, then push again",
            code=Stop.PUSH_REJECTED,
        )


class Forge(Protocol):
    """Every write is safe to repeat, and defuses and redacts its text.

    Any call may raise `ForgeUnavailable` for trouble that passes, or `HelmError` for trouble that lasts.
    """

    name: str  # for people: "GitHub (team/shop)"

    def preflight(self) -> None:
        """Raise unless each login works, is whose the policy says, may push and reads checks."""

    def workflow_blocker(self) -> Blocker | None:
        """Why a change to a workflow's file could not be pushed."""
        return None

    def push(self, repo: Repo, commit: str, branch: str) -> None:
        """Never forces: raises `PushRejected` if the branch holds a commit that `commit` lacks."""

    def find_pull(self, branch: str, target: str) -> PullRequest | None:
        """The open one."""

    def open_pull(self, branch: str, target: str, title: str, body: str, draft: bool = False) -> PullRequest:
        """Returns the open one if there is one, or the one that ended at the branch's present commit.

        It is no draft if CI would skip it for good.
        """

    def pull(self, number: int) -> PullRequest: ...

    def update_pull(self, number: int, title: str, body: str) -> None: ...

    def retarget(self, number: int, target: str) -> None:
        """Change the branch that it is to merge into."""

    def mark_ready(self, number: int) -> None: ...

    def rules(self, target: str) -> Rules: ...

    def checks(self, commit: str) -> tuple[Check, ...]:
        """The newest report of each job. Two workflows may each have a job of one name."""

    def ci(self, pull: PullRequest, target: str, arrival: Arrival) -> CI:
        """`target` is a commit. It and the head must have been fetched."""

    def rerun(self, run: WorkflowRun) -> bool:
        """Start again what did not pass. False if this account may not."""
        return False

    def check_log(self, check: Check) -> str:
        """The failing part of its log, or else its summary. Untrusted text, of bounded size."""
        return failing_part(check.summary)

    def feedback(self, number: int) -> tuple[Feedback, ...]:
        """Oldest first."""

    def comment(self, number: int, key: str, text: str) -> None:
        """One comment per key, edited in place, and signed as Helm."""

    def reply(self, number: int, feedback: Feedback, text: str) -> None:
        """One answer per piece of feedback, in its thread if it has one."""

    def approve(self, number: int, commit: str, text: str) -> bool:
        """False, with nothing posted, unless a separate worker account opened the pull request."""
        return False

    def merge(self, number: int, commit: str, title: str, target_at: str | None = None) -> MergeResult:
        """Merge only if the head is `commit`, and read the result back.

        `target_at` is atomic on the local forge, checked just beforehand elsewhere, and ignored by a queue.
        """

    def leave_queue(self, number: int) -> bool:
        """Take it out of the merge queue. False if it was in none."""
        return False

    def delete_branch(self, branch: str, commit: str) -> None:
        """Only if it is still at `commit`."""

    def set_ref(self, ref: str, commit: str | None) -> None:
        """Force a ref of Helm's own, under `refs/helm/`, to a commit. None deletes it."""

    def advance_ref(self, ref: str, commit: str) -> bool:
        """Never forces. False if another writer came first, so that `commit` lacks what the ref holds."""

    def recent_titles(self) -> tuple[str, ...]:
        """Of what was merged lately, newest first."""


def settled(pull: PullRequest, commit: str) -> MergeResult | None:
    """The answer to "merge this commit", if the pull request's state already gives one."""
    if pull.state is PullState.CLOSED:
        return refused("the pull request is closed")
    if pull.head != commit:
        reason = f"the pull request is at {pull.head:.7}, not {commit:.7}"
        return MergeResult(MergeOutcome.HEAD_MOVED, reason=reason)
    if pull.state is PullState.MERGED:
        return MergeResult(MergeOutcome.MERGED, pull.merged_commit)
    if pull.in_queue:
        return MergeResult(MergeOutcome.QUEUED)
    return refused("the pull request is a draft") if pull.draft else None


def refused(reason: str) -> MergeResult:
    return MergeResult(MergeOutcome.REFUSED, reason=reason)


def target_moved(target: str) -> MergeResult:
    return MergeResult(MergeOutcome.TARGET_MOVED, reason=f'"{target}" has moved')


def reply_key(feedback: Feedback) -> str:
    return f"reply:{feedback.id}"


def with_standing(said: Iterable[Feedback], keys: Collection[str | None]) -> tuple[Feedback, ...]:
    """`said` has `standing` on each decision that is not dismissed. `keys` are those that Helm signed."""
    ordered = sorted(said, key=lambda item: item.at)
    decisions = (FeedbackKind.APPROVAL, FeedbackKind.CHANGES_REQUESTED)
    latest = {(item.author, item.own): item.id for item in ordered if item.kind in decisions}
    return tuple(
        replace(
            item,
            standing=item.standing and latest.get((item.author, item.own)) == item.id,
            answered=reply_key(item) in keys,
        )
        for item in ordered
    )
