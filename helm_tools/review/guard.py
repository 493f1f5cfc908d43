"""The reviewer's hook: it may read its checkout and its brief's files, and give its answer."""

from pathlib import Path

from helm_tools.harness.claude.fence import decide, paths_read, saved_output
from helm_tools.harness.model import Json


def answer_hook(event: Json, checkout: Path, supplied: Path) -> Json:
    if event.get("hook_event_name") != "PreToolUse":
        return {}
    tool, paths = event.get("tool_name"), paths_read(event, checkout)
    if not paths and tool != "StructuredOutput":
        return decide("deny", f"A review only reads, so {tool} is refused. Use Read, Grep and Glob.")
    roots = [checkout, supplied, *saved_output(event)]
    if all(any(path.is_relative_to(root) for root in roots) for path in paths):
        return decide("allow", "a review may do this")
    return decide(
        "deny", f"A review reads only in {checkout} and {supplied}, and follows no link out of them."
    )
