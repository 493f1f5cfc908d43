"""The page in real Chromium, on stored records that no ordinary run would leave. Tests share one browser."""

import os
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from helm_tools.chat import room
from helm_tools.chat.model import THE_PERSON
from helm_tools.harness.model import Ending, Outcome, Window
from helm_tools.harness.routes import DEFAULT, note_outcome, resolve
from helm_tools.policy.model import Policy
from helm_tools.review.model import Pin, Reproduction
from helm_tools.run import artifacts
from helm_tools.run.folders import Folders
from helm_tools.run.record import Escalation, Pull
from helm_tools.run.state import State
from helm_tools.store import events
from helm_tools.store.db import query
from helm_tools.web.server import serving
from tests.support.records import HEAD, OTHER, VERDICT, changed
from tests.web.boards import ready, rewrite, stored, with_plan
from tests.web.browser import Tab

HOSTILE = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'


def test_each_view_says_when_it_is_empty(tab):
    tab.shows("No runs yet")
    assert "token" not in tab.page.url and tab.page.evaluate("document.cookie") == ""
    tab.check()
    tab.go("/runs/absent", 'There is no run "absent"')
    tab.go("/epics", "No epics yet")
    tab.go("/schedules", "No schedules yet")
    tab.go("/memory", "Nothing here")
    tab.go("/search", "No sessions yet")
    tab.go("/usage", "Nothing was spent")
    tab.go("/constructor", "The board has no such page")
    tab.was_refused(404)  # only now, as a page that has failed asks again at each change


def test_text_stays_text(tab):
    markdown = f"{HOSTILE}\n\n[go](javascript:window.ran=1) ![x](http://127.0.0.1:9/x.png)"
    stop = Escalation("question", HOSTILE, markdown, options=(HOSTILE,))
    fields = {"pull": Pull(1, "javascript:window.ran=1"), "verdict": replace(VERDICT, summary=HOSTILE)}
    fields["pins"] = (Pin(Reproduction(HOSTILE, HOSTILE), HOSTILE, OTHER, dispute=HOSTILE),)
    ready(
        "hostile", f"{HOSTILE}\n{markdown}", state=State.ESCALATED, escalation=stop, source=HOSTILE, **fields
    )
    events.append("hostile", "activity", HOSTILE + "w" * 300)
    room.post(THE_PERSON, HOSTILE, ["hostile"])
    artifacts.save("hostile", "findings.md", markdown)
    (Folders.of("hostile").logs / "a.html").write_text(HOSTILE)
    for place, part in [
        ("/", ".card h3"),
        ("/runs/hostile/artifacts", ".shelf .prose"),
        ("/runs/hostile/logs", ".log"),
        ("/search?q=onerror", ".excerpt"),
        ("/runs/hostile", ".chat"),
        ("/runs/hostile", ".pins"),
    ]:
        tab.go(place, "onerror")
        expect(tab.page.locator(part).first).to_contain_text("<img src=x onerror=")
        assert tab.page.locator("main :is(img, script, [href^=javascript])").count() == 0
    assert tab.page.evaluate("window.ran") is None
    tab.check()
    with pytest.raises(Exception, match="TrustedHTML"):
        tab.page.evaluate("text => document.body.innerHTML = text", HOSTILE)
    assert all("Trusted" in fault for fault in tab.faults)
    tab.faults.clear()


def test_an_update_loses_nothing(tab):
    page, run = tab.page, with_plan("typing")
    for number in range(320):
        events.append("typing", "activity", f"step {number}.")
    tab.go("/runs/typing", "step 319.")
    tab.press("Edit")
    page.get_by_label("The plan", exact=True).fill("My own plan")
    message, feed = page.get_by_label("Message", exact=True), page.get_by_role("group", name="Events")
    message.fill("half a sentence")
    message.evaluate("field => field.setSelectionRange(5, 6)")
    feed.evaluate("list => list.scrollTop = 120")
    page.evaluate("scrollTo(0, 300)")
    events.append("typing", "activity", "first news")
    tab.shows("first news")
    expect(message).to_be_focused()
    assert message.evaluate("f => f.value.slice(f.selectionStart, f.selectionEnd)") == "a"
    assert (page.evaluate("scrollY"), feed.evaluate("list => list.scrollTop")) == (300, 120)

    feed.locator("li span").first.evaluate("line => getSelection().selectAllChildren(line)")
    selected = page.evaluate("String(getSelection())")
    artifacts.save("typing", "plan.md", "A newer plan")
    events.append("typing", "activity", "second news")
    tab.shows("second news")
    tab.shows("The plan has changed since you began to edit")
    assert page.evaluate("String(getSelection())") == selected == "step 20."

    page.reload()
    expect(message).to_have_value("half a sentence")
    expect(page.get_by_label("The plan", exact=True)).to_have_value("My own plan")
    tab.press("Show earlier")
    tab.shows("step 0.")
    rewrite(changed(run, state=State.CANCELLED, escalation=None))
    expect(tab.region("Your edit of the plan")).to_contain_text("My own plan")
    expect(tab.region("Your message")).to_contain_text("half a sentence")


