"""Issues on Gitea, which has dependencies and no sub-issues."""

import re

from helm_tools.forge.gitea.server import GiteaServer
from helm_tools.forge.hosted.issues import HostedIssues, is_label
from helm_tools.forge.hosted.reply import Json, seconds
from helm_tools.forge.issues import Issue, IssueLink


class GiteaIssues(HostedIssues[GiteaServer]):
    def _history(self, number: int, label: str) -> tuple[Json | None, float]:
        events = self._server.main.pages(self._server.path("issues", number, "timeline"))
        added = (event for event in events if event["type"] == "label" and event["body"] == "1")
        applied = [event for event in added if is_label(event["label"], label)]
        renamed = (seconds(event["created_at"]) for event in events if event["type"] == "change_title")
        return applied[-1] if applied else None, max(renamed, default=0)

    def _body_edited_at(self, issue: Issue) -> float | None:
        """The API has no history of edits. The web page's own list has, but only in a public repository."""
        reply = self._server.main.read(f"{issue.url}/content-history/list", comment_id=0)
        if not (reply.ok and isinstance(reply.data, dict) and "results" in reply.data):
            return None
        versions = [re.search(r'datetime="([^"]+)"', it["name"]) for it in reply.data["results"] or ()]
        times = [seconds(found[1].replace("&#43;", "+")) for found in versions if found]
        if len(times) != len(versions):
            return None
        return max(times) if len(times) > 1 else 0  # the first version is no edit

    def children(self, number: int) -> tuple[IssueLink, ...]:
        return ()

    def blocked_by(self, number: int) -> tuple[IssueLink, ...]:
        listed = self._server.main.pages(self._server.path("issues", number, "dependencies"), optional=True)
        return tuple(IssueLink(item["repository"]["full_name"], item["number"]) for item in listed)
