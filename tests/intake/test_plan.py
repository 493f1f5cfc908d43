import contextlib
import re
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.documents.read import load_schema
from helm_tools.intake.epics.graph import Graph
from helm_tools.intake.epics.sources import read_plan
from helm_tools.intake.epics.summary import lanes
from helm_tools.intake.epics.view import ChildView, all_epics
from helm_tools.intake.records import decode, encode
from helm_tools.intake.upkeep import catch_up
from helm_tools.packet.model import Packet
from helm_tools.run import control, storage
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.store.archive import set_archived
from tests.intake.steps import call, merge, run_ids, write_plan
from tests.support import runs
from tests.support.programs import ROOT, helmctl


def test_the_runs_budgets_never_add_up_to_more_than_the_epics(shop):
    packets = [{"name": "a"}, {"name": "b"}, {"name": "c", "after": "a"}, {"name": "d", "after": "c"}]
    plan = write_plan(shop, packets, budget={"usd": 12}, parallel=4)
    call("epic", plan, "--accept", "--detach")
    merge(run_ids()[0], usd=1)
    catch_up()
    assert [storage.load(run_id).limits.usd for run_id in run_ids()] == [3, 3, 4]
    merge(run_ids()[1], usd=3)
    merge(run_ids()[2], usd=8)  # a person raised its budget
    stopped = call("epic", plan, code=3)
    assert (stopped["cost_usd"], len(run_ids())) == (12, 3)
    assert "budget of $12 is spent" in stopped["reason"]
    call("epic", plan, "--usd", 14, "--detach")
    assert storage.load(run_ids()[3]).limits.usd == 2


def test_whoever_starts_a_child_does_not_pay_for_it(shop, monkeypatch):
    call("epic", write_plan(shop, [{"name": "a"}, {"name": "b", "after": "a"}]), "--accept", "--detach")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "someone-elses")
    merge(run_ids()[0])
    catch_up()
    first, second = map(storage.load, run_ids())
    assert second.environment == first.environment


def test_a_child_that_cannot_start_holds_no_other_and_cancelling_keeps_the_place(shop):
    plan = write_plan(shop, [{"name": "a", "pr_target": "gone"}, {"name": "b"}], parallel=2)
    started = call("epic", plan, "--accept", "--detach")
    assert [child["state"] for child in started["children"]] == ["next", "queued"]
    assert 'a could not start: pr_target: origin has no branch "gone"' in started["reason"]
    assert call("epic", plan, "--cancel")["children"][1]["state"] == "cancelled"
    write_plan(shop, [{"name": "a"}, {"name": "b"}], parallel=2)
    call("epic", plan, code=3)
    assert [child["state"] for child in call("epic", plan, "-y", "-d")["children"]] == ["queued"] * 2


def test_a_run_that_merges_or_does_not_stop_keeps_no_other_from_being_cancelled(shop, monkeypatch):
    plan = write_plan(shop, [{"name": name} for name in "abc"], parallel=3)
    call("epic", plan, "--accept", "--detach")
    (merging, stuck, _), cancel = run_ids(), control.cancel

    def unlucky(run_id, why):
        if run_id == merging:
            merge(run_id)
        if run_id == stuck:
            raise HelmError("its supervisor does not stop", code="busy")
        cancel(run_id, why)

    monkeypatch.setattr(control, "cancel", unlucky)
    with pytest.raises(HelmError, match="does not stop"):
        call("epic", plan, "--cancel")
    assert [storage.load(run_id).state for run_id in run_ids()] == ["merged", "queued", "cancelled"]


def test_a_child_in_another_project_that_is_archived_stops_the_epic_and_says_so(shop, tmp_path):
    blog = runs.project(tmp_path / "other")
    plan = write_plan(shop, [{"name": "a"}, {"name": "b", "after": "a", "project_dir": str(blog)}])
    call("epic", plan, "--accept", "--detach")
    set_archived(blog, True)
    merge(run_ids()[0])
    assert call("epic", plan, code=3)["reason"] == "b waits for its project (archived)"
    set_archived(blog, False)
    assert call("epic", plan, "--detach")["children"][1]["state"] == "queued"


def test_a_shared_database_is_warned_of_once_before_the_plan_is_accepted(shop):
    plan = write_plan(shop, [{"name": "a"}, {"name": "b"}])
    asked = helmctl("epic", plan, env={"PGDATABASE": "shop"})
    assert (asked.returncode, asked.stderr.count("does not replace PGDATABASE")) == (3, 1)


