"""A run with no processes. The machine, the gate, the remedies and the commands are the real ones.

Each method under "Steps" gives only the events that the step of that name can give. Git, the agents and the
forge are a few fields. While `luck` is None, nothing new goes wrong, but what is wrong stays so.
"""

import contextlib
import copy
from dataclasses import dataclass, field, replace
from hashlib import sha1
from random import Random
from types import SimpleNamespace as Stub

from helm_tools.forge import model as forge
from helm_tools.policy.model import Policy
from helm_tools.proof.model import Evidence, Flag, FlagCode
from helm_tools.review.model import Criterion, Pin, Reproduction, Ruling
from helm_tools.run import budget, commands, control, gate, gate_facts, remedies
from helm_tools.run import events as e
from helm_tools.run.feedback import reading_of, unread
from helm_tools.run.machine import AFTER_CODE, Step, advance, next_step
from helm_tools.run.record import Asks, Escalation, Pull, Repair, Run
from helm_tools.run.state import ACTIVE, NEEDS_PERSON, SUPERVISED, State
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import WRITING_STAGES, Stage
from helm_tools.shared.stops import Remedy
from tests.support.records import BASE, PROOF, VERDICT

FLAG = Flag("tests_lost:test_a.py", FlagCode.TESTS_LOST, "a test is gone")
DEFECTS = ("flag", "no_evidence", "protected", "secret", "red", "conflict", "needs_fix", "unconvincing")
DEFECTS += ("pinned",)  # a reviewer's test fails on it
PINNED = Reproduction("test_b.py", "assert False", ("test_b.py::test",))