def test_approval_stays_with_the_commit_that_was_offered(tab):
    run, approve = ready("moving"), tab.page.get_by_role("button", name="Approve and merge")
    tab.go("/runs/moving", "Ready to merge")
    expect(approve).to_contain_text(HEAD[:7])
    rewrite(changed(run, head=OTHER))
    tab.shows(f"moved from {HEAD[:7]} to {OTHER[:7]}")
    expect(approve).to_have_count(0)
    tab.page.get_by_role("link", name=f"Look at {OTHER[:7]}").click()
    expect(approve).to_contain_text(OTHER[:7])


def test_a_run_of_the_fleet_says_where_it_is(tab):
    rewrite(
        stored("far", state=State.RUNNING), fleet={"worker": "second-box", "labels": ["gpu"], "origin": None}
    )
    tab.go("/", "fleet")
    expect(tab.region("Working")).to_contain_text("fleet")
    tab.go("/runs/far", "second-box")
    tab.go("/runs/far/logs", "Its logs are not here")
    tab.go("/runs/far/changes", "another machine")


def test_paging_and_the_keyboard(tab):
    page = tab.page
    ready("open")
    for number in range(30):
        stored(f"old-{number}", f"Old task {number}", state=State.MERGED, merged_commit=HEAD)
    tab.go("/", "Old task 29")
    tab.press("Show more (18)")
    expect(tab.region("Done").get_by_role("listitem")).to_have_count(30)
    page.keyboard.press("/")
    page.keyboard.type("old-17")
    expect(page.locator(".card")).to_have_count(1)
    for key in ("Escape", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Old task 17")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next run")
    tab.check()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.keyboard.press("b")
    tab.shows("Needs you")


def test_the_theme_outlives_a_reload(tab):
    page = tab.page
    tab.shows("No runs yet")
    colour = "getComputedStyle(document.documentElement).backgroundColor"
    light = page.evaluate(colour)
    tab.press("Theme: system")
    tab.press("Theme: light")
    page.reload()
    tab.shows("No runs yet")
    assert page.evaluate(colour) != light
    tab.press("Theme: dark")


def test_usage_shows_the_headroom(tab):
    told = Outcome(Ending.FINISHED, windows=(Window("five_hour", 88, time.time() + 7300),))
    note_outcome(resolve(Policy(), DEFAULT, os.environ), told)
    tab.go("/usage", "12% left")
    tab.check()


def test_a_changed_log_names_the_entry(tab):
    stored("audited")
    for number in range(4):
        events.append("audited", "activity", f"step {number}.")
    query("UPDATE events SET text = 'edited' WHERE id = 3")
    tab.go("/audit", "The log was changed")
    tab.shows("ntry 3")


def test_a_wrong_link_shows_nothing_and_a_readers_offers_no_action(browser, access):
    ready("moving")
    tab = Tab(browser, access.link("wrong"))
    tab.shows("Open the link that helmctl serve printed")
    tab.page.goto(f"{access.link(access.reader)}#/runs/moving")
    tab.shows("Ready to merge")
    tab.was_refused(401)
    expect(tab.page.get_by_role("banner")).to_contain_text("Read-only")
    assert tab.page.locator("main :is(textarea, button:not(.small))").count() == 0
    assert tab.page.get_by_role("link", name="New run").count() == 0 and tab.faults == []
    tab.page.close()


def test_the_server_goes_and_comes_back(browser):
    ready("waiting")
    with serving(port=0) as first:
        tab = Tab(browser, first.link(first.owner))
        tab.shows("Needs you")
    expect(tab.page.get_by_role("banner")).to_contain_text("Offline")
    with serving(port=first.port) as access:
        tab.shows("Open the link that helmctl serve printed")
        tab.page.goto(access.link(access.owner))
        tab.shows("Needs you")
        tab.page.close()
