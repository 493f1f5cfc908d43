import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from helm_tools.run import registry, storage
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_subdir
from helm_tools.store import db, events
from tests.support import runs

RELEASED = sorted(Path(__file__).with_name("released").glob("*.sql"))


@pytest.mark.parametrize("dump", RELEASED, ids=lambda path: path.stem)
def test_a_store_of_each_release_opens_whole(dump):
    """Each is a dump of the demo's store, with neutral paths. Add one with each release; never edit one."""
    with sqlite3.connect(state_subdir() / "helm.db") as connection:
        connection.executescript(dump.read_text())
        [(run_id, record)] = connection.execute("SELECT id, record FROM runs")
        [(count,)] = connection.execute("SELECT count(*) FROM events")

    run = storage.load(run_id)

    assert (run.state, run.candidate.proof.passed, run.head) == ("merged", True, json.loads(record)["head"])
    assert registry.status_of(run_id)["merged_commit"] == run.merged_commit
    assert len(events.read(run_id)) == count
    assert runs.ask("audit", "verify")


def test_a_migration_that_fails_leaves_nothing_half_done(tmp_path, monkeypatch):
    shutil.copytree(db.MIGRATIONS, tmp_path / "migrations")
    (tmp_path / "migrations" / "999_bad.sql").write_text("CREATE TABLE half (a);\nNOT SQL;\n")
    monkeypatch.setattr(db, "MIGRATIONS", tmp_path / "migrations")

    with pytest.raises(sqlite3.OperationalError):
        db.query("SELECT 1")

    tables = sqlite3.connect(db.store_file()).execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    assert tables.fetchall() == [("migrations",)]


def test_a_store_that_a_newer_helm_has_changed_is_refused():
    db.query("INSERT INTO migrations VALUES ('999_future.sql')")
    assert runs.ask("status", code=1)["errors"][0]["code"] == "store_newer"


def test_a_full_disk_is_a_clear_error_and_loses_nothing():
    events.append("run", "note", "before")
    db.query(f"PRAGMA max_page_count = {db.query('PRAGMA page_count')[0][0]}")

    with pytest.raises(HelmError) as raised:
        events.append("run", "note", "word " * 100_000)

    assert "free some space" in raised.value.next_step
    assert [event.text for event in events.read("run")] == ["before"]
