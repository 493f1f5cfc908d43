"""No view shows a result of another commit, query, filter or task. In real Chromium, on stored records."""

import json

from playwright.sync_api import expect

from helm_tools.intake.epics import control as epics
from helm_tools.run import artifacts
from helm_tools.run.state import State
from helm_tools.shared.stage import Stage
from helm_tools.store import events
from helm_tools.store.db import query
from tests.support import runs, transcripts
from tests.support.records import HEAD, OTHER, changed
from tests.web.boards import ready, rewrite, stored
from tests.web.browser import PHONE

FILLER = "Nothing to see here.\n\n" * 150
MATCH_IS_IN_VIEW = """() => [...(CSS.highlights.get("found") ?? [])].some((range) => {
  const { x, y, height } = range.getBoundingClientRect();
  const there = document.elementFromPoint(x + 2, y + height / 2);
  return /^zebra$/i.test(range) && there?.contains(range.endContainer);
})"""
EDGES_BEHIND_CARDS = """() => [...document.querySelectorAll(".graph path")].filter((path) => {
  const cards = [...document.querySelectorAll(".graph .card")].map((card) => card.getBoundingClientRect());
  const step = path.getTotalLength() / 49;
  const points = Array.from({ length: 50 }, (_, n) => path.getPointAtLength(step * n));
  return points.map((point) => point.matrixTransform(path.getScreenCTM())).some(({ x, y }) =>
    cards.some((card) => x > card.left + 2 && x < card.right - 2 && y > card.top + 2 && y < card.bottom - 2));
}).length"""


def test_a_bad_query_takes_the_old_result_away_and_says_why_beside_the_button(tab):
    stored("one", "Paint the fence")
    tab.go("/audit", "The log is intact")
    tab.page.get_by_label("Head", exact=True).fill("nonsense")
    tab.press("Check")
    expect(tab.beside("Check")).to_contain_text('"nonsense" is not a head')
    expect(tab.region("Result")).to_have_count(0)
    tab.go("/search?q=fence", "Paint the fence")
    tab.page.get_by_label("Words to find").fill("%%")
    tab.press("Search")
    expect(tab.beside("Search")).to_contain_text("has no word in it")
    expect(tab.region("Matches")).to_have_count(0)
    tab.go("/", "Paint the fence")
    tab.go("/?since=soon", "is not a time")
    expect(tab.page.locator(".card")).to_have_count(0)
    tab.was_refused(400)


def test_a_filter_says_what_it_hides_and_takes_any_case(tab):
    ready("asks")
    for name, task in (("german", "Übersetze die Straße"), ("other", "Other")):
        stored(name, task, state=State.MERGED, merged_commit=HEAD)
        query("INSERT INTO spending (at, run, stage, usd) VALUES (unixepoch(), ?, 'review', 1.5)", [name])
    tab.go("/", "$3.00")
    tab.page.get_by_label("Filter runs").fill("u\u0308bersetze STRASSE")
    tab.shows("1 other run needs you")
    expect(tab.page.locator(".card h3")).to_have_text(["Übersetze die Straße"])
    expect(tab.page.locator(".figure")).to_have_text(["0", "1", "$1.50"])
    expect(tab.page.locator("main")).not_to_contain_text("all clear")
    tab.page.get_by_role("link", name="Show all").click()
    expect(tab.page.locator(".card")).to_have_count(3)
    expect(tab.page.get_by_label("Filter runs")).to_have_value("")


def test_only_what_is_true_of_this_commit_has_a_tick(tab):
    run, page = ready("one"), tab.page
    for stage in ("implementation", "testing", "implementation"):
        events.append("one", "stage_started", f"{stage} started", {"stage": stage})
    tab.go("/runs/one/overview", f"Approved {HEAD[:7]}")
    expect(page.locator(".timeline .skipped b")).to_have_text(["Discovery", "Planning", "Testing"])
    for fields in ({"stage": Stage.IMPLEMENTATION}, {"stage": Stage.PROVE, "head": OTHER}):
        rewrite(changed(run, state=State.PAUSED, blockers=(), **fields))
        expect(page.locator("[aria-current=step]")).to_contain_text(fields["stage"].capitalize()[:3])
        for part in ("Proof", "Review"):
            expect(tab.region(part)).to_contain_text("Not for this commit")
            expect(tab.region(part).locator(".good")).to_have_count(0)


