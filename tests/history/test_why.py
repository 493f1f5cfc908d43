import pytest

from helm_tools.history.blame import Link
from helm_tools.history.why import why
from helm_tools.run import storage
from helm_tools.run.state import State
from helm_tools.shared.errors import BadInput, HelmError
from tests.support.records import at_the_gate, changed, new_run
from tests.support.repos import commit, git, new_repo, write

OLD = "".join(f"old_{number} = {number}\n" for number in range(6))
LONG = "discount = rate_for(customer, basket) * total_before_any_tax(basket)\n"
SHORT = "tax = 7\n"
ODD = 'pré "fix".py'


@pytest.fixture
def shop(tmp_path):
    return new_repo(tmp_path / "shop", {"cart.py": OLD})


def merged(shop, method="squash", name="shop-0001"):
    """A run of two commits, merged after a colleague's commit."""
    base = git(shop, "rev-parse", "HEAD")
    git(shop, "switch", "-qc", "work")
    commit(shop, {"cart.py": OLD + LONG}, "Add a discount")
    head = commit(shop, {"cart.py": OLD + LONG + SHORT, ODD: "a = 1\n"}, "Add tax")
    git(shop, "update-ref", f"refs/helm/merged/{name}", head)
    git(shop, "switch", "-q", "main")
    commit(shop, {"theirs.py": "theirs = 1\n"}, "Add a discount")
    if method == "squash":
        git(shop, "merge", "-q", "--squash", "work")
        commit(shop, {}, "Discount and tax (#1)")
    elif method == "merge":
        git(shop, "merge", "-q", "--no-edit", "work")
    else:
        git(shop, "cherry-pick", f"{base}..work")
    git(shop, "branch", "-qD", "work")
    tip = git(shop, "rev-parse", "HEAD")
    run = at_the_gate(id=name, project=str(shop), state=State.MERGED, base=base, head=head, merged_commit=tip)
    storage.create(run)
    return run


@pytest.mark.parametrize(
    ("method", "links"),
    [
        ("squash", [Link.MERGED_AS, Link.MERGED_AS]),
        ("merge", [Link.OWN_COMMIT, Link.OWN_COMMIT]),
        ("rebase", [Link.COPY, Link.MERGED_AS]),
    ],
)
def test_finds_the_run_however_it_was_merged(shop, method, links):
    run = merged(shop, method)
    found = [why(f"cart.py:{number}", shop) for number in (7, 8)]
    assert [(each.run, each.link) for each in found] == [(run.id, link) for link in links]
    assert why("HEAD", shop).link is Link.MERGED_AS
    assert why(run.head[:8], shop).link is Link.OWN_COMMIT
    for theirs in ("cart.py:6", "theirs.py:1", run.base):
        with pytest.raises(HelmError, match="no run") as refusal:
            why(theirs, shop)
        assert refusal.value.exit_code == 1


@pytest.mark.parametrize(
    ("files", "place", "was_at", "later"),
    [
        ({"cart.py": "\n\n" + OLD + LONG + SHORT}, "cart.py:10", 8, 0),
        ({"cart.py": None, "lib/basket.py": OLD + LONG + SHORT}, "lib/basket.py:8", 8, 0),
        ({"cart.py": OLD + LONG + "    " + SHORT}, "cart.py:8:5", 8, 0),
        ({"cart.py": OLD + SHORT, "theirs.py": "theirs = 1\n" + LONG}, "theirs.py:2", 7, 0),
        ({"cart.py": SHORT + OLD + LONG}, "cart.py:1", 8, 1),
        ({"cart.py": OLD + LONG, ODD: "a = 1\n" + SHORT}, f"{ODD}:2", 8, 1),
        ({"cart.py": OLD + LONG + "tax = 9\n"}, "cart.py:8", 8, 1),
    ],
    ids=["shifted", "renamed", "indented", "to another file", "short", "short, to an odd name", "edited"],
)
def test_follows_a_line_through_later_commits(shop, files, place, was_at, later):
    run = merged(shop)
    commit(shop, files, "Tidy")
    found = why(place, shop)
    assert (found.run, found.line.path, found.line.number) == (run.id, "cart.py", was_at)
    assert [each.subject for each in found.later] == ["Tidy"] * later


