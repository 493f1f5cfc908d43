"""Buttons, and the decisions that they stand for, in real Chromium on stored records."""

import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from helm_tools.chat import delivery
from helm_tools.intake.schedules import control as schedules
from helm_tools.intake.schedules.timing import read_timing
from helm_tools.intake.schedules.view import all_schedules
from helm_tools.memory import editing, entries
from helm_tools.memory.model import Note
from helm_tools.memory.scope import Scope
from helm_tools.proof.model import Lint, Probed, ProbeResult, Survivor
from helm_tools.review.model import Criterion, Finding, Pin, Reproduction
from helm_tools.run import artifacts, registry, storage
from helm_tools.run.record import Caveat, Escalation, Landed
from helm_tools.run.reports import question_options
from helm_tools.run.state import State
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import Stage
from helm_tools.web import members
from tests.support import repos, runs
from tests.support.forges import OWNER, project_on
from tests.support.played import Played
from tests.support.records import HEAD, OTHER, PACKET, PROOF, VERDICT, changed
from tests.web.boards import NEEDS_APPROVAL, ready, rewrite, stored, with_plan
from tests.web.browser import DESKTOP, PHONE, Tab
from tests.web.test_members import TEAM, set_members
from tests.web.test_secrets import TEMPLATE, TOKEN


def slow_double_click(tab, button):
    """The first click has done its work, and the page has changed, before the second lands."""
    button.click()
    tab.page.get_by_role("status").filter(has_text=".").first.wait_for()
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)


def test_a_double_click_acts_once(tab, tmp_path):
    for text in ("Cents are whole", "Tabs are wide"):
        editing.add(Scope(), Note(text))
    packet = replace(PACKET, project_dir=str(runs.project(tmp_path)))
    schedules.add(packet, *read_timing(time.time(), cron="0 3 * * 1", zone="UTC"))
    posted = tab.posts()
    tab.go("/memory?project=-", "Tabs are wide")
    slow_double_click(tab, tab.button("Retire").first)
    tab.go("/schedules", "on Monday")
    slow_double_click(tab, tab.button("Pause"))
    expect(tab.beside("Resume")).to_contain_text("Paused.")
    expect(tab.button("Resume")).to_have_accessible_description(
        "Spends money each time that it starts a run."
    )
    assert (len(entries.visible(Scope())), all_schedules()[0].state, len(posted)) == (1, "paused", 2)

    tab.button("Resume").evaluate("button => { button.click(); button.click(); }")
    expect(tab.beside("Pause")).to_contain_text("Resumed.")
    assert len(posted) == 3


def test_on_a_phone_an_error_is_in_view_beside_its_button_or_floats_if_that_has_gone(tab):
    page, run = tab.page, ready("one")
    page.set_viewport_size(PHONE)
    tab.go("/runs/one", "Ready to merge")
    page.get_by_label("Message", exact=True).fill("x" * 4001)
    tab.press("Leave a note")
    error = tab.beside("Leave a note").get_by_role("alert")
    expect(error).to_contain_text("The note has 4,001 characters")
    expect(error).to_be_in_viewport(ratio=0.99)
    tab.was_refused(400)

    def cancelled_meanwhile(route):
        rewrite(changed(run, state=State.CANCELLED, blockers=()))
        route.continue_()

    page.route("**/approve", cancelled_meanwhile)
    tab.press("Approve and merge")
    expect(page.locator(".stray")).to_contain_text("already cancelled")
    expect(page.locator(".stray")).to_be_in_viewport(ratio=1)
    tab.was_refused(409)


def test_chat_in_a_ready_run_asks_whether_it_is_a_note_or_a_change(tab, no_supervisor, monkeypatch):
    monkeypatch.setattr("helm_tools.web.actions.refresh", lambda _: None)  # a stored run has no forge
    ready("one", cost_usd=1.5)
    tab.go("/runs/one", "Is it a note, or a change?")
    message = tab.page.get_by_label("Message", exact=True)
    message.fill("Looks good")
    tab.page.keyboard.press("Control+Enter")
    expect(tab.beside("Leave a note")).to_contain_text("Noted.")
    expect(tab.region("Chat").get_by_role("listitem")).to_contain_text("Looks good")
    assert storage.load("one").state == "ready" and not delivery.instructions("one")

    expect(tab.button("Send it as a change")).to_have_accessible_description(
        "Spends money, up to $18.50 more."
    )
    message.fill("Rename it")
    tab.press("Send it as a change")
    expect(tab.region("Task")).to_contain_text("Rename it")
    assert storage.load("one").stage == "implementation"


