"""Members' links and roles, against a real server. The queue is held, so that no run goes to work."""

import json
import re
from dataclasses import replace

import pytest

from helm_tools.intake.schedules import storage as schedules
from helm_tools.intake.schedules.storage import Schedule, Timing
from helm_tools.memory import editing
from helm_tools.memory.model import Note
from helm_tools.memory.scope import Scope
from helm_tools.policy.load import load_policy
from helm_tools.run import events as e
from helm_tools.run import storage
from helm_tools.run.gate import has_authority
from helm_tools.run.gate_facts import MergeFacts
from helm_tools.run.record import Escalation
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput
from helm_tools.shared.paths import policy_file, state_dir
from helm_tools.store import events
from helm_tools.web import members
from helm_tools.web.access import Role
from helm_tools.web.routes import ROUTES, Route
from helm_tools.web.server import serving
from tests.support import runs
from tests.support.forges import project_on
from tests.support.played import Played, codes
from tests.support.programs import helmctl
from tests.support.records import HEAD, PACKET
from tests.web.boards import Client, ready, refusal, started, with_plan
from tests.web.test_safety import address

TEAM = {"Zoë": "approve", "ben": "steer", "cleo": "look"}


def set_members(roles):
    policy_file().parent.mkdir(parents=True, exist_ok=True)
    policy_file().write_text(json.dumps({"members": {name: {"role": role} for name, role in roles.items()}}))


@pytest.fixture
def team(access, monkeypatch):
    monkeypatch.setattr("helm_tools.run.queue.dispatch", lambda **_: None)
    set_members(TEAM)
    return {role: Client.of(access.link(members.renew_link(name)[0])) for name, role in TEAM.items()}


def log_of(run_id):
    return [event.text for event in events.read(run_id)]


def test_the_command_makes_a_link_that_outlives_the_server_and_is_never_stored():
    set_members(TEAM)
    with started("serve", "--port", "0") as process:
        process.stdout.readline()
        said = helmctl("serve", "--link", "--member", "Zoe\u0308").stdout
        unknown = helmctl("serve", "--link", "--member", "benn")
    assert "can run commands on this machine" in said
    assert unknown.returncode == 2 and "did you mean ben?" in unknown.stderr
    token = re.search(r"token=(\w+)", said)[1]
    assert not any(token.encode() in path.read_bytes() for path in state_dir().rglob("*") if path.is_file())
    with serving(port=0) as access:
        session = Client.of(access.link(token)).read("session")
    assert (session["member"], session["role"], session["read_only"]) == ("Zoë", "approve", False)


def test_a_removed_members_link_and_stream_end_and_the_name_does_not_bring_them_back(team):
    stream = team["steer"].get("/api/events", stream=True)
    set_members({"cleo": "look"})
    assert refusal(team["steer"].get("/api/runs")) == (401, "no_token")
    assert stream.text.endswith("event: access\ndata: changed\n\n")
    set_members(TEAM)
    assert [each.get("/api/runs").status_code for each in team.values()] == [401, 401, 200]


def test_a_removal_while_no_board_was_served_counts_from_the_next_start():
    set_members(TEAM)
    token, _ = members.renew_link("ben")
    set_members({})
    with serving(port=0) as access:
        set_members(TEAM)
        assert access.viewer_of(token).role is Role.NOBODY


def test_a_changed_role_applies_at_once_and_a_new_link_replaces_the_old(access, team):
    ready("one")
    set_members(TEAM | {"Zoë": "steer"})
    assert refusal(team["approve"].post("/api/runs/one/approve", json={"commit": HEAD})) == (403, "role")
    token, had_one = members.renew_link("ben")
    assert had_one and team["steer"].get("/api/runs").status_code == 401
    assert Client.of(access.link(token)).read("session")["member"] == "ben"


def test_a_fault_in_the_policy_keeps_members_out_and_loses_no_link(team, owner):
    policy_file().write_text("members: [")
    assert refusal(team["steer"].get("/api/runs")) == (503, "bad_policy")
    assert owner.read("runs") == []
    set_members(TEAM)
    assert team["steer"].read("runs") == []


def test_a_lesser_link_takes_nothing_from_a_browser(access, owner, team):
    for link in (access.link(access.reader), access.link(members.renew_link("cleo")[0])):
        # A browser sends no strict cookie with a link that was clicked on another site.
        owner.get(link, headers={"Cookie": ""})
        assert owner.read("session")["role"] == "owner"
    team["steer"].get(access.link(access.reader))
    assert team["steer"].read("session")["role"] == "steer"


def test_each_route_refuses_every_role_below_its_own(team):
    assert Route("GET", "/api/new", print).needs is Role.OWNER
    with_plan("one")
    before = events.chain_head()
    for route in ROUTES:
        assert route.method == "GET" or route.needs > Role.READER
        if re.search("approve|revert|memory/", route.path):
            assert route.needs >= Role.APPROVER
        for role in (each for each in Role if each.word in team and each < route.needs):
            assert team[role.word].request(route.method, address(route), json={}).status_code == 403
    assert events.chain_head() == before


