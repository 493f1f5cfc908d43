import pytest

from helm_tools.review.guard import answer_hook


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
    event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}
    answer = answer_hook(event, tmp_path / "checkout", tmp_path / "files")
    assert answer["hookSpecificOutput"]["permissionDecision"] == decision
