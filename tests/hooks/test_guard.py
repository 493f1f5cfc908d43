from dataclasses import replace

import pytest

from helm_tools.hooks.guard import judge
from helm_tools.policy.model import StagePolicy
from helm_tools.shared.stage import Stage

TOOLS = "Agent Read Grep Glob Edit Write NotebookEdit Bash StructuredOutput WebFetch WebSearch Skill Monitor"
TOOLS += " EnterWorktree mcp__docs__find mcp__docs2__find mcp__my_db__query"
READING = {"Read", "Grep", "Glob"}
WRITING = READING | {"Edit", "Write", "NotebookEdit", "Bash"}


def usable(scope):
    given = {"file_path": "app.py", "notebook_path": "a.ipynb", "command": "ls"}
    return {tool for tool in TOOLS.split() if judge(tool, given, scope.worktree, scope) is None}


def write(path, scope):
    return judge("Write", {"file_path": str(path)}, scope.worktree, scope)


@pytest.mark.parametrize(
    ("stage", "tools"),
    [
        (None, {"Agent"}),
        (Stage.DISCOVERY, READING),
        (Stage.PLANNING, READING),
        (Stage.IMPLEMENTATION, WRITING),
        (Stage.TESTING, WRITING),
        (Stage.PR, READING),
        (Stage.REVIEW, READING | {"StructuredOutput"}),
    ],
)
def test_each_stage_has_its_own_tools(scope, stage, tools):
    assert usable(replace(scope, stage=stage)) == tools


def test_the_policy_adds_tools_to_a_stage_but_not_to_the_lead(scope):
    scope = replace(scope, policy=StagePolicy(web=True, skills=True, mcp_servers=("docs", "my.db")))
    assert usable(scope) - WRITING == {
        "WebFetch",
        "WebSearch",
        "Skill",
        "mcp__docs__find",
        "mcp__my_db__query",
    }
    assert usable(replace(scope, stage=None)) == {"Agent"}


@pytest.mark.parametrize(
    "name",
    ["app.py", "new/a.py", "src/../b.py", ".github/ci.yml", ".gitignore", ".helm/values.yaml", "../tmp/x"],
)
def test_ordinary_files_can_be_written(scope, name):
    assert write(name, scope) is None
    assert write(scope.worktree / name, scope) is None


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
def test_other_files_cannot(scope, name, reason):
    assert reason in write(name, scope)


def test_an_edit_of_the_checkout_is_pointed_at_its_twin(scope):
    refusal = judge("NotebookEdit", {"notebook_path": f"{scope.checkout}/a.ipynb"}, scope.worktree, scope)
    assert f"Your copy is {scope.worktree}/a.ipynb" in refusal


def test_the_state_folder_may_lie_inside_the_checkout(scope):
    scope = replace(scope, checkout=scope.state_dir.parent)
    assert write("app.py", scope) is None
    assert "person's own checkout" in write(scope.checkout / "app.py", scope)


def test_a_background_call_is_refused(scope):
    assert "foreground" in judge("Bash", {"command": "ls", "run_in_background": True}, scope.worktree, scope)


def test_a_command_is_judged_from_where_the_shell_stands(scope):
    assert "checkout" in judge("Bash", {"command": "touch a"}, scope.checkout, scope)