@dataclass
class World:
    run: Run
    policy: Policy
    luck: Random | None
    has_forge: bool = True
    rules: forge.Rules = field(default_factory=forge.Rules)
    # Or "silent": it is configured, and does not run for this change. Or a check is "held" or "cancelled".
    # Or the target is red, and the branch has "inherited" that, or Helm "broke" it.
    ci: str = "green"
    busy_target: bool = False  # it moves during every proof of the merged result
    just_proved: bool = False

    commits: int = 0
    tip: str = BASE  # of the worktree
    defects: frozenset = frozenset()  # of the tip
    target: str = BASE
    held: str = BASE  # the newest commit of the target that the tip holds
    rewritten: bool = False
    pull: forge.PullRequest | None = None
    feedback: tuple = ()
    unread: bool = False
    alive: bool = False  # its supervisor
    in_flight: tuple = ()  # events that the step in hand has yet to report

    approved: frozenset = frozenset()  # the commits that the person has approved
    unheard: bool = False  # the person has asked for a change, and no agent has begun on it
    unanswered: bool = False  # they answered a stop at the gate, and no agent has been told
    story: tuple = ()
    last_stop: str = ""

    def fork(self):
        return copy.copy(self)

    def calm(self):
        return replace(self, luck=None)

    def odds(self, chance):
        return self.luck is not None and self.luck.random() < chance

    def commit(self):
        self.commits += 1
        return sha1(b"%d" % self.commits).hexdigest()

    def write(self, also=None):
        self.tip, self.defects = self.commit(), frozenset(d for d in DEFECTS if self.odds(0.12) or d == also)
        return self.tip

    def apply(self, event):
        self.run, _ = advance(self.run, event)
        self.story += (f"{type(event).__name__}: {self.run.state} in {self.run.stage}",)

    def tick(self):
        """The step in hand reports one event, or the next step begins."""
        if self.in_flight:
            event, self.in_flight = self.in_flight[0], self.in_flight[1:]
            self.apply(event)
        elif self.run.state in SUPERVISED and not self.alive:
            self.apply(e.Revived())
        elif (step := next_step(self.run)) is Step.STOP:
            self.alive = False
            self.look()
        else:
            self.alive = True
            self.in_flight = tuple(self.mishap(step) or getattr(self, step)())

    @property
    def is_at_rest(self):
        return self.run.state not in ACTIVE and not self.in_flight

    # Steps

    def mishap(self, step):
        if step in (Step.ASK_FOR_SLOT, Step.SLEEP):
            return []
        if step in (Step.BUILD, Step.REVIEW) and (spent := budget.overspent(self.run, 0, dollars=True)):
            return [e.Escalated(spent)]
        if self.odds(0.02):
            code = self.luck.choice(["git_failed", "forge_login", "system", "auth"])
            return [e.Escalated(Escalation(code, "it failed", next_step="fix it"))]
        if self.odds(0.02):
            return [e.Waiting((Blocker("forge_down", "it is down", "Helm tries again"),), 1, 2)]
        return []

    def ask_for_slot(self):
        if self.run.packet.after and not (self.run.base or self.run.goes_alone):
            self.apply(e.Escalated(commands.prerequisite_cancelled(self.run.id, "shop-0000")))
        else:
            self.apply(e.Admitted())
        return []

    def sleep(self):
        return [e.Woke()]

    def prepare(self):
        return [e.Prepared()] if self.run.base else [e.Branched(BASE, BASE), e.Prepared()]

    def take_stock(self):
        moved = self.run.stage in AFTER_CODE and self.tip != self.run.head
        return [e.HeadMoved(self.tip, "by hand") if moved else e.StockTaken()]

    def build(self):
        run, stage = self.run, self.run.stage
        began = [
            e.StageStarted(stage, run.attempt),
            e.Spent(usd=8 * self.odds(0.1), author="claude-opus-4-1"),
        ]
        self.unread = self.unanswered = False
        self.unheard &= stage is not Stage.IMPLEMENTATION
        if self.odds(0.06):
            return [*began, e.Escalated(Escalation(self.luck.choice(["question", "agent"]), "Which?"))]
        if self.odds(0.1):
            return [*began, self.luck.choice([e.StageFailed(stage, "no"), e.Restarted("stalled", "silent")])]
        if stage in WRITING_STAGES and run.open_pins and self.odds(0.5):
            began.append(e.Disputed("it is wrong", (PINNED.path,)))
            return [*began, e.StageFinished(stage, self.write(also="pinned"))]
        repair = run.round.repair
        if stage is Stage.TESTING and run.open_pins and "pinned" in self.defects:
            self.write()
        if stage is Stage.IMPLEMENTATION and not (repair and not repair.needs_commit and self.odds(0.5)):
            self.write()
            self.held = (repair and repair.merge) or self.held
        return [*began, e.StageFinished(stage, self.tip if stage in WRITING_STAGES else run.head)]

    def proof(self):
        evidence = Evidence.NONE if "no_evidence" in self.defects else Evidence.RED_TO_GREEN
        flags = (FLAG,) * ("flag" in self.defects)
        return replace(PROOF, commit=self.run.head, passed=not self.odds(0.1), evidence=evidence, flags=flags)

    def prove(self):
        closes = (PINNED.path,) * ("pinned" not in self.defects)
        return [e.Proved(self.held, None if self.run.packet.untested else self.proof(), "trouble", closes)]

    def publish(self):
        run = self.run
        if not self.has_forge:
            return [e.Published(run.head, None)]
        if self.pull and self.pull.state is not forge.PullState.OPEN:
            return [remedies.of_pull(run, self.pull)]
        if "secret" in self.defects:
            return [e.Escalated(Escalation("secret", "not pushed", next_step="take it out of the commits"))]
        if self.odds(0.05):
            return [e.RepairStarted(Repair("the pre-push hook refused"))]
        opened = forge.PullRequest(1, "pull/1", forge.PullState.OPEN, "fix", "", "main", "", "", draft=True)
        self.pull = replace(self.pull or opened, head=run.head)
        return [e.Published(run.head, Pull(1, "pull/1"))]

    def review(self):
        self.unanswered = False
        if self.odds(0.1):
            return [e.StageFailed(Stage.REVIEW, "no verdict")]
        if self.run.disputed_pins:
            return [e.Ruled((Ruling(PINNED.path, not self.odds(0.3), "so"),))]
        verdict = replace(
            VERDICT, commit=self.run.head, models=VERDICT.models if self.odds(0.3) else ("gpt-5",)
        )
        if "needs_fix" in self.defects:
            verdict = replace(verdict, verdict="fix", criteria=(Criterion(False),))
        elif "unconvincing" in self.defects:
            verdict = replace(verdict, criteria=())
        objects = "pinned" in self.defects and not self.run.pins
        return [*[e.Pinned(Pin(PINNED, "it fails", self.run.head))] * objects, e.Reviewed(verdict)]

    def merge(self):
        run, pull, now = self.run, self.pull, (self.run.hold.waiting_since or 1)
        now += run.limits.checks_seconds * (run.state is State.WAITING)
        if pull:
            if event := remedies.of_pull(run, pull):
                return [event]
            if pull.head != run.head:
                self.tip = pull.head
                return [e.HeadMoved(pull.head, "someone else pushed", pushed=pull.head)]
            if run.published.announced != run.published.reviews or (pull.draft and run.candidate.approved):
                self.pull = replace(
                    pull, draft=pull.draft and bool(self.defects) and not run.candidate.approved
                )
                return [e.Announced()]
            if pull.in_queue and not self.odds(0.5):
                ended = {} if self.odds(0.5) else {"state": forge.PullState.MERGED}
                self.pull = replace(pull, in_queue=False, **ended)
                return []
            if event := remedies.of_merge_queue(run, pull, now):
                return [event]
        facts, self.just_proved = replace(self.facts(), just_proved=self.just_proved), False
        blockers = gate.merge_blockers(facts)
        match gate.remedy(blockers):
            case Remedy.READ:
                new = unread(self.feedback, run.published)
                readings = {each.id: reading_of(each, Asks(each.text)) for each in new}
                return [e.CommentsRead(readings, ("a",) * len(new))]
            case Remedy.UPDATE:
                self.tip, self.held = self.commit(), self.target
                return [e.HeadMoved(self.tip, "took in main", chased=True)]
            case Remedy.PROVE_MERGE:
                event = remedies.of_trial_merge(facts, self.proof())
                if not (self.busy_target and isinstance(event, e.MergeProved)):
                    return [event]
                self.target, self.just_proved = self.commit(), True
                return [event, e.Outrun()]
            case Remedy.MERGE:
                return [remedies.of_merge(facts, self.ask_to_merge(), "the forge", now)]
        return [remedies.of_blockers(facts, blockers, lambda check: "its log", now)]

    def ask_to_merge(self):
        if self.odds(0.3):
            outcomes = [forge.MergeOutcome.REFUSED, forge.MergeOutcome.TARGET_MOVED]
            return forge.MergeResult(self.luck.choice(outcomes))
        self.story += ("Helm merges",)
        if self.rules.merge_queue:
            self.pull = replace(self.pull, in_queue=True)
            return forge.MergeResult(forge.MergeOutcome.QUEUED)
        self.pull = replace(self.pull, state=forge.PullState.MERGED)
        return forge.MergeResult(forge.MergeOutcome.MERGED, self.commit())

    def facts(self):
        state = forge.CheckState.RUNNING if self.odds(0.3) else forge.CheckState.GREEN
        check = forge.Check("ci", forge.CheckState.RED if "red" in self.defects else state)
        if self.ci in ("held", "cancelled") and check.state is forge.CheckState.GREEN:
            check = replace(check, state=forge.CheckState(self.ci))
        checks = (check, *[forge.Check("docs", forge.CheckState.RED)] * (self.ci == "inherited"))
        mergeable = forge.Mergeable.CONFLICT if "conflict" in self.defects else forge.Mergeable.CLEAN
        return gate_facts.MergeFacts(
            run=self.run,
            target=self.target,
            holds_target=self.held == self.target,
            pull=self.pull
            and replace(
                self.pull, mergeable=mergeable if self.held != self.target else forge.Mergeable.CLEAN
            ),
            base_on_target=not self.rewritten,
            policy=self.policy,
            rules=self.rules,
            ci=forge.CI(expected=bool(self.pull))
            if self.ci == "silent" or not self.pull
            else forge.CI(checks),
            red_on_target=frozenset(["docs"]),
            target_red=Blocker("target_red", "main went red", "fix it")
            if self.pull and self.ci == "broke"
            else None,
            feedback=self.feedback,
            protected_changes=("LICENSE",) * ("protected" in self.defects),
            unread_message=self.unread,
        )

    def look(self):
        run, pull = self.run, self.pull
        if not (pull and run.published.pull and run.state in NEEDS_PERSON):
            return
        if pull.state is not forge.PullState.OPEN:
            self.apply(remedies.of_pull(run, pull))
        elif run.state is State.READY:
            blockers = gate.merge_blockers(self.facts())
            self.apply(remedies.of_a_later_look(blockers) if pull.head == run.head else e.Unsettled())

    # What happens around the run

    def disturb(self):
        run, pull = self.run, self.pull
        what = self.luck.choice(["crash", "edit", "target", "target", "rewrite", "chat", "comment", "pull"])
        self.story += (f"({what})",)
        match what:
            case "crash":
                self.alive, self.in_flight = False, ()
            case "edit" if run.state is State.PAUSED and run.base:
                self.write()
            case "target":
                self.target = self.commit()
            case "rewrite" if pull:
                self.rewritten = True
            case "chat":
                self.unread = True
            case "comment" if pull:
                text = self.luck.choice(list(Asks)).value
                self.feedback += (forge.Feedback(self.commit(), forge.FeedbackKind.COMMENT, "a", text, True),)
            case "pull" if pull and run.stage is Stage.MERGE:
                change = self.luck.choice([{"head": self.commit()}, {"draft": True}, {"target": "other"}])
                self.pull = replace(pull, **change)

    # The back end, as `control.py` sees it

    is_here = True

    def command(self, run, event):
        if isinstance(event, e.Approved):
            self.approved |= {event.commit}
        at_the_gate = run.stage is Stage.MERGE and not (run.hold.escalation and run.hold.escalation.feedback)
        self.unanswered |= at_the_gate and isinstance(event, e.Resumed) and bool(event.answer)
        self.unheard |= isinstance(event, e.Revised)
        self.apply(event)

    def halt(self, run, event):
        for each in (event, *self.in_flight):
            self.apply(each)
        self.alive, self.in_flight = False, ()
        if self.pull and (self.pull.in_queue or self.run.candidate.enqueued):
            self.pull = replace(self.pull, in_queue=False)
            self.apply(e.Dequeued())
        return self.run

    def is_supervised(self, run):
        return self.alive

    def environment_for(self, run, policy, *, anew):
        return run.environment if anew else None

    def person(self, command, *arguments, **flags):
        """Runs that function of `control.py`, which must be `connected`."""
        while self.in_flight and self.run.state not in ACTIVE:  # a command waits for a supervisor to leave
            self.tick()
        self.alive &= self.run.state in ACTIVE
        self.story += (f"> {command} {arguments} {flags}",)
        _addressed[:] = [self]
        getattr(control, command)(self.run.id, *arguments, **flags)


_addressed: list[World] = []


def connect(monkeypatch):
    """Gives `control.py` a world in place of the store and the processes. Its own checks all run."""

    def nothing(*_):
        return ()

    for name, stub in {
        "_in_hand": lambda *_: contextlib.nullcontext(_addressed[0].run),
        "backend": Stub(of=lambda run: _addressed[0]),
        "load_policy": lambda: _addressed[0].policy,
        "room": Stub(post=lambda *_, **__: [setattr(_addressed[0], "unread", True)]),
        "delivery": Stub(instructions=nothing),
        "fleet_copies": Stub(sync=nothing),
        "artifacts": Stub(take_edit=lambda *_: ""),
        "queue": Stub(dispatch=nothing),
    }.items():
        monkeypatch.setattr(control, name, stub)
