"""Each of the board's safety rules, against a real server."""

import http.client
import os
import re
from dataclasses import replace

import pytest

from helm_tools.chat import room
from helm_tools.chat.model import THE_PERSON
from helm_tools.memory import editing
from helm_tools.memory.model import Note
from helm_tools.memory.scope import Scope
from helm_tools.run import artifacts, registry
from helm_tools.run.folders import Folders
from helm_tools.run.record import Escalation
from helm_tools.run.state import State
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir
from helm_tools.store import events
from helm_tools.web.access import Access, Refused, Role
from helm_tools.web.app import LARGEST_BODY
from helm_tools.web.routes import ROUTES
from helm_tools.web.server import links_text, serving
from tests.support.records import HEAD, OTHER, PACKET, changed
from tests.web.boards import ready, refusal, rewrite, stored, with_plan

PRIVATE = "only for the person"


def address(route):
    return route.path.replace("{name:path}", "artifacts/plan.md").format(
        run="one", entry="m1", schedule="weekly"
    )


def test_the_link_becomes_a_cookie_that_scripts_cannot_read(access, stranger):
    reply = stranger.get(access.link(access.owner), allow_redirects=False)
    assert (reply.status_code, reply.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=strict"} <= set(reply.headers["set-cookie"].split("; "))
    assert stranger.read("runs") == []


def test_no_route_gives_data_without_the_token(access, stranger):
    with_plan("one", PRIVATE)
    asked = [(each.method, address(each)) for each in ROUTES] + [
        ("GET", "/api/events"),
        ("GET", "/api/session"),
    ]
    wrong = [{}, {"Cookie": f"{access.cookie}=é"}, {"Authorization": f"Bearer {access.owner[:-1]}"}]
    for method, path in asked:
        for headers in wrong:
            assert refusal(stranger.request(method, path, headers=headers, json={})) == (401, "no_token"), (
                path
            )
    for path in ("/", "/?token=", "/?token=wrong"):
        reply = stranger.get(path)
        assert reply.status_code == 401 and PRIVATE not in reply.text and not stranger.cookies
    assert stranger.get("/api/runs", params={"token": access.owner}).status_code == 401
    assert stranger.get("/api/runs", headers={"Authorization": f"Bearer {access.owner}"}).status_code == 200


def test_the_tokens_are_new_at_each_start_and_never_stored(access, owner):
    stored("one")
    owner.post("/api/runs/one/chat", json={"text": "hello"}).raise_for_status()
    kept = b"".join(path.read_bytes() for path in state_dir().rglob("*") if path.is_file())
    assert access.owner.encode() not in kept and access.reader.encode() not in kept
    assert Access(access.host, access.port).viewer_of(access.owner).role is Role.NOBODY


def test_a_read_only_link_reads_runs_and_changes_nothing(access, owner, reader):
    with_plan("one")
    editing.add(Scope(), Note(PRIVATE))
    before = events.chain_head()
    for route in ROUTES:
        reply = reader.request(route.method, address(route), json={})
        personal = route.path in ("/api/search", "/api/sessions", "/api/transcript")
        if route.method == "POST" or personal:
            assert refusal(reply) == (403, "read_only"), route.path
        else:
            assert reply.status_code == 200, reply.text
        assert access.owner not in reply.text and PRIVATE not in reply.text
    assert events.chain_head() == before
    assert reader.read("runs/one/detail")["actions"] == []
    assert [entry["text"] for entry in owner.read("memory")["entries"]] == [PRIVATE]


def test_another_host_name_is_refused_even_with_the_token(access, owner):
    token = {"Authorization": f"Bearer {access.owner}"}
    for host in (
        "board.example",
        f"127.0.0.1.example:{access.port}",
        "localhost@board.example",
        "192.0.2.1",
        "",
    ):
        for path in ("/api/runs", f"/?token={access.owner}", "/static/app.js"):
            assert refusal(owner.get(path, headers=token | {"Host": host})) == (403, "host")
    for host in (f"localhost:{access.port}", "LOCALHOST:9000", "[::1]:9000"):  # a tunnel may change the port
        assert owner.get("/api/runs", headers=token | {"Host": host}).status_code == 200


def test_a_board_for_other_machines_takes_addresses_and_its_own_name_and_warns():
    for host, named in (("0.0.0.0", "192.0.2.1:80"), ("desk.example", "Desk.example:80")):
        Access(host, 80).check_host(named)
        with pytest.raises(Refused):
            Access(host, 80).check_host("board.example:80")
        assert "warning: other machines can reach the board" in links_text(Access(host, 80))
    assert links_text(Access("0.0.0.0", 80)).split()[1].startswith("http://127.0.0.1:80/")
    assert "warning" not in links_text(Access("localhost", 80))


def test_another_page_cannot_use_the_cookie(access, owner):
    stored("one")
    origins = [
        "http://board.example",
        "null",
        f"http://127.0.0.1:{access.port + 1}",
        f"{owner.origin}.example",
    ]
    for headers in [*({"Origin": each} for each in origins), {"Sec-Fetch-Site": "same-site"}]:
        assert refusal(owner.post("/api/runs/one/cancel", json={}, headers=headers)) == (403, "origin")
        for path in ("/api/runs", "/api/events"):
            assert refusal(owner.get(path, headers=headers)) == (403, "origin")
    for kind in ("text/plain", "application/x-www-form-urlencoded"):
        reply = owner.post("/api/runs/one/cancel", data="{}", headers={"Content-Type": kind})
        assert refusal(reply) == (415, "not_json")
    assert refusal(owner.get("/api/runs/one/cancel")) == (405, "no_route")
    assert "access-control-allow-origin" not in owner.options("/api/runs/one/cancel").headers
    assert registry.status_of("one")["state"] == "paused"
    assert owner.post("/api/runs/one/chat", json={"text": "hi"}, headers={"Origin": owner.origin}).ok


def test_every_reply_carries_the_strict_policy(owner, stranger):
    replies = [
        owner.get(path) for path in ("/", "/api/runs", "/static/app.js", "/static/icon.svg", "/absent")
    ]
    for reply in [*replies, stranger.get("/api/runs"), owner.get("/", headers={"Host": "board.example"})]:
        policy = reply.headers["content-security-policy"]
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
            policy.split("; ")
        )
        assert not re.search(r"unsafe|\*|https?:|data:", policy)
        assert reply.headers["x-content-type-options"] == "nosniff"
    assert replies[1].headers["cache-control"] == "no-store"


