"""Submodules, Git LFS and the files of `.worktreeinclude`, in the agents' checkout and the proof's."""

import os
import subprocess

import pytest

from helm_tools.demo.script import bash
from helm_tools.git import clones, lfs, submodules
from helm_tools.git.ignored_files import populate_checkout, with_values
from helm_tools.git.repo import Repo
from helm_tools.proof.checkout import DEPENDENCIES
from helm_tools.run import change, storage
from helm_tools.run.state import State
from helm_tools.run.tidy import clean
from helm_tools.run.work import Work
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import state_dir
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import require
from tests.support.records import new_run

IN_LFS = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "the real bytes\n"}


def add_submodule(checkout, library, path="vendor/the lib"):
    repos.git(checkout, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, path)
    repos.commit(checkout, {}, "Add a submodule")


@pytest.fixture
def checkout(tmp_path):
    made = repos.new_repo(tmp_path / "shop", {".gitignore": ".env\n*.local\n"})
    add_submodule(made, repos.new_repo(tmp_path / "library", {"rate": "20\n"}))
    repos.git(made, "config", "submodule.recurse", "true")
    return made


def populated(checkout, env=None, *, sandboxed=False, wipe=False):
    folder = checkout.parent / "worktree"
    worktree = Repo(folder) if folder.exists() else clones.add(Repo(checkout), folder, "main")
    populate_checkout(Repo(checkout), worktree, env or {}, sandboxed=sandboxed, wipe=wipe, kept=DEPENDENCIES)
    return folder


@pytest.mark.timeout(900)
def test_a_sandboxed_run_has_its_submodules_its_large_files_and_a_lasting_cache(tmp_path):
    require("git-lfs")
    checkout = runs.project(tmp_path)
    repos.git(checkout, "lfs", "install", "--skip-smudge")
    repos.commit(checkout, IN_LFS)
    add_submodule(checkout, repos.new_repo(tmp_path / "library", {"rate": "20\n"}))
    repos.git(checkout, "push", "-q", "origin", "main")
    repos.git(checkout, "config", "core.hooksPath", ".husky")  # so no hook uploads large files
    config = (checkout / ".git/config").read_text()
    runs.set_policy(sandbox=True, limits={"attempts": 1})
    whole = "grep -q 20 'vendor/the lib/rate' && grep -q real old.bin"
    looks = bash(f'{whole} && cat "$GOMODCACHE/module" && touch "$GOMODCACHE/by-agent" && echo new > new.bin')

    with scripted_model({"implementation": [[looks, runs.FIX, runs.CHANGED]]}) as model:
        status = runs.run(
            checkout,
            quick=True,
            setup_command='mkdir -p "$GOMODCACHE" && echo downloaded > "$GOMODCACHE/module"',
            test_command=f'{whole} && test ! -e "$GOMODCACHE/by-agent" && {runs.TEST_COMMAND}',
        )

    assert (status["state"], status["proof"]["evidence"]) == ("merged", "red_to_green")
    assert model.requests_of("implementation")[1].news.startswith("downloaded")
    assert (checkout / ".git/config").read_text() == config
    assert runs.on_target(checkout, "new.bin").startswith("version https://git-lfs")
    uploaded = {file.read_text() for file in (tmp_path / "origin.git/lfs/objects").glob("*/*/*")}
    assert uploaded == {"the real bytes\n", "new\n"}
    runs.until(lambda: not os.path.exists(status["worktree"]))
    assert {file.parts[-3] for file in state_dir().glob("caches/*/*/*/module")} == {"worktree", "proof"}


def test_a_submodule_that_the_person_never_set_up_leaves_their_config_alone(checkout, tmp_path):
    inner = repos.new_repo(tmp_path / "inner", {"deep": "yes\n"})
    add_submodule(tmp_path / "library", inner, "inner")
    repos.git(checkout / "vendor/the lib", "pull", "-q")
    repos.commit(checkout, {})
    repos.git(tmp_path, "clone", "-q", checkout, "fresh/shop")
    fresh = tmp_path / "fresh/shop"
    config = (fresh / ".git/config").read_text()

    for sandboxed, fact in ((True, "is not set up"), (False, "transport 'file' not allowed")):
        with pytest.raises(HelmError, match=fact) as refused:
            populated(fresh, sandboxed=sandboxed)
        assert f"git submodule update --init --recursive` in {fresh}" in refused.value.next_step
    repos.git(fresh, "config", "--global", "protocol.file.allow", "always")

    assert (populated(fresh) / "vendor/the lib/inner/deep").read_text() == "yes\n"
    assert (fresh / ".git/config").read_text() == config