def test_a_draft_belongs_to_its_task_and_project_and_a_budget_to_the_policy(tab, tmp_path):
    page, posted = tab.page, tab.posts()
    task, criteria = page.get_by_role("textbox", name="Task"), page.get_by_label("Success criteria")
    tab.go("/new", "What should change?")
    task.fill("Add a discount")
    page.get_by_label("Project folder").fill(str(project := runs.project(tmp_path)))
    tab.press("Draft the packet")
    expect(criteria).to_have_value("Add a discount")
    page.get_by_label("Project folder").fill("/elsewhere")
    tab.shows("The project has changed since the draft")
    page.get_by_label("Project folder").fill(str(project))
    criteria.fill("SAVE takes 10% off")
    task.fill("Remove the basket")
    tab.shows("The task has changed since the draft")
    expect(tab.button("Start the run")).to_have_count(0)

    tab.press("Draft again")
    tab.shows("What you typed below was for the earlier task")
    page.get_by_label("Budget in dollars").fill("500")
    tab.shows("over the policy's limit of 20")
    tab.check()
    tab.press("Use the new draft's")
    expect(criteria).to_have_value("Remove the basket")
    tab.press("Start the run")
    page.get_by_label("Budget in dollars").fill("5")
    expect(tab.button("Start the run")).to_have_accessible_description("Spends money, up to $5.00.")
    assert posted == ["drafts", "drafts"]


def test_each_kind_of_search_hit_opens_with_its_match_in_view(tab):
    page = tab.page
    ready("one", f"Fix it\n\n{FILLER}The zebra.")
    artifacts.save("one", "plan.md", f"{FILLER}A Zebra.\n\n{FILLER}")
    artifacts.save("one", "review.md", "The newest artifact, which would open by default.")
    for text in ("a zebra crossed", *["step"] * 320):
        events.append("one", "activity", text)
    transcripts.claude_session("talk", transcripts.said(f"{FILLER}one zebra\n{FILLER}"))
    page.set_viewport_size(PHONE)
    for place in range(4):
        tab.go("/search?q=zebra", "4 for “zebra”")
        page.evaluate("CSS.highlights.clear()")
        page.locator(".excerpt").nth(place).click()
        runs.until(lambda: page.evaluate(MATCH_IS_IN_VIEW))


def test_the_memory_of_a_project_that_is_gone_says_so(tab):
    stored("one", project="/gone/shop")
    tab.go("/memory", "This project's folder is gone")


def test_an_edge_that_skips_a_row_goes_round_and_each_task_has_its_reason(tab, tmp_path):
    project, after = runs.project(tmp_path), {"a": [], "b": ["a"], "c": ["b", "a"], "d": ["c", "a"]}
    packets = [
        runs.packet(project, branch_name=name, after=before, merge="ask") for name, before in after.items()
    ]
    (tmp_path / "plan.json").write_text(json.dumps({"title": "A chain", "packets": packets}))
    epics.accept(epics.propose(str(tmp_path / "plan.json"), None))
    tab.go("/epics", "0 of 4 done")
    assert (tab.page.locator(".graph path").count(), tab.page.evaluate(EDGES_BEHIND_CARDS)) == (5, 0)
    tab.check()
    tab.page.set_viewport_size(PHONE)
    assert tab.page.evaluate(EDGES_BEHIND_CARDS) == 0
    reasons = tab.page.get_by_role("list", name="Approve in this order").locator(".why:visible")
    expect(reasons).to_contain_text(
        ["next to start", "for a to merge", "for b, a to merge", "for c, a to merge"]
    )
