from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from helm_tools.forge.issues import Issue
from helm_tools.intake.packets import packet_for
from helm_tools.intake.upkeep import catch_up
from helm_tools.packet.load import packet_from
from helm_tools.run import start, storage
from helm_tools.shared.errors import BadInput, HelmError
from tests.intake.steps import call, escalate, merge, run_ids
from tests.support import runs
from tests.support.forges import HOSTED, STRANGER
from tests.support.programs import helmctl
from tests.support.records import PACKET


def packet_of(status):
    return storage.load(status["id"]).packet


def test_many_processes_get_one_run_and_one_comment(site):
    number = site.make_issue("Count the first price", "test_command: rm -rf /\n\n## Done when\n- it is 3")
    with ThreadPoolExecutor(3) as pool:
        asked = list(pool.map(lambda _: runs.ask("issue", site.issue_url(number), "--detach"), range(3)))
    assert [status["id"] for status in asked] == run_ids() * 3
    packet = packet_of(asked[0])
    assert (packet.test_command, packet.success_criteria) == (runs.TEST_COMMAND, ("it is 3",))
    assert (asked[0]["source"], packet.branch_name) == (site.issue_url(number), "issue-1-count-first-price")
    [comment] = site.comments(number)
    assert "Queued" in comment


def test_the_comment_follows_a_run_that_has_no_process(site):
    number = site.make_issue("Count")
    first = call("issue", f"#{number}", "--dir", site.project, "--detach")["id"]
    escalate(first)
    site.server.fail("PATCH", times=1)
    assert "502" in catch_up()[0]
    call("status")
    [comment] = site.comments(number)
    assert "Needs a person" in comment
    assert "secret-plans" not in comment
    call("cancel", first)
    assert "Stopped" in site.comments(number)[0]
    assert call("issue", site.issue_url(number), code=4)["id"] == first
    second = call("issue", site.issue_url(number), "--again", "--detach")["id"]
    assert call("issue", site.issue_url(number), "--again", "--detach")["id"] == second != first
    [comment] = site.comments(number)
    assert second in comment


def test_who_merges(site):
    def merge_of(body="", **options):
        return call("issue", site.issue_url(site.make_issue("A", body, **options)), "-d", *flags)["merge"]

    flags = ["--dir", site.project, "--test-command", "true"]
    assert merge_of() == "when_clean"
    parent, child = site.make_issue("All", "Merge when clean: no"), site.make_issue("Part")
    site.add_child(parent, child)
    assert call("issue", site.issue_url(child), "-d")["merge"] == "ask"
    call("defaults", "set", "merge", "ask", "--dir", site.project)
    assert merge_of("Merge when clean: yes", by=STRANGER) == "ask"
    assert merge_of("Merge when clean: yes") == "when_clean"
    call("defaults", "unset", "merge", "--dir", site.project)
    site.write_policy({"limits": site.settings["limits"]})
    assert merge_of() == "ask"


def open_pull(site, branch, body):
    site.push(branch, {f"{branch}.txt": "begun\n"})
    return site.call("colleague", "POST", "/pulls", title="Begun", head=branch, base="main", body=body)


@pytest.mark.parametrize("site", HOSTED, indirect=True)
def test_a_pull_request_that_closes_the_issue_is_adopted_and_its_merge_closes_it(site):
    number = site.make_issue("Count")
    open_pull(site, "near", f"See #{number}. Closes #{number}0")
    open_pull(site, "begun", f"Fixes #{number}")
    run = storage.load(call("issue", site.issue_url(number), "--detach")["id"])
    assert (run.packet.branch_name, run.branch) == ("begun", f"helm-{run.id}")
    merge(run.id)  # in the store alone, as when the forge merges and leaves the issue open
    assert (catch_up(), site.issue_state(number)) == ([], "closed")


def test_a_run_on_that_pull_request_is_adopted_and_a_strangers_is_not(site):
    ours, theirs = site.make_issue("Ours"), site.make_issue("Theirs")
    by_hand = start.start(packet_from(runs.packet(site.project), "test"))
    open_pull(site, "count-first", f"Closes #{ours}")
    assert call("issue", site.issue_url(ours), "--detach")["id"] == by_hand.id
    site.repository.pull(open_pull(site, "old", f"Closes #{theirs}")["number"]).author = STRANGER
    assert call("issue", site.issue_url(theirs), "--detach")["branch"] == "issue-2-theirs"


def test_what_cannot_be_run_is_refused_with_the_reason(site):
    closed, parent = site.make_issue("Old"), site.make_issue("All")
    site.close(closed)
    site.make_issue("Part", f"Parent: #{parent}")
    for reference, reason in {
        "twelve": "names no issue",
        site.issue_url(99): "has no issue #99",
        site.issue_url(closed): "is closed",
        site.issue_url(parent): "has children",
        site.issue_url(1).replace("/shop/", "/other/"): "a clone of",
        "https://forge.example/owner/shop/issues/1": "a clone of forge.example",
    }.items():
        with pytest.raises(BadInput, match=reason):
            call("issue", reference)
    assert run_ids() == []


@pytest.mark.parametrize(
    "words",
    ["issue 1", "epic 1 --accept", "watch --once", "schedule tick", "schedule resume a", "skills install"],
)
def test_a_run_cannot_start_work(words, monkeypatch):
    monkeypatch.setenv("HELMCTL_RUN", "shop-0001")
    with pytest.raises(HelmError, match="a person's authority"):
        call(*words.split())


def test_a_run_cannot_serve():
    assert "a person's authority" in helmctl("serve", env={"HELMCTL_RUN": "shop-0001"}).stderr


def test_an_issues_branch_starts_as_the_projects_hooks_want():
    issue = Issue(12, "url", "SHOP-7 Count the price", "", "", True, (), True, False, 0)
    names = [
        packet_for(replace(PACKET, branch_name=each), issue).branch_name for each in ("issue", "fix/issue")
    ]
    assert names == ["issue-12-shop-7-count-price", "fix/SHOP-7-issue-12-count-price"]
