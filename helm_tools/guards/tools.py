"""Which tools each agent of a run may use."""

from helm_tools.guards.bounds import Bounds
from helm_tools.harness.claude.plugins import granted_tools
from helm_tools.shared.stage import WRITING_STAGES, Stage

# The tools that change a file, and the field that names it.
PATH_FIELDS = {"Edit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}


def tools_of(bounds: Bounds) -> list[str]:
    if bounds.stage is None:
        return ["Agent"]
    return [
        *("Read", "Grep", "Glob"),
        *([*PATH_FIELDS, "Bash"] if bounds.stage in WRITING_STAGES else []),
        *(["Bash"] if bounds.stage in (Stage.DISCOVERY, Stage.REVIEW) else []),  # in a scratch copy
        *(["StructuredOutput"] if bounds.stage is Stage.REVIEW else []),
        *granted_tools(bounds.policy),
    ]


def tool_refusal(name: str, bounds: Bounds) -> str | None:
    tools = tools_of(bounds)
    if name in tools or any(tool.startswith("mcp__") and name.startswith(f"{tool}__") for tool in tools):
        return None
    if bounds.stage is None:
        return f"The lead only delegates, and may not use {name}. Call Agent for the stage that Helm named."
    return (
        f"The {bounds.stage} stage may not use {name}. Work with {', '.join(tools)}, "
        "and say in your final message what you could not do."
    )