def test_the_persons_git_settings_do_not_matter(shop):
    run = merged(shop)
    commit(shop, {"cart.py": OLD.replace("= 5", "= 55") + LONG + "tax = 9\n"}, "Tidy")
    settings = {"blame.ignoreRevsFile": "absent", "diff.noprefix": "true", "diff.interHunkContext": "5"}
    for key, value in settings.items():
        git(shop, "config", key, value)
    found = why("cart.py:8", shop)
    assert (found.run, found.line.text) == (run.id, SHORT.strip())


def test_a_line_that_replaced_the_runs_is_not_the_runs(shop):
    merged(shop)
    commit(shop, {"cart.py": OLD + LONG + "print('something else')\n"}, "Replace")
    with pytest.raises(HelmError, match='"Replace" by Test'):
        why("cart.py:8", shop)


def test_sees_through_an_edit_that_is_not_committed(shop):
    run = merged(shop)
    write(shop, {ODD: "a = 2\nbrand_new()\n"})
    found = why(f"{ODD}:1", shop)
    assert (found.run, found.line.path, found.later[0].id) == (run.id, ODD, "")
    with pytest.raises(HelmError, match="not committed"):
        why(f"{ODD}:2", shop)


def test_what_a_run_took_in_from_the_target_is_not_its_own(shop):
    git(shop, "switch", "-qc", "work")
    commit(shop, {"mine.py": "mine = 1\n"})
    git(shop, "switch", "-q", "main")
    base = commit(shop, {"theirs.py": "theirs = 1\n"})
    git(shop, "switch", "-q", "work")
    git(shop, "merge", "-q", "--no-edit", "main")
    run = at_the_gate(project=str(shop), base=base, head=git(shop, "rev-parse", "HEAD"))
    storage.create(run)
    storage.create(changed(run, id="shop-pruned", head="a" * 40, base="b" * 40))
    assert why("mine.py:1", shop).run == run.id
    with pytest.raises(HelmError, match="no run"):
        why("theirs.py:1", shop)


def test_works_from_a_worktree_a_subfolder_and_a_checkout_that_is_behind(shop, tmp_path):
    run = merged(shop)
    git(shop, "worktree", "add", "-q", "--detach", tmp_path / "old", run.base)
    (tmp_path / "old/sub").mkdir()
    assert why("../cart.py:8", tmp_path / "old/sub").read_at == run.merged_commit
    assert why(f"{shop}/cart.py:8", tmp_path).read_at is None
    assert why(f"{ODD}:1", tmp_path / "old", "main").run == run.id
    with pytest.raises(HelmError) as refusal:
        why("cart.py:1", tmp_path / "old")
    assert f"--rev {run.merged_commit:.12}" in refusal.value.next_step


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("cart.py", "no line was given"),
        ("cart.py:0", "has no line 0"),
        ("cart.py:99", "has no line 99"),
        ("gone/away.py:1", "does not track gone/away.py"),
        ("--all", "has no commit"),
        ("", "has no commit"),
        ("a\0b", "neither"),
        ("/:1", "not in a git checkout"),
    ],
)
def test_bad_input(shop, target, message):
    with pytest.raises(BadInput, match=message):
        why(target, shop)


def test_takes_a_run_by_any_of_its_names_from_any_folder(shop, tmp_path):
    run = merged(shop)
    for name, folder in (("shop", shop), ("shop-00", tmp_path), (run.packet.branch_name, shop)):
        found = why(name, folder)
        assert (found.run, found.commit.id, found.link) == (run.id, run.merged_commit, Link.MERGED_AS)
    storage.create(new_run(id="shop-0002", project=str(shop)))
    assert (why("shop", shop).run, why("shop", shop).commit) == ("shop-0002", None)
