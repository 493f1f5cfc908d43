import pytest

from helm_tools.memory import packs
from helm_tools.memory.scope import Scope
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stage import Stage
from tests.support.repos import commit, git, new_repo, write


@pytest.fixture
def pack(tmp_path):
    write(tmp_path / "pack", {"all.md": "Be brief.\n", "Testing.md": "No mocks.\n", "README.md": "Ours.\n"})
    return tmp_path / "pack"


def test_each_stage_gets_its_part_and_another_project_gets_none(cli, shop, blog, pack):
    cli("packs", "add", "house", pack)
    assert packs.guidance(shop, Stage.TESTING) == ('From the pack "house":\nBe brief.\n\nNo mocks.',)
    assert packs.guidance(shop, Stage.PR) == ('From the pack "house":\nBe brief.',)
    assert packs.guidance(blog, Stage.PR) == ()
    assert "==> testing.md <==\nNo mocks." in cli("packs", "show", "house")
    cli("packs", "add", "mine", pack, "--user")
    assert [each["name"] for each in cli("packs", "list", "--json")] == ["mine", "house"]
    cli("packs", "remove", "house")
    assert packs.guidance(shop, Stage.PR) == packs.guidance(blog, Stage.PR) != ()


@pytest.mark.parametrize("change", [{"all.md": "Be long."}, {"pr.md": "More."}, {"Testing.md": None}])
def test_a_changed_pack_is_refused_until_a_person_pins_it_again(cli, shop, pack, change):
    cli("packs", "add", "house", pack)
    write(pack, {"README.md": "Other words.", "all.md": "Be brief.\r\n"})
    assert packs.check(shop)
    write(pack, change)
    with pytest.raises(HelmError, match="has changed") as refusal:
        packs.guidance(shop, Stage.DISCOVERY)
    assert "helmctl packs update house --dir '" in refusal.value.next_step
    assert "has changed" in cli("packs", "list", code=1)
    cli("packs", "update", "house")
    assert packs.guidance(shop, Stage.DISCOVERY)


def test_a_pack_that_is_gone_is_refused(shop, pack):
    packs.add(shop, "house", str(pack))
    pack.rename(pack.with_name("moved"))
    with pytest.raises(HelmError, match="not as it was pinned"):
        packs.check(shop)


@pytest.mark.parametrize("by_address", [False, True])
def test_a_git_pack_stays_at_its_commit_while_the_branch_moves(cli, shop, tmp_path, by_address):
    team = new_repo(tmp_path / "team", {"web/all.md": "One."})
    source = team.as_uri() if by_address else team
    pinned = cli("packs", "add", "team", source, "--rev", "main", "--path", "web/", "--json")
    assert pinned["commit"] == git(team, "rev-parse", "HEAD")
    commit(team, {"web/all.md": "Two."})
    with pytest.raises(HelmError, match="has the hash"):
        cli("packs", "update", "team", "--sha256", pinned["sha256"])
    assert packs.guidance(shop, Stage.PR)[0].endswith("One.")
    cli("packs", "update", "team")
    assert packs.guidance(shop, Stage.PR)[0].endswith("Two.")
    with pytest.raises(BadInput, match='no revision "v9"'):
        cli("packs", "update", "team", "--rev", "v9")


def test_a_folder_inside_a_repository_is_the_packs_folder_at_that_revision(shop, tmp_path):
    team = new_repo(tmp_path / "team", {"all.md": "Root.", "web/all.md": "Web."})
    packs.add(shop, "web", str(team / "web"), "HEAD")
    assert packs.guidance(shop, Stage.PR)[0].endswith("Web.")


@pytest.mark.parametrize("rev", ["", "main"])
@pytest.mark.parametrize(
    ("files", "fact"),
    [
        ({"all.md": "x" * 8001}, "over 8,000 bytes"),
        ({"all.md": "x" * 7000, "pr.md": "x" * 7000}, "give pr 14,002 bytes"),
        ({"implementing.md": "x"}, "named for no stage"),
        ({"review.md": "x"}, "cannot instruct the reviewer"),
        ({"README.md": "x"}, "holds no instructions"),
        ({"all.md": "ghp_" + "a" * 36}, "a GitHub token"),
        ({"notes.txt": "x"}, "not a plain file"),
    ],
)
def test_a_bad_pack_is_not_pinned(tmp_path, files, fact, rev):
    team = new_repo(tmp_path / "team", files)
    if "notes.txt" in files:
        (team / "all.md").symlink_to("notes.txt")
        commit(team, {})
    with pytest.raises(BadInput, match=fact):
        packs.add(Scope(), "team", str(team), rev)
    assert packs.visible(Scope()) == []


def test_the_bound_holds_for_the_users_packs_and_the_projects_together(shop, pack):
    write(pack, {"all.md": "x" * 7000})
    packs.add(shop, "house", str(pack))
    packs.add(Scope(), "mine", str(pack))
    with pytest.raises(BadInput, match="the most is 12,000"):
        packs.check(shop)
