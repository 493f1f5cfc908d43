"""What the gate needs to know of CI: the head's checks, and those of the target itself.

The target's show which failures a run inherits, and whether a merge of Helm's broke it. A merged run has
no process, so its merge is watched by whoever comes by: a run at the gate, `status`, `news` or `serve`.
The watch ends once the checks have passed, on that merge or on a later commit.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from helm_tools.forge.model import Arrival, Check, CheckState, Forge, Mergeable, PullRequest
from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.notify.notices import announce
from helm_tools.run import checks, news, registry, remedies, revert, storage
from helm_tools.run import events as e
from helm_tools.run.gate_facts import MergeFacts
from helm_tools.run.record import Escalation, Run
from helm_tools.run.work import Work
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import some
from helm_tools.store import events
from helm_tools.store import facts as stored
from helm_tools.store.db import transaction

# The forge works out whether a pull request is blocked some time after a check has ended.
SETTLING_SECONDS = 15
MOST_COMMITS = 10  # how far back Helm looks for a check's last result
START_SECONDS = 600  # a check that has not begun by then is not coming
LONGEST_SECONDS = 24 * 3600


def arrived(work: Work, pull: PullRequest, *, is_new: bool) -> None:
    """Helm has just pushed the head. An adopted branch may have had its pull request before."""
    run = work.run
    action = "synchronize" if not is_new else "" if run.local_branch else "opened"
    work.apply(e.Arrived(run.head, Arrival(action, run.published.pushed, pull.target, pull.draft)))


def with_checks(work: Work, forge: Forge, pull: PullRequest, facts: MergeFacts) -> MergeFacts:
    """`facts` has the rules and the feedback already."""
    run = facts.run
    found = forge.ci(replace(pull, head=run.head), facts.target, run.candidate.arrival or Arrival())
    red = {check.key for check in found.checks if check.state is CheckState.RED}
    still, fixed = inherited_failures(work.repo, forge, red, run.base, facts.target)
    held = None
    if pull.target == run.packet.pr_target and not (run.reverts or run.candidate.approved):
        held = target_blocker(work.repo, forge, pull.target, facts.target)
    facts = replace(
        facts,
        ci=found,
        red_on_target=still,
        fixed_on_target=frozenset() if facts.holds_target else fixed,
        target_red=held,
    )
    return _looked_again(forge, pull, facts) if checks.protection_allows_it(facts) else facts


def _looked_again(forge: Forge, pull: PullRequest, facts: MergeFacts) -> MergeFacts:
    """The pull request was read before its checks, so one that has ended since may be what blocked it."""
    again = forge.pull(pull.number)
    fresh = any(abs(time.time() - check.ended_at) < SETTLING_SECONDS for check in facts.ci.checks)
    lags = again.mergeable is Mergeable.BLOCKED and fresh and not checks.unmet_rules(facts)
    mergeable = Mergeable.UNKNOWN if lags or again.head != pull.head else again.mergeable
    return replace(facts, pull=replace(pull, mergeable=mergeable))


def rerun(forge: Forge, facts: MergeFacts, blockers: Sequence[Blocker]) -> e.Event:
    runs = dict.fromkeys(check.run for check in checks.to_rerun(facts) if check.run)
    if all(map(forge.rerun, runs)):
        return remedies.waiting(facts.run, blockers, time.time())
    stop = checks.cannot_rerun(facts)
    return e.Escalated(Escalation(stop.code, stop.message, next_step=stop.next_step), (stop,))


class History:
    """The target's checks, commit by commit. Each commit's are read once, and only if needed."""

    def __init__(self, repo: Repo, forge: Forge) -> None:
        self.repo = repo
        self.checks = cache(forge.checks)

    def commits(self, newest: str, after: str = "") -> list[str]:
        span = f"{after}..{newest}" if after else newest
        return self.repo.git("rev-list", "--first-parent", f"-{MOST_COMMITS}", span, "--").split()

    def state(self, commit: str, key: str) -> CheckState | None:
        """None if the check has no result there: a filter left it out, or a later push cancelled it."""
        states = {check.state for check in self.checks(commit) if check.key == key and not check.skipped}
        return next(
            (it for it in (CheckState.RED, CheckState.RUNNING, CheckState.GREEN) if it in states), None
        )

    def last(self, commits: Iterable[str], key: str, *, finished: bool = True) -> CheckState | None:
        states = filter(None, (self.state(commit, key) for commit in commits))
        return next((it for it in states if not finished or it is not CheckState.RUNNING), None)


def inherited_failures(
    repo: Repo, forge: Forge, red: Collection[str], base: str, tip: str
) -> tuple[frozenset[str], frozenset[str]]:
    """Of a branch's red checks, those that are red on the target, and those that were so since its base."""
    if not red:
        return frozenset(), frozenset()
    history = History(repo, forge)
    still = frozenset(key for key in red if history.last(history.commits(tip), key) is CheckState.RED)
    fixed = frozenset(
        key
        for key in set(red) - still
        if history.last(history.commits(base), key) is CheckState.RED
        or any(history.state(commit, key) is CheckState.RED for commit in history.commits(tip, base))
    )
    return still, fixed


