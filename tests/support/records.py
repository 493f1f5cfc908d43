"""Records of runs, for the tests of pure rules."""

import msgspec

from helm_tools.packet.model import Packet
from helm_tools.proof.model import Evidence, Proof
from helm_tools.review.model import Criterion, Verdict
from helm_tools.run.record import Pull, Run, from_stored, to_stored
from helm_tools.run.state import State
from helm_tools.shared.stage import Stage

BASE, HEAD, OTHER = "b" * 40, "a" * 40, "c" * 40
PACKET = Packet("Fix it", "/shop", ("it works",), (), "fix", "make test", "main")
PROOF = Proof(HEAD, BASE, passed=True, evidence=Evidence.RED_TO_GREEN)
VERDICT = Verdict(HEAD, "approve", "Fine.", (Criterion(True, "seen"),), models=("claude-sonnet-4-5",))


def changed(run, **fields):
    """By the names of a stored record."""
    return from_stored(to_stored(run) | msgspec.to_builtins(fields))


def new_run(**fields):
    return changed(Run(id="shop-0001", project="/shop", created_at=0, packet=PACKET), **fields)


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
    return changed(run, **fields)