def test_a_plan_that_is_spoilt_holds_and_one_that_is_removed_goes_on(shop):
    plan = write_plan(shop, [{"name": "a"}, {"name": "b", "after": "a"}])
    call("epic", plan, "--accept", "--detach")
    plan.write_text("packets: [")
    merge(run_ids()[0])
    catch_up()
    [epic] = all_epics()
    assert (epic.state, len(run_ids())) == ("changed", 1)
    plan.unlink()
    assert call("epic", epic.id, "--detach")["children"][1]["state"] == "queued"


def test_defaults_fill_in_and_lists_add_up(tmp_path):
    own = {"branch_name": "b", "after": ["a"], "constraints": "mine", "test_command": "make"}
    first, second = read_plan(write_plan(tmp_path / "shop", [own, {"name": "a"}])).children
    assert (first.packet.branch_name, first.packet.success_criteria) == ("a", ("Do it",))
    assert (second.after, second.packet.after) == (("a",), ())
    assert (second.packet.constraints, second.packet.test_command) == (("all", "mine"), "make")


@pytest.mark.parametrize(
    ("packets", "reason"),
    [
        ([], "packets: is empty"),
        ([{}], "has no usable name"),
        ([{"name": "a"}, {"branch_name": "a"}], "names an earlier packet"),
        ([{"name": "a", "after": "b"}], 'has no packet "b"'),
        ([{"name": "a", "after": "b"}, {"name": "b", "after": "a"}], "a waits for b waits for a"),
        ([{"name": "a", "afterr": "b"}], r"line \d+, packets\[1\].afterr: is not a known key"),
        ([{"name": "main"}], "packet main, branch_name"),
    ],
)
def test_a_faulty_plan(tmp_path, packets, reason):
    with pytest.raises(BadInput, match=reason):
        read_plan(write_plan(tmp_path / "shop", packets))


FIELDS = ["name", "branch_name", "task", "after", "constraints", "context", "env", "budget", "project_dir"]
VALUES = st.recursive(
    st.sampled_from([None, True, 1, -1.5, "", "a", "b", "~", "/shop", "a b", "a\0", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["usd", "A"]), inner),
    max_leaves=3,
)
ENTRIES = st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=2)


@given(
    st.lists(ENTRIES, max_size=3), st.dictionaries(st.sampled_from(["title", "budget", "parallel"]), VALUES)
)
def test_any_plan_is_read_or_refused(tmp_path_factory, entries, more):
    packets = [{"name": name} | entry for name, entry in zip("abc", entries, strict=False)]
    with contextlib.suppress(BadInput):
        graph = read_plan(write_plan(tmp_path_factory.getbasetemp() / "shop", packets, **more))
        assert len({child.key for child in graph.children}) == len(packets)
        assert decode(encode(graph), Graph, "it") == graph


def test_a_plan_takes_every_field_of_a_packet():
    plan, names = load_schema("plan")["properties"], {field.name for field in fields(Packet)}
    assert names <= set(plan["packets"]["items"]["properties"])
    assert names - {"task", "branch_name", "after"} == set(plan["defaults"]["properties"])


@pytest.mark.parametrize("page", ["docs/epics.md", "skills/epic/SKILL.md"])
def test_the_examples_are_valid(page, tmp_path):
    (tmp_path / "plan.yaml").write_text(
        re.search(r"(?s)```yaml\n(title.*?)```", (ROOT / page).read_text())[1]
    )
    assert len(read_plan(tmp_path / "plan.yaml").children) == 2


def drawn(graph):
    return lanes([ChildView(key, "", None, tuple(after), 0, "next", "ask") for key, after in graph.items()])


def test_a_diamond_is_drawn():
    assert drawn({"a": "", "b": "a", "c": "a", "d": "bc"}) == ["●  ", "├─●", "● │", "╰─●"]


@given(st.lists(st.sets(st.integers(0, 9)), max_size=10))
def test_the_dependencies_can_be_read_back_from_the_drawing(choices):
    graph = {row: {other for other in after if other < row} for row, after in enumerate(choices)}
    above = {}
    for row, text in enumerate(drawn(graph)):
        marks = dict(enumerate(text[::2]))
        assert {above[lane] for lane, mark in marks.items() if mark in "├╰┼┴●" and lane in above} == graph[
            row
        ]
        above = {lane: above[lane] for lane, mark in marks.items() if mark in "│├┼"}
        if any(row in after for after in graph.values()):
            above[text.index("●") // 2] = row
