"""Records of runs, for the tests of pure rules."""

from dataclasses import replace

from helm_tools.packet.model import Packet
from helm_tools.proof.model import Evidence, Proof
from helm_tools.review.model import Criterion, Verdict
from helm_tools.run.core.record import Pull, Run
from helm_tools.run.core.state import State
from helm_tools.shared.stage import Stage

BASE, HEAD, OTHER = "b" * 40, "a" * 40, "c" * 40
PACKET = Packet("Fix it", "/shop", ("it works",), (), "fix", "make test", "main")
PROOF = Proof(HEAD, BASE, passed=True, evidence=Evidence.RED_TO_GREEN)
VERDICT = Verdict(HEAD, "approve", "Fine.", (Criterion(True, "seen"),), models=("claude-sonnet-4-5",))


def new_run(**fields):
    return Run(**{"id": "shop-0001", "project": "/shop", "created_at": 0, "packet": PACKET} | fields)


def at_the_gate(**fields):
    run = new_run(
        state=State.RUNNING,
        stage=Stage.MERGE,
        base=BASE,
        head=HEAD,
        pushed=HEAD,
        described=True,
        proof=PROOF,
        verdict=VERDICT,
        authors=("claude-opus-4-1",),
        pull=Pull(1, "pull/1"),
    )
    return replace(run, **fields)
