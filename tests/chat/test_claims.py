import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from helm_tools.chat import claims, sessions
from helm_tools.chat.claims import claim_file
from helm_tools.chat.model import Claim, ClaimKind
from tests.support.programs import helmctl
from tests.support.repos import git
from tests.support.rooms import add_run, set_state
from tests.support.runs import ask

SHOP = "/projects/shop"


def lease(target, seat="one", kind=ClaimKind.PATH, seconds=600):
    return Claim(SHOP, kind, target, seat, time.time() + seconds)


@pytest.fixture(autouse=True)
def runs():
    add_run(SHOP, "one")
    add_run(SHOP, "two")


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src", "src/a.py", True),
        ("src", "src2/a.py", False),
        (".", "a.py", True),
        ("src/**/*.py", "src/a.py", True),
        ("src/*.py", "src/a.js", False),
        ("src/*.py", "src", True),
        ("app/[id].tsx", "app/i.tsx", False),
        ("app/[id]/*", "app/[id]/page.tsx", True),
    ],
)
def test_overlap(one, other, expected):
    assert claims.overlap(lease(one), lease(other)) == claims.overlap(lease(other), lease(one)) == expected


def test_a_name_is_not_a_path():
    assert claims.take([lease("db", kind=ClaimKind.NAME)]) == []
    assert claim_file(SHOP, "two", "db") is None


def test_the_second_run_is_told_who_has_the_file():
    for path in ("a.py", "./a.py", "caf\udce9.py"):
        assert claim_file(SHOP, "one", path) is None
        assert claim_file(SHOP, "two", path).seat == "one"
    assert claim_file("/projects/blog", "two", "a.py") is None


def test_several_are_taken_together_or_not_at_all():
    claim_file(SHOP, "two", "b.py")
    assert [held.target for held in claims.take([lease("a.py"), lease("b.py")])] == ["b.py"]
    assert [claim.seat for claim in claims.claims(SHOP)] == ["two"]


@pytest.mark.parametrize(
    "end",
    [
        lambda: claims.take([lease("a.py", seconds=-1)]),
        lambda: set_state("one", "merged"),
        lambda: claims.release_all("one"),
    ],
    ids=["expiry", "a finished run", "release"],
)
def test_a_claim_ends(end):
    claim_file(SHOP, "one", "a.py")
    end()
    assert claim_file(SHOP, "two", "a.py") is None
    assert [claim.seat for claim in claims.claims(SHOP)] == ["two"]


def test_a_claim_ends_with_its_session_and_a_resume_does_not_revive_it(new_process):
    claude = new_process()
    session = sessions.join(SHOP, claude.pid, "abc", "designer")
    claim_file(SHOP, "designer", "src")
    assert claim_file(SHOP, "one", "src/a.py").seat == "designer"
    claude.kill()
    claude.wait()
    assert claims.claims(SHOP) == []
    sessions.follow(session, new_process().pid, "abc")
    assert claims.claims(SHOP) == []


def test_of_many_at_once_one_wins():
    names = [add_run(SHOP, f"run-{number}").name for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda name: claim_file(SHOP, name, "a.py"), names)).count(None) == 1


def test_the_command_means_the_same_file_in_every_worktree(shop, tmp_path):
    add_run(shop, "shop-7f3a")
    worktree = tmp_path / "worktree"
    git(shop, "worktree", "add", "-q", worktree)
    as_run = {"cwd": worktree / "src", "env": {"HELMCTL_RUN": "shop-7f3a"}}
    taken = ask("claim", "take", "app.py", "--name", "port 8000", **as_run)
    assert {claim["target"] for claim in taken} == {"src/app.py", "port 8000"}

    for verb in ("take", "release"):
        refused = helmctl("claim", verb, "src", "--dir", shop)
        assert refused.returncode == 1 and "shop-7f3a has src/app.py until" in refused.stderr
    assert helmctl("claim", "release", "--all", "--force", **as_run).returncode == 2
    assert "outside the checkout" in helmctl("claim", "take", "..", cwd=shop).stderr

    assert helmctl("claim", "release", "src", "--force", cwd=shop).stdout == "Released src/app.py.\n"
    assert helmctl("claim", "list", cwd=shop).stdout.startswith("shop-7f3a has the name port 8000 until")
    ask("claim", "release", "--all", **as_run)
    assert claims.claims(shop) == []
