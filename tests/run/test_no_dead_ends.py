"""Seeded walks through a run's life. Wherever one gets to, the manual's promises must hold."""

import contextlib
import re
from dataclasses import replace
from functools import cache
from random import Random

import pytest

from helm_tools.forge.model import PullState, Rules
from helm_tools.policy.model import Limits, Policy, Review
from helm_tools.run import storage
from helm_tools.run.commands import next_action
from helm_tools.run.look import look
from helm_tools.shared.errors import HelmError
from tests.support import manual, repos
from tests.support.records import PACKET, at_the_gate, new_run
from tests.support.simulation import World, connect

WALKS, LENGTH = 500, 150
COMMANDS = {
    "resume": lambda world: world.person("resume"),
    "answer": lambda world: world.person("resume", "do it this way"),
    "more": lambda world: world.person("resume", usd=world.run.spent.cost_usd + 20),
    "approve": lambda world: world.person("approve"),
    "revise": lambda world: world.person("revise", "change it"),
    "pause": lambda world: world.person("pause"),
}


def new_world(luck):
    def one(*choices):
        return luck.choice(choices)

    limits = Limits(attempts=one(1, 3), repairs=one(0, 1, 3))
    review = Review(require_evidence=one(False, True))
    review = one(review, review, replace(review, require="cross_family"), replace(review, require="person"))
    packet = replace(
        PACKET,
        merge=one(PACKET.merge, "ask"),
        approve_plan=one(False, False, True),
        after=one((), (), ("shop-0000",)),
    )
    return World(
        new_run(packet=packet, limits=limits),
        Policy(limits=limits, review=review),
        luck,
        has_forge=luck.random() < 0.9,
        rules=one(Rules(), Rules(), Rules(up_to_date=True), Rules(merge_queue=True)),
        ci=one("green", "green", "silent", one("held", "cancelled", "inherited", "broke")),
        busy_target=one(False, True),
    )


def walk(seed):
    """The world after each thing that happens in it."""
    luck = Random(seed)
    world = new_world(luck)
    for _ in range(LENGTH):
        dice = luck.random()
        if dice < (0.6 if world.is_at_rest else 0.05):
            for _ in range(luck.choice([1, 1, 2])):
                with contextlib.suppress(HelmError):
                    luck.choice(list(COMMANDS.values()))(world)
        elif dice > 0.88:
            world.disturb()
        else:
            world.tick()
        yield world.fork()
        if world.run.state in manual.ENDED:
            return


@cache
def all_walks():
    return [world for seed in range(WALKS) for world in walk(seed)]


@pytest.fixture
def worlds(monkeypatch):
    connect(monkeypatch)
    return all_walks()


def reason(run):
    if run.hold.escalation:
        return run.hold.escalation.code
    return run.hold.blockers[0].code if run.hold.blockers else ""


def told(world):
    return "\n".join(
        [f"{world.run.state} for {reason(world.run)}: {next_action(world.run)}", *world.story[-12:]]
    )


def different(worlds):
    """One open run of each kind: most states of a walk differ in nothing that matters here."""

    def kind(run):
        blockers = tuple(each.code for each in run.hold.blockers[:2])
        return run.state, run.stage, reason(run), blockers, run.candidate.enqueued

    kinds = {kind(world.run): world for world in worlds if world.run.state not in manual.ENDED}
    return [world.calm() for world in kinds.values()]


def advised(run):
    """Each command in the advice, with the very flags that it gives."""
    for name, flags in re.findall(rf"helmctl (\w+) {run.id}([^`;,]*)", next_action(run)):
        given = dict(re.findall(r"(?<!\[)--(\w+) (\S+)", flags))
        if name == "resume":
            yield name, (given.get("answer", ""),), {"usd": float(given.get("usd", 0))}
        else:
            yield name, {"approve": (given.get("commit"),), "revise": ("change it",), "cancel": ()}[name], {}


def by_the_advice(world):
    commands = [each for each in advised(world.run) if each[0] != "cancel"]
    if reason(world.run) in ("protected_path", "secret"):  # "undo that on the branch"
        world.write()
    assert commands, told(world)
    name, arguments, flags = commands[-1]
    world.person(name, *arguments, **flags)


