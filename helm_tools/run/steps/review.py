"""Has a fresh, read-only session review the published commit."""

import os
from dataclasses import replace

from helm_tools.review.report import verdict_markdown
from helm_tools.review.request import ReviewRequest
from helm_tools.review.rules import family_blocker
from helm_tools.review.session import review as review_session
from helm_tools.run import artifacts, budget, context, environment
from helm_tools.run import events as e
from helm_tools.run.session import briefs, watching
from helm_tools.run.work import Work
from helm_tools.shared.stage import Stage


def review(work: Work) -> None:
    run, policy = work.run, work.policy
    route = watching.open_route(work, policy.review.route)
    if route is None:
        return
    counted = run.last_verdict and not family_blocker(run.authors, run.last_verdict.models, policy)
    given = context.kept(run.id, run.packet)
    request = ReviewRequest(
        repo=work.repo,
        base=run.base,
        commit=run.head,
        packet=replace(run.packet, context=given.texts),
        context_files=given.files,
        folder=work.folders.made("review"),
        environ=os.environ,
        extra_env=environment.markers(run),
        max_usd=budget.dollars_left(run, policy.limits),
        proof=run.candidate.proof,
        previous=run.last_verdict if counted else None,
        resolves=run.round.resolves,
        instructions=briefs.instructions(run),
        route=route,
        policy=policy,
    )
    work.apply(e.StageStarted(Stage.REVIEW, run.attempt))
    done = review_session(request, watching.Watcher(work, route))
    finished = watching.ran_to_its_end(work, route, done.outcome)
    if done.verdict:
        artifacts.save(run.id, "review.md", verdict_markdown(done.verdict, run.packet, run.candidate.proof))
        work.apply(e.Reviewed(done.verdict))
    elif finished:
        work.apply(e.StageFailed(Stage.REVIEW, done.problem))
