"""One review: a fresh session, and the verdict in its structured answer.

It works in a clean checkout that is its scratch copy, and is removed afterwards.
"""

import shutil
from dataclasses import replace
from pathlib import Path

from helm_tools.documents.read import load_schema
from helm_tools.git import clones
from helm_tools.guards.bounds import Bounds
from helm_tools.harness.model import (
    Ending,
    Listener,
    Outcome,
    SessionSpec,
)
from helm_tools.harness.session import run_session
from helm_tools.review.brief import write_brief
from helm_tools.review.model import Criterion, Finding, FlagAnswer, Reproduction, Ruling, Verdict
from helm_tools.review.request import Reviewed, ReviewRequest
from helm_tools.review.scratch import Scratch, discard
from helm_tools.shared import overlay
from helm_tools.shared.data import Json
from helm_tools.shared.paths import for_checkouts, state_dir, write_atomically
from helm_tools.shared.secrets import redact
from helm_tools.shared.stage import Stage
from helm_tools.shared.text import readable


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


def schema_for(criteria: int) -> Json:
    """With the count in the schema, Claude Code sends a short answer back, which saves a whole session."""
    schema = load_schema("verdict")
    del schema["$schema"]  # Claude Code's validator knows only an older draft by name
    schema["properties"]["criteria"] |= {"minItems": criteria, "maxItems": criteria}
    return schema


def fault_in(answer: Json | None, criteria: int) -> str | None:
    """Checked here as well, as it must not rest on what one version of Claude Code enforces."""
    import jsonschema

    if answer is None:
        return "the reviewer ended without a verdict in the required form"
    error = next(jsonschema.Draft202012Validator(schema_for(criteria)).iter_errors(answer), None)
    if error and error.validator in ("minItems", "maxItems"):
        return f"the reviewer answered {len(answer['criteria'])} success criteria, and there are {criteria}"
    return f"the reviewer's answer is malformed at {error.json_path}: {error.message:.200}" if error else None


def verdict_from(answer: Json, commit: str) -> Verdict:
    return Verdict(
        commit,
        answer["verdict"],
        _clean(answer["summary"]),
        tuple(
            Criterion(each["met"], _clean(each["evidence"]), tuple(map(_clean, each.get("tests") or ())))
            for each in answer["criteria"]
        ),
        tuple(
            Finding(
                _clean(each["file"]),
                int(each.get("line") or 0) or None,
                each["severity"],
                _clean(each["text"]),
                _reproduction(each["test"]) if each.get("test") else None,
            )
            for each in answer["findings"]
        ),
        tuple(
            FlagAnswer(_clean(each["id"]), each["justified"], _clean(each["why"])) for each in answer["flags"]
        ),
        rulings=tuple(
            Ruling(_clean(each["test"]), each["upheld"], _clean(each["why"]))
            for each in answer.get("rulings") or ()
        ),
    )


def _reproduction(test: Json) -> Reproduction:
    """Its text is not redacted, which would change what it tests. One with a secret is refused."""
    content = readable(test["content"]).replace("\r\n", "\n")
    return Reproduction(_clean(test["path"]).removeprefix("./"), content.removesuffix("\n") + "\n")


def _clean(text: str) -> str:
    """A reviewer that finds a secret tends to quote it."""
    return readable(redact(text)).strip()
