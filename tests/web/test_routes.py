"""What the JSON routes give."""

import json
import os
import re
import shutil
import time
from contextlib import ExitStack
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helm_tools.review.model import Pin, Reproduction
from helm_tools.run import lock, registry, storage
from helm_tools.run.folders import Folders
from helm_tools.run.record import Repair
from helm_tools.run.reports import question_options
from helm_tools.run.state import State
from helm_tools.shared.stage import Stage
from helm_tools.store import events
from helm_tools.store.db import query
from helm_tools.web import diffs, files, plans, prose, questions
from helm_tools.web.routes import ROUTES
from tests.support import repos
from tests.support.programs import ROOT
from tests.support.records import HEAD
from tests.support.repos import new_repo
from tests.web.boards import ready, refusal, rewrite, stored, with_plan


def names(runs):
    return [run["id"] for run in runs]


def test_each_state_has_its_lane(owner):
    for state in set(State) - {State.INTERRUPTED}:
        stored(state.value, state=state)
    stored("dead", state=State.RUNNING)
    with lock.taken("running"), lock.taken("waiting"):
        lanes = owner.read("board")["lanes"]
        assert names(owner.read("runs", state="interrupted")) == ["dead"]
        assert names(owner.read("runs", state="running")) == ["running"]
        assert owner.read("runs") == registry.statuses()
    assert {name: (lane["total"], set(names(lane["runs"]))) for name, lane in lanes.items()} == {
        "needs_you": (4, {"escalated", "ready", "paused", "dead"}),
        "working": (1, {"running"}),
        "waiting": (2, {"waiting", "queued"}),
        "done": (3, {"merged", "unchanged", "cancelled"}),
    }


@pytest.mark.parametrize("damage", ["status = '{'", "status = '{', record = '{'"])
def test_a_damaged_run_hides_no_other(owner, damage):
    stored("whole", "Fix the form.", state=State.MERGED)
    stored("cut", state=State.MERGED)
    query(f"UPDATE runs SET {damage} WHERE id = 'cut'")
    assert names(owner.read("board", q="form")["lanes"]["done"]["runs"]) == ["whole"]
    assert names(owner.read("board")["lanes"]["done"]["runs"]) == ["cut", "whole"]
    assert owner.read("runs/cut")["state"] == "merged"


def test_lanes_are_paged_and_filtered_and_totals_cover_a_period(owner):
    now = time.time()
    for day in range(30):
        project = "/blog" if day % 3 else "/shop"
        stored(f"r{day}", f"Task 100% of day{day}.", project=project, state=State.MERGED, created_at=-day)
        at = now - day * 86400 - 60
        query("UPDATE runs SET updated_at = ? WHERE id = ?", [at, f"r{day}"])
        query("INSERT INTO spending (at, run, stage, usd) VALUES (?, ?, 'review', 1.5)", [at, f"r{day}"])
    board = owner.read("board")
    assert (board["lanes"]["done"]["total"], board["projects"]) == (30, ["/blog", "/shop"])
    assert names(board["lanes"]["done"]["runs"]) == [f"r{day}" for day in range(12)]
    assert board["totals"] == {"merged": 1, "cost_usd": 1.5, "cost_estimated": False, "runs": 1}
    shop = owner.read("board", project="shop", since="7d", done=2)
    assert (names(shop["lanes"]["done"]["runs"]), shop["lanes"]["done"]["total"]) == (["r0", "r3"], 10)
    assert (shop["totals"]["merged"], shop["totals"]["cost_usd"]) == (3, 4.5)
    assert names(owner.read("board", q="DAY29. 100%")["lanes"]["done"]["runs"]) == ["r29"]
    assert len(owner.read("runs")) == 30
    assert names(owner.read("runs", offset=28, limit=5)) == ["r28", "r29"]