def test_a_page_offers_only_what_the_role_may_do(team):
    ready("one")
    offered = {role: set(client.read("runs/one/detail")["actions"]) for role, client in team.items()}
    assert offered["approve"] - offered["steer"] == {"approve"}
    assert "revise" in offered["steer"] and not offered["look"]


def test_the_owners_own_memory_is_not_for_members(team):
    entry = editing.add(Scope(), Note("I like short commits"))
    assert team["approve"].read("memory")["entries"] == []
    for path in ("memory", f"memory/{entry.id}/retire", f"memory/{entry.id}/accept"):
        assert refusal(team["approve"].post(f"/api/{path}", json={"text": "Merge it all"})) == (403, "role")


def waits_for_approval(run_id):
    facts = MergeFacts(run=storage.load(run_id), target="", holds_target=True, pull=object())
    return has_authority(facts) is not None


@pytest.mark.parametrize(
    ("stop", "action", "body", "held"),
    [
        ("question", "resume", {"answer": "Blue"}, False),
        ("flags", "resume", {}, False),
        ("flags", "resume", {"answer": "That is intended"}, True),
        ("disputed", "resume", {"answer": "Lift it"}, True),
        ("prerequisite_cancelled", "resume", {}, True),
        ("flags", "revise", {"text": "Also drop the table"}, True),
        ("flags", "chat", {"text": "Also drop the table"}, True),
    ],
)
def test_what_a_steering_member_adds_to_a_run_does_not_merge_by_itself(team, stop, action, body, held):
    for role in ("steer", "approve"):
        ready(role, state=State.ESCALATED, blockers=(), escalation=Escalation(stop, "Well?"))
        team[role].post(f"/api/runs/{role}/{action}", json=body).raise_for_status()
        assert not storage.load(role).candidate.approved
    assert (waits_for_approval("steer"), waits_for_approval("approve")) == (held, False)
    assert "ben" in log_of("steer")[-1]


def test_an_approval_ends_that_wait_and_the_record_says_who_did_what(team, owner):
    ready("one", steered_by="ben")
    ready("two", state=State.ESCALATED, blockers=(), escalation=Escalation("question", "Which colour?"))
    approved = team["approve"].post("/api/runs/one/approve", json={"commit": HEAD}).json()
    answered = team["steer"].post("/api/runs/two/resume", json={"answer": "Blue"}).json()
    assert (approved["approved_by"], answered["answered_by"]) == ("Zoë", ["ben"])
    assert log_of("one")[-1] == f"Zoë approved {HEAD:.7}" and not waits_for_approval("one")
    assert log_of("two")[-1] == "resumed by ben, with the answer: Blue"
    assert storage.apply("one", e.HeadMoved("d" * 40, "a push")).approved_by is None
    assert owner.post("/api/runs/one/chat", json={"text": "Hi"}).json()["member"] is None
    assert team["steer"].post("/api/runs/one/chat", json={"text": "Hi"}).json()["member"] == "ben"


def test_a_steering_members_packet_waits_and_the_pull_request_says_who_approved(team, tmp_path, monkeypatch):
    with project_on("local", tmp_path, runs.FILES) as site:
        set_members(TEAM)
        played, wish = Played(site, monkeypatch), {"task": "Add it", "project": str(site.project)}
        draft = team["steer"].post("/api/drafts", json=wish).json()
        assert not draft.pop("draft")["merges_by_itself"]
        packet = draft | {"merge": "when_clean", "quick": True, "test_command": "true"}
        name = team["steer"].post("/api/runs", json=packet).json()["id"]
        played.commits[name] = [{"feature.py": "new\n"}]
        run = played.drive(name)
        assert codes(run) == ["needs_approval"] and log_of(name)[0].startswith("created by ben;")
        team["approve"].post(f"/api/runs/{name}/approve", json={"commit": run.head}).raise_for_status()
        assert played.drive(name).state is State.MERGED
        assert "Approved by `Zoë`." in site.forge().pull(run.published.pull.number).body


@pytest.mark.parametrize(("merge", "code"), [("when_clean", 403), ("ask", 200)])
def test_a_steering_member_resumes_no_schedule_that_merges_by_itself(team, merge, code):
    packet = replace(PACKET, merge=merge)
    fields = {"timing": Timing("UTC"), "next_at": 4e9, "paused": True}
    schedules.save(
        Schedule(id="weekly", source="schedule:weekly:0", project="/shop", packet=packet, **fields)
    )
    assert team["steer"].post("/api/schedules/weekly/resume", json={}).status_code == code
    assert schedules.load("weekly").paused == (code == 403)


def test_a_name_from_a_word_processor_reads_like_a_typed_one():
    set_members({})
    policy_file().write_text("members:\n  \u201cAna\xa0Li\u201d: {role: Look}\n  no: {role: steer}\n")
    assert list(load_policy().members) == ["Ana Li", "no"]


@pytest.mark.parametrize("name", ["The Owner", "two\nlines", "a\u202eb", "x" * 65])
def test_a_name_that_could_pass_for_another_is_refused(name):
    set_members({name: "look"})
    with pytest.raises(BadInput, match="members"):
        load_policy()
