"""Only `harness/claude/` knows the JSON of Claude Code's hooks and stream."""

import re

from helm_tools.shared.paths import PACKAGE

WIRE = re.compile(
    r"hookSpecificOutput|hook_event_name|permissionDecision|additionalContext|stream-json|stream_event"
    r"|P(?:re|ost)(?:Tool|Compact)|Subagent(?:Start|Stop)|SessionStart|UserPromptSubmit|[\"']tool_input"
)


def test_no_other_module_names_an_event_or_a_field():
    others = [path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(PACKAGE / "harness/claude")]
    assert len(others) > 100
    assert {str(path): found for path in others if (found := WIRE.findall(path.read_text()))} == {}
