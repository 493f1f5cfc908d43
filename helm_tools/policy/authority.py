"""What a packet may do under a policy. It can narrow the policy's authority, and never widen it."""

from dataclasses import dataclass
from typing import Literal

from helm_tools.packet.model import Packet
from helm_tools.policy.model import Policy


@dataclass(frozen=True)
class Authority:
    merge: Literal["when_clean", "ask"]
    usd: float
    minutes: float
    notes: tuple[str, ...] = ()  # each thing that the packet asked for and does not get, as a sentence


def authority(packet: Packet, policy: Policy) -> Authority:
    limits, budget = policy.limits, packet.budget
    notes = [
        f"The policy's limits.{name} is {limit:g}, so the packet's {asked:g} does not apply."
        for name, asked, limit in (
            ("usd", budget.usd, limits.usd),
            ("minutes", budget.minutes, limits.minutes),
        )
        if asked and asked > limit
    ]
    if packet.merge != "ask" and policy.merge == "ask":
        notes.append("The policy says merge: ask, so a person approves the merge.")
    elif packet.merge != "ask" and packet.untested:
        notes.append("With test_command: none nothing is proved, so a person approves the merge.")
    return Authority(
        "ask" if "ask" in (packet.merge, policy.merge) or packet.untested else "when_clean",
        min(budget.usd or limits.usd, limits.usd),
        min(budget.minutes or limits.minutes, limits.minutes),
        tuple(notes),
    )
