import os
from pathlib import Path

import pytest

from helm_tools.draft.programs import missing_programs
from tests.support import repos, runs


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("absent run pytest", ["absent"]),
        ("cd web && A=1 absent test | cat; absent2", ["absent", "absent2"]),
        ("env A=1 nice -n 5 'absent' --all", ["absent"]),
        ("/no/such/python -m pytest", ["/no/such/python"]),
        ("echo $(absent)", ["absent"]),
        ("git status absent", []),
        (".venv/bin/absent && ./absent && $RUNNER", []),
        (". .venv/bin/activate && absent", []),
        ("export PATH=bin:$PATH; absent", []),
        ("PATH=bin absent", []),
        ("git install absent==2 && absent", []),
        ("absent || true", []),
        ("if command -v absent; then absent; fi", []),
        ("check() { git status; }; set -e; check", []),
        ("none", []),
        ("'unclosed", []),
    ],
)
def test_what_a_line_starts(line, missing):
    assert [each.program for each in missing_programs({"test_command": line})] == missing


def test_a_set_up_may_bring_what_the_tests_start():
    found = missing_programs({"setup_command": "absent sync", "test_command": "absent run && other"})
    assert [(each.program, each.certain) for each in found] == [("absent", True), ("other", False)]


def test_the_draft_and_doctor_name_a_missing_poetry(tmp_path, monkeypatch):
    path = [folder for folder in os.get_exec_path() if not Path(folder, "poetry").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    shop = runs.project(tmp_path, runs.FILES | {"pyproject.toml": "[tool.poetry]\n", "poetry.lock": ""})
    theirs = tmp_path / "theirs"
    repos.git(tmp_path, "clone", "-q", "origin.git", theirs)
    repos.commit(theirs, {"NEWS": "Origin is ahead.\n"})
    repos.git(theirs, "push", "-q")
    refs = repos.git(shop, "for-each-ref")

    [failed] = [each for each in runs.ask("doctor", "--dir", shop, code=1)["checks"] if not each["ok"]]

    assert (failed["name"], failed["message"]) == (
        "programs",
        "poetry is not on PATH, and setup_command starts it",
    )
    assert repos.git(shop, "for-each-ref") == refs
    notes = runs.ask("packet", "draft", "Fix it", "--dir", shop)["draft"]["notes"]
    assert any(note.startswith(failed["message"]) for note in notes)