def target_blocker(repo: Repo, forge: Forge, target: str, tip: str) -> Blocker | None:
    """Another clone of the same repository may have made the merge, so its commit says where it belongs."""
    history = History(repo, forge)
    for run_id in stored.in_scope(registry.WATCHED):
        if registry.status_of(run_id)["target"] != target:
            continue
        run = storage.load(run_id)
        if _holds(repo, tip, run) and (found := _look(history, run, tip)):
            return found
    return None


def watch_merge(run_id: str) -> None:
    watch = stored.get(registry.WATCHED, run_id) or {"at": 0}
    with Work(run_id) as work:
        run, repo = work.run, work.repo
        try:
            forge = work.forge if repo.path.is_dir() else None
            tip = remote.fetch(repo, run.packet.pr_target) if forge else None
            if forge and tip and _holds(repo, tip, run):
                _look(History(repo, forge), run, tip)
                return
        except HelmError:
            if "red" in watch or time.time() - watch["at"] < LONGEST_SECONDS:
                raise
    stored.drop(registry.WATCHED, run_id)


def _holds(repo: Repo, tip: str, run: Run) -> bool:
    merged = repo.commit(str(run.merged_commit))
    return merged is not None and repo.is_ancestor(merged, tip)


def _look(history: History, run: Run, tip: str) -> Blocker | None:
    watch, merged = stored.get(registry.WATCHED, run.id), str(run.merged_commit)
    if watch is None:
        return None
    earlier = history.commits(revert.landed(history.repo, run).before)
    since = history.commits(tip, merged)
    since += [merged] if len(since) < MOST_COMMITS else []
    broken = [
        check
        for check in filter(_judges_the_commit, history.checks(merged))
        if check.state is CheckState.RED
        and history.last(earlier, check.key, finished=False) is CheckState.GREEN
        and history.last(since, check.key) is CheckState.RED
    ]
    if broken:
        return _tell(run, broken)
    if _has_settled(history, merged, earlier, time.time() - watch["at"]):
        stored.drop(registry.WATCHED, run.id)
    elif watch.get("red"):
        stored.put(registry.WATCHED, run.id, {"at": watch["at"]})
    return None


def _judges_the_commit(check: Check) -> bool:
    """A run for a schedule or a comment is also listed on whatever commit the target is at."""
    return check.run is None or check.run.event == "push"


def _has_settled(history: History, merged: str, earlier: list[str], age: float) -> bool:
    checks = history.checks(merged)
    red = [check.key for check in checks if check.state is CheckState.RED]
    if any(check.state is CheckState.RUNNING for check in checks) or any(
        history.last(earlier, key, finished=False) is CheckState.RUNNING for key in red
    ):
        return age > LONGEST_SECONDS
    usual: Iterable[Check] = next(filter(None, map(history.checks, earlier[:3])), ())
    due = {check.key for check in usual if _judges_the_commit(check)}
    return age > START_SECONDS or due <= {check.key for check in checks}


def _tell(run: Run, broken: list[Check]) -> Blocker:
    target, names = run.packet.pr_target, some(sorted({check.name for check in broken}))
    found = Blocker(
        Stop.TARGET_RED,
        f"{target} went red when {run.id} merged as {run.merged_commit:.7}: {names}",
        f"fix {target}, or `helmctl revert {run.id}`",
    )
    text = f"{found.message}. Helm holds its other merges into {target}. Next: {found.next_step}"
    with transaction():
        if watch := stored.get(registry.WATCHED, run.id):
            stored.put(registry.WATCHED, run.id, watch | {"red": text})
        if events.read(run.id, kinds=[Stop.TARGET_RED]):
            return found
        events.append(run.id, Stop.TARGET_RED, found.message)
        events.append(run.id, news.KIND, text, {"state": run.state.value})
    announce(run.project, f"{run.id}-{Stop.TARGET_RED}", f"Helm: {target} is red", text, run=run.id)
    return found
