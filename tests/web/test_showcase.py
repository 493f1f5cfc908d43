"""Every action, from real Chromium, on the real runs of `helmctl demo --web`. Only the model is scripted.

The runs and the browser are dear, so the checks are subtests of one test.
"""

import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import repos, runs
from tests.web.boards import Client, started
from tests.web.browser import Tab, chromium

AT_FIRST = {
    "validate-email": "merged",
    "round-tax": "escalated",
    "export-csv": "escalated",
    "count-items": "ready",
    "tidy-fees": "escalated",
    "bulk-discount": "escalated",
    "suggest-domains": "running",
    "trim-names": "ready",
    "greet-by-name": "ready",
    "print-totals": "queued",
}


class Show:
    def __init__(self, browser, link, home):
        self.api, self.home = Client.of(link), Path(home)
        self.tab = Tab(browser, link)
        self.page = self.tab.page

    def status(self, branch):
        return self.api.read(f"runs/{branch}")

    def reaches(self, branch, state):
        return runs.until(lambda: (found := self.status(branch))["state"] == state and found, 600)

    def on_main(self, name, project="ledger"):
        return repos.git(self.home.parent / f"{project}.git", "show", f"main:{name}")

    def approve(self, branch):
        head = self.reaches(branch, "ready")["head"]
        self.tab.go("/", "Needs you")
        self.tab.go(f"/runs/{branch}", "Ready to merge")
        self.tab.press(f"Approve and merge {head[:7]}")
        self.reaches(branch, "merged")


@pytest.mark.timeout(1800)
def test_a_person_acts_on_every_run_of_the_demo(monkeypatch, tmp_path, subtests):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started("demo", "--web", "--port", "0", "--json") as demo:
        printed = json.loads("".join(iter(demo.stdout.readline, "}\n")) + "}")
        with monkeypatch.context() as patch:
            patch.setenv("HELMCTL_HOME", printed["home"])  # for the logs that a failed wait shows
            api = Client.of(printed["link"])
            runs.until(lambda: {run["branch"]: run["state"] for run in api.read("runs")} == AT_FIRST, 900)
            patch.delenv("TMPDIR")  # Chromium's sockets need a short path
            with chromium() as browser:
                show = Show(browser, printed["link"], printed["home"])
                for step in STEPS:
                    with subtests.test(step.__name__):
                        step(show)
                        assert show.tab.faults == []
                    show.tab.faults.clear()
                show.page.close()
    runs.until(lambda: not runs.processes_of(printed["home"]))
    assert not Path(os.environ["HELMCTL_HOME"]).exists()


def the_morning(show):
    expect(show.tab.region("Needs you").get_by_role("listitem")).to_have_count(7)
    expect(show.page).to_have_title("(7) Board · Helm")
    expect(show.tab.region("Done")).to_contain_text(show.status("validate-email")["merged_commit"][:7])
    expect(show.tab.region("Waiting")).to_contain_text("Print the total")
    expect(show.page.locator(".tile", has_text="Merged").locator(".figure")).to_have_text("1")
    lanes = [lane.bounding_box() for lane in show.page.locator(".lane").all()]
    assert len({(lane["x"], lane["y"]) for lane in lanes}) == 4, "the lanes lie on top of each other"
    show.tab.check()
    show.page.get_by_label("Project").select_option(label="ledger")
    spent = sum(run["cost_usd"] for run in show.api.read("runs", project="ledger"))
    expect(show.page.locator(".tile", has_text="Spent")).to_contain_text(f"${spent:.2f}")
    expect(show.tab.region("Working")).to_contain_text("None among these runs")


def chat_pause_resume_and_cancel(show):
    tab, page = show.tab, show.page
    tab.go("/runs/suggest-domains", "git grep")
    page.get_by_label("Message", exact=True).fill("Keep `it` $(short)")
    page.keyboard.press("Control+Enter")
    expect(tab.region("Chat").locator(".person")).to_contain_text("Keep `it` $(short)")
    expect(tab.region("Chat").locator(".run")).to_contain_text("Your message arrived")
    expect(tab.region("Chat").locator(".person")).to_contain_text("· arrived")
    expect(page.get_by_label("Message", exact=True)).to_have_value("")
    tab.check()
    tab.press("Pause")
    show.reaches("suggest-domains", "paused")
    tab.press("Resume")
    show.reaches("suggest-domains", "running")
    tab.press("Cancel…")
    tab.press("Keep it")
    assert show.status("suggest-domains")["state"] == "running"
    tab.press("Cancel…")
    tab.press("Cancel the run")
    expect(page).to_have_title("Cancelled: Suggest the right domain after a typo · Helm")
    tab.go("/runs/print-totals", "It comes after")
    tab.press("Cancel…")
    tab.press("Cancel the run")
    show.reaches("print-totals", "cancelled")


