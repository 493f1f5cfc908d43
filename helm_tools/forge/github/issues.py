"""Issues on GitHub."""

from helm_tools.forge.github.server import GitHubServer
from helm_tools.forge.hosted import cache
from helm_tools.forge.hosted.issues import HostedIssues, is_label
from helm_tools.forge.hosted.reply import Json, seconds
from helm_tools.forge.issues import Issue, IssueLink


class GitHubIssues(HostedIssues[GitHubServer]):
    def _history(self, number: int, label: str) -> tuple[Json | None, float]:
        events = self._server.main.pages(self._server.path("issues", number, "events"))
        applied = [it for it in events if it["event"] == "labeled" and is_label(it.get("label"), label)]
        renamed = (seconds(event["created_at"]) for event in events if event["event"] == "renamed")
        return applied[-1] if applied else None, max(renamed, default=0)

    def _body_edited_at(self, issue: Issue) -> float | None:
        """GraphQL has no 304, so it is asked once for each state of the issue."""
        key, version = cache.digest("edited", issue.url), cache.digest(issue.updated_at, issue.body)
        known, answer = cache.recall(key)
        if known != version:
            answer = self._server.ask("issue", issue.number, "lastEditedAt")
            cache.keep(key, version, answer)
        return seconds(answer["lastEditedAt"]) if answer and "lastEditedAt" in answer else None

    def children(self, number: int) -> tuple[IssueLink, ...]:
        return self._links(number, "sub_issues")

    def blocked_by(self, number: int) -> tuple[IssueLink, ...]:
        return self._links(number, "dependencies/blocked_by")

    def _links(self, number: int, relation: str) -> tuple[IssueLink, ...]:
        listed = self._server.main.pages(self._server.path("issues", number, relation), optional=True)
        return tuple(IssueLink(it["repository_url"].partition("/repos/")[2], it["number"]) for it in listed)