def test_the_proof_s_submodules_are_wiped_and_the_agents_work_in_one_is_noticed(checkout):
    worktree = Repo(populated(checkout))
    library = worktree.path / "vendor/the lib"
    assert submodules.unsaved(worktree) == []
    repos.write(library, {"rate": "0\n", "built.o": "stale\n"})
    assert submodules.unsaved(worktree) == [library]
    populated(checkout)
    assert (library / "rate").read_text() == "0\n"
    populated(checkout, wipe=True)
    assert ((library / "rate").read_text(), (library / "built.o").exists()) == ("20\n", False)

    repos.commit(library, {"rate": "21\n"})
    assert submodules.unsaved(worktree) == [library]
    clones.bring_back(Repo(checkout), worktree, repos.commit(worktree.path, {}))
    proof = clones.add(Repo(checkout), checkout.parent / "proof", worktree.head())
    with pytest.raises(HelmError, match="a commit of the submodule vendor/the lib that its origin lacks"):
        submodules.update(proof)


def test_taking_in_the_target_moves_submodules_and_clean_keeps_work_in_one(checkout):
    run = new_run(project=str(checkout), state=State.CANCELLED, base=Repo(checkout).head())
    storage.create(run)
    with Work(run.id) as work:
        work.populate_checkout(clones.add(work.repo, work.folders.worktree, run.base, run.branch))
        library = work.folders.worktree / "vendor/the lib"
        repos.commit(checkout.parent / "library", {"rate": "21\n"})
        repos.git(checkout / "vendor/the lib", "pull", "-q")
        assert work.take_in(repos.commit(checkout, {}), "Merge")
        assert ((library / "rate").read_text(), work.worktree.uncommitted()) == ("21\n", [])

    repos.write(library, {"rate": "22\n"})
    [kept] = clean([run.id], dry_run=False)
    assert (kept.removed, "holds work that is nowhere else" in kept.note) == (False, True)
    repos.git(library, "restore", "rate")
    assert clean([run.id], dry_run=False)[0].removed


def test_large_files_with_no_lfs_are_refused_before_any_spend(tmp_path):
    checkout = runs.project(tmp_path, runs.FILES | {"assets/.gitattributes": IN_LFS[".gitattributes"]})
    [error] = runs.run(checkout, code=1)["errors"]
    assert (error["code"], error["next_step"]) == ("lfs", "run `git lfs install`")
    repos.commit(checkout, {"assets/.gitattributes": "# *.bin filter=lfs\n"})
    assert not lfs.is_used(Repo(checkout), "HEAD")


def test_only_named_files_that_the_commit_ignores_are_copied(checkout):
    repos.git(checkout, "switch", "-qc", "mine")
    repos.commit(
        checkout, {".gitignore": ".env\n*.local\nnotes\n", ".worktreeinclude": ".env\nnotes\nloose\n"}
    )
    repos.write(checkout, dict.fromkeys(["api/.env", "a.local", "notes", "loose"], "URL=mine\nMODE=1\n"))
    (checkout / "api/.env").chmod(0o600)

    worktree = populated(checkout, {"URL": "the-run's"})

    copy = worktree / "api/.env"
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == ('URL="the-run\'s"\nMODE=1\n', 0o600)
    assert not any((worktree / name).exists() for name in ("a.local", "notes", "loose"))
    repos.write(checkout, {"api/.env": "MODE=2\n"})
    os.utime(checkout / "api/.env", (0, copy.stat().st_mtime + 1))
    assert (populated(checkout) / "api/.env").read_text() == "MODE=2\n"


@pytest.mark.parametrize("value", ["postgres://h/db?a=1&b=2", "two words", 'it\'s $HOME "quoted"', ""])
def test_a_shell_that_sources_the_copy_gets_the_packet_s_value(value):
    dotenv = '# URL=old\nexport URL="two\nlines" # why\nNOTE="a\nURL=inside"\nURLS=kept\n'
    script = with_values(dotenv, {"URL": value}) + 'printf "%s|%s|%s" "$URL" "$URLS" "$NOTE"'
    assert subprocess.check_output(["sh", "-c", script], text=True) == f"{value}|kept|a\nURL=inside"


def test_the_persons_own_ignore_file_counts_wherever_xdg_puts_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "config/git").mkdir(parents=True)
    (tmp_path / "config/git/ignore").write_text("*.swp\n")
    project = repos.new_repo(tmp_path / "shop", {"a": ""})
    for name in ("a.swp", "new"):
        (project / name).touch()

    assert change.uncommitted(new_run(), Repo(project)) == ["new"]
