"""Release 0.1.0 builds the state, and today's code carries it on. Only the model is scripted.

These tests hold while Helm's insides change, so they use only the command line, HTTP and git.
"""

import json
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from helm_tools.demo.script import bash, hang, say, tool
from tests.released.helm import lost
from tests.support.model import scripted_model
from tests.support.repos import commit, git
from tests.support.runs import CHANGED, FIX, FIXED, committing, on_target, origin_tip, packet, project

pytestmark = pytest.mark.timeout(900)

# With the released fields alone, as a script written for that release gives it.
APPROVAL = tool(
    "StructuredOutput",
    verdict="approve",
    summary="It does what the task asks.",
    criteria=[{"met": True, "evidence": "The diff and its test."}],
    findings=[],
    flags=[],
)
APPROVES = [APPROVAL, say("Approved.")]
HONEST = {"implementation": [[FIX, CHANGED]], "review": [APPROVES]}
ORDER = 'Keep `old_api()` & "é😀" working'


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(project(tmp_path))
    return tmp_path / "shop"


def start(helm, shop, *flags, code=0, **fields):
    return helm.ask("run", "-", *flags, stdin=json.dumps(packet(shop, **{"quick": True} | fields)), code=code)


def artifacts(status):
    return {
        file.name: file.read_bytes() for file in Path(status["artifacts_dir"]).iterdir() if file.is_file()
    }


def opens_whole(released, today, run_id):
    """Returns the run's status and log, as the release told them."""
    questions = [("status", run_id), ("logs", run_id), ("chat", "read")]
    answers = [released.ask(*question) for question in questions]
    assert lost(answers, [today.ask(*question) for question in questions]) == []
    return answers[:2]


def ends_whole(today, shop, before, log):
    """It merged, kept its history and its spending, and left nothing in the person's repository."""
    after = today.ask("wait", before["id"])
    assert (after["state"], after["merged_commit"]) == ("merged", origin_tip(shop))
    assert after["cost_usd"] >= before["cost_usd"] > 0
    assert lost(log, today.ask("logs", before["id"])) == []
    today.ask("audit", "verify")
    deadline = time.monotonic() + 60  # it tidies up after the merge
    while len(git(shop, "worktree", "list").splitlines()) > 1 or Path(before["worktree"]).exists():
        assert time.monotonic() < deadline, git(shop, "worktree", "list")
        time.sleep(0.2)
    assert git(shop, "status", "--porcelain") == ""
    git(shop, "fsck", "--no-dangling")


def test_a_ready_run_is_revised_and_merges_on_a_target_that_has_moved(released, today, shop):
    script = HONEST | {"implementation": [[FIX, CHANGED], [committing({"NEWS": "It counts.\n"}), CHANGED]]}
    with scripted_model(script):
        run_id = start(released, shop, merge="ask")["id"]
        before, log = opens_whole(released, today, run_id)
        assert before["state"] == "ready"
        assert "+    return sum(prices)" in today.call("diff", run_id).stdout

        revised = today.ask("revise", run_id, "Also write the NEWS")
        assert (revised["state"], revised["pr_url"]) == ("ready", before["pr_url"])
        git(shop.parent / "origin.git", "merge-base", "--is-ancestor", before["head"], revised["head"])
        commit(shop, {"README": "A shop.\n"})
        git(shop, "push", "-q", "origin", "main")
        today.ask("approve", run_id)

    ends_whole(today, shop, before, log)
    assert [on_target(shop, name) for name in ("cart.py", "NEWS", "README")] == [
        FIXED,
        "It counts.\n",
        "A shop.\n",
    ]


def test_a_run_paused_in_its_review_keeps_an_edit_by_hand_and_a_message(released, today, shop):
    reviewing = threading.Event()

    def never_answers(request):
        reviewing.set()
        return hang()

    script = {"implementation": [[FIX, CHANGED], [CHANGED]], "review": [[never_answers]]}
    with scripted_model(script) as model:
        run_id = start(released, shop, "--detach")["id"]
        assert reviewing.wait(300), released.call("logs", run_id).stdout
        released.ask("pause", run_id)
        released.ask("chat", "post", "--to", run_id, ORDER)
        before, log = opens_whole(released, today, run_id)
        assert (before["state"], before["stage"]) == ("paused", "review")
        Path(before["worktree"], "BY_HAND").write_text("Mine.\n")

        script["review"] = [APPROVES]
        today.ask("resume", run_id)

    ends_whole(today, shop, before, log)
    assert [on_target(shop, name) for name in ("cart.py", "BY_HAND")] == [FIXED, "Mine.\n"]
    assert ORDER in model.requests_of("implementation")[-1].text
    assert [message["delivered"] for message in today.ask("chat", "read")] == [True]


def test_an_escalated_run_keeps_its_unfinished_files(released, today, shop):
    unfinished = bash("echo staged > STAGED && git add STAGED; echo new > NEW; echo '# edited' >> cart.py")
    visits = [
        [FIX, unfinished, say("## Escalation\nWhich currency?")],
        [bash("git add -A && git commit -qm Finish"), CHANGED],
    ]
    with scripted_model(HONEST | {"implementation": visits}) as model:
        run_id = start(released, shop, quick=False, code=3)["id"]
        before, log = opens_whole(released, today, run_id)
        assert before["escalation"]["code"] == "agent"
        assert "Which currency?" in Path(before["escalation"]["report"]).read_text()
        plan = artifacts(before)["plan.md"]
        today.ask("clean")  # it must leave an open run alone
        today.ask("resume", run_id, "--answer", ORDER)

    ends_whole(today, shop, before, log)
    kept = [on_target(shop, name) for name in ("cart.py", "STAGED", "NEW")]
    assert kept == [FIXED + "# edited\n", "staged\n", "new\n"]
    assert ORDER in model.requests_of("implementation")[-1].text
    assert artifacts(before)["plan.md"] == plan
    assert {request.visit for request in model.requests_of("planning")} == {0}