def test_an_escalation_shows_whole_and_offers_its_options(tab, no_supervisor):
    report = (
        "## Escalation\nThe key is missing.\n\n1. I looked in `.env`\n2. I looked in CI\n\n"
        "### Options\n- Use the sandbox:\n  ```\n  export PAY=sandbox\n  ```\n- Skip the test\n\n"
        "### Risk\n- Fees"
    )
    stop = Escalation("agent", "testing cannot go on", report, options=tuple(question_options(report)))
    stored("one", state=State.ESCALATED, stage=Stage.TESTING, escalation=stop)
    tab.go("/runs/one", "The key is missing.")
    expect(tab.page.locator(".question li")).to_have_text(["I looked in .env", "I looked in CI", "Fees"])
    expect(tab.page.get_by_role("radio")).to_have_count(2)
    tab.page.get_by_label("export PAY=sandbox").check()
    tab.check()
    tab.press("Send the answer")
    expect(tab.region("Task")).to_contain_text("export PAY=sandbox")


def test_a_ready_run_opens_on_its_approval_and_its_diff_has_each_remark_on_its_line(
    tab, tmp_path, no_supervisor, monkeypatch
):
    monkeypatch.setattr("helm_tools.web.actions.refresh", lambda _: None)
    page, checkout = tab.page, repos.new_repo(tmp_path / "shop", {"fee.py": "OLD = 1\n"})
    base = repos.git(checkout, "rev-parse", "HEAD")
    head = repos.commit(
        checkout, {"fee.py": "def fee(days):\n    return days > 30\n", "Cargo.lock": "pinned\n"}
    )
    proof = replace(
        PROOF,
        commit=head,
        lint=(Lint("ruff check", True),),
        functions=(Probed("fee.py", "fee", ProbeResult.CHECKED),),
        survivors=(Survivor("fee.py", 2, "> became <="),),
    )
    nits = (Finding("fee.py", 1, "nit", "Name the unit."), Finding("README.md", 7, "nit", "Mention it."))
    verdict = replace(
        VERDICT, commit=head, findings=nits, criteria=(Criterion(True, "", ("t_a",), ("t_a",)),)
    )
    pin = Pin(Reproduction("test_zero.py", "assert 0"), "Zero days crash it.", OTHER, passed_on=head)
    judged = {
        "proof": proof,
        "verdict": verdict,
        "pins": (pin,),
        "caveats": (Caveat(Stage.TESTING, "<b>Slow"),),
    }
    run = ready("one", project=str(checkout), base=base, head=head, **judged)
    tab.go("/runs/one", "4 doubts")
    for region, text in [
        ("Criteria and their tests", "t_a: failed before"),
        ("What Helm checked", "ruff check passed"),
        ("What Helm checked", "Tests check 1 of 1 changed function: fee"),
        ("Pinned objections", "Passes now Zero days crash it."),
        ("Doubts", "Testing: <b>Slow"),
        ("What it needs", f"holds for {head[:7]} only"),
    ]:
        expect(tab.region(region)).to_contain_text(text)

    page.get_by_role("link", name="See the changes").click()
    expect(page.locator("tr:has-text('def fee') + tr")).to_contain_text("Name the unit.")
    expect(page.locator("tr:has-text('days > 30') + tr")).to_contain_text("> became <=")
    expect(page.locator(".mark").first).to_contain_text("README.md:7")
    expect(page.locator(".code .keyword")).to_have_text(["def", "return"])
    expect(page.get_by_text("pinned", exact=True)).to_have_count(0)
    page.locator("summary", has_text="Cargo.lock").click()
    expect(page.get_by_text("pinned", exact=True)).to_be_visible()
    for line, text in (("removed line 1", "Keep this"), ("line 2", "Use 31")):
        tab.press(f"Comment on {line}")
        page.keyboard.type(text)
    tab.check()

    rewrite(changed(run, head=repos.commit(checkout, {"fee.py": "NEW = 2\n"})))
    tab.shows("Your unsent comment on line 2 of fee.py")
    expect(page.locator(".mark")).to_have_count(0)
    tab.button("Send 2 comments as a follow-up").first.click()
    expect(page.get_by_role("textbox")).to_have_count(0)
    assert storage.load("one").instructions == (
        f"On removed line 1 of fee.py, at {head[:7]}:\n> OLD = 1\n\nKeep this\n\n"
        f"On line 2 of fee.py, at {head[:7]}:\n> return days > 30\n\nUse 31",
    )


def test_a_stacked_run_names_the_task_below_it_and_says_once_it_is_approved(tab):
    ready("lower", "Trim names")
    below = Blocker("below", "it is stacked on lower (ready), which must merge first", "helmctl status lower")
    run = ready("upper", "Greet by name", blockers=(below, NEEDS_APPROVAL))
    rewrite(run, below=["lower"])
    tab.go("/runs/upper", "It is stacked on Trim names (ready)")
    expect(tab.button("Approve")).to_have_text(f"Approve {HEAD[:7]}")
    rewrite(changed(run, blockers=(below,)), below=["lower"], approved_by="ben")
    expect(tab.region("What it needs")).to_contain_text("Approved by ben")
    tab.go("/", "it is stacked on “Trim names”")
    expect(tab.page.locator(".card", has_text="Greet by name").locator(".pill, .call")).to_have_text(
        ["Approved"]
    )


