import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from helm_tools.git import clones
from helm_tools.git.repo import Repo
from helm_tools.policy.model import Account
from helm_tools.sandbox import mounts
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_subdir
from helm_tools.shared.process import Tree
from helm_tools.store import events
from helm_tools.store.db import store_file
from tests.support.repos import git, write


@pytest.fixture
def outside(tmp_path, monkeypatch):
    """A folder that is hidden by no general rule, as one under /srv would be."""
    monkeypatch.setattr(mounts, "EMPTIED", ())
    return tmp_path


def test_a_command_writes_in_its_worktree_and_temp_and_keeps_its_exit_code(site):
    done = site.run(f"echo a > made && echo b > '{site.temp}/report' && mktemp && exit 7")
    assert done.returncode == 7, done.stderr
    assert (site.worktree / "made").read_text() == "a\n"
    assert (site.temp / "report").read_text() == "b\n"
    assert not Path(done.stdout.strip()).exists()


def test_no_other_write_reaches_the_machine(site, scratch_home, outside):
    config = (site.worktree / ".git/config").read_text()
    targets = [outside / "a", scratch_home / "b", site.repo.path / "c", site.repo.common_dir / "d"]
    targets.append(site.worktree.parent / "e")
    site.run("; ".join(f"echo x > '{path}'" for path in targets) + "; rm -rf .git; echo > ran")
    assert (site.worktree / "ran").exists()
    assert [path for path in targets if path.exists()] == []
    assert (site.worktree / ".git/config").read_text() == config


def test_the_store_other_runs_and_the_users_files_are_out_of_sight(site, scratch_home):
    events.append("", "note", "private")
    names = [".ssh/id_test", ".config/gh/hosts.yml", "my shop/.env", "state/worktrees/other/file"]
    write(scratch_home, dict.fromkeys(names, "private"))
    script = "; ".join(f"test -e '{scratch_home / name}' && echo seen" for name in [*names, store_file()])
    assert site.run(script, sandbox=False).stdout.count("seen") == 5
    assert site.run(f"{script}; echo ran").stdout == "ran\n"


def test_private_files_outside_the_home_folder_are_hidden_too(site, outside, monkeypatch):
    names = ["state/helm.db", "policy.yaml", "cloud.json", "account/login"]
    write(outside, dict.fromkeys(names, "private") | {"public": "public"})
    monkeypatch.setenv("HELMCTL_HOME", str(outside / "state"))
    monkeypatch.setenv("HELMCTL_POLICY", str(outside / "policy.yaml"))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(outside / "cloud.json"))
    accounts = {"work": Account(str(outside / "account"))}
    assert site.run(f"cd {outside}; cat public {' '.join(names)}", accounts=accounts).stdout == "public"


def test_a_socket_in_the_temporary_folder_is_out_of_sight(site):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        assert site.run(f"test -S {folder}/socket || echo absent").stdout == "absent\n"


def test_secret_variables_are_dropped(site, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "private-value")
    monkeypatch.setenv("COLOUR", "green")
    shown = site.run("env; cat /proc/1/environ").stdout
    assert "COLOUR=green" in shown
    assert "private-value" not in shown


def test_git_reads_but_cannot_commit_and_shows_no_login(site):
    git(site.repo.path, "remote", "add", "origin", "https://me:private@git.example.org/shop.git")
    git(site.repo.path, "config", "http.extraHeader", "Authorization: Basic private")
    before = site.repo.head()
    worktree = clones.add(site.repo, site.worktree, before, "work")
    done = site.run("echo y > app.py; git status --short && git log --format=%s && git config --list")
    assert done.stdout.startswith(" M app.py\nStart\n"), done.stderr
    assert "https://git.example.org/shop.git" in done.stdout
    assert "private" not in done.stdout
    assert site.run("git -c user.name=a -c user.email=a@b commit -am Change").returncode
    assert worktree.commit("work") == before


def test_git_reads_objects_that_a_clone_borrows(site, scratch_home):
    git(scratch_home, "clone", "-q", "--shared", site.repo.path, "borrower")
    site.repo = Repo(scratch_home / "borrower")
    site.worktree = clones.add(site.repo, state_subdir("worktrees") / "second", site.repo.head()).path
    assert site.run("git show HEAD:app.py").stdout == "x = 1\n"


def test_toolchains_under_home_work_without_the_logins_beside_them(site, scratch_home, on_path):
    write(scratch_home, {"sdk/lib/data": "library\n", ".cargo/credentials.toml": "private"})
    write(scratch_home, {".local/share/keyrings/login": "private", ".local/lib/x": ""})
    on_path(scratch_home / "sdk/bin/compiler", "cat ~/sdk/lib/data")
    on_path(scratch_home / ".cargo/bin/builder")
    on_path(scratch_home / ".local/bin/tool")
    done = site.run("compiler; builder; tool; cat ~/.cargo/credentials.toml ~/.local/share/keyrings/login")
    assert done.stdout == "library\nworks\nworks\n"


def test_the_virtual_environment_on_path_runs_pytest(site):
    write(site.worktree, {"test_app.py": "def test_x():\n    import app\n    assert app.x == 1\n"})
    done = site.run("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q")
    assert "1 passed" in done.stdout, done.stderr


def test_what_set_up_caches_under_home_is_there_for_the_suite(site, scratch_home):
    site.run("mkdir -p ~/.cache && echo module > ~/.cache/download")
    assert site.run("cat ~/.cache/download").stdout == "module\n"
    assert not (scratch_home / ".cache").exists()


def test_a_link_in_place_of_the_sandboxs_home_is_refused(site, scratch_home):
    mounts.home_beside(site.temp).symlink_to(scratch_home)
    with pytest.raises(HelmError, match="is a link"):
        site.run("true")


def test_the_sandboxs_own_processes_do_not_count_as_leftovers(site, server):
    with site.confined(allowed_hosts=(server().address,)) as wrap:
        argv = wrap(["sh", "-c", "cat; echo done"], site.worktree)
        with Tree(argv, cwd=site.worktree, env=os.environ, stdout=subprocess.PIPE) as tree:
            assert tree.keeper.stdout.read() == b"done\n"
            tree.keeper.wait()
    assert (tree.keeper.returncode, tree.leftovers) == (0, 0)


def test_a_daemon_ends_with_its_command(site):
    # It holds the output open, so the command would not return while it lived.
    assert site.run("setsid sleep 600 & echo started").stdout == "started\n"
