"""What a clone of Helm's carries over from the person's checkout, and what it leaves alone there."""

import subprocess

import pytest

from helm_tools.git import clones, hooks, incidental
from helm_tools.git.merging import Conflict, Refused, check_signing, commit_all, merge_in
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import HelmError
from tests.support import repos
from tests.support.repos import git, script


@pytest.fixture
def shop(tmp_path):
    return repos.new_repo(tmp_path / "shop", {"web/page": "1\n", "billing/bill": "1\n"})


def cloned(checkout, commit="HEAD", name="clone"):
    return clones.add(Repo(checkout), checkout.parent / name, commit, "work")


def test_a_sparse_checkout_gives_the_whole_tree(shop):
    git(shop, "sparse-checkout", "set", "web")

    assert (cloned(shop).path / "billing/bill").exists()
    assert not (shop / "billing").exists()


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone_takes_the_work_back(shop, tmp_path, kind):
    repos.commit(shop, {"web/page": "2\n"})
    git(shop, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--sparse", kind, shop.as_uri(), "thin")
    thin, clone = Repo(tmp_path / "thin"), cloned(tmp_path / "thin")
    commit = repos.commit(clone.path, {"billing/bill": "3\n"})

    clones.bring_back(thin, clone, commit, "refs/helm/work")
    shop.rename(tmp_path / "away")

    assert git(clone.path, "log", "-2", "--format=%s") == "Change\nChange"
    assert (cloned(thin.path, "refs/helm/work", "second").path / "web/page").read_text() == "2\n"


def test_settings_are_those_that_the_persons_checkout_sees(shop, scratch_home):
    (scratch_home / "work.gitconfig").write_text('[user]\nemail = "at \\"work\\"@example.org"\n')
    git(shop, "config", "--global", f"includeIf.gitdir:{shop}/.path", scratch_home / "work.gitconfig")
    git(shop, "config", "--global", "--add", "http.extraHeader", "A: 1")
    git(shop, "config", "--add", "http.extraHeader", "B: 2")
    git(shop, "remote", "add", "upstream", "../far.git")
    git(shop, "tag", "-am", "One", "v1")
    (shop / ".git/info/exclude").write_text("notes\n")

    clone = cloned(shop)
    (clone.path / "notes").touch()

    assert clone.config("user.email") == 'at "work"@example.org'
    assert git(clone.path, "config", "--get-all", "http.extraHeader") == "A: 1\nB: 2"
    assert git(clone.path, "remote", "get-url", clone.remote) == str(shop.parent / "far.git")
    assert (git(clone.path, "describe"), clone.uncommitted(), clone.project) == ("v1", [], shop)


@pytest.mark.parametrize("place", [".git/hooks", ".husky/_", "../everywhere", "linked"])
def test_hooks_run_in_the_clone_and_a_rewrite_stays_there(shop, place):
    hook = shop / place / "pre-commit"
    script(hook, "pwd > ../ran")
    if place == "linked":
        repos.commit(shop, {})
        (shop / ".git/hooks/pre-commit").symlink_to(hook)
    elif place != ".git/hooks":
        git(shop, "config", "core.hooksPath", place if place == ".husky/_" else hook.parent)
    clone = cloned(shop)

    repos.commit(clone.path, {"new": ""})
    (hooks.folder_of(clone) / "pre-commit").write_text("rewritten")

    assert (shop.parent / "ran").read_text() == f"{clone.path}\n"
    assert git(clone.path, "show", "--format=", "--name-only") == "new"
    assert "pwd" in hook.read_text()


def test_a_linked_worktree_of_a_bare_repository_names_its_project(shop, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", shop, "shop.git")
    git(tmp_path / "shop.git", "worktree", "add", "-q", "../main", "main")

    clone = cloned(tmp_path / "main")

    assert clone.project == Repo.containing(tmp_path / "shop.git").project == tmp_path / "shop.git"
    assert repos.commit(clone.path, {"new": ""})


@pytest.mark.parametrize(
    "remotes, chosen", [("upstream", "upstream"), ("a origin", "origin"), ("fork upstream", "upstream")]
)
def test_the_remote_need_not_be_called_origin(shop, remotes, chosen):
    for name in remotes.split():
        git(shop, "remote", "add", name, "/nowhere")

    assert Repo(shop).remote == chosen


def test_a_rewritten_file_is_unchanged_until_it_holds_something_else(shop):
    repos.commit(shop, {"a [1].lock": "one\n"})
    clone = cloned(shop)
    repos.write(clone.path, {"a [1].lock": "rewritten\n", "web/page": None})

    incidental.hide(clone, ["a [1].lock", "web/page"])
    repos.commit(clone.path, {"a [1].lock": "rewritten\n"})

    assert (clone.uncommitted(), clone.changed_files("main", "HEAD")) == ([], [])
    repos.commit(clone.path, {"a [1].lock": "by an agent\n"})
    assert clone.read("HEAD", "a [1].lock") == "by an agent\n"


def test_a_file_that_their_own_filter_would_change_is_unchanged_until_it_is_edited(shop):
    repos.commit(shop, {"note.up": "as committed\n"})
    repos.write(shop, {".git/info/attributes": "*.up filter=upper\n"})
    git(shop, "config", "filter.upper.clean", "tr a-z A-Z")
    clone = cloned(shop)

    incidental.hide(clone, ["note.up"])
    repos.commit(clone.path, {"note.up": "as committed\n"})

    assert (clone.uncommitted(), clone.changed_files("main", "HEAD")) == ([], [])
    repos.commit(clone.path, {"note.up": "by an agent\n"})
    assert clone.read("HEAD", "note.up") == "BY AN AGENT\n"


def test_line_endings_are_left_as_they_were_committed(shop):
    (shop / "run.bat").write_bytes(b"a\r\n")
    repos.commit(shop, {})
    repos.write(shop, {".gitattributes": "*.bat text\n"})
    git(shop, "add", ".gitattributes")
    git(shop, "commit", "-qm", "Attributes")
    clone = cloned(shop)

    incidental.keep_line_endings(clone)
    (clone.path / "run.bat").touch()

    assert clone.uncommitted() == []


@pytest.mark.parametrize(
    "pattern, accepted",
    [
        ("^(fix|feat): [a-z]", "fix: count"),
        ("^SHOP-[0-9]+ ", "SHOP-12 Count"),
        ("^Ticket: 7", "A\n\nTicket: 7"),
    ],
)
def test_helms_own_commits_pass_a_commit_msg_hook(shop, tmp_path, pattern, accepted):
    clone = cloned(shop)
    theirs = repos.commit(shop, {"theirs": ""})
    script(clone.path / ".git/hooks/commit-msg", f"grep -qE '{pattern}' \"$1\"")
    repos.commit(clone.path, {"ours": ""}, accepted)

    merge_in(clone, theirs, "Merge main into work")
    repos.write(clone.path, {"by hand": ""})
    commit_all(clone, "Keep the changes made by hand", tmp_path / "no excludes")

    assert clone.is_ancestor(theirs, "HEAD") and clone.uncommitted() == []


def test_a_hooks_refusal_is_no_conflict(shop):
    clone = cloned(shop)
    ours = repos.commit(clone.path, {"web/page": "ours\n"})
    script(clone.path / ".git/hooks/pre-merge-commit", "echo not today $ANTHROPIC_API_KEY.; exit 1")

    with pytest.raises(Refused, match=r"not today \."):
        merge_in(clone, repos.commit(shop, {"theirs": ""}), "Merge")
    with pytest.raises(Conflict):
        merge_in(clone, repos.commit(shop, {"web/page": "theirs\n"}), "Merge")

    assert (clone.head(), clone.uncommitted()) == (ours, [])


def test_signing_is_tried_and_leaves_no_object(shop, tmp_path):
    for key, value in {
        "commit.gpgSign": "yes",
        "gpg.format": "ssh",
        "user.signingKey": tmp_path / "key",
    }.items():
        git(shop, "config", key, value)
    with pytest.raises(HelmError, match="cannot sign a commit"):
        check_signing(Repo(shop), sandboxed=False)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    objects = git(shop, "count-objects")

    check_signing(Repo(shop), sandboxed=False)

    assert git(shop, "count-objects") == objects
    with pytest.raises(HelmError, match="sandbox hides signing keys"):
        check_signing(Repo(shop), sandboxed=True)
