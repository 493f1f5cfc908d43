"""Has a fresh session review the published commit, or rule on a dispute, and checks what it says."""

import os
from dataclasses import replace

from helm_tools.proof.model import Proof
from helm_tools.review.checking import check
from helm_tools.review.model import Verdict
from helm_tools.review.report import verdict_markdown
from helm_tools.review.request import ReviewRequest
from helm_tools.review.rules import family_blocker
from helm_tools.review.session import review as review_session
from helm_tools.run import artifacts, budget, context
from helm_tools.run import events as e
from helm_tools.run.pulls import claims
from helm_tools.run.session import briefs, watching
from helm_tools.run.work import Work
from helm_tools.run.workshop import RunWorkshop
from helm_tools.shared.stage import Stage


def review(work: Work) -> None:
    run, policy = work.run, work.policy
    route = watching.open_route(work, policy.review.route)
    if route is None:
        return
    counted = run.last_verdict and not family_blocker(run.authors, run.last_verdict.models, policy)
    given = context.kept(run.id, run.packet)
    scratch = RunWorkshop(work)
    request = ReviewRequest(
        repo=work.repo,
        base=run.base,
        commit=run.head,
        packet=replace(run.packet, context=given.texts),
        context_files=given.files,
        account=claims(work),
        folder=work.folders.made("review"),
        environ=os.environ,
        max_usd=budget.dollars_left(run, policy.limits),
        proof=run.candidate.proof,
        previous=run.last_verdict if counted else None,
        resolves=run.round.resolves,
        instructions=briefs.instructions(run),
        pins=run.pins,
        to_rule_on=run.disputed_pins,
        dispute=run.round.dispute,
        refused=run.progress.failure,
        workshop=scratch.workshop,
        route=route,
        policy=policy,
    )
    work.apply(e.StageStarted(Stage.REVIEW, run.attempt))
    try:
        done = review_session(request, watching.Watcher(work, route))
    finally:
        scratch.undo_leaks()
    finished = watching.ran_to_its_end(work, route, done.outcome)
    if done.verdict:
        work.apply(_judged(work, request, done.verdict))
    elif finished:
        work.apply(e.StageFailed(Stage.REVIEW, done.problem))


def _judged(work: Work, request: ReviewRequest, verdict: Verdict) -> e.Event:
    if request.to_rule_on:
        return e.Ruled(verdict.rulings)

    def prove(base: str, trial: str) -> Proof:
        work.say("running a test of the reviewer's")
        work.keep(trial)  # its receipt names it
        return work.prover().prove(base, trial)

    checked, run = check(verdict, request, prove), work.run
    for pin in checked.pins:
        work.apply(e.Pinned(pin))
    if not checked.verdict:
        return e.StageFailed(Stage.REVIEW, checked.problem)
    artifacts.save(run.id, "review.md", verdict_markdown(checked.verdict, run.packet, run.candidate.proof))
    return e.Reviewed(checked.verdict)
