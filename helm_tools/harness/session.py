"""Runs one fresh session, in the program that serves its route."""

from collections.abc import Mapping

from helm_tools.harness.model import Ending, Harness, Listener, Outcome, SessionSpec
from helm_tools.harness.routes import review_routes
from helm_tools.policy.model import Policy


def run_session(spec: SessionSpec, listener: Listener) -> Outcome:
    if spec.max_usd <= 0:
        return Outcome(Ending.BUDGET, "no budget is left for a session")
    spec.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return _harness(spec.route.harness).run(spec, listener)


def _harness(name: str) -> Harness:
    """Loaded only when it is needed, as most commands start no session."""
    if name == "codex":
        from helm_tools.harness.codex import session as codex

        return codex
    from helm_tools.harness.claude import session as claude

    return claude


def check_codex(policy: Policy, environ: Mapping[str, str]) -> str | None:
    """Raises if a review would need Codex and could not use it. Its version, or None if none needs it."""
    routes = [route for route in review_routes(policy) if route.harness == "codex"]
    if not routes:
        return None
    from helm_tools.harness.codex.preflight import check_route, codex_version

    version = codex_version(environ, policy)
    for route in routes:
        check_route(route, environ, policy)
    return version
