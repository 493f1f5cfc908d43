"""One module owns the table `runs`, and one damaged row harms no other."""

import ast
import json
import re

import jsonschema
import pytest

from helm_tools.doctor import checks
from helm_tools.intake import links
from helm_tools.run import queue, registry
from helm_tools.run.state import State
from helm_tools.store import runs
from helm_tools.store.db import query
from tests.support.programs import ROOT, helmctl
from tests.web.boards import stored

# The search index is another database, with a table of the same name.
OF_THE_INDEX = {
    "history/search.py": {
        "SELECT * FROM runs",
        "INSERT INTO runs VALUES (?, ?, ?)",
        "DELETE FROM runs WHERE id = ?",
        "SELECT t.*, project FROM run_texts t JOIN runs r ON r.id = run",
    },
}


def test_no_other_module_names_the_table():
    naming = {}
    for file in (ROOT / "helm_tools").rglob("*.py"):
        texts = (
            str(node.value) for node in ast.walk(ast.parse(file.read_text())) if type(node) is ast.Constant
        )
        if found := {text for text in texts if re.search(r"\b(FROM|JOIN|INTO|UPDATE|TABLE)\s+runs\b", text)}:
            naming[str(file.relative_to(ROOT / "helm_tools"))] = found
    assert naming.pop("store/runs.py")
    assert naming == OF_THE_INDEX


@pytest.mark.parametrize(
    ("chosen", "index"),
    [
        (runs.Filter([State.RUNNING], project="/shop"), "runs_by_state"),
        (runs.Filter(project="/shop", branch="fix"), "runs_by_project"),
    ],
)
def test_a_filter_reads_an_index(chosen, index):
    source, values = chosen.sql()
    assert f"USING INDEX {index}" in query(f"EXPLAIN QUERY PLAN SELECT id {source}", values)[0]["detail"]


def cut_short(run_id, *columns):
    for column in columns:
        query(f"UPDATE runs SET {column} = substr({column}, 1, 200) WHERE id = ?", [run_id])


def store_finding(folder):
    (finding,) = checks.examine(folder, leave_out=set(checks.CHECKS) - {"store"})
    return finding


def test_a_status_that_is_cut_short_is_named_and_then_rebuilt(tmp_path):
    stored("whole", state=State.MERGED)
    stored("cut", state=State.PAUSED)
    before = registry.statuses()
    cut_short("cut", "status")

    finding = store_finding(tmp_path)
    assert finding.warning and "status of cut is damaged" in finding.message
    assert json.loads(helmctl("status", "--json").stdout) == before
    assert not store_finding(tmp_path).warning


def test_with_its_record_cut_too_a_run_says_so_and_the_others_show(tmp_path):
    stored("whole", "Fix the form.", state=State.MERGED)
    stored("cut", state=State.QUEUED)
    for run in ("whole", "cut"):
        links.add(run, f"issue:{run}")
    cut_short("cut", "status", "record")

    assert [link.run for link in links.untold()] == ["whole", "cut"]
    done = helmctl("status")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Fix the form." in done.stdout and "next: helmctl doctor" in done.stdout
    status = registry.status_of("cut")
    jsonschema.validate(status, json.loads((ROOT / "schemas/status.schema.json").read_text()))
    assert [blocker["code"] for blocker in status["blockers"]] == ["store"]
    assert [row.id for row in runs.newest(runs.Filter(words="form"))] == ["whole"]
    assert len(runs.commits(status["project"])) == 2
    finding = store_finding(tmp_path)
    assert not finding.ok and "record of cut" in finding.message
    assert len(runs.stored("cut", "record")) == 200


def test_a_fleet_run_with_a_rebuilt_status_is_not_started_here():
    stored("far", state=State.QUEUED, fleet=True)
    cut_short("far", "status")
    queue.dispatch(["far"])
    assert registry.state_of("far") is State.QUEUED
    assert runs.is_fleet_copy("far")


def test_wherever_a_status_is_cut_the_list_is_whole():
    stored("cut", state=State.MERGED)
    whole = runs.stored("cut", "status")
    for length in (0, *(found.end() for found in re.finditer("}(?=.)", whole)), *range(-60, 0)):
        query("UPDATE runs SET status = ?", [whole[:length]])
        assert list(registry.all_as_json()) == [whole]
