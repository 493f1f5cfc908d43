"""What a summary must hold for the next context to carry on from it."""

import re

HANDOFF_PARTS = ("DONE", "REMAINING", "NEXT")
HANDOFF_INSTRUCTIONS = """\
This context belongs to an unattended Helm run, and the next one starts from your summary.
End the summary with three sections, each starting on its own line, and none of them empty:
DONE: what is finished, with its commits and files, and what was tried and did not work.
REMAINING: what the stage still has to do, with any uncommitted work and failing tests.
NEXT: the very next action, exactly enough to take it without looking around.
Record what was run and seen, not what was expected. Keep the person's instructions word for word.
"""
_HANDOFF_PART = re.compile(r"^[ \t#*\d.-]*(DONE|REMAINING|NEXT)\**[ \t]*(?::\**|$)", re.MULTILINE | re.I)


def handoff_problem(summary: str) -> str | None:
    """Why this summary is no handoff, as a request to write it again."""
    _, *pieces = _HANDOFF_PART.split(re.sub(r"</?summary>", "", summary.rpartition("</analysis>")[2]))
    filled = {
        name.upper() for name, text in zip(pieces[::2], pieces[1::2], strict=True) if re.search(r"\w", text)
    }
    if missing := [part for part in HANDOFF_PARTS if part not in filled]:
        return (
            f"The handoff has nothing under {', '.join(missing)}. Write it again with three sections, none "
            "empty: `DONE:` what is finished, `REMAINING:` what is not, and `NEXT:` the very next action."
        )
    return None
