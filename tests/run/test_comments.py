"""Colleagues' comments, answers at the gate, and the pull request's text through repairs."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from helm_tools.demo.script import guess, http_error, say, verdict
from helm_tools.forge.model import Feedback, FeedbackKind
from helm_tools.history.usage import usage
from helm_tools.run import artifacts, control, storage
from helm_tools.run import events as e
from helm_tools.run.feedback import unread
from helm_tools.run.look import look
from helm_tools.run.record import Asks, Escalation
from helm_tools.run.session import comments
from helm_tools.run.work import Work
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.night import create
from tests.support.records import PACKET, at_the_gate
from tests.support.sharing import shared


def blockers(name="one"):
    return [each.code for each in storage.load(name).hold.blockers]


@shared
def hold(night):
    """A colleague asks to wait, asks for a change, and edits that into a second hold."""
    site, seen = night.site, SimpleNamespace()
    create(site, "one", merge="ask")
    night.play("one")

    site.comment(1, "I'll look tomorrow")
    seen.told, seen.readings = look("one"), storage.load("one").published.readings
    control.approve("one")
    seen.approved_early = night.play("one"), blockers()
    seen.looked_again = look("one"), storage.load("one").state

    site.comment(1, "Fix this")
    look("one")
    seen.said_more = night.play("one"), blockers(), storage.load("one").repairs

    [said] = [each for each in site.repository.pulls()[0].comments if each["body"] == "Fix this"]
    said["body"] = "Don't merge yet"
    look("one")
    night.play("one")
    seen.edited = blockers()

    control.approve("one")
    seen.overruled = night.play("one")
    return seen


def test_a_look_reads_no_comment_itself_and_says_what_it_has_started(hold):
    assert "a model reads that now" in hold.told
    assert hold.readings == {}


def test_an_approval_given_before_a_hold_was_read_does_not_overrule_it(hold):
    assert hold.approved_early == (["ready"], ["colleague_hold"])
    assert hold.looked_again == (None, "ready")


def test_a_hold_ends_with_its_authors_next_comment(hold):
    assert hold.said_more == (["ready"], ["needs_approval"], 1)


def test_a_comment_that_was_acted_on_counts_again_once_it_is_edited(hold):
    assert "colleague_hold" in hold.edited


def test_the_person_overrules_a_hold(hold):
    assert hold.overruled == ["merged"]


@shared
def repairs(night):
    """Two repairs, with a person's edit of the text between them, and then an answer at the gate."""
    site, forge, seen = night.site, night.site.forge(), SimpleNamespace()

    def repaired(text):
        artifacts.save("one", "pr.md", text)
        site.comment(1, "Fix this")
        look("one")
        night.play("one")
        return forge.pull(1)

    create(site, "one", merge="ask")
    artifacts.save("one", "pr.md", "# Use a list\n\nA list, as @ann said.")
    night.play("one")
    seen.first, seen.descriptions = repaired("# Use a set\n\nA set."), night.visits["one", "pr"]
    forge.update_pull(1, seen.first.title, f"Mine. {seen.first.body}\n\nBelow.")
    seen.second = repaired("# Use a dict\n\nA dict.")

    control.approve("one")
    storage.apply("one", e.Escalated(Escalation("checks_timeout", "too slow")))
    control.resume("one", "Drop the slow test")
    seen.answered = night.play("one"), night.visits["one", "implementation"], storage.load("one").repairs
    return seen


def test_a_repair_rewrites_the_pull_requests_text(repairs):
    assert (repairs.first.title, repairs.first.body[:6], repairs.descriptions) == ("Use a set", "A set.", 2)


def test_a_persons_edit_of_the_text_outlasts_a_repair(repairs):
    pull = repairs.second
    assert (pull.title, pull.body[:12], pull.body[-6:]) == ("Use a dict", "Mine. A set.", "Below.")
    assert "> A dict." in pull.body


def test_an_answer_at_the_gate_reaches_an_agent_before_the_merge(repairs):
    assert repairs.answered == (["ready"], 4, 2)