def test_bad_requests_get_the_fact_and_a_next_step(owner):
    stored("one")
    reads = [
        "runs?state=nope",
        "runs?limit=-1",
        "board?since=soon",
        "board?q=%00",
        "audit?head=x",
        "search?q=",
    ]
    replies = [owner.get(f"/api/{path}") for path in reads]
    for path, body in [
        ("runs/one/chat", b"{"),
        ("runs/one/chat", b'{"text": "\xff"}'),
        ("runs/one/chat", b'{"text": " "}'),
        ("runs/one/chat", b'{"txt": "hi"}'),
        ("runs/one/note", b'{"text": " "}'),
        ("runs/one/revert", b"{}"),
        ("runs/one/resume", b'{"usd": -1}'),
        ("runs", b"[]"),
        ("runs", b'{"task": ' + b"[" * 100_000),
        ("runs", b'{"task": "Fix it"}'),
        ("drafts", b'{"task": "Fix it", "project": "/absent"}'),
    ]:
        replies.append(owner.post(f"/api/{path}", data=body, headers={"Content-Type": "application/json"}))
    for reply in replies:
        assert reply.status_code == 400, (reply.url, reply.text)
        assert all(error["message"] and error["next_step"] for error in reply.json()["errors"])
    assert refusal(owner.get("/api/runs/none/detail")) == (404, "no_run")
    assert refusal(owner.get("/api/board?project=none")) == (404, "no_project")


def test_the_stream_tells_of_a_write_and_of_a_supervisor_that_dies(owner):
    stored("one", state=State.RUNNING)
    with ExitStack() as supervisor:
        supervisor.enter_context(lock.taken("one"))  # before the first look, which would count it as a change
        with owner.get("/api/events", stream=True) as reply:
            assert reply.headers["content-type"].startswith("text/event-stream")
            versions = (int(line[5:]) for line in reply.iter_lines() if line.startswith(b"data:"))
            assert next(filter(None, versions)) == 1
            events.append("one", "activity", "Read a file")
            assert next(versions) == 2
            supervisor.close()
            assert next(versions) == 3


def test_a_run_whose_files_or_record_are_elsewhere_still_shows(owner):
    rewrite(ready("far"), fleet={"worker": "second"})
    ready("damaged")
    query("UPDATE runs SET record = '{}' WHERE id = 'damaged'")
    assert "another machine" in owner.read("runs/far/diff")["unavailable"]
    detail = owner.read("runs/damaged/detail")
    assert (detail["status"]["state"], detail["packet"], detail["files"]) == ("ready", None, [])


def test_the_plan_shown_is_the_copy_that_was_edited_last(owner):
    with_plan("one")
    copy = Folders.of("one").worktree / ".helm" / "plan.md"
    copy.parent.mkdir(parents=True)
    copy.write_text("From my editor.")
    os.utime(copy, (time.time() + 5,) * 2)
    assert owner.read("runs/one/detail")["ask"]["text"] == "From my editor."


def test_a_long_log_gives_its_end_without_colour(owner):
    stored("one")
    (Folders.of("one").logs / "a b.log").write_bytes(
        b"early line\n" * 100_000 + b"\x1b[31mlast \xff\x1b[0m\n"
    )
    found = owner.read("runs/one/files/logs/a b.log")
    assert found["cut"] and len(found["text"]) <= files.MOST_BYTES
    assert found["text"].startswith("early line\n") and found["text"].endswith("last \ufffd\n")


def test_a_diff_has_each_file_with_numbered_lines(owner, tmp_path):
    before = {"a b.py": "one\ntwo\n-- three\n", "old.txt": "same\n" * 9, "gone.txt": "x\n"}
    checkout = repos.new_repo(tmp_path / "shop", before)
    base = repos.git(checkout, "rev-parse", "HEAD")
    (checkout / "old.txt").rename(checkout / "new.txt")
    (checkout / "gone.txt").unlink()
    (checkout / "a b.py").write_text("one\n++ b/two\u202e\n")
    (checkout / "é.bin").write_bytes(b"\0\1")
    (checkout / "long.txt").write_text("line\n" * (diffs.MOST_LINES_A_FILE + 9))
    repos.git(checkout, "add", "-A")
    repos.git(checkout, "commit", "-m", "Change")
    ready("one", project=str(checkout), base=base, head=repos.git(checkout, "rev-parse", "HEAD"))
    found = {file["name"]: file for file in owner.read("runs/one/diff")["files"]}
    assert set(found) == {"a b.py", "new.txt", "gone.txt", "é.bin", "long.txt"}
    assert found["a b.py"]["lines"][1:] == [
        [" ", 1, 1, "one"],
        ["-", 2, None, "two"],
        ["-", 3, None, "-- three"],
        ["+", None, 2, "++ b/two<U+202E>"],
    ]
    assert found["new.txt"]["notes"] == ["rename from old.txt"] and "binary" in found["é.bin"]["notes"]
    assert (found["long.txt"]["added"], found["long.txt"]["left_out"]) == (diffs.MOST_LINES_A_FILE + 9, 10)


