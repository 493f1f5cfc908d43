"""The warning about a database that a run would share with the person."""

import json

import pytest

from helm_tools.draft.cautions import cautions
from helm_tools.git.repo import Repo
from tests.projects import person
from tests.support import repos, runs

OWN = "postgres://localhost/${HELMCTL_RUN}"


@pytest.fixture
def checkout(tmp_path):
    return runs.project(tmp_path, {".gitignore": ".env*\n*.yml\n", ".worktreeinclude": ".env*\n*.yml\n"})


@pytest.mark.parametrize(
    ("file", "text", "env", "fact"),
    [
        (".env", "export DATABASE_URL='postgresql+psycopg://db/dev'", {}, "replace DATABASE_URL"),
        ("api/.env.local", "\ufeffDB_NAME=dev\r\nDB_HOST=localhost\r\n", {}, "replace DB_NAME,"),
        (
            ".env",
            "DB_DATABASE=dev\nCACHE=redis://localhost",
            {"DB_DATABASE": "${HELMCTL_RUN}"},
            "replace CACHE,",
        ),
        (".env", "DATABASE_URL=mysql://db/dev", {"DATABASE_URL": "mysql://db/test"}, "every run the same"),
        ("database.yml", "development:\n  database: dev\n", {"database": OWN}, "cannot replace there"),
        (".env", "DATABASE_URL=postgres://db/dev", {"DATABASE_URL": OWN}, None),
        (".env", "# DATABASE_URL=postgres://db/dev\nSITE=https://example.org\nDB_NAME=", {}, None),
        (".env", "DATABASE_URL=sqlite:///db.sqlite3", {}, None),
        (".env", "\0postgres://db/dev", {}, None),
    ],
)
def test_what_earns_a_warning(checkout, monkeypatch, file, text, env, fact):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # which quotes these addresses
    repos.write(checkout, {file: text})
    found = cautions(Repo(checkout), env)
    assert [fact in each for each in found] == ([True] if fact else []), found


def test_the_shell_s_own_database_counts_too(checkout, monkeypatch):
    monkeypatch.setenv("PGDATABASE", "dev")
    [warning] = cautions(Repo(checkout), {})
    assert "this shell's variables, and `env:` does not replace PGDATABASE" in warning
    assert cautions(Repo(checkout), {"PGDATABASE": "${HELMCTL_RUN}"}) == []


def test_check_and_run_warn_and_quote_no_password(checkout):
    password = "-".join(["not", "for", "screens"])
    repos.write(checkout, {".env": f"DATABASE_URL=postgres://me:{password}@localhost/dev\n"})
    packet = json.dumps(runs.packet(checkout, setup_command="false"))
    for words, code in ((("packet", "check"), 0), (("run",), 3)):
        done = person.types(checkout, *words, "-", "--json", stdin=packet, code=code)
        assert "warning: .env is copied into each run" in done.stderr
        assert password not in done.stderr + done.stdout
        assert json.loads(done.stdout)
