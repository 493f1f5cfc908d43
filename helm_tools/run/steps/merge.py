"""Asks the gate, and does the one thing that its blockers call for."""

import contextlib
import time
from contextlib import ExitStack
from dataclasses import replace

from helm_tools.chat.delivery import has_undelivered_from_person
from helm_tools.chat.seats import closed
from helm_tools.forge.model import PullRequest
from helm_tools.git.merging import trial_merge
from helm_tools.run import ci, remedies, stacks
from helm_tools.run import events as e
from helm_tools.run.feedback import unread
from helm_tools.run.gate import merge_blockers, remedy, wants_its_turn
from helm_tools.run.gate_facts import MergeFacts
from helm_tools.run.pulls import announce, live_head, merge_facts, own_merges
from helm_tools.run.session import comments
from helm_tools.run.state import SUPERVISED
from helm_tools.run.work import Work
from helm_tools.run.worktree import take_in, take_push
from helm_tools.shared.errors import Blocker, HelmError
from helm_tools.shared.stops import Remedy, Stop

LONGEST_PAUSE_SECONDS = 30
TURN_POLL_SECONDS = 1


def merge(work: Work) -> None:
    facts = _look(work)
    if facts is None:
        return
    blockers = merge_blockers(facts)
    if wants_its_turn(blockers):
        _merge_in_turn(work)
    else:
        if remedy(blockers) not in (Remedy.WAIT, Remedy.READ):
            work.leave_line()
        _act(work, facts, blockers)


def _act(work: Work, facts: MergeFacts, blockers: list[Blocker]) -> None:
    if remedy(blockers) is Remedy.RESTACK:
        stacks.update(work)
    elif remedy(blockers) is Remedy.READ:
        comments.read(work, unread(facts.feedback, facts.run.published))
    elif remedy(blockers) is Remedy.UPDATE:
        _update(work, facts)
    elif remedy(blockers) is Remedy.RERUN and work.forge:
        _follow(work, ci.rerun(work.forge, facts, blockers))
    else:
        log_of = work.forge.check_log if work.forge else lambda check: check.summary
        _follow(work, remedies.of_blockers(facts, blockers, log_of, time.time()))


def _look(work: Work) -> MergeFacts | None:
    """None if the run has moved on, and the gate need not be asked."""
    run, forge = work.reload(), work.forge
    if run.state not in SUPERVISED:
        return None
    if not (forge and run.published.pull):
        return merge_facts(work, None)
    pull = forge.pull(run.published.pull.number)
    if event := remedies.of_pull(run, pull):
        work.apply(event)
        return None
    head = live_head(work, pull)
    if stacks.aim_pull(work, forge, pull) | announce(work, forge, pull):
        pull = forge.pull(pull.number)
    if head != run.head:
        take_push(work, head)
        return None
    if pull.in_queue:
        work.apply(e.Enqueued(head))  # if a person put it there, or a crash lost the record
    if event := remedies.of_merge_queue(work.run, pull, time.time()):
        _follow(work, event)
        return None
    return merge_facts(work, pull)


def _follow(work: Work, event: e.Event) -> None:
    """The longer a wait has lasted, the less often the forge is asked."""
    waited = remedies.waited(work.run, time.time())
    work.apply(event)
    if isinstance(event, e.Waiting):
        left = work.run.limits.checks_seconds - waited
        work.rest(event.since + min(LONGEST_PAUSE_SECONDS, 1 + waited / 10, left))


def _update(work: Work, facts: MergeFacts) -> None:
    packet = work.run.packet
    message = f"Merge {packet.pr_target} into {packet.branch_name}"
    if head := take_in(work, facts.target, message, remedies.conflict(facts)):
        work.apply(
            e.HeadMoved(
                head,
                f"took in {packet.pr_target}",
                chased=facts.target not in own_merges(),
                base=facts.target,
            )
        )


def _merge_in_turn(work: Work) -> None:
    """Helm's own merges into one target take turns, so that each is proved against the one before."""
    with ExitStack() as turn:
        if _take_turn(work, turn):
            proved_with = None
            while proved_with := _final_step(work, proved_with):
                pass


def _take_turn(work: Work, turn: ExitStack) -> bool:
    """It tries for a while, as each return to the gate costs several calls to the forge."""
    now = time.time()
    until, told = now + LONGEST_PAUSE_SECONDS, ""
    while time.time() < until and work.reload().state in SUPERVISED and not work.stopping.is_set():
        if not (other := work.ahead_in_line()):
            with contextlib.suppress(HelmError), work.clock.stopped():
                turn.enter_context(work.merge_turn())
                return True
        message = f"{other or 'another run'} is merging into {work.run.packet.pr_target} first"
        if message != told:  # with a set end, so that the wait uses up none of the time that checks may take
            work.apply(
                e.Waiting((Blocker(Stop.MERGE_TURN, message, "its turn comes by itself"),), now, until)
            )
        told = message
        work.rest(time.time() + TURN_POLL_SECONDS)
    return False


def _final_step(work: Work, proved_with: str | None) -> str | None:
    """The target that the merge was just proved with, if it was: then the turn goes on.

    Only a move within the turn counts as a chase. Any other may be one of Helm's own merges.
    """
    facts = None if work.stopping.is_set() else _look(work)
    if facts is None or facts.pull is None:
        return None
    pull = facts.pull
    if proved_with:
        facts = replace(
            facts, just_proved=True, run=facts.run if proved_with == facts.target else work.apply(e.Outrun())
        )
    blockers = merge_blockers(facts)
    if remedy(blockers) is Remedy.PROVE_MERGE:
        return facts.target if _prove_merge(work, facts) else None
    if remedy(blockers) is Remedy.MERGE:
        with closed(work.run.id):
            _merge(work, facts, pull)
    elif wants_its_turn(blockers):
        _act(work, facts, blockers)
    return None


def _prove_merge(work: Work, facts: MergeFacts) -> bool:
    work.say(f"{work.run.packet.pr_target} has moved; proving the merged result")
    merged = trial_merge(work.repo, facts.target, facts.head)
    if merged:
        work.keep(merged)  # its receipt names it
    event = remedies.of_trial_merge(facts, work.prover().prove_merged(merged) if merged else None)
    if isinstance(event, e.RepairStarted) and not event.repair.catches_up:
        work.leave_line()
    work.apply(event)
    return isinstance(event, e.MergeProved)


def _merge(work: Work, facts: MergeFacts, pull: PullRequest) -> None:
    forge, run = work.forge, work.reload()
    if (
        forge is None
        or run.state not in SUPERVISED
        or (has_undelivered_from_person(run.id) and not run.reverts)
    ):
        return
    target_at = None if run.candidate.outrun_accepted and facts.just_proved else facts.target
    result = forge.merge(pull.number, facts.head, pull.title, target_at)
    if event := remedies.of_merge(facts, result, forge.name, time.time()):
        _follow(work, event)
    else:
        _update(work, facts)
