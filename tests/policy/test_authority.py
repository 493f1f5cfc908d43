from dataclasses import replace

import pytest

from helm_tools.packet.model import Budget, Packet
from helm_tools.policy.authority import Authority, authority
from helm_tools.policy.model import Limits, Policy

PACKET = Packet("Fix it", "/srv/shop", ("fixed",), (), "fix", "make test", "main")


def test_a_packet_that_asks_for_nothing_gets_the_policys_limits():
    assert authority(PACKET, Policy()) == Authority("when_clean", 20, 240)


@pytest.mark.parametrize(
    ("packet", "policy", "notes"),
    [
        (replace(PACKET, merge="ask"), Policy(), 0),
        (PACKET, Policy(merge="ask"), 1),
        (replace(PACKET, test_command="none"), Policy(), 1),
    ],
)
def test_anyone_can_require_a_person(packet, policy, notes):
    granted = authority(packet, policy)
    assert (granted.merge, len(granted.notes)) == ("ask", notes)


def test_a_budget_narrows_and_never_widens():
    granted = authority(replace(PACKET, budget=Budget(usd=50, minutes=30)), Policy(limits=Limits(usd=10)))
    assert (granted.usd, granted.minutes) == (10, 30)
    assert granted.notes == ("The policy's limits.usd is 10, so the packet's 50 does not apply.",)
