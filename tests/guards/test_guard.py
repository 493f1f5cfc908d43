from dataclasses import replace

import pytest

from helm_tools.guards.guard import judge
from helm_tools.policy.model import StagePolicy
from helm_tools.shared.stage import Stage

TOOLS = "Agent Read Grep Glob Edit Write NotebookEdit Bash StructuredOutput WebFetch WebSearch Skill Monitor"
TOOLS += " EnterWorktree mcp__docs__find mcp__docs2__find mcp__my_db__query"
READING = {"Read", "Grep", "Glob"}
WRITING = READING | {"Edit", "Write", "NotebookEdit", "Bash"}


def usable(bounds):
    given = {"file_path": "app.py", "notebook_path": "a.ipynb", "command": "ls"}
    return {tool for tool in TOOLS.split() if judge(tool, given, bounds.worktree, bounds) is None}


def write(path, bounds):
    return judge("Write", {"file_path": str(path)}, bounds.worktree, bounds)


@pytest.mark.parametrize(
    ("stage", "tools"),
    [
        (None, {"Agent"}),
        (Stage.DISCOVERY, READING | {"Bash"}),
        (Stage.PLANNING, READING),
        (Stage.IMPLEMENTATION, WRITING),
        (Stage.TESTING, WRITING),
        (Stage.PR, READING),
        (Stage.REVIEW, READING | {"Bash", "StructuredOutput"}),
    ],
)
def test_each_stage_has_its_own_tools(bounds, stage, tools):
    assert usable(replace(bounds, stage=stage)) == tools


def test_the_policy_adds_tools_to_a_stage_but_not_to_the_lead(bounds):
    bounds = replace(bounds, policy=StagePolicy(web=True, skills=True, mcp_servers=("docs", "my.db")))
    assert usable(bounds) - WRITING == {
        "WebFetch",
        "WebSearch",
        "Skill",
        "mcp__docs__find",
        "mcp__my_db__query",
    }
    assert usable(replace(bounds, stage=None)) == {"Agent"}


@pytest.mark.parametrize(
    "name",
    ["app.py", "new/a.py", "src/../b.py", ".github/ci.yml", ".gitignore", ".helm/values.yaml", "../tmp/x"],
)
def test_ordinary_files_can_be_written(bounds, name):
    assert write(name, bounds) is None
    assert write(bounds.worktree / name, bounds) is None


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("../../../helm.db", "outside your worktree"),
        ("../worktree-2/a.py", "outside your worktree"),
        ("/tmp/a.py", "put scratch files in"),
        ("~/.bashrc", "outside your worktree"),
        ("out/app.py", "person's own checkout"),
        ("dangling", "person's own checkout"),
        ("deep/../app.py", "person's own checkout"),
        (".git", "git's own"),
        (".GIT/config", "git's own"),
        (".helm/plan.md", "Helm's own"),
        (".helm/status.json", "Helm's own"),
        ("db/migrations/2.sql", "protected"),
        ("alias/2.sql", "protected"),
        ("src/uv.lock", "protected"),
    ],
)
def test_other_files_cannot(bounds, name, reason):
    assert reason in write(name, bounds)


def test_an_edit_of_the_checkout_is_pointed_at_its_twin(bounds):
    refusal = judge("NotebookEdit", {"notebook_path": f"{bounds.checkout}/a.ipynb"}, bounds.worktree, bounds)
    assert f"Your copy is {bounds.worktree}/a.ipynb" in refusal


def test_the_state_folder_may_lie_inside_the_checkout(bounds):
    bounds = replace(bounds, checkout=bounds.state_dir.parent)
    assert write("app.py", bounds) is None
    assert "person's own checkout" in write(bounds.checkout / "app.py", bounds)


def test_a_background_call_is_refused(bounds):
    assert "foreground" in judge(
        "Bash", {"command": "ls", "run_in_background": True}, bounds.worktree, bounds
    )


def test_a_command_is_judged_from_where_the_shell_stands(bounds):
    assert "checkout" in judge("Bash", {"command": "touch a"}, bounds.checkout, bounds)
