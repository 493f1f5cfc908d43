import pytest

from helm_tools.chat.delivery import undelivered
from helm_tools.chat.model import THE_PERSON
from helm_tools.chat.room import post
from helm_tools.chat.seats import closed
from helm_tools.run.news import headline
from helm_tools.run.state import State
from helm_tools.shared.errors import HelmError
from tests.support.records import new_run
from tests.support.rooms import add_run


def test_a_message_during_the_merge_is_refused_and_one_after_a_failed_merge_is_taken(shop):
    add_run(shop, "shop-7f3a")

    with closed("shop-7f3a"), pytest.raises(HelmError, match="is being merged"):
        post(THE_PERSON, "Too late", ["shop-7f3a"])
    post(THE_PERSON, "In time", ["shop-7f3a"])

    assert [message.text for message in undelivered("shop-7f3a")] == ["In time"]


def test_a_merge_past_the_gate_says_that_a_message_never_arrived(shop):
    merged = new_run(state=State.MERGED)
    add_run(shop, merged.id)
    assert "never reached" not in headline(merged)

    post(THE_PERSON, "Wait", [merged.id])

    assert "Your last message never reached it." in headline(merged)