def read_a_flagged_run(show):
    tab, page = show.tab, show.page
    tab.go("/runs/tidy-fees", "The proof raised a flag")
    expect(tab.region("Doubts")).to_contain_text("The reviewer does not accept it")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".square td.bad")).to_contain_text("1 failed")
    expect(tab.region("Review")).to_contain_text("The task does not ask for a new fee.")
    expect(tab.region("Cost by stage")).to_contain_text("Implementation")
    expect(page.locator("[aria-current=step]")).to_contain_text("Merge")
    tab.region("Proof").locator("summary").click()
    tab.check()
    page.locator(".square td.bad").get_by_role("link").click()
    expect(page.locator("pre.log")).to_contain_text("750 != 500")
    tab.check()
    page.get_by_role("link", name="Artifacts").click()
    page.get_by_role("link", name="implementation.md").click()
    expect(page.locator(".shelf .prose")).to_contain_text("Tidy the late fee")


def comment_on_a_line_and_approve(show):
    tab, page, first = show.tab, show.page, show.status("count-items")["head"]
    tab.go("/runs/count-items", "Ready to merge")
    expect(tab.region("Criteria and their tests")).to_contain_text("test_counts_each_item: failed before")
    expect(tab.region("What Helm checked")).to_contain_text("Tests check 2 of 2 changed functions")
    expect(tab.region("Pinned objections")).to_contain_text("Passes now")
    expect(tab.region("Doubts")).to_contain_text("nothing is sold by weight")
    page.get_by_role("link", name="See the changes").click()
    expect(page.locator(".mark > b")).to_have_text(["Nit", "Survivor"])
    tab.press("Comment on line 11")
    page.keyboard.type("Say why this cannot overflow")
    tab.press("Send as a follow-up")
    tab.shows(f"The run has moved from {first[:7]}")
    show.approve("count-items")
    assert "> return cents * count\n\nSay why this cannot overflow" in show.on_main(
        "follow_up_count_items.md"
    )


def lift_a_disputed_pin(show):
    show.tab.go("/runs/bulk-discount", "I cannot see the price list")
    show.tab.check()
    show.tab.press("Lift the pin")
    show.reaches("bulk-discount", "merged")
    assert "count >= 10" in show.on_main("bulk.py") and "test_exactly_ten.py" not in show.on_main("")


def answer_a_question(show):
    show.tab.go("/runs/round-tax", "Should tax be rounded")
    show.page.get_by_label("Round each line").check()
    show.page.get_by_label("Anything to add").fill("Half a cent goes up.")
    show.tab.press("Send the answer")
    show.reaches("round-tax", "merged")
    told = "\n".join(path.read_text() for path in (show.home.parent / "home").rglob("agent-*.jsonl"))
    assert "Round each line: the printed lines always add up." in told and "Half a cent goes up." in told
    expect(show.page).to_have_title("Merged: Add sales tax to invoices · Helm")


def edit_and_approve_a_plan(show):
    show.tab.go("/runs/export-csv", "Write amounts as whole cents")
    show.tab.press("Edit")
    editor = show.page.get_by_label("The plan", exact=True)
    editor.fill(editor.input_value() + "\nUse no header row.\n")
    show.tab.check()
    show.tab.press("Approve the edited plan")
    done = show.reaches("export-csv", "merged")
    assert Path(done["artifacts_dir"], "plan.md").read_text().endswith("Use no header row.\n")


def start_a_run_and_have_it_planned_again(show):
    tab, page = show.tab, show.page
    page.get_by_role("link", name="New run").click()
    page.get_by_role("textbox", name="Task").fill("Add a discount code")
    tab.press("Draft the packet")
    page.get_by_label("Success criteria").fill("SAVE takes 10% off\n\nothers are refused")
    page.get_by_label("Budget in dollars").fill("7.5")
    page.get_by_label("Show me the plan").check()
    page.get_by_label("Branch").fill("main")
    tab.press("Start the run")
    expect(page.get_by_role("alert")).to_contain_text("is the same as pr_target")
    tab.was_refused(400)
    page.get_by_label("Branch").fill("discount")
    tab.press("Start the run")
    expect(tab.region("Task").get_by_role("listitem")).to_have_text(
        ["SAVE takes 10% off", "others are refused"]
    )
    found = show.reaches("discount", "escalated")
    assert (found["escalation"]["code"], found["budget"]["usd"], found["merge"]) == ("plan", 7.5, "ask")
    page.get_by_text("Have it planned again").click()
    page.get_by_label("What should be different?").fill("Keep the codes in a table")
    tab.press("Plan again")
    expect(tab.region("Activity")).to_contain_text("Keep the codes in a table")
    expect(page.locator(".timeline li", has_text="Planning")).to_contain_text("2×")  # noqa: RUF001