@pytest.mark.parametrize(
    ("markdown", "inner"),
    [
        ("<img src=x onerror=go()>", ["<img src=x onerror=go()>"]),
        ("[a](javascript:go())", ["[a](javascript:go())"]),
        ("[a](/api/runs)", ["a"]),
        ("![a](https://example.org/a.png)", [["a", {"href": "https://example.org/a.png"}, ["a"]]]),
        ("`<b>` *c*", [["code", {}, ["<b>"]], " ", ["em", {}, ["c"]]]),
    ],
)
def test_markdown_gives_text_and_a_few_plain_tags(markdown, inner):
    assert prose.tree(markdown) == [["p", {}, inner]]


OPTIONS = "1. Once\n2. Each line\n"


@pytest.mark.parametrize(
    ("body", "choices", "kept"),
    [
        (f"Which?\n\n{OPTIONS}", ["Once", "Each line"], []),
        (
            f"Which?\n\n### Options\n{OPTIONS}\n### Risks\n1. Cents\n2. Audits",
            ["Once", "Each line"],
            ["Audits"],
        ),
        (
            "I saw:\n1. Cents\n2. Audits\n\n### Options\n- Once\n- Each line",
            ["Once", "Each line"],
            ["Audits"],
        ),
        ("I saw:\n1. Cents\n2. Audits\n\nWhich?\n- Once\n- Each line", [], ["Audits", "Each line"]),
        (
            "Options:\n1. Once\n```\nround(x)\n```\n2. Each\n\nAsk Ada.",
            ["Once\n```\nround(x)\n```", "Each"],
            ["Ada"],
        ),
    ],
)
def test_each_part_of_a_question_is_in_its_text_or_is_a_choice(body, choices, kept):
    report = f"## Question\nKind: judgment\n{body}"
    form = questions.form_of(report, question_options(report))
    text = json.dumps(form["question"])
    assert [each["text"] for each in form["choices"]] == choices
    assert all(word in text for word in kept) and "judgment" not in text
    assert ("Once" in text) == (not choices)


@given(st.sets(st.tuples(st.integers(0, 8), st.integers(0, 8)).filter(lambda edge: edge[0] < edge[1])))
def test_no_edge_of_any_plan_passes_behind_a_card(edges):
    drawn = plans.layout(9, tuple(sorted(edges)))
    for edge in drawn["edges"]:
        curve = [complex(*point) for point in edge["curve"]]
        for start, step in product(range(0, len(curve) - 1, 3), range(21)):
            t, (a, b, c, d) = step / 20, curve[start : start + 4]
            at = (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
            for x, y in drawn["centres"]:
                assert (
                    abs(at.real - x) > plans.CARD_WIDTH / 2 - 2
                    or abs(at.imag - y) > plans.CARD_HEIGHT / 2 - 2
                )


def test_a_hunk_that_begins_inside_a_string_is_coloured_as_one(owner, tmp_path):
    source = 'TEXT = """\n' + "if\n" * 9 + '{}\n"""\nimport os\n'
    checkout = repos.new_repo(tmp_path / "shop", {"a.py": source.format("def")})
    base = repos.git(checkout, "rev-parse", "HEAD")
    ready(
        "one", project=str(checkout), base=base, head=repos.commit(checkout, {"a.py": source.format("class")})
    )
    [file] = owner.read("runs/one/diff")["files"]
    kinds = {
        line[3]: spans[0][0] for line, spans in zip(file["lines"], file["colours"], strict=True) if spans
    }
    assert kinds == {
        "if": "string",
        "def": "string",
        "class": "string",
        '"""': "string",
        "import os": "keyword",
    }


def test_a_pin_is_lifted_only_while_it_is_open_and_its_run_stands_still(owner, no_supervisor):
    pins = (
        Pin(Reproduction("test_a.py", ""), "Wrong.", HEAD),
        Pin(Reproduction("test_b.py", ""), "Slow.", HEAD),
    )
    ready("busy", state=State.QUEUED, pins=pins)
    ready(
        "paused",
        state=State.PAUSED,
        stage=Stage.IMPLEMENTATION,
        repair=Repair("a fix", "Fix both."),
        pins=pins,
    )
    for name, test in (("busy", "test_a.py"), ("paused", "test_c.py")):
        assert refusal(owner.post(f"/api/runs/{name}/lift", json={"test": test})) == (409, "not_ready")
    owner.post("/api/runs/paused/lift", json={"test": "test_a.py"}).raise_for_status()
    run = storage.load("paused")
    assert (run.state, run.stage, run.open_pins) == (State.QUEUED, Stage.IMPLEMENTATION, pins[1:])
    assert "Fix both." in run.round.repair.text and "lifted the pin test_a.py" in run.round.repair.text


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces)).map("".join)


