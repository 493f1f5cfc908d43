"""Runs one fresh session, in the program that serves its route."""

from helm_tools.harness.claude import session as claude
from helm_tools.harness.model import Ending, Harness, Listener, Outcome, SessionSpec


def run_session(spec: SessionSpec, listener: Listener) -> Outcome:
    if spec.max_usd <= 0:
        return Outcome(Ending.BUDGET, "no budget is left for a session")
    spec.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    harness: Harness = claude
    return harness.run(spec, listener)
