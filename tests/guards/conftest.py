import pytest

from helm_tools.guards.bounds import Bounds
from helm_tools.shared.stage import Stage
from tests.support.repos import write


@pytest.fixture(scope="module")
def bounds(tmp_path_factory):
    """The implementation stage of a run. The guard changes nothing, so tests share the folders."""
    root = tmp_path_factory.mktemp("guard").resolve()
    checkout, state = root / "shop", root / "state"
    worktree = state / "runs" / "shop 1" / "worktree"
    write(checkout, {"app.py": "", "node_modules/a.js": ""})
    names = [
        "app.py",
        "Makefile",
        "src/a.py",
        "db/migrations/1.sql",
        ".git",
        ".helm/plan.md",
        "vendor/lib/.git",
    ]
    write(worktree, dict.fromkeys(names, ""))
    (worktree / "out").symlink_to(checkout)
    (worktree / "deep").symlink_to(checkout / "node_modules")
    (worktree / "dangling").symlink_to(checkout / "new.py")
    (worktree / "alias").symlink_to("db/migrations")
    temp = worktree.parent / "tmp"
    return Bounds(
        Stage.IMPLEMENTATION, worktree, "fix", checkout, state, temp, ("db/migrations/**", "*.lock")
    )
