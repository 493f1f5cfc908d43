"""The parts of a merge that are the same on every forge."""

from helm_tools.forge.model import MergeOutcome, MergeResult, PullRequest, PullState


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
