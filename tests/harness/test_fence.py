import pytest

from helm_tools.harness.claude.hooks import HookEvent
from helm_tools.harness.claude.sandbox import Fence
from helm_tools.harness.model import SessionSpec


@pytest.mark.parametrize(
    ("tool", "given", "decision"),
    [
        ("Read", {"file_path": "{root}/checkout/a.py"}, "allow"),
        ("Read", {"file_path": "a.py"}, "allow"),
        ("Read", {"file_path": "{root}/files/change.diff"}, "allow"),
        ("Grep", {"pattern": "/etc"}, "allow"),
        ("Glob", {"pattern": "**/*.py"}, "allow"),
        ("Glob", {"pattern": "{root}/checkout/**/*.py"}, "allow"),
        ("StructuredOutput", {}, "allow"),
        ("Read", {"file_path": "{root}/checkout-2/a.py"}, "deny"),
        ("Read", {"file_path": "../secret"}, "deny"),
        ("Read", {"file_path": " ~/secret"}, "deny"),
        ("Read", {"file_path": "link/secret"}, "deny"),
        ("Grep", {"pattern": "x", "path": "link"}, "deny"),
        ("Glob", {"pattern": "../*"}, "deny"),
        ("Glob", {"pattern": "{root}/**"}, "deny"),
        ("Write", {"file_path": "a.py"}, "deny"),
        ("Bash", {"command": "ls"}, "deny"),
    ],
)
def test_a_reviewer_only_reads_what_it_was_given(tmp_path, tool, given, decision):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/link").symlink_to(tmp_path)
    given = {name: value.format(root=tmp_path) for name, value in given.items()}
    places = {"cwd": tmp_path / "checkout", "folder": tmp_path, "readable_dirs": (tmp_path / "files",)}
    spec = SessionSpec(agent="reviewer", prompt="", environ={}, max_usd=1, read_only=True, **places)
    refusal = Fence(spec, tmp_path).refusal(HookEvent({"tool_name": tool, "tool_input": given}))
    assert ("deny" if refusal else "allow") == decision
