"""The parts that read a session's output, on input that Claude Code does not send on demand."""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from helm_tools.demo.script import bash, http_error
from helm_tools.harness import monitor
from helm_tools.harness.claude import link
from helm_tools.harness.claude.hooks import HookEvent
from helm_tools.harness.claude.link import private_folder
from helm_tools.harness.claude.meter import Meter
from helm_tools.harness.claude.session import cut_short, on_exit
from helm_tools.harness.claude.stream import Stream
from helm_tools.harness.model import FaultKind, SessionSpec, Window
from helm_tools.harness.monitor import Watchdog
from helm_tools.policy.model import Policy, Price
from helm_tools.shared.data import parse
from tests.harness.listener import Recorder
from tests.support.model import scripted_model

JUNK = [
    None,
    True,
    -1,
    1e400,
    float("nan"),
    10**400,
    "",
    "\ud800",
    "rejected",
    [],
    [[]],
    [None],
    {},
    {"": {}},
]


def damaged(value, dice):
    if dice.random() < 0.08:
        return dice.choice(JUNK)
    if isinstance(value, dict):
        return {key: damaged(inner, dice) for key, inner in value.items() if dice.random() > 0.03}
    return [damaged(inner, dice) for inner in value] if isinstance(value, list) else value


def test_a_damaged_stream_raises_nothing(session, work):
    with scripted_model({"testing": [[http_error(529), bash("true")]]}):
        real = [json.loads(line) for line in session()[0].log.read_text().splitlines()]
    window = {"utilization": 0.5, "resetsAt": 1}
    real += [
        {
            "type": "rate_limit_event",
            "rate_limit_info": {"status": "rejected", "unifiedWindows": {"a": window}},
        },
        {"type": "assistant", "error": "rate_limit", "message": {"content": [{"type": "text", "text": "x"}]}},
        {"type": "stream_event", "event": {"type": "message_delta", "usage": {"output_tokens": 5}}},
    ]
    spec = SessionSpec(agent="lead", prompt="", cwd=work, folder=work, environ={}, max_usd=1)
    dice = random.Random(1)
    for _ in range(150):
        heard = Recorder()
        stream = Stream(spec, heard)
        for event in real:
            line = json.dumps(damaged(event, dice)).encode()
            stream.take(parse(line if dice.random() < 0.95 else line[: dice.randrange(len(line))] + b"\xff"))
            cut_short(spec, stream, True, None)
        assert on_exit(spec, stream, True, 0, "").ending
        assert 0 <= heard.total("usd") < 100
        assert msgspec.json.encode([heard.usage, heard.activities, stream.fault])
    assert parse(b"[" * 100_000) == {}


def new_stream():
    return Stream(
        SessionSpec(agent="lead", prompt="", cwd=Path(), folder=Path(), environ={}, max_usd=1), Recorder()
    )


def test_half_an_emoji_can_be_stored():
    stop = HookEvent(parse(b'{"last_assistant_message": "Done \\ud83d"}'))
    assert msgspec.json.decode(msgspec.json.encode(new_stream().end_turn("a", stop.last_block))) == [
        "Done \ufffd"
    ]


def test_a_reset_in_milliseconds_does_not_close_the_route_for_good():
    stream, info = new_stream(), {"status": "rejected", "utilization": 1, "resetsAt": time.time() * 1000}
    stream.take({"type": "rate_limit_event", "rate_limit_info": info})
    stream.take({"type": "assistant", "error": "rate_limit"})
    assert (stream.fault.kind, stream.fault.resets_at) == (FaultKind.USAGE_LIMIT, None)
    assert list(stream.windows.values()) == [Window("usage", 100, None)]


