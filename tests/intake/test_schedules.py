import contextlib
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.intake.schedules.control import RETRY_SECONDS, fire_due
from helm_tools.intake.schedules.timing import following, in_words, read_timing
from helm_tools.run import start, storage
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.store.archive import set_archived
from tests.intake.steps import call, escalate, merge, run_ids
from tests.support import runs
from tests.support.programs import helmctl

HOUR = 3600
BERLIN = ZoneInfo("Europe/Berlin")


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


def times(start, count, **when):
    timing, moment = read_timing(berlin(start), zone="europe/berlin", **when)
    found = []
    while moment and len(found) < count:
        found.append(f"{datetime.fromtimestamp(moment, BERLIN):%d %H:%M%z}")
        moment = following(timing, moment, moment)
    return found


def test_a_daily_time_fires_once_when_the_clocks_change():
    assert times("2027-03-27 12:00", 2, cron="30 2 * * *") == ["28 03:00+0200", "29 02:30+0200"]
    assert times("2027-10-30 12:00", 2, cron="30 2 * * *") == ["31 02:30+0200", "01 02:30+0100"]
    timing, first = read_timing(berlin("2027-10-30 12:00"), zone="Europe/Berlin", cron="30 2 * * *")
    assert following(timing, first, first + 0.75 * HOUR) == berlin("2027-11-01 02:30")


def test_ways_to_say_when():
    start = "2027-01-04 12:00"
    assert times(start, 2, every="1h 30min") == ["04 13:30+0100", "04 15:00+0100"]
    assert times(start, 2, every="day", at="9:00") == ["05 09:00+0100", "06 09:00+0100"]
    assert times(start, 2, delay="2 weeks") == ["18 12:00+0100"]
    assert times(start, 2, at="2027-01-05T08:00Z") == ["05 09:00+0100"]
    assert times(start, 1, cron="@weekly") == ["10 00:00+0100"]


@pytest.mark.parametrize(
    ("when", "reason"),
    [
        ({}, "one way to say when"),
        ({"cron": "* * * * *", "every": "1h"}, "one way to say when"),
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "0 0 3 * * *"}, "five fields"),
        ({"cron": "0 0 30 2 *"}, "bad day"),
        ({"every": "5"}, "not a length of time"),
        ({"every": "1 month"}, "not a length of time"),
        ({"every": "0m"}, "out of range"),
        ({"at": "25:00"}, "not a time"),
        ({"at": "2001-01-01"}, "has passed"),
        ({"every": "1h", "zone": "../Berlin"}, "not a time zone"),
    ],
)
def test_a_faulty_timing(when, reason):
    with pytest.raises(BadInput, match=reason):
        read_timing(time.time(), **when)


def typed(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=6).map("".join) | st.text(max_size=8)


CRON_FIELD = st.sampled_from(["*", "1", "L", "5L", "1#5", "*/2"]) | typed(
    *"*/-,#L019", "31", "mon", "feb", "²"
)
SPANS = typed(*"019.hmwd -", "٣", "9" * 12, "weeks", "nan")
WHEN = {
    "cron": st.lists(CRON_FIELD, min_size=5, max_size=5).map(" ".join),
    "every": SPANS,
    "delay": SPANS,
    "at": typed("2031-01-31", "9999-12-31", "0001-01-01", "9:30", "23:59", "24:00", *" TZ+-", "-23:59"),
}


@given(st.one_of(st.fixed_dictionaries({name: text}) for name, text in WHEN.items()))
def test_any_timing_is_refused_or_lies_ahead_and_can_be_told(when):
    now = berlin("2027-03-28 01:59")
    with contextlib.suppress(BadInput):
        timing, first = read_timing(now, zone="Europe/Berlin", **when)
        assert now < first < (following(timing, first, first) or math.inf)
        assert in_words(timing)


def add(shop, *flags):
    file = shop.parent / "packet.json"
    file.write_text(json.dumps(runs.packet(shop)))
    return call("schedule", "add", file, *flags)


def fired(hours):
    return [each.run or each.trouble for each in fire_due(time.time() + hours * HOUR)]


def test_missed_times_fire_once_never_overlap_and_stop_at_the_count(shop):
    add(shop, "--every", "1h", "--max", 3)
    assert fired(0.5) == []
    with ThreadPoolExecutor(3) as pool:
        [first] = [run for each in pool.map(fired, [5.5] * 3) for run in each]
    escalate(first)
    assert fired(8.5) == []
    merge(first)
    [second] = fired(8.5)
    merge(second)
    assert fired(8.9) == []
    merge(*fired(9.1))
    assert fired(99) == []
    [listed] = call("schedule")
    assert (listed["state"], listed["runs"]) == ("finished", run_ids()[::-1])
    assert len({storage.load(run_id).branch for run_id in run_ids()}) == 3


def test_pausing_and_archiving(shop):
    add(shop, "--every", "1h", "--in", "1s", "--name", "hourly")
    add(shop, "--in", "1s", "--name", "once")
    both_due = time.time() + 1
    with pytest.raises(BadInput, match="already"):
        add(shop, "--in", "1s", "--name", "once")
    for name in ("hourly", "once"):
        assert call("schedule", "pause", name)["state"] == "paused"
    runs.until(lambda: time.time() > both_due)
    assert fired(0) == []
    for name in ("hourly", "once"):
        call("schedule", "resume", name)
    set_archived(shop, True)
    assert fired(0) == []
    set_archived(shop, False)
    assert [each["schedule"] for each in call("schedule", "tick")] == ["once"]
    call("schedule", "remove", "hourly")
    assert fired(2) == []


def test_a_run_that_cannot_start_is_tried_again_and_keeps_its_payer(shop, monkeypatch):
    payer = add(shop, "--in", "1h")["payer"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    shop.rename(shop.with_name("moved"))
    assert "does not exist" in fired(1)[0]
    assert "could not start" in call("schedule", "list")[0]["note"]
    shop.with_name("moved").rename(shop)
    assert fired(1) == []
    [run_id] = fired(1 + RETRY_SECONDS / HOUR)
    assert runs.status(run_id)["payer"] == payer


def test_a_run_that_cannot_be_handed_in_is_not_tried_again_at_once(shop, monkeypatch):
    def refuse(run, also):
        raise HelmError("it was turned away")

    add(shop, "--in", "1h")
    monkeypatch.setattr(start, "enqueue", refuse)
    assert (fired(1), fired(1)) == (["it was turned away"], [])
    assert "turned away" in call("schedule", "list")[0]["note"]


def test_adding_one_warns_of_a_shared_database(shop):
    packet = json.dumps(runs.packet(shop))
    added = helmctl("schedule", "add", "-", "--in", "1h", stdin=packet, env={"PGDATABASE": "shop"})
    assert "does not replace PGDATABASE" in added.stderr
