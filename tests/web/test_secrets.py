"""No route shows a secret, and none alters what a person typed."""

import json
from dataclasses import replace

import pytest

from helm_tools.chat import room
from helm_tools.chat.model import THE_PERSON
from helm_tools.intake.epics import storage as epics
from helm_tools.intake.epics.sources import read_plan
from helm_tools.intake.schedules import storage as schedules
from helm_tools.memory import editing
from helm_tools.memory.model import Note
from helm_tools.memory.scope import Scope
from helm_tools.run import artifacts, storage
from helm_tools.run import events as e
from helm_tools.run.folders import Folders
from helm_tools.run.state import State
from helm_tools.shared.stage import Stage
from helm_tools.store import events
from helm_tools.web.routes import ROUTES
from tests.support import repos
from tests.support.records import PACKET
from tests.web.boards import refusal, stored, with_plan
from tests.web.test_safety import address

TOKEN, PASSWORD = "ghp_" + "a1B2" * 9, "hunter2hunter2"
TEMPLATE = "postgres://{user}:{password}@db/shop"
TASK = f"Use {TEMPLATE} and db://me:{PASSWORD}@db {'x ' * 56}{TOKEN}\nThat is, {TOKEN}"


@pytest.fixture(autouse=True)
def held_queue(monkeypatch):
    monkeypatch.setattr("helm_tools.run.queue.dispatch", lambda **_: None)


@pytest.fixture
def project(tmp_path):
    return repos.new_repo(tmp_path / "shop", {"Makefile": "test:\n\ttrue\n"}).resolve()


def test_no_route_shows_a_secret_or_a_part_of_one(owner, project):
    base = repos.git(project, "rev-parse", "HEAD").strip()
    repos.commit(project, {"settings.py": TASK})
    packet = replace(PACKET, task=TASK, success_criteria=(TASK,), project_dir=str(project))
    head = repos.git(project, "rev-parse", "HEAD").strip()
    stored("one", packet=packet, project=str(project), base=base, head=head, instructions=[TASK])
    artifacts.save_as_typed("one", "plan.md", TASK)
    room.post(THE_PERSON, TASK, ["one"])
    editing.add(Scope(), Note(f"The database is db://me:{PASSWORD}@db"))
    schedules.save(schedules.Schedule("weekly", "s", str(project), packet, schedules.Timing("UTC"), 4e9))
    plan = project.parent / "plan.json"
    defaults = {"project_dir": str(project), "test_command": "true", "pr_target": "main"}
    plan.write_text(json.dumps({"defaults": defaults, "packets": [{"name": "first", "task": TASK}]}))
    epics.save(epics.Epic("plan", read_plan(plan), 1, 5, accepted=True), live=False)
    shown = {}
    for route in ROUTES:
        for query in ({}, {"q": "Use"}, {"project": TOKEN, "head": TOKEN, "session": TOKEN}):
            # No action takes this field, so each error repeats it.
            reply = owner.request(route.method, address(route), params=query, json={TOKEN: 1})
            assert reply.status_code < 500 and "ghp_a1" not in reply.text and PASSWORD not in reply.text, (
                route
            )
            shown[route.path] = shown.get(route.path, "") + reply.text
    for path in ("board", "epics", "schedules", "runs/{run}/detail", "runs/{run}/diff"):
        assert TEMPLATE in shown[f"/api/{path}"] and "[redacted]" in shown[f"/api/{path}"], path
    assert TOKEN not in owner.get(f"/api/{TOKEN}").text
    [file] = owner.read("runs/one/diff")["files"]
    assert "holds a GitHub token and a password in an address, shown as [redacted]" in file["notes"]


def test_a_draft_comes_back_as_typed_with_a_warning(owner, project):
    draft = owner.post("/api/drafts", json={"task": TASK, "project": str(project)}).json()
    assert draft["task"] == TASK and TOKEN not in str(draft["draft"])
    assert any(each.startswith("The task holds a GitHub token") for each in draft["draft"]["warnings"])


def test_a_secret_in_an_agents_plan_is_marked_and_the_person_is_told():
    stored("one", state=State.RUNNING, stage=Stage.PLANNING, packet=replace(PACKET, approve_plan=True))
    artifacts.save("one", "plan.md", f"{TEMPLATE} {TOKEN}")
    run = storage.apply("one", e.StageFinished(Stage.PLANNING, "", secret="a GitHub token"))
    assert artifacts.read("one", "plan.md") == f"{TEMPLATE} [redacted]"
    assert "It held a GitHub token, which Helm has replaced" in run.hold.escalation.message


def test_a_plan_that_a_person_edited_stays_as_typed_and_no_mark_is_saved_over_it(owner):
    with_plan("one")
    (Folders.of("one").artifacts / "plan.md").write_text(TASK)
    ask = owner.read("runs/one/detail")["ask"]
    edit = {"seen": ask["seen"], "plan": ask["text"] + " More."}
    assert not ask["editable"]
    assert refusal(owner.post("/api/runs/one/approve-plan", json=edit)) == (400, "error")
    owner.post("/api/runs/one/approve-plan", json={"seen": ask["seen"]}).raise_for_status()
    assert artifacts.read("one", "plan.md") == TASK
    assert events.read("one")[-1].text.endswith("which the agents get as typed")
