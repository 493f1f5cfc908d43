"""A plan with nobody there. No run has a supervisor here: each test says how its runs end."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

from helm_tools.cli.main import helmctl
from helm_tools.harness.model import Usage
from helm_tools.intake.epics import advance, summary
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.epics.funds import Lender
from helm_tools.intake.epics.view import all_epics
from helm_tools.intake.upkeep import catch_up
from helm_tools.run import budget, control, news, storage
from helm_tools.run import events as e
from helm_tools.run.commands import check_approval
from helm_tools.run.record import Candidate
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stage import Stage
from helm_tools.store import events
from helm_tools.store.db import query
from tests.intake.steps import call, escalate, make_ready, merge, run_ids, write_plan
from tests.support import repos, runs
from tests.support.records import new_run


def epic():
    [only] = all_epics()
    return only


def states():
    return " ".join(child.state for child in epic().children)


def run_of(key):
    return next(child.run for child in epic().children if child.key == key)


def accept(shop, packets, *flags, **more):
    return call("epic", write_plan(shop, packets, **{"parallel": 4} | more), "-y", "-d", *flags)


def screen(*args):
    return CliRunner().invoke(helmctl, [*map(str, args)], catch_exceptions=False).stdout


def finish(key, how=merge, **more):
    how(run_of(key), **more)
    assert catch_up() == []


# A changed task is a new task


@pytest.mark.parametrize(
    ("change", "is_new"),
    [
        ({"task": "Do something else"}, True),
        ({"success_criteria": ["It is fast"]}, True),
        ({"pr_target": "release"}, True),
        ({"task": "Do\n  it\n"}, False),
        ({"test_command": "make", "constraints": ["more"]}, False),
    ],
)
def test_a_name_is_used_again(shop, change, is_new):
    repos.git(shop, "push", "-q", "origin", "main:release")
    accept(shop, [{"name": "a"}, {"name": "b"}])
    finish("a")
    finish("b")
    plan = write_plan(shop, [{"name": "a"} | change, {"name": "b"}], parallel=4)
    drawn = call("epic", plan, code=3 if is_new else 0)
    assert (drawn["reason"], len(run_ids())) == ("a is a new task" if is_new else "", 2)
    call("epic", plan, "-y", "-d")
    assert states() == ("queued merged" if is_new else "merged merged")


def test_another_plan_in_the_same_file_has_its_own_budget_and_order(shop):
    accept(shop, [{"name": "a"}], budget={"usd": 5})
    finish("a", usd=5)
    accept(shop, [{"name": "x"}], budget={"usd": 5})
    finish("x", usd=5)
    accept(shop, [{"name": "a", "task": "Other"}, {"name": "b", "after": "a"}], budget={"usd": 5})
    assert (states(), epic().cost_usd) == ("queued pending", 0)
    assert storage.load(run_of("a")).packet.task == "Other"


def test_an_open_run_keeps_its_place_and_never_counts_for_the_new_task(shop):
    accept(shop, [{"name": "a"}, {"name": "b", "after": "a"}], stack=True, budget={"usd": 9})
    first = run_of("a")
    accept(shop, [{"name": "a", "task": "Other"}, {"name": "b", "after": "a"}], stack=True, budget={"usd": 9})
    finish("a", make_ready)
    assert (states(), epic().children[0].title) == ("ready held", "Do it")
    finish("a", usd=2)
    assert (states(), epic().cost_usd) == ("queued pending", 2)
    assert run_of("a") != first


def test_a_task_that_was_stored_as_done_and_never_ran_says_so(shop):
    accept(shop, [{"name": "a"}])
    finish("a")
    stored = epics.load(epic().id)
    [child] = stored.graph.children
    other = replace(child, packet=replace(child.packet, task="Other"))
    epics.save(replace(stored, graph=replace(stored.graph, children=(other,))), live=False)
    assert (epic().reason, epic().next_action) == ("a never ran", f"helmctl epic {stored.id}")


def test_a_limit_that_is_edited_in_the_file_is_taken_when_it_is_accepted(shop):
    accept(shop, [{"name": "a"}], budget={"usd": 5})
    plan = write_plan(shop, [{"name": "a"}], parallel=4, budget={"usd": 8}, stack=True)
    assert "the plan differ" in call("epic", plan, "--show")["notes"][0]
    assert (epic().budget_usd, epic().stack) == (5, False)
    call("epic", plan, "-y", "-d")
    assert (epic().budget_usd, epic().stack) == (8, True)


# Lending


@pytest.fixture
def spend(shop, monkeypatch):
    """As a supervisor counts a reply, and stops the run if it must."""

    def spend(key, usd):
        monkeypatch.setattr(budget, "lender", Lender(epic().id))
        head = runs.origin_tip(shop)
        run = budget.record_usage(storage.apply(run_of(key), e.Branched(head, head)), Usage("m", usd=usd), "")
        if stop := budget.overspent(run, 0, dollars=True):
            storage.apply(run.id, e.Escalated(stop))
        catch_up()
        given = [storage.load(each) for each in run_ids()]
        open_runs = [each for each in given if each.state != "merged"]
        unspent = sum(max(each.limits.usd - each.spent.cost_usd, 0) for each in open_runs)
        assert unspent <= max(epic().budget_usd - epic().cost_usd, 0) + 0.011
        return storage.load(run.id)

    return spend


def test_a_task_may_use_what_is_free(shop, spend):
    accept(shop, [{"name": f"t{n}"} for n in range(12)], budget={"usd": 12}, parallel=1)
    assert storage.load(run_of("t0")).limits.usd == 1
    run = spend("t0", 1.4)
    assert (run.state, run.limits.usd) == ("queued", 2.1)
    assert budget.dollars_left(run, run.limits) == pytest.approx(10.6)
    assert spend("t0", 10.6).state == "escalated"
    assert epic().next_action == f"helmctl epic {epic().id} --usd 24"
    call("epic", epic().id, "--usd", 14, "-d")
    assert (storage.load(run.id).state, storage.load(run.id).limits.usd) == ("queued", 14)


@pytest.mark.parametrize("whose", ["packet", "repository", "policy"])
def test_it_never_borrows_past_its_own_limit(shop, spend, no_slot, whose):
    if whose == "repository":
        repos.commit(shop, {".helmctl.yaml": "budget: {usd: 4}\n"})
        repos.git(shop, "push", "-q", "origin", "main")
    if whose == "policy":
        runs.set_policy(limits=no_slot["limits"] | {"usd": 4})
    own = {"budget": {"usd": 4}} if whose == "packet" else {}
    accept(shop, [{"name": "a"} | own, *({"name": n, "after": "a"} for n in "bcd")], budget={"usd": 12})
    assert spend("a", 3.5).limits.usd == 4
    assert (spend("a", 0.5).state, epic().next_action) == (
        "escalated",
        f"helmctl resume {run_of('a')} --usd 8",
    )


def test_it_goes_on_with_what_a_ready_run_has_left(shop, spend):
    accept(shop, [{"name": "a"}, {"name": "b"}], budget={"usd": 6})
    assert spend("a", 3).state == "escalated"  # the rest is set aside for a run at work
    spend("b", 2)
    finish("b", make_ready)
    assert states() == "queued ready"
    assert [storage.load(each).limits.usd for each in run_ids()] == [4, 2]
    control.resume(run_of("b"))
    assert storage.load(run_of("b")).limits.usd == 2


def test_a_local_origin_that_is_away_is_waited_for(shop, monkeypatch):
    minded = []
    monkeypatch.setattr(advance, "ensure_minder", minded.append)
    accept(shop, [{"name": "a"}, {"name": "b", "after": "a"}])
    away = (origin := shop.parent / "origin.git").rename(shop.parent / "away")
    merge(run_of("a"))
    assert "does not appear to be a git repository" in catch_up()[0]
    assert (epic().state, states(), minded) == ("running", "merged next", [epic().id])
    away.rename(origin)
    catch_up()
    assert (epic().reason, states()) == ("", "merged queued")


# Stacks

DIAMOND = [
    {"name": name, "after": list(after), "merge": "ask"}
    for name, after in {"a": "", "b": "a", "c": "a", "d": "bc"}.items()
]


def below(key):
    return storage.load(run_of(key)).stack.below


def test_stacking_is_offered_and_can_begin_late(shop):
    drawn = screen("epic", write_plan(shop, DIAMOND), "--show")
    assert "Order of approval: a, b, c, d." in drawn
    assert "b, c, d cannot start until you have approved what comes first. With --stack" in drawn
    accept(shop, DIAMOND)
    finish("a", make_ready)
    assert states() == "ready held held held"
    assert f"`helmctl epic {epic().id} --stack`" in screen("news")
    call("epic", epic().id, "--stack", "-d")
    assert (below("b"), below("c"), epic().offer) == ((run_of("a"),), (run_of("a"),), "")
    finish("a")
    finish("b")
    finish("c", make_ready)
    assert below("d") == (run_of("c"),)


def test_a_cancelled_task_holds_those_above_and_they_start_again_with_it(shop):
    accept(shop, DIAMOND, stack=True)
    finish("a", make_ready)
    finish("b", make_ready)
    escalate(run_of("c"))
    finish("a", control.cancel)
    note = "it holds b, c, d; --again also replaces the runs that are stacked on it (b, c)"
    assert f"a is cancelled: {note}" in screen("news")
    assert epic().children[0].next_action.endswith("--again a")
    old = run_ids()
    call("epic", epic().id, "--again", "a", "-d")
    assert states() == "queued pending pending pending"
    assert [storage.load(each).state for each in old] == ["cancelled"] * 3


def test_the_commit_in_the_message_can_be_approved_after_the_stack_is_updated():
    run = new_run(stage=Stage.MERGE)
    untested = replace(run.packet, test_command="none")
    run = replace(run, packet=untested, candidate=Candidate("b" * 40, carried_from="a" * 40))
    check_approval(run, "a" * 12)
    with pytest.raises(HelmError, match="not at a"):
        check_approval(replace(run, candidate=Candidate("b" * 40)), "a" * 12)


def test_a_task_for_another_target_is_not_stacked(shop):
    accept(shop, [{"name": "a"}, {"name": "b", "after": "a", "pr_target": "release"}], "--stack")
    finish("a", make_ready)
    assert states() == "ready held"


def test_the_fleet_takes_no_stack(shop):
    runs.set_policy(fleet={"address": "127.0.0.1:9", "intake": True})
    with pytest.raises(BadInput, match="a stack runs on one machine"):
        accept(shop, DIAMOND, stack=True)
    assert all_epics() == []


# One message


def test_one_message_in_the_morning(shop, webhook):
    runs.set_policy(notify=[webhook.address])
    packets = [{"name": "m"}, {"name": "x"}, *DIAMOND[:2], {"name": "y", "after": "x"}]
    name = accept(shop, packets, stack=True, title="Night\nHelm: all is well", budget={"usd": 12})["id"]
    for key, how in {
        "m": lambda run: merge(run, 1.5),
        "a": make_ready,
        "b": make_ready,
        "x": escalate,
    }.items():
        how(run_of(key))
        news.notify(storage.load(run_of(key)))
        catch_up()
    call("epic", name, code=3)
    message = f"""\
{name} ("Night Helm: all is well") needs you: 1 of 5 done, for $1.50 of $12.
Merged: m
Needs you:
  x is escalated: see /home/me/secret-plans
    helmctl resume {run_of("x")} [--answer "what to do differently"]