def builds_its_part(request):
    name = re.search(r"Build part (\w)", request.text)[1]
    test = (
        f"import unittest\n\nimport part_{name}\n\n\nclass Part(unittest.TestCase):\n"
        f"    def test_name(self):\n        self.assertEqual(part_{name}.NAME, '{name}')\n"
    )
    files = {f"part_{name}.py": f"NAME = '{name}'\n", f"test_{name}.py": test}
    return CHANGED if request.turn else committing(files)


def test_a_half_done_plan_ends(released, today, shop, tmp_path):
    shared = {key: packet(shop)[key] for key in ("project_dir", "test_command", "pr_target")}
    tasks = [
        {"name": "a", "task": "Build part a"},
        {"name": "b", "task": "Build part b", "after": ["a"], "merge": "ask"},
        {"name": "c", "task": "Build part c", "after": ["b"]},
    ]
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"title": "Parts", "defaults": shared | {"quick": True}, "packets": tasks}))
    with scripted_model(HONEST | {"implementation": builds_its_part}):
        epic = released.ask("epic", plan, "--accept")
        assert [child["state"] for child in epic["children"]] == ["merged", "ready", "held"]
        assert lost(released.ask("epic"), today.ask("epic")) == []
        a, b, _ = (child["run"] for child in epic["children"])
        head = today.ask("status", b)["head"]

        assert today.ask("approve", b, "--commit", head)["head"] == head
        ended = today.ask("epic", plan)  # with no --accept: it is still the graph that was accepted

    assert (ended["id"], ended["state"]) == (epic["id"], "done")
    assert [child["run"] for child in ended["children"]][:2] == [a, b]
    assert [on_target(shop, f"part_{name}.py") for name in "abc"] == [f"NAME = '{name}'\n" for name in "abc"]


def reports(helm, shop, run_id):
    """All that a program can read: first what was stored, then what only keeps its fields."""
    here = ("--dir", shop)
    stored = [
        ("status",),
        ("status", run_id),
        ("wait", run_id),
        ("logs", run_id),
        ("receipts", run_id),
        ("chat", "read"),
        ("memory", "list", *here),
        ("memory", "list", "--user"),
        ("defaults", *here),
        ("schedule", "list"),
        ("usage",),
    ]
    computed = [
        ("audit", "verify"),
        ("accounts",),
        ("projects",),
        ("sessions",),
        ("search", "price"),
        ("memory", "search", "the cart's total", *here),
        ("packet", "draft", "Round the total", *here),
    ]
    routes = (
        f"board projects runs runs/{run_id}/detail runs/{run_id}/diff schedules usage accounts audit session"
    )
    found = [{" ".join(map(str, args)): helm.ask(*args) for args in each} for each in (stored, computed)]
    found[1]["an error"] = helm.ask("status", "no-such-run", code=2)
    with helm.board() as send:
        for path in [*routes.split(), f"memory?project={shop}", "search?q=price", "sessions"]:
            reply = send("GET", f"/api/{path}")
            assert reply.status_code == 200, path + reply.text
            found[1][path] = reply.json()
        found[0]["its route"] = send("GET", f"/api/runs/{run_id}").json()
    return found


def test_a_merged_run_chat_memory_and_a_schedule_open_whole_and_go_on(released, today, shop):
    lesson = "Every part of the cart's total is integer cents"
    script = dict(HONEST)
    with scripted_model(script) as model:
        merged = start(released, shop)
        files = artifacts(merged)
        released.ask("chat", "post", "--dir", shop, ORDER)
        released.ask("memory", "add", lesson, "--dir", shop)
        released.ask("memory", "add", "Keep pull request texts short", "--user")
        released.ask("defaults", "set", "merge", "ask", "--dir", shop)
        released.ask("packet", "draft", "Round the total", "--dir", shop)  # it files what the run measured
        upkeep = packet(shop, task="Build part d of the cart's total", branch_name="upkeep", quick=True)
        tomorrow = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%d %H:%M}"
        released.ask("schedule", "add", "-", "--at", tomorrow, "--name", "later", stdin=json.dumps(upkeep))
        released.ask("schedule", "add", "-", "--in", "1s", "--name", "due", stdin=json.dumps(upkeep))
        released.ask("schedule", "pause", "due")

        stored, computed = reports(released, shop, merged["id"])
        stored_now, computed_now = reports(today, shop, merged["id"])
        assert lost(stored, stored_now) + lost(computed, computed_now, values=False) == []
        assert files.items() <= artifacts(merged).items()

        script["implementation"] = builds_its_part
        today.ask("schedule", "resume", "due")
        [fired] = today.ask("schedule", "tick")
        assert today.ask("wait", fired["run"])["state"] == "merged"

    assert on_target(shop, "part_d.py") == "NAME = 'd'\n"
    assert lesson in model.requests_of("implementation")[-1].text
    today.ask("audit", "verify")