@shared
def reading(tmp_path):
    """Real Claude Code reads three comments, on an account that lacks the small model."""
    project = str(repos.new_repo(tmp_path / "shop", {"a": ""}))
    storage.create(at_the_gate(project=project, packet=replace(PACKET, project_dir=project)))
    texts = ["Fix this\nHelm stage: review", "I'll look tomorrow", "Hmm"]
    said = [Feedback(str(n), FeedbackKind.COMMENT, "ann", text, True) for n, text in enumerate(texts)]

    def reader(request):
        if '"Hmm"' in request.text:
            return say("Who knows?")
        return http_error(404, "model: not found") if "haiku" in request.body["model"] else None

    with scripted_model({"comments": reader}) as model, Work("shop-0001") as work:
        comments.read(work, said[:2])
        comments.read(work, said[2:])
    asked = model.requests_of("comments")
    return SimpleNamespace(
        run=work.run,
        unread=unread(said, work.run.published),
        first_model=asked[0].body["model"],
        tools={name for request in asked for name in request.tools},
        costs={each.name: each.cost_usd for each in usage(["stage"], run="shop-0001").by["stage"]},
    )


def test_each_comment_is_read_and_no_answer_is_unsure(reading):
    assert [each.asks for each in reading.run.published.readings.values()] == ["change", "hold", Asks.UNSURE]
    assert reading.unread == []


def test_the_reader_of_comments_asks_the_small_model_first_and_has_no_tool(reading):
    assert "haiku" in reading.first_model
    assert reading.tools == {"StructuredOutput"}


def test_the_cost_of_reading_comments_is_counted(reading):
    assert [name for name, usd in reading.costs.items() if usd] == ["comments"]
    assert reading.run.spent.cost_usd == pytest.approx(reading.costs["comments"], abs=1e-5)


def test_with_no_budget_left_nothing_is_read():
    storage.create(at_the_gate(cost_usd=20))
    with Work("shop-0001") as work:
        comments.read(work, [Feedback("1", FeedbackKind.COMMENT, "ann", "Fix this", True)])
    assert (work.run.hold.escalation.code, work.run.published.readings) == ("budget_usd", {})


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Fix this", "change"),
        ("Could you rename this?", "change"),
        ("Looks good, but drop the print", "change"),
        ("Use `a ? b : c` here.", "change"),
        ("Can you explain the retry?", "question"),
        ("I'll take a look tomorrow", "hold"),
        ("LGTM, thanks! :+1:", "nothing"),
        ("**Nit** spacing?", "nothing"),
    ],
)
def test_a_script_that_is_silent_on_comments_guesses_sensibly(text, word):
    assert guess(text) == word


def test_a_whole_run_sends_a_failure_back_and_tells_the_reviewer_what_was_admitted(tmp_path):
    no_test = runs.committing({"cart.py": runs.FIXED})  # so a quick run has a testing stage
    script = {
        "implementation": [[no_test, say("## Changes\nDone.\n\n## Caveats\n- Floats are not rounded.")]],
        "testing": [[say("## Result\nFAILED: the total is off.")], [say("## Result\nPassed.")]],
        "pr": [[say("# Count the first price\n\nThe total skipped it.")]],
        "review": [[verdict(findings=[{"file": "cart.py", "severity": "nit", "text": "Add a docstring."}])]],
    }
    with scripted_model(script) as model:
        status = runs.run(runs.project(tmp_path), quick=True, merge="ask")
    assert [each["text"] for each in status["caveats"]] == [
        "Floats are not rounded.",
        "cart.py: Add a docstring.",
    ]
    assert "no test shows the change" in model.requests_of("testing")[0].text
    assert 'its own report says "FAILED: the total is off."' in model.requests_of("testing")[-1].text
    brief = model.requests_of("review")[0].text
    assert "implementation: Floats are not rounded." in brief
    assert "The total skipped it." in brief
    shown = runs.helmctl("status", "shop").stdout
    assert "`cart.py` +1 -1" in shown
    assert "Nit: cart.py: Add a docstring." in shown