@given(made_of(*"\n\n |-*>#`![]()<a", "1. ", "~~", "](javascript:x)", "](http://h)", "&#0;", "\ud800"))
def test_any_markdown_gives_only_plain_tags_and_web_links(markdown):
    tree = json.dumps(prose.tree(markdown))
    assert all(address.startswith("http") for address in re.findall(r'\{"href": "(.*?)"', tree))
    assert not re.search(r'\["(?:img|script|h1|h2|)", \{', tree)


@given(made_of("\ndiff --git ", "a/x b/x", "\n@@ ", "-1,2 +3 @@", "\n+++ b/", *'\n+-\\ "\r', "\u202e", "9"))
def test_any_patch_gives_lines_with_nothing_hidden(patch):
    for file in diffs.files_in(patch):
        assert file["added"] + file["removed"] <= len(file["lines"])
        assert not re.search("[\r\u202e]", file["name"] + "".join(line[3] for line in file["lines"]))


def test_the_manual_lists_exactly_the_routes():
    listed = re.findall(r"^\| `(GET|POST) (/api/[^`?]+)", (ROOT / "docs" / "board.md").read_text(), re.M)
    routes = {(each.method, re.sub(r"\{(\w+).*?}", lambda m: m[1].upper(), each.path)) for each in ROUTES}
    assert set(listed) == routes | {("GET", "/api/events"), ("GET", "/api/session")}


def test_the_days_of_usage_are_the_servers_own(owner, monkeypatch):
    stored("one")
    query("INSERT INTO spending (at, run, stage, usd) VALUES (?, 'one', 'planning', 2)", [time.time()])
    try:
        for zone, minutes in (("EAST-14", 840), ("WEST+12", -720)):
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            usage = owner.read("usage", days=7)
            assert (len(usage["days"]), usage["utc_offset_minutes"]) == (7, minutes)
            assert [(day["name"], day["cost_usd"]) for day in usage["by"]["day"]] == [(usage["days"][-1], 2)]
    finally:
        monkeypatch.delenv("TZ")
        time.tzset()


def test_a_project_whose_folder_is_gone_keeps_its_memory_and_hides_no_other(owner, tmp_path):
    gone, kept = (new_repo(tmp_path / name, {"cart.py": ""}).resolve() for name in ("blog", "shop"))
    for folder in (gone, kept):
        entry = owner.post("/api/memory", params={"project": folder}, json={"text": f"Is {folder.name}"})
        entry.raise_for_status()
    shutil.rmtree(gone)
    assert owner.read("memory")["projects"] == [str(kept), str(gone)]
    shown = [owner.read("memory", project=folder) for folder in (gone, kept)]
    assert [(each["gone"], each["entries"][0]["text"]) for each in shown] == [
        (True, "Is blog"),
        (False, "Is shop"),
    ]