def test_a_transcript_is_read_in_whatever_pieces_it_is_written(tmp_path):
    dice = random.Random(1)
    reply = {"id": "a", "model": "m", "stop_reason": "end_turn", "usage": {"output_tokens": 5}}
    for round_ in range(40):
        file = tmp_path / f"{round_}/subagents/agent-x.jsonl"
        file.parent.mkdir(parents=True)
        spent = []
        meter = Meter(Policy(), "lead", spent.append)
        meter.count({"id": "last", "model": "last"})
        meter.follow(f"{tmp_path}/{round_}.jsonl", "x")
        entries = [damaged({"message": reply}, dice) for _ in range(9)]
        entries.append({"message": reply | {"id": "last"}})
        rest = b"".join(json.dumps(entry).encode() + b"\n" for entry in entries)
        with file.open("wb", buffering=0) as writing:
            while rest:
                rest = rest[writing.write(rest[: dice.randint(1, 200)]) :]
                meter.read_transcripts()
        assert [usage.output_tokens for usage in spent if usage.model == "last"] == [5]


def test_lines_are_whole_and_an_endless_one_is_not_kept(monkeypatch):
    monkeypatch.setattr(link, "LONGEST_LINE", 8)
    with private_folder() as folder, closing(link.Link(folder / "hooks")) as ends:
        for chunk in [b"a", b"b\n\nc\nd", b"x" * 20, b"\ne", b""]:
            ends._take_output(chunk)
    assert list(ends.lines) == [b"ab", b"c", b"e"]


def test_the_log_is_bounded_and_keeps_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "LARGEST_FILE", 100_000)
    kept = monitor.SessionLog(tmp_path / "s.jsonl")
    token = "ghp_" + "a" * 36
    for _ in range(20):
        kept.write(b" " * (monitor.LONGEST_LINE - 10) + token.encode() + b" " * 100_000)
    kept.write(b"last")
    texts = [path.read_text() for path in tmp_path.iterdir()]
    assert sum(map(len, texts)) < 300_000
    assert "ghp_" not in "".join(texts)
    assert kept.path.read_text().endswith("last\n")
    assert kept.path.stat().st_mode & 0o077 == 0


def test_sleep_is_no_stall_and_a_call_has_its_own_timeout():
    now = [0]
    watchdog = Watchdog(10, lambda: now[0])

    def stalls_within(seconds):
        for _ in range(seconds):
            now[0] += 1
            stalled = watchdog.stalled()
        return stalled

    now[0] += 8 * 3600
    assert not stalls_within(5)
    watchdog.call_started("suite", 2400)
    assert not stalls_within(2400)
    assert stalls_within(11)


def test_a_reply_is_counted_once_and_at_the_served_models_price():
    spent = []
    meter = Meter(Policy(prices={"small": Price(1e6, 2e6)}), "lead", spent.append)
    for _ in range(3):
        meter.count({"id": "a", "model": "small", "usage": {"input_tokens": 10, "output_tokens": 1}})
    meter.settle("a", {"output_tokens": 4})
    meter.count({"id": "b", "model": "<synthetic>", "usage": {"input_tokens": 99}})
    meter.reconcile(
        {"total_cost_usd": 0.5, "modelUsage": {"claude-x": {"inputTokens": 15, "outputTokens": 4}}}
    )
    assert [(usage.model, usage.usd) for usage in spent] == [("small", 12), ("small", 6), ("small", 5)]


def test_after_a_kill_a_replys_length_stands_in_for_its_count():
    spent = []
    meter = Meter(Policy(), "lead", spent.append)
    meter.count({"id": "a", "model": "m", "content": [{"text": "x" * 4000}], "usage": {"output_tokens": 1}})
    meter.guess_the_rest()
    assert sum(usage.output_tokens for usage in spent) == pytest.approx(1000, abs=10)


def test_final_messages_fall_back_on_the_hooks_own_fields():
    stream = new_stream()
    assert stream.end_turn("a") == []
    assert stream.end_turn("a", "Report") == ["Report"]
    assert HookEvent({"tool_response": {"content": [{"text": "Own"}]}}).returned() == ["Own"]


def test_a_killed_supervisors_folder_goes_with_the_next_session(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        monkeypatch.setattr(tempfile, "tempdir", temp)
        with subprocess.Popen([sys.executable, "-c", ""]) as dead:
            Path(temp, f"helmctl-session-{dead.pid}-x").mkdir()
        with private_folder() as first, private_folder() as second:
            assert set(Path(temp).iterdir()) == {first, second}
