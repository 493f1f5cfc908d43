"""What a stage is told of the person's words."""

from helm_tools.chat import room
from helm_tools.chat.model import THE_PERSON
from helm_tools.run import control, storage
from helm_tools.run.session.briefs import instructions
from helm_tools.run.state import State
from tests.support.records import new_run


def test_chat_follow_ups_and_answers_stay_in_the_order_that_they_were_given(monkeypatch):
    monkeypatch.setattr(control.queue, "dispatch", lambda own: None)
    run = new_run(state=State.PAUSED)
    storage.create(run)

    control.revise(run.id, "first")
    room.post(THE_PERSON, "second", [run.id])
    control.revise(run.id, "third")
    control.resume(run.id, "fourth", here=True)
    room.post(THE_PERSON, "fifth", [run.id])

    assert instructions(storage.load(run.id)) == ("first", "second", "third", "fourth", "fifth")
