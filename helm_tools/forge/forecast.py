"""Works out which runs of CI a pull request's head is owed, as a forge lists only those that have begun."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from helm_tools.forge.model import CI, Arrival, Check, CheckState, PullRequest
from helm_tools.forge.workflows import Workflow, workflows_at
from helm_tools.git.repo import Repo

READY = "ready_for_review"
_SKIP = re.compile(r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$", re.M)


@dataclass(frozen=True)
class Forecast:
    repo: Repo
    folders: Sequence[str]
    pull: PullRequest
    target: str  # its commit
    arrival: Arrival
    disabled: Collection[str] = ()

    def _at(self, commit: str) -> dict[str, Workflow]:
        found = workflows_at(self.repo, commit, self.folders)
        return {path: each for path, each in found.items() if path not in self.disabled}

    @cached_property
    def own(self) -> dict[str, Workflow]:
        return self._at(self.pull.head)

    @cached_property
    def merged(self) -> dict[str, Workflow]:
        """An event of a pull request runs the workflows of its merge with the target."""
        theirs = {path: each for path, each in self._at(self.target).items() if path not in self._changed}
        return theirs | {path: each for path, each in self.own.items() if path in self._changed}

    @cached_property
    def _changed(self) -> list[str]:
        fork = self.repo.attempt("merge-base", self.target, self.pull.head).out.strip()
        return self.repo.changed_files(fork or self.target, self.pull.head)

    @cached_property
    def _pushed(self) -> list[str]:
        before = self.arrival.before
        if before is None or (before and not self.repo.commit(before)):
            return []
        return self.repo.changed_files(before, self.pull.head) if before else self._changed

    @cached_property
    def _skipped_by_message(self) -> bool:
        message = self.repo.git("log", "-1", "--no-show-signature", "--format=%B", self.pull.head)
        return bool(_SKIP.search(message))

    def _on_arrival(self, workflow: Workflow, target: str) -> bool:
        actions = [self.arrival.action] if self.arrival.action else ["opened", "synchronize"]
        return all(workflow.starts_on_pull(action, target, self._changed) for action in actions)

    def _on_ready(self, workflow: Workflow) -> bool:
        return workflow.starts_on_pull(READY, self.pull.target, self._changed)

    def _pull_runs(self, workflow: Workflow) -> int:
        readied = self.arrival.draft and not self.pull.draft and self._on_ready(workflow)
        return self._on_arrival(workflow, self.arrival.target or self.pull.target) + readied

    def owed(self, begun: Collection[str] = ()) -> dict[tuple[str, str], int]:
        """How many runs, by workflow and event. What the target has gained since the push may never run."""
        runs = {
            (path, "push"): int(each.starts_on_push(self.pull.branch, self._pushed))
            for path, each in self.own.items()
        }
        for path, each in self.merged.items():
            versions = [each] if path in begun else [each, self.own.get(path, Workflow(path))]
            runs[path, "pull_request"] = min(map(self._pull_runs, versions))
        workflows = self.own | self.merged
        return {key: count for key, count in runs.items() if count and workflows[key[0]].readable}

    def needs_no_draft(self) -> bool:
        """Whether a workflow treats drafts differently, and does not run again when one is marked ready."""
        return any(
            each.looks_at_draft and self._on_arrival(each, self.pull.target) and not self._on_ready(each)
            for each in self.merged.values()
        )

    def ci(self, checks: Sequence[Check]) -> CI:
        begun = {(check.run.workflow, check.run.event): check.run.count for check in checks if check.run}
        owed = self.owed({path for path, _ in begun})
        late = {key for key, count in owed.items() if begun.get(key, 0) < count}
        if any(check.job and not check.run for check in checks):
            late = {key for key in late if owed[key] > 1 and _only_skipped(checks)}
        if late and self._skipped_by_message:
            return CI(tuple(checks), missed=("the commit's message tells CI to skip it",))
        # What an earlier run said of the draft no longer counts.
        current = [it for it in checks if not (it.run and (it.run.workflow, it.run.event) in late)]
        active = {path for path, _ in (*owed, *begun)}
        return CI(
            checks=tuple(map(self._judged, current)),
            awaited=tuple(sorted({path for path, _ in late})),
            missed=tuple(self._missed(checks, active)),
            idle=tuple(each for path, each in self.merged.items() if path not in active),
            started=tuple(each for path, each in self.merged.items() if path in active),
        )

    def _judged(self, check: Check) -> Check:
        """Only the end of its run tells whether a failed job was allowed to fail."""
        workflow = self.merged.get(check.run.workflow) if check.run else None
        if not (check.run and workflow and workflow.tolerates_failure and check.state is CheckState.RED):
            return check
        return replace(check, state=check.run.state)

    def _missed(self, checks: Sequence[Check], active: Collection[str]) -> Iterator[str]:
        skipped = {check.run.workflow for check in checks if check.run and check.skipped}
        for path, each in self.merged.items():
            if self.pull.draft or not (each.readable and self._on_arrival(each, self.pull.target)):
                continue
            counts = [check.run.count for check in checks if check.run and check.run.workflow == path]
            once = path in skipped and max(counts) == 1
            if self.arrival.draft and each.looks_at_draft and once and not self._on_ready(each):
                yield f"{path} skipped the draft, and does not run on {READY}"
            elif path not in active and not self._on_arrival(each, self.arrival.target or self.pull.target):
                yield f"{path} did not run, as the pull request went to {self.arrival.target} at the time"


def _only_skipped(checks: Sequence[Check]) -> bool:
    """For a token that may not list the runs: whether some job has been skipped, and has not run since."""
    return bool({it.name for it in checks if it.skipped} - {it.name for it in checks if not it.skipped})
