"""Colleagues' comments, answers at the gate, and the pull request's text through repairs."""

from dataclasses import replace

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


def blockers(name="one"):
    return [each.code for each in storage.load(name).hold.blockers]


def test_a_hold_lasts_until_its_author_says_more_or_the_person_overrules_it(night, act):
    site = night.site
    create(site, "one", merge="ask")
    night.play("one")
    with act("a look reads nothing itself, and says what it has started"):
        site.comment(1, "I'll look tomorrow")
        assert "a model reads that now" in look("one")
        assert storage.load("one").published.readings == {}
    with act("an approval given before a hold was read does not overrule it"):
        control.approve("one")
        assert (night.play("one"), blockers()) == (["ready"], ["colleague_hold"])
        assert (look("one"), storage.load("one").state) == (None, "ready")
    with act("their next comment ends it"):
        site.comment(1, "Fix this")
        look("one")
        assert (night.play("one"), blockers()) == (["ready"], ["needs_approval"])
        assert storage.load("one").repairs == 1
    with act("a comment that was acted on counts again once it is edited"):
        [said] = [each for each in site.repository.pulls()[0].comments if each["body"] == "Fix this"]
        said["body"] = "Don't merge yet"
        look("one")
        night.play("one")
        assert "colleague_hold" in blockers()
    with act("the person overrules it"):
        control.approve("one")
        assert night.play("one") == ["merged"]


def test_an_answer_at_the_gate_reaches_an_agent_and_each_repair_keeps_the_text_true(night, act):
    site, forge = night.site, night.site.forge()

    def repaired(text):
        artifacts.save("one", "pr.md", text)
        site.comment(1, "Fix this")
        look("one")
        night.play("one")
        return forge.pull(1)

    create(site, "one", merge="ask")
    artifacts.save("one", "pr.md", "# Use a list\n\nA list, as @ann said.")
    night.play("one")
    with act("a repair rewrites the text"):
        pull = repaired("# Use a set\n\nA set.")
        assert (pull.title, pull.body[:6], night.visits["one", "pr"]) == ("Use a set", "A set.", 2)
    with act("a person's edit stays"):
        forge.update_pull(1, pull.title, f"Mine. {pull.body}\n\nBelow.")
        pull = repaired("# Use a dict\n\nA dict.")
        assert (pull.title, pull.body[:12], pull.body[-6:]) == ("Use a dict", "Mine. A set.", "Below.")
        assert "> A dict." in pull.body
    with act("an answer is heard before the merge"):
        control.approve("one")
        storage.apply("one", e.Escalated(Escalation("checks_timeout", "too slow")))
        control.resume("one", "Drop the slow test")
        assert night.play("one") == ["ready"]
        assert (night.visits["one", "implementation"], storage.load("one").repairs) == (4, 2)


def test_real_claude_code_reads_with_no_tools_and_falls_back_from_a_model_that_it_lacks(tmp_path, act):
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
    with act("each is read, and no answer is unsure"):
        assert [each.asks for each in work.run.published.readings.values()] == ["change", "hold", Asks.UNSURE]
        assert unread(said, work.run.published) == []
    with act("it asks the small model first, and has no tool"):
        assert "haiku" in asked[0].body["model"]
        assert {name for request in asked for name in request.tools} == {"StructuredOutput"}
    with act("its cost is counted"):
        [spent] = [each for each in usage(["stage"], run="shop-0001").by["stage"] if each.cost_usd]
        assert spent.name == "comments"
        assert work.run.spent.cost_usd == pytest.approx(spent.cost_usd, abs=1e-5)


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