def test_a_body_over_the_limit_is_refused_however_it_is_sent(owner):
    stored("one")
    body = b'{"text": "hi"' + b" " * LARGEST_BODY + b"}"
    for data in (body, iter([body[:1000], body[1000:]])):
        reply = owner.post("/api/runs/one/chat", data=data, headers={"Content-Type": "application/json"})
        assert refusal(reply) == (413, "too_large")
    assert room.read(None) == []


def test_only_a_runs_own_plain_files_are_served(access, owner, tmp_path):
    with_plan("one")
    with_plan("two", PRIVATE)
    (tmp_path / "secret.md").write_text(PRIVATE)
    own = Folders.of("one")
    (own.made("worktree") / "secret.md").write_text(PRIVATE)
    (own.artifacts / "link.md").symlink_to(tmp_path / "secret.md")
    (own.artifacts / "other.md").symlink_to(Folders.of("two").artifacts / "plan.md")
    (own.artifacts / "folder").symlink_to(tmp_path)
    (own.root / "logs").symlink_to(tmp_path)
    os.mkfifo(own.artifacts / "pipe")
    names = [
        "link.md",
        "other.md",
        "folder/secret.md",
        "pipe",
        "",
        "../worktree/secret.md",
        "a%00",
        "x" * 300,
    ]
    names += ["../../two/artifacts/plan.md", "%2e%2e/%2e%2e/two/artifacts/plan.md"]
    paths = [f"artifacts/{name}" for name in names] + [
        "logs/secret.md",
        "worktree/secret.md",
        f"{tmp_path}/secret.md",
    ]
    # `requests` would tidy the dots away before the server saw them.
    raw = http.client.HTTPConnection("127.0.0.1", access.port, timeout=120)
    for path in [*(f"/api/runs/one/files/{each}" for each in paths), "/static/../brief.md.j2"]:
        raw.request("GET", path, headers={"Authorization": f"Bearer {access.owner}"})
        reply = raw.getresponse()
        assert (reply.status, PRIVATE.encode() in reply.read()) == (404, False), path
    assert [file["name"] for file in owner.read("runs/one/detail")["files"]] == ["artifacts/plan.md"]
    assert owner.read("runs/one/files/artifacts/plan.md")["text"].startswith("## Steps")


def test_secrets_and_a_packets_variables_are_not_shown(owner):
    token = "ghp_" + "a1B2" * 9
    stored("one", packet=replace(PACKET, task=f"Use it\n{token}", env={"PLAIN": PRIVATE}))
    room.post(THE_PERSON, f"here: {token}", ["one"])
    (Folders.of("one").logs / "suite.log").write_text(f"token {token}\n")
    artifacts.save("one", "packet.json", PRIVATE)
    assert refusal(owner.get("/api/runs/one/files/artifacts/packet.json")) == (404, "no_file")
    for path in ("detail", "files/logs/suite.log"):
        text = str(owner.read(f"runs/one/{path}"))
        assert token not in text and PRIVATE not in text


def test_an_approval_is_bound_to_a_commit(owner):
    ready("one")
    with_plan("plan")
    for name, body, expected in [
        ("one", {"commit": OTHER}, (409, "head_moved")),
        ("one", {"commit": HEAD[:3]}, (400, "error")),
        ("one", {"commit": ""}, (400, "error")),
        ("one", {}, (400, "error")),
        ("plan", {"commit": HEAD}, (409, "not_ready")),
    ]:
        assert refusal(owner.post(f"/api/runs/{name}/approve", json=body)) == expected
    assert [registry.status_of(name)["state"] for name in ("one", "plan")] == ["ready", "escalated"]


def test_a_reply_is_bound_to_the_plan_or_question_that_was_shown(owner):
    run = with_plan("one")
    seen = owner.read("runs/one/detail")["ask"]["seen"]
    assert owner.post("/api/runs/one/approve-plan", json={"seen": seen, "plan": " "}).status_code == 400
    artifacts.save("one", "plan.md", "Another plan.")
    reply = owner.post("/api/runs/one/approve-plan", json={"seen": seen, "plan": "My edit."})
    assert refusal(reply) == (409, "moved_on") and artifacts.read("one", "plan.md") == "Another plan."

    rewrite(changed(run, escalation=Escalation("question", "Drop the table?")))
    assert refusal(owner.post("/api/runs/one/resume", json={"seen": seen, "answer": "Yes"})) == (
        409,
        "moved_on",
    )
    now = owner.read("runs/one/detail")["ask"]["seen"]
    assert refusal(owner.post("/api/runs/one/approve-plan", json={"seen": now})) == (409, "not_ready")
    assert registry.status_of("one")["state"] == State.ESCALATED


def test_a_run_cannot_start_a_board_of_its_own(monkeypatch):
    monkeypatch.setenv("HELMCTL_RUN", "shop-0001")
    with pytest.raises(HelmError, match="a person's authority"), serving(port=0):
        pass
