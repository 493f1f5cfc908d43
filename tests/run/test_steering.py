"""Chat, handoffs and taking over, in whole runs with real Claude Code. Only the model is scripted."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

from helm_tools.chat import delivery
from helm_tools.chat.model import THE_PERSON
from helm_tools.chat.room import post
from helm_tools.chat.seats import seat_named
from helm_tools.demo.script import bash, hang, say, served, tool, verdict, write
from tests.support import runs
from tests.support.joining import JOIN, claude
from tests.support.model import Heard, scripted_model
from tests.support.programs import helmctl
from tests.support.runs import CHANGED, FIX, committing, until
from tests.support.sharing import shared

ORDER = 'Keep `old_api()` & $HOME <b>\n  "as" it\'s é😀'
LONG_ORDER = "Mind the rounding. " * 400
IN_FORCE = ("no new dependency", ORDER, "Sent as the context fills")
GIVES_UP = say("## Escalation\nThat is all.")


def posting(text, then, sender=None):
    """The message is posted while the model is thinking."""

    def step(request):
        post(seat_named(sender) if sender else THE_PERSON, text, ["count-first"])
        return then

    return step


def turns(model, stage, visit=0):
    return [request for request in model.requests_of(stage) if request.visit == visit]


def kill_and_resume(run_id):
    os.kill(runs.status(run_id)["supervisor_pid"], signal.SIGKILL)
    runs.reaches(run_id, "interrupted")
    assert f"{run_id} (interrupted)" in helmctl("statusline").stdout
    return helmctl("resume", run_id, "--json")


@shared
def talk(tmp_path, webhook):
    """Two runs, a joined session and the person talk, and the first run crashes once."""
    seen = SimpleNamespace()
    checkout = runs.project(tmp_path)
    runs.set_policy(notify=[webhook.address])
    pipe, others_spoke, second_spoke = tmp_path / "pipe", threading.Event(), threading.Event()
    os.mkfifo(pipe)
    first_script = {
        "implementation": [
            [
                FIX,
                bash(f"cat {pipe}"),
                bash("helmctl chat post --to person 'The total was \"wrong\" since 2019'"),
                hang(others_spoke, bash("true")),
                posting("Sent just before the stop", CHANGED),
                posting("Sent just before the crash", bash("echo last")),
                hang(),
            ],
            [CHANGED],
            [committing({"NEWS": "The first price counts.\n"}), CHANGED],
        ],
        "review": [[posting("Also write the NEWS", verdict())], [verdict()]],
    }
    tell = bash("helmctl chat post --to count-first --to designer 'I am in cart.py too'")
    second_script = {"implementation": [[write("cart.py", "mine = 1\n"), tell, GIVES_UP]]}
    designer_steps = [JOIN, hang(second_spoke, bash("helmctl chat post '@count-first use cents'"))]

    with scripted_model(first_script) as first:
        run_id = runs.run(checkout, "--detach")["id"]
        until(lambda: len(turns(first, "implementation")) == 2)
        with pipe.open("w") as call_in_progress:
            seen.posted = runs.ask("chat", "post", "--to", "shop", "-", stdin=ORDER)
            call_in_progress.write("the tool's own output\n")
        until(lambda: len(turns(first, "implementation")) == 4)

        with (
            scripted_model(second_script | {"plain": [designer_steps]}) as others,
            claude(checkout) as session,
        ):
            until(lambda: seat_named("designer"))
            second_id = runs.run(checkout, quick=True, branch_name="second", code=3)["id"]
            second_spoke.set()
            assert session.wait(200) == 0
        seen.status_line = helmctl("statusline").stdout
        others_spoke.set()

        until(lambda: len(turns(first, "implementation")) == 7)
        seen.undelivered = [each.text for each in delivery.undelivered(run_id)]
        status = json.loads(kill_and_resume(run_id).stdout)

    assert status["state"] == "merged", runs.all_logs()
    until(lambda: len(webhook.received) >= 3)
    return SimpleNamespace(
        **vars(seen),
        first_id=run_id,
        second_id=second_id,
        first=Heard(first),
        others=Heard(others),
        told=[request.news for request in turns(first, "implementation")],
        merged_news=runs.on_target(checkout, "NEWS"),
        chat=runs.ask("chat", "read"),
        claims=runs.ask("claim", "list", "--dir", checkout),
        titles=[each["title"] for each in webhook.received],
        news=[runs.ask("news"), runs.ask("news")],
    )


def test_a_message_waits_for_the_call_in_progress_and_arrives_once_with_its_result(talk):
    assert talk.posted["delivered"] is False
    assert ORDER in talk.told[2] and "the tool's own output" in talk.told[2]
    assert turns(talk.first, "implementation")[-1].text.count(ORDER) == 1


def test_other_agents_messages_arrive_in_order_as_advice(talk):
    told = talk.told[4]
    assert f"from {talk.second_id}, another agent: advice" in told and "from designer, another" in told
    assert told.index("I am in cart.py too") < told.index("use cents")


def test_a_message_sent_just_before_a_stage_stops_reaches_it(talk):
    assert "Sent just before the stop" in talk.told[5]


def test_each_message_outlives_a_crash_once(talk):
    assert talk.undelivered == ["Sent just before the crash"]
    after_the_crash = turns(talk.first, "implementation", 1)[0].text
    kept = (ORDER, "Sent just before the stop", "Sent just before the crash", "use cents")
    assert [after_the_crash.count(text) for text in kept] == [1, 1, 1, 1]


def test_later_stages_get_the_persons_messages_and_no_agents(talk):
    testing, review = (talk.first.requests_of(stage)[0].text for stage in ("testing", "review"))
    assert all(line in review for line in ORDER.splitlines())
    assert "use cents" not in testing + review


def test_a_message_during_the_review_is_acted_on_before_the_merge(talk):
    assert "Also write the NEWS" in turns(talk.first, "implementation", 2)[0].text
    assert talk.merged_news == "The first price counts.\n"
    assert all(message["delivered"] for message in talk.chat if message["sender"] == "person")


def test_a_run_hears_of_anothers_claim_which_ends_with_that_run(talk):
    assert f"{talk.first_id} has cart.py until" in talk.others.requests_of("implementation")[1].news
    assert talk.claims == []


def test_a_joined_session_hears_from_a_run(talk):
    assert "I am in cart.py too" in talk.others.requests_of("plain")[2].news


def test_the_status_line_names_what_needs_the_person_and_what_works(talk):
    assert talk.status_line == (
        f"Helm · 1 needs you: {talk.second_id} (escalated) · 1 working: {talk.first_id} (implementation)\n"
    )


def test_a_message_an_escalation_and_a_merge_each_notify_once(talk):
    first, second = talk.first_id, talk.second_id
    assert sorted(talk.titles) == sorted(
        [f"Helm: {first} has a message for you", f"Helm: {second} needs you", f"Helm: {first} merged"]
    )


def test_news_is_told_in_order_and_once(talk):
    news, again = talk.news
    assert [each["state"] for each in news] == ["message", "escalated", "merged"]
    assert "says: \"The total was 'wrong' since 2019\"" in news[0]["text"]
    assert again == []


def handoff(next_action):
    return f"DONE: the fix is committed\nREMAINING: the report\nNEXT: {next_action}"


@shared
def compacted(tmp_path, monkeypatch):
    """A stage goes through three compactions and a crash."""
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "100000")

    def fills_the_context(step):
        return served(step, input_tokens=150_000)

    def read_the_brief(request):
        return tool("Read", file_path=re.search(r"brief again, now: (.*)", request.text)[1])

    script = {
        "summary": [
            [say("<summary>DONE: much\nREMAINING:\nNEXT:</summary>")],
            [say(f"<analysis>Musings.</analysis><summary>{handoff('count the cents')}</summary>")],
            [say("<summary>The work goes on.</summary>")],
        ],
        "implementation": [
            [
                posting(ORDER, FIX),
                posting("Sent as the context fills", fills_the_context(bash("true"))),
                bash("touch too-early"),
                say("DONE:\nREMAINING:\nNEXT:"),
                say(handoff("run the suite")),
                posting(LONG_ORDER, bash("echo on")),
                fills_the_context(bash("echo full")),
                bash("touch too-early"),
                read_the_brief,
                hang(),
            ],
            [
                bash("true"),
                fills_the_context(bash("true")),
                read_the_brief,
                bash("true"),
                say(handoff("report")),
                say("All in place."),
            ],
        ],
        "testing": [[GIVES_UP]],
    }

    with scripted_model(script) as model:
        status = runs.run(runs.project(tmp_path), "--detach")
        until(lambda: len(turns(model, "implementation")) == 10)
        assert kill_and_resume(status["id"]).returncode == 3

    return SimpleNamespace(
        model=Heard(model),
        turns=turns(Heard(model), "implementation"),
        called_too_early=Path(status["worktree"], "too-early").exists(),
        report=Path(status["artifacts_dir"], "implementation.md").read_text(),
    )


def test_a_compaction_is_asked_for_a_handoff(compacted):
    assert "NEXT: the very next action" in compacted.model.requests_of("summary")[0].news


def test_a_new_context_gets_the_brief_and_the_messages_again(compacted):
    text = compacted.turns[2].text
    assert "git add -A" not in text
    assert all(each in text.partition("Helm stage: implementation")[2] for each in IN_FORCE)


def test_calls_are_held_back_until_the_handoff_is_whole(compacted):
    assert "The handoff has nothing under REMAINING, NEXT" in compacted.turns[3].news
    assert "The handoff has nothing under DONE, REMAINING, NEXT" in compacted.turns[4].news
    assert "Helm has saved the handoff" in compacted.turns[5].news
    assert not compacted.called_too_early


def test_a_new_context_gets_only_the_latest_handoff(compacted):
    assert "NEXT: count the cents" in compacted.turns[7].text
    assert "run the suite" not in compacted.turns[7].text


def test_a_brief_that_is_too_long_must_be_read_from_its_file(compacted):
    assert all(text in compacted.turns[7].text for text in IN_FORCE)
    assert LONG_ORDER not in compacted.turns[7].text
    assert "Read your whole brief first" in compacted.turns[8].news
    assert LONG_ORDER.strip() in compacted.turns[9].news


def test_after_a_crash_the_stage_starts_from_its_handoff(compacted):
    brief = turns(compacted.model, "implementation", 1)[0].text
    assert "> NEXT: count the cents" in brief and "Musings" not in brief


def test_a_handoff_is_no_report_and_does_not_reach_the_next_stage(compacted):
    assert compacted.report == "All in place.\n"
    assert "count the cents" not in compacted.model.requests_of("testing")[0].text


@shared
def takeover(act, tmp_path, terminal, monkeypatch):
    """The person takes a run over in tmux: first with Claude Code, then with a shell."""
    seen = SimpleNamespace()
    monkeypatch.setenv("SHELL", "/bin/sh")
    checkout = runs.project(tmp_path)
    script = {"implementation": [[hang()], [FIX, CHANGED]], "plain": [[say("I know this run.")]]}
    attach = f"{shlex.quote(sys.executable)} -m helm_tools attach shop"

    with scripted_model(script) as model:
        env = {"DATABASE": "db-${HELMCTL_RUN}"}
        run_id = runs.run(checkout, "--detach", quick=True, merge="ask", env=env)["id"]
        until(lambda: model.requests_of("implementation"))
        seen.refused = [helmctl("attach", "shop", *flags) for flags in ([], ["--pane"])]
        seen.after_refusals = runs.status(run_id)["state"]

        with act("attach --pane opens Claude Code"):
            onboarded = {
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": ["dummy"]},
                "projects": {runs.status(run_id)["worktree"]: {"hasTrustDialogAccepted": True}},
            }
            (Path.home() / ".claude.json").write_text(json.dumps(onboarded))
            terminal.tmux("new-session", "-d", "-x", "240", "-y", "50", "-c", tmp_path, "/bin/sh")
            terminal.type(f"{attach} --pane")
            terminal.see("Claude Code")
            terminal.see("shift+tab")
            terminal.type("Where am I?")
            terminal.see("I know this run.")
            [asked] = model.requests_of("plain")
            seen.attached, seen.system, seen.asked = runs.status(run_id), asked.system, asked.text
            terminal.tmux("kill-pane")

        seen.ready = runs.ask("resume", "shop")
        seen.next_brief = turns(model, "implementation", 1)[0].text

        with act("attach --shell opens a shell, and says how to go on"):
            terminal.type(f"clear; {attach} --shell")
            runs.reaches(run_id, "paused")
            terminal.type("echo $DATABASE > by-hand; exit")
            terminal.see(f"Next: helmctl resume {run_id}")
        seen.again = runs.ask("resume", "shop")

    shown = ["git", "show", f"{seen.again['head']}:by-hand"]
    seen.by_hand = subprocess.run(shown, cwd=checkout, capture_output=True, text=True).stdout
    return seen


def test_attach_with_no_terminal_is_refused_and_pauses_nothing(takeover):
    plain, pane = takeover.refused
    assert (plain.returncode, pane.returncode, takeover.after_refusals) == (2, 2, "running")
    assert "needs a terminal" in plain.stderr and "needs tmux" in pane.stderr


def test_attach_pauses_the_run_and_briefs_claude_code(takeover):
    status, system = takeover.attached, takeover.system
    assert status["state"] == "paused"
    assert f"helmctl resume {status['id']}" in system and "no new dependency" in system
    assert status["worktree"] in system + takeover.asked


def test_the_stage_hears_that_the_person_has_worked_here(takeover):
    assert "The person has worked here" in takeover.next_brief


def test_the_attached_shell_has_the_packets_variables(takeover):
    assert takeover.by_hand == f"db-{takeover.again['id']}\n"


def test_what_the_person_changed_is_proved_and_reviewed(takeover):
    ready, again = takeover.ready, takeover.again
    assert (ready["state"], again["state"]) == ("ready", "ready")
    assert ready["head"] != again["head"] == again["proof"]["commit"] == again["verdict"]["commit"]
