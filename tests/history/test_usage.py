import contextlib
import time
from datetime import datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helm_tools.history.usage import MergeCost, usage
from helm_tools.history.views import usage_lines
from helm_tools.run import storage
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput
from helm_tools.shared.times import parse_since
from helm_tools.store.db import query
from tests.support.programs import helmctl
from tests.support.records import new_run

MONDAY, TUESDAY = datetime(2026, 3, 2, 23, 30).timestamp(), datetime(2026, 3, 3, 0, 30).timestamp()


@pytest.fixture
def spent():
    for name, state in {"shop-1": State.MERGED, "shop-2": State.CANCELLED, "blog-1": State.MERGED}.items():
        storage.create(new_run(id=name, project=f"/{name[:4]}", state=state))
    columns = "at, run, stage, account, model, input_tokens, output_tokens, usd, estimated, seconds"
    for row in [
        (MONDAY, "shop-1", "planning", "work", "opus", 100, 10, 1, 0, 0),
        (TUESDAY, "shop-1", "review", "home", "gpt", 200, 20, 2, 1, 0),
        (TUESDAY, "shop-1", "prove", "", "", 0, 0, 0, 0, 90),
        (TUESDAY, "shop-2", "planning", "work", "opus", 400, 40, 4, 0, 0),
        (MONDAY, "blog-1", "planning", "work", "opus", 800, 80, 8, 0, 0),
    ]:
        query(f"INSERT INTO spending ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def test_each_grouping_adds_up(spent):
    report = usage()
    assert {name: [(row.name, row.cost_usd) for row in rows] for name, rows in report.by.items()} == {
        "project": [("/blog", 8), ("/shop", 7)],
        "run": [("blog-1", 8), ("shop-2", 4), ("shop-1", 3)],
        "stage": [("planning", 13), ("review", 2), ("prove", 0)],
        "model": [("opus", 13), ("gpt", 2)],
        "account": [("work", 13), ("home", 2)],
        "day": [("2026-03-03", 6), ("2026-03-02", 9)],
    }
    total = report.total
    assert (total.input_tokens, total.output_tokens, total.minutes, total.runs) == (1500, 150, 1.5, 3)
    assert [row.estimated for row in report.by["model"]] == [False, True]


def test_a_merge_bears_the_cost_of_the_runs_that_failed(spent):
    assert usage().pull_requests == MergeCost(2, 7.5, 5.5)
    assert usage(project="/shop").pull_requests == MergeCost(1, 7, 3)
    assert usage(run="shop-2").pull_requests == MergeCost(0, None, None)


def test_a_period_does_not_make_a_merge_look_cheap(spent):
    report = usage(since=parse_since("2026-03-03"))
    assert (report.total.cost_usd, report.pull_requests) == (6, MergeCost(1, 7, 3))


def test_the_command(spent):
    shown = helmctl("usage", "--by", "model", "--project", "shop").stdout
    assert "~$2.00" in shown
    assert "By day" not in shown
    assert "Cost per merged pull request: $7.00 (1 merged); $3.00" in shown


def test_a_correction_leaves_no_negative_zero(spent):
    for stage, usd in (("testing", -1e-12), ("pr", -0.001)):
        query("INSERT INTO spending (at, run, stage, usd) VALUES (?, 'shop-1', ?, ?)", [MONDAY, stage, usd])
    report = usage(["stage"])
    assert "-0.0," not in repr(report)
    assert [line.split()[1] for line in usage_lines(report, None) if line.startswith("  pr ")] == ["$0.00"]


def test_since():
    before = time.time()
    assert before <= parse_since("2d") + 2 * 86400 <= time.time()
    assert parse_since("999999w") == 0
    with pytest.raises(BadInput, match="2026-13-01"):
        parse_since("2026-13-01")


@given(
    st.lists(st.sampled_from([*"09hdw-+TZ: ", "0001-01-01", "9999-12-31", "23:59"]), max_size=6).map("".join)
)
@example("9999-12-31T23:59-23:59")
def test_any_since_is_refused_or_can_be_shown(text):
    with contextlib.suppress(BadInput):
        assert usage(since=parse_since(text)).total.runs == 0
