"""Commit statuses, which GitHub and Gitea share."""

from helm_tools.forge.hosted.reply import Json
from helm_tools.forge.model import Check, CheckState

_STATES = {"success": CheckState.GREEN, "skipped": CheckState.GREEN, "pending": CheckState.RUNNING}


def newest_statuses(statuses: list[Json]) -> tuple[Check, ...]:
    newest = {status["context"]: status for status in sorted(statuses, key=lambda status: status["id"])}
    return tuple(
        Check(
            name,
            _STATES.get(status.get("state") or status["status"], CheckState.RED),
            status.get("target_url") or "",
            status.get("description") or "",
        )
        for name, status in newest.items()
    )