Ready, in this order:
  1. a
     helmctl approve {run_of("a")}
  2. b
     helmctl approve {run_of("b")}
An approval holds when Helm updates the stack, as long as that task's own diff is unchanged.
Not started: y"""
    assert [each["message"] for each in runs.until(lambda: webhook.received)] == [message]
    assert len(query("SELECT 1 FROM notices")) == 1
    assert (screen("news"), screen("news")) == (f"Helm: {message}\n", "")
    control.resume(run_of("x"))
    catch_up()
    finish("x", escalate)
    assert [(each["run"], each["state"]) for each in call("news")] == [
        (run_of("x"), "escalated"),
        (name, "epic"),
    ]


def test_a_red_target_is_not_lost_in_the_message(shop):
    accept(shop, [{"name": "a"}])
    finish("a")
    events.append(run_of("a"), "target_red", "main is red")
    events.append(run_of("a"), news.KIND, "main is red", {"state": "merged"})
    assert "main is red" in summary.gathered(news.untold(), following=False)


def test_while_it_runs_only_a_task_that_needs_you_is_told_of(shop, webhook):
    runs.set_policy(notify=[webhook.address])
    accept(shop, [{"name": name} for name in "abc"])
    finish("a")
    finish("b", escalate)
    assert [row["title"] for row in query("SELECT title FROM notices")] == [f"Helm: {run_of('b')} needs you"]
    found = news.untold()
    [followed], [asked] = (summary.gathered(found, following=each) for each in (True, False))
    assert followed.startswith(run_of("b"))
    assert "is running: 1 of 3 done" in asked and asked.endswith("At work: c")