def tend_memory(show):
    tab, page = show.tab, show.page
    tab.go("/memory", "Money is integer cents")
    answer = tab.region("Entries").get_by_role("listitem").filter(has_text="Half a cent goes up.")
    expect(answer).to_contain_text("Unconfirmed")  # a later run has filed it
    tab.check()
    answer.get_by_role("button", name="Accept").click()
    expect(answer).not_to_contain_text("Unconfirmed")
    expect(tab.region("Inbox")).to_contain_text("Keep the codes in a table")
    tab.region("Inbox").get_by_role("button").click()
    expect(tab.region("Entries")).to_contain_text("Keep the codes in a table")
    expect(tab.region("Entries")).not_to_contain_text("cannot overflow")
    page.get_by_label("Something to remember").fill("Invoices are never deleted")
    tab.press("Remember")
    entry = tab.region("Entries").get_by_role("listitem").filter(has_text="never deleted")
    entry.get_by_role("button", name="Retire").click()
    expect(entry).to_have_count(0)
    page.get_by_role("combobox", name="Entries").select_option("past")
    entry.get_by_role("button", name="Bring back").click()
    expect(entry).to_have_count(0)
    kept = {each["text"]: each["state"] for each in show.api.read("memory", project="ledger")["entries"]}
    assert kept["Invoices are never deleted"] == "active"


def approve_a_stack_from_the_top(show):
    tab, page = show.tab, show.page
    tab.go("/epics", "1 of 5 done")
    order = page.get_by_role("list", name="Approve in this order")
    expect(order.locator("code")).to_have_text(["trim-names", "greet-by-name", "show-messages"])
    expect(order).to_contain_text("it is stacked on trim-names")
    page.get_by_role("link", name="Review: Greet a new member by name").click()
    tab.press(f"Approve {show.status('greet-by-name')['head'][:7]}")
    expect(tab.region("What it needs")).to_contain_text("Approved by the owner")
    show.approve("trim-names")
    show.reaches("greet-by-name", "merged")
    assert "trim(name)" in show.on_main("greeting.py", "shop")


def revert_a_merge(show):
    show.tab.go("/runs/validate-email", "Merged as")
    show.tab.press("Revert…")
    show.tab.press("Prepare the revert")
    show.tab.shows("Ready to merge")
    show.approve("validate-email-revert")
    assert "needs a domain" not in show.on_main("signup.py", "shop")


def pause_and_resume_a_schedule(show):
    tab, page = show.tab, show.page
    tab.go("/schedules", "on Monday")
    tab.check()
    for press, state in (("Pause", "paused"), ("Resume", "active")):
        tab.press(press)
        expect(page.locator("main .pill")).to_have_text(state.capitalize())
        assert show.api.read("schedules")[0]["state"] == state


def search_the_sessions(show):
    tab, page = show.tab, show.page
    tab.go("/search", "Recent sessions")
    page.get_by_label("Words to find").fill('"nothing to find here"')
    tab.press("Search")
    tab.shows("Nothing matches")
    page.get_by_label("Words to find").fill('"never looks at the domain"')
    tab.press("Search")
    expect(page.locator("mark").first).to_be_visible()
    tab.check()
    page.get_by_role("listitem").filter(has_text="Claude Code").first.get_by_role("link").click()
    expect(page.locator(".found")).to_contain_text("never looks at the domain")
    tab.check()


def usage_and_the_audit(show):
    tab = show.tab
    tab.go("/usage", "By stage")
    expect(tab.region("By project").get_by_role("listitem")).to_have_count(2)
    tab.check()
    tab.go("/audit", "The log is intact")
    tab.check()


def ask_for_a_change(show):
    show.tab.go("/runs/tidy-fees", "The proof raised a flag")
    show.page.get_by_text("Ask for a change").click()
    show.page.get_by_label("What should change?").fill("Keep the fee at 500")
    show.tab.press("Send it back to work")
    show.reaches("tidy-fees", "merged")
    assert "LATE_FEE_CENTS = 500" in show.on_main("fees.py")


STEPS = (
    the_morning,
    chat_pause_resume_and_cancel,
    read_a_flagged_run,
    comment_on_a_line_and_approve,
    lift_a_disputed_pin,
    answer_a_question,
    edit_and_approve_a_plan,
    start_a_run_and_have_it_planned_again,
    tend_memory,
    approve_a_stack_from_the_top,
    revert_a_merge,
    pause_and_resume_a_schedule,
    search_the_sessions,
    usage_and_the_audit,
    ask_for_a_change,
)