def by_the_manual(choose):
    def answer(world):
        run = world.run
        approves = manual.APPROVE_ANSWERS & {each.code for each in run.hold.blockers[:1]}
        COMMANDS[choose(manual.ANSWERS.get(reason(run), {"approve" if approves else "resume"}))](world)

    return answer


def comes_to_an_end(world, answer):
    """Nothing new goes wrong, and the person does as told, but never cancels."""
    for _ in range(200):
        run = world.run
        if run.state in manual.ENDED or (reason(run) == "no_forge" and "git merge" in next_action(run)):
            return run.state != "cancelled"
        if not world.is_at_rest:
            world.tick()
            continue
        if reason(run) == "retargeted":
            world.pull = replace(world.pull, target="main")
        world.last_stop = reason(run)
        answer(world)
    return False


def test_the_walks_reach_every_stop_that_has_an_answer_of_its_own(worlds):
    reached = {reason(world.run) for world in worlds}
    like_another = {"budget_minutes", "too_large"}
    assert {
        *manual.ANSWERS,
        *manual.APPROVE_ANSWERS,
        "repairs_spent",
        "merge_queue",
    } - reached == like_another


def test_every_advised_command_is_accepted(worlds):
    for world in worlds:
        for name, arguments, flags in advised(world.run):
            try:
                world.calm().person(name, *arguments, **flags)
            except HelmError as refusal:
                pytest.fail(f"{name} is refused: {refusal.message}\n{told(world)}")


@pytest.mark.parametrize(
    "answer",
    [by_the_advice, by_the_manual(min), by_the_manual(max)],
    ids=["advice", "manual", "manual's other"],
)
def test_a_person_who_does_as_told_gets_the_change_merged(worlds, answer):
    stuck = [world for world in different(worlds) if not comes_to_an_end(world, answer)]
    if stuck:
        pytest.fail("\n\n".join({world.last_stop: told(world) for world in stuck}.values()))


def test_cancel_ends_any_run(worlds):
    for world in different(worlds):
        world.person("cancel")
        assert world.run.state in ("cancelled", "merged"), told(world)


def test_nothing_that_speaks_for_a_commit_outlives_it(worlds):
    for world in worlds:
        commit = world.run.candidate
        assert commit.head in world.approved or not (commit.approved or commit.outrun_accepted), told(world)
        assert {word.commit for word in (commit.proof, commit.verdict) if word} <= {commit.head}, told(world)


def test_helm_merges_only_what_was_proved_reviewed_and_where_asked_approved(worlds):
    merges = [world for world in worlds if world.story[-1:] == ("Helm merges",)]
    assert len(merges) > 10
    for world in merges:
        run = world.run
        assert run.candidate.proof.passed, told(world)
        assert not world.unanswered, told(world)
        assert run.candidate.verdict.commit == world.pull.head, told(world)
        assert "pinned" not in world.defects or all(pin.lifted for pin in run.pins), told(world)
        assert world.pull.state is PullState.MERGED or world.pull.in_queue
        needs_word = run.packet.merge == "ask" or world.policy.review.require == "person" or world.rewritten
        assert run.head in world.approved or not (needs_word or "flag" in world.defects), told(world)


def test_a_follow_up_is_never_skipped(worlds):
    for world in worlds:
        assert not (world.unheard and world.run.stage in ("testing", "prove", "pr", "review")), told(world)


@pytest.mark.parametrize("state", ["ready", "escalated", "paused"])
def test_with_no_forge_a_merge_by_hand_ends_a_run_that_stands_at_the_gate(tmp_path, state):
    project = repos.new_repo(tmp_path / "shop", {"cart.py": ""})
    head = repos.commit(project, {"cart.py": "merged by hand"})
    run = at_the_gate(state=state, project=str(project), head=head, pull=None, base="")
    storage.create(run)

    look(run.id)

    assert (storage.load(run.id).state, storage.load(run.id).merged_commit) == ("merged", head)
