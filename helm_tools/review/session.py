"""One review: a fresh session, in a clean checkout that is its scratch copy, and is removed afterwards."""

import shutil
from dataclasses import replace
from pathlib import Path

from helm_tools.git import clones
from helm_tools.guards.bounds import Bounds
from helm_tools.harness.model import (
    Ending,
    Listener,
    Outcome,
    SessionSpec,
)
from helm_tools.harness.session import run_session
from helm_tools.review.answer import fault_in, schema_for, verdict_from
from helm_tools.review.brief import write_brief
from helm_tools.review.request import Reviewed, ReviewRequest
from helm_tools.review.scratch import Scratch, discard
from helm_tools.shared import overlay
from helm_tools.shared.paths import for_checkouts, state_dir, write_atomically
from helm_tools.shared.secrets import redact
from helm_tools.shared.stage import Stage


def review(request: ReviewRequest, listener: Listener) -> Reviewed:
    """One try. Retries, and `note_outcome` for the route, are the caller's."""
    repo, folder = request.repo, request.folder.resolve()
    request = replace(request, commit=repo.git("rev-parse", "--verify", f"{request.commit}^{{commit}}"))
    start = repo.merge_base(request.base, request.commit)
    checkout, supplied = for_checkouts(folder) / "review-checkout", folder / "review-files"
    shutil.rmtree(supplied, ignore_errors=True)
    supplied.mkdir(mode=0o700, parents=True)
    brief = write_brief(request, start, checkout, supplied)
    write_atomically(folder / "review-brief.md", redact(brief))
    try:
        clones.add(repo, checkout, request.commit)
        listener.stage = _commands(request, checkout)
        outcome = run_session(_spec(request, brief, checkout, supplied), listener)
    finally:
        discard(repo, checkout)
        shutil.rmtree(supplied, ignore_errors=True)
    return _reviewed(request, start, outcome)


def _commands(request: ReviewRequest, checkout: Path) -> Scratch | None:
    if not (workshop := request.workshop):
        return None
    overlay.beside(checkout).mkdir(exist_ok=True)  # the sandbox opens only a folder that is there
    bounds = Bounds(Stage.REVIEW, checkout, "HEAD", request.repo.path, state_dir(), workshop.temp)
    return Scratch(request.repo, request.commit, bounds, workshop)


def _spec(request: ReviewRequest, brief: str, checkout: Path, supplied: Path) -> SessionSpec:
    workshop = request.workshop
    return SessionSpec(
        agent="reviewer",
        prompt=brief,
        cwd=checkout,
        folder=request.folder,
        environ=request.environ,
        max_usd=request.max_usd,
        extra_env={**request.extra_env, **(workshop.variables if workshop else {})},
        route=request.route,
        effort=request.policy.review.effort,
        policy=request.policy,
        stall_seconds=request.policy.limits.stall_seconds,
        json_schema=schema_for(len(request.packet.success_criteria)),
        read_only=True,
        project_dir=Path(request.packet.project_dir),
        readable_dirs=(supplied,),
        writable_dirs=(workshop.temp, overlay.beside(checkout)) if workshop else (),
    )


def _reviewed(request: ReviewRequest, start: str, outcome: Outcome) -> Reviewed:
    if outcome.ending is not Ending.FINISHED:
        return Reviewed(None, outcome, f"the review did not finish: {outcome.reason}")
    if problem := fault_in(outcome.structured_output, len(request.packet.success_criteria)):
        return Reviewed(None, outcome, problem)
    verdict = replace(
        verdict_from(outcome.structured_output or {}, request.commit),
        supersedes=request.previous.commit if request.previous else None,
        models=outcome.served_models,
        base=start,
    )
    return Reviewed(verdict, outcome)
