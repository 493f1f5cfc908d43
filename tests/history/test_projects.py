import shutil

import pytest

from helm_tools.history.projects import find_project, list_projects, set_archived
from helm_tools.history.sessions import list_sessions
from helm_tools.run import storage
from helm_tools.run.folders import Folders
from helm_tools.shared.errors import BadInput
from helm_tools.store import events
from helm_tools.store.archive import is_archived
from tests.support.programs import helmctl
from tests.support.records import new_run
from tests.support.repos import git, new_repo
from tests.support.runs import ask
from tests.support.transcripts import claude_session, codex_session, message, said


@pytest.fixture
def shop(tmp_path):
    return new_repo(tmp_path / "shop", {"lib/a.py": "a = 1\n"})


def counts():
    return {project.path: project.sessions for project in list_projects().projects}


def test_worktrees_fold_into_their_repository(shop, tmp_path):
    for name in ("live", "deleted", "removed"):
        git(shop, "worktree", "add", "-q", "--detach", tmp_path / name)
    git(shop, "remote", "add", "origin", "https://git.example.org/team/shop")
    (tmp_path / "link").symlink_to(shop)
    shutil.rmtree(tmp_path / "deleted")
    for number, name in enumerate(["shop/lib", "shop/gone", "link", "live/lib", "deleted/lib", "removed"]):
        claude_session(f"s{number}", said("hi", tmp_path / name))
    remote = {"repository_url": "https://git.example.org/team/shop"}
    codex_session(tmp_path / "long-gone", message("user", "hi"), git=remote)
    assert counts() == {str(shop): 7}
    git(shop, "worktree", "remove", tmp_path / "removed")
    claude_session("late", said("hi", tmp_path / "removed"))
    assert counts() == {str(shop): 8}


def test_a_session_stays_where_it_began_until_the_person_moves_it(shop):
    claude_session("one", said("hi", "/nowhere/blog"), said("cd", shop))
    assert counts() == {"/nowhere/blog": 1}
    claude_session("one", {"type": "relocated", "relocatedCwd": str(shop)})
    assert counts() == {str(shop): 1}


def test_a_session_of_an_open_run_resumes_through_helm(shop):
    storage.create(new_run(project=str(shop)))
    claude_session("one", said("hi", Folders.of("shop-0001").worktree))
    [session] = list_sessions(run="shop-0001").sessions
    assert (session.project, session.resume) == (str(shop), "helmctl resume shop-0001")


def test_a_deleted_project_does_not_fold_into_a_home_of_dotfiles(scratch_home):
    git(scratch_home, "init", "-q")
    claude_session("one", said("hi", scratch_home))
    claude_session("two", said("hi", scratch_home / "blog"))
    assert counts() == {str(scratch_home): 1, str(scratch_home / "blog"): 1}


def test_finding_a_project(shop):
    for number, folder in enumerate([shop, "/nowhere/shop", "/nowhere/blog"]):
        claude_session(f"s{number}", said("hi", folder))
    assert [find_project(name) for name in ("Blog", "/nowhere/shop", f"{shop}/lib")] == [
        "/nowhere/blog",
        "/nowhere/shop",
        str(shop),
    ]
    for name, fault in {
        "shop": "fits 2",
        "wiki": "no project",
        "": "no project",
        "a/\0": "no project",
    }.items():
        with pytest.raises(BadInput, match=fault):
            find_project(name)


def test_archive_and_restore_lose_nothing(shop):
    storage.create(new_run(project=str(shop)))
    claude_session("one", said("hi", shop))
    before = list_projects()
    assert "shop-0001 is still open" in helmctl("projects", "archive", "shop").stdout
    assert is_archived(shop)
    assert not set_archived(str(shop / "lib"), True).changed
    assert helmctl("projects").stdout == "1 archived; --all lists them.\n"
    assert "claude --resume one" in helmctl("sessions", "--project", "shop").stdout
    assert ask("projects", "restore", ".", cwd=shop)["changed"]
    assert list_projects() == before
    assert [event.kind for event in events.read("")] == ["archived", "restored"]


@pytest.mark.parametrize(
    "command",
    ["projects", "projects archive .", "sessions", "search a", "transcript a", "audit verify --run a"],
)
def test_refused_inside_a_run(command):
    refusal = ask(*command.split(), code=1, env={"HELMCTL_RUN": "shop-0001"})
    assert refusal["errors"][0]["code"] == "inside_run"