def test_an_approval_says_first_that_it_may_lead_to_a_paid_repair(tab):
    ready("one", blockers=(NEEDS_APPROVAL, Blocker("target_moved", "main has moved", "Helm proves it first")))
    tab.go("/runs/one", "Ready to merge")
    expect(tab.beside("Approve and merge")).to_contain_text("That spends money, up to $20.00 more.")


def test_a_run_that_has_a_revert_links_to_it_and_offers_no_second(tab):
    stored("done", state=State.MERGED, merged_commit=HEAD)
    undo = ready("undo", reverts=Landed("done", OTHER, HEAD))
    tab.go("/runs/done", "A revert of this change is open: undo")
    assert tab.button("Revert").count() == 0
    rewrite(changed(undo, state=State.CANCELLED, blockers=()))
    expect(tab.button("Revert")).to_be_visible()


def test_a_result_does_not_outlast_the_next_action(tab, no_supervisor):
    stored("one")
    tab.go("/runs/one", "Paused")
    tab.press("Resume")
    expect(tab.page.locator(".toast")).to_have_text("Resumed.")
    tab.press("Pause")
    tab.button("Resume").wait_for()
    assert "Resumed." not in tab.page.locator("#app").inner_text()


def test_the_page_hides_a_secret_and_saves_an_edited_plan_as_typed(tab, no_supervisor):
    rewrite(with_plan("one", f"Connect to {TEMPLATE}"), task=f"Use {TOKEN}")
    tab.go("/runs/one", f"Connect to {TEMPLATE}")
    expect(tab.page).to_have_title("Plan to approve: Use [redacted] · Helm")
    tab.press("Edit")
    editor = tab.page.get_by_label("The plan", exact=True)
    editor.fill(f"{editor.input_value().strip()} with {TOKEN}")
    tab.press("Approve the edited plan")
    expect(tab.page.locator(".toast")).to_have_text("The plan is approved.")
    assert artifacts.read("one", "plan.md").strip() == f"Connect to {TEMPLATE} with {TOKEN}"
    assert TOKEN not in tab.page.content()


def test_a_member_sees_their_name_and_only_the_buttons_of_their_role(browser, access):
    set_members(TEAM)
    ready("one")
    stored("done", state=State.MERGED, merged_commit=HEAD)
    tab = Tab(browser, f"{access.link(members.renew_link('ben')[0])}#/runs/one")
    expect(tab.page.get_by_role("banner")).to_contain_text("Signed in as ben · can steer")
    expect(tab.button("Leave a note")).to_be_visible()
    assert tab.button("Approve").count() == tab.page.get_by_role("link", name="Search").count() == 0
    tab.shows("A member whose role is “approve” can merge it")
    tab.check()
    tab.go("/runs/done", "Merged as")
    assert tab.button("Revert").count() == 0
    set_members(TEAM | {"ben": "approve"})
    expect(tab.button("Revert")).to_be_visible()
    tab.page.close()


def test_a_squash_merge_on_real_gitea_from_a_phone_and_its_revert_from_a_desktop(tab, tmp_path):
    """Functions stand in for the agents. From the approval on, all is real."""

    def approve_at(size, run_id):
        expect(tab.region("What Helm checked")).to_contain_text("Helm ran the suite")
        tab.check()
        tab.page.set_viewport_size(size)
        tab.press("Approve and merge")
        merged = runs.reaches(run_id, "merged")["merged_commit"]
        tab.shows(f"Merged as{merged[:7]}")
        assert site.tip("main") == merged
        return site.call(OWNER, "GET", f"/git/commits/{merged}")["parents"]

    with project_on("gitea", tmp_path, {"a.py": "old\n"}) as site:
        before = site.tip("main")
        with pytest.MonkeyPatch.context() as patch:
            run = Played(site, patch).run({"a.py": "new\n"}, {"b.py": "more\n"}, merge="ask")
        tab.go(f"/runs/{run.id}", "Ready to merge")
        expect(tab.page.get_by_role("link", name="Pull request")).to_have_attribute(
            "href", f"{site.url}/pulls/1"
        )
        assert [parent["sha"] for parent in approve_at(PHONE, run.id)] == [before]
        assert (site.read("main", "a.py"), site.read("main", "b.py")) == ("new\n", "more\n")

        tab.page.set_viewport_size(DESKTOP)
        tab.press("Revert…")
        tab.press("Prepare the revert")
        tab.shows(f"reverts {run.id}")
        assert len(approve_at(DESKTOP, registry.find("fix-1-revert"))) == 1
        assert (site.read("main", "a.py"), site.read("main", "b.py")) == ("old\n", None)
        assert [pull.state for pull in site.pulls()] == ["merged", "merged"]
