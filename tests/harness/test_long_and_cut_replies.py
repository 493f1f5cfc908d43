"""Replies that take long or break off, through real Claude Code."""

import json
import time

import pytest

from helm_tools.demo import model as scripted
from helm_tools.demo.script import bash, say, served
from helm_tools.harness.model import Ending, ResolvedRoute
from tests.harness.listener import Recorder
from tests.harness.setting import count_stalls_only_while
from tests.support.model import scripted_model

OPUS = ResolvedRoute(model="claude-opus-4-5")  # $5 for a million tokens in
LARGE = 100_000


@pytest.fixture(autouse=True)
def unsteady(monkeypatch):
    """A reply that says RESET, OVERLOAD or THINK does so after `message_start`. It lists the thoughts."""
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")
    send, thinking = scripted._Handler._send, []

    def unsteadily(self, status, text, headers=None):
        def event(kind, **fields):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

        if not any(word in text for word in ("RESET", "OVERLOAD", "THINK")):
            return send(self, status, text, headers)
        if not text.startswith("event"):
            return send(self, 500, "{}")
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        if "RESET" in text:
            self.send_header("content-length", "99999")
        self.end_headers()
        start, rest = text.split("\n\n", 1)
        self.wfile.write(f"{start}\n\n".encode())
        time.sleep(0.3)
        if "OVERLOAD" in text:
            event("error", error={"type": "overloaded_error", "message": "Overloaded"})
        if "THINK" in text:
            event("content_block_start", index=0, content_block={"type": "thinking", "thinking": ""})
            thinking.append(time.monotonic())
            for _ in range(20):
                event("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Hm. "})
                time.sleep(0.2)
            thinking.clear()
            event("content_block_stop", index=0)
            self.wfile.write(rest.replace('"index": 0', '"index": 1').encode())
        return None

    monkeypatch.setattr(scripted._Handler, "_send", unsteadily)
    return thinking


def large(step):
    return served(step, input_tokens=LARGE)


def test_one_long_thought_is_no_stall(session, monkeypatch, unsteady, each_claude):
    count_stalls_only_while(monkeypatch, lambda: bool(unsteady))
    with scripted_model({"testing": [[say("THINK")]]}):
        outcome, heard = session(stall_seconds=2)
    assert (outcome.ending, heard.first("stage_returned")) == (Ending.FINISHED, [["THINK"]])
    assert not any(usage.estimated for usage in heard.usage)


@pytest.mark.parametrize(
    ("stage", "steps", "ending"),
    [
        ("testing", [say("RESET")], Ending.FAULT),
        ("testing", [bash("true"), say("OVERLOAD")], Ending.FAULT),
        ("testing", [say("OVERLOAD"), say("Done.")], Ending.FINISHED),
        ("testing", [say("RESET"), say("Done.")], Ending.FINISHED),
        ("lead", [say("OVERLOAD"), say("Done.")], Ending.FINISHED),
    ],
)
def test_each_reply_that_began_is_counted_once(session, stage, steps, ending):
    def step(request):
        return large(steps[min(request.turn, len(steps) - 1)])

    with scripted_model({stage: step}) as model:
        outcome, heard = session(route=OPUS, max_usd=50)
    requests = model.requests_of(stage)
    began = len(requests) if ending is Ending.FINISHED else sum(bool(r.body.get("stream")) for r in requests)
    assert outcome.ending is ending
    assert began > 1
    assert heard.total("usd") == pytest.approx(began * 0.5, abs=0.02)
    assert ending is Ending.FINISHED or any(usage.estimated for usage in heard.usage)  # a total may be exact


def test_a_reply_that_is_on_its_way_at_a_stop_is_counted(session, unsteady):
    class Stopper(Recorder):
        def stop_reason(self):
            return "paused" if unsteady and time.monotonic() > unsteady[0] + 1.5 else None

    with scripted_model({"testing": [[large(bash("true")), large(say("THINK"))]]}):
        outcome, heard = session(listener=Stopper(), route=OPUS)
    assert outcome.ending is Ending.STOPPED
    assert heard.total("usd") == pytest.approx(1, abs=0.02)
