"""Issues on a server. GitHub and Gitea fill in what differs."""

from abc import ABC, abstractmethod
from typing import Generic

from helm_tools.forge.hosted.api import login_of, seconds
from helm_tools.forge.hosted.conversation import put_comment
from helm_tools.forge.hosted.forge import ItsServer, branch_of
from helm_tools.forge.issues import Issue, Labelling, Proposal
from helm_tools.shared.data import Json


class HostedIssues(ABC, Generic[ItsServer]):
    def __init__(self, server: ItsServer) -> None:
        self._server = server

    @abstractmethod
    def _history(self, number: int, label: str) -> tuple[Json | None, float]:
        """The event that last applied the label, and when the title last changed."""

    @abstractmethod
    def _body_edited_at(self, issue: Issue) -> float | None:
        """0 for never. None if the forge does not say."""

    @property
    def repository(self) -> str:
        return self._server.full_name

    def issue(self, number: int) -> Issue | None:
        api = self._server.main
        reply = api.read(self._server.path("issues", number))
        if reply.status in (404, 410):
            return None
        if not reply.ok:
            raise api.refusal(f"issue {number}", reply)
        return next(iter(self._issues([reply.data])), None)

    def labelled(self, label: str) -> tuple[Issue, ...]:
        # Both forges read a comma as a list of labels. Gitea lists every issue for a label that it lacks.
        wanted = {} if "," in label else {"labels": label}
        listed = self._server.main.pages(self._server.path("issues"), "", False, state="open", **wanted)
        found = {item["number"]: item for item in listed if any(is_label(it, label) for it in _labels(item))}
        return self._issues([found[number] for number in sorted(found)])

    def containing(self, text: str) -> tuple[Issue, ...]:
        return self._issues(self._open("issues", text))

    def proposals(self, number: int) -> tuple[Proposal, ...]:
        return tuple(
            Proposal(branch_of(item), item["base"]["ref"], item["body"])
            for item in self._open("pulls", str(number))
            if (item["head"].get("repo") or {}).get("full_name") == self.repository
            and self._server.trusts(login_of(item.get("user")))
        )

    def _open(self, kind: str, text: str) -> list[Json]:
        listed = self._server.main.pages(self._server.path(kind), state="open")
        found = {item["number"]: item for item in listed if text.lower() in (item.get("body") or "").lower()}
        return [found[number] for number in sorted(found)]

    def _issues(self, items: list[Json]) -> tuple[Issue, ...]:
        items = [item for item in items if not item.get("pull_request")]
        trusted = set(filter(self._server.trusts, {login_of(item.get("user")) for item in items}))
        return tuple(_as_issue(item, trusted) for item in items)

    def labelling(self, number: int, label: str) -> Labelling | None:
        issue = self.issue(number)
        if issue is None or label.lower() not in map(str.lower, issue.labels):
            return None
        event, renamed_at = self._history(number, label)
        if event is None:
            return None
        by, at = login_of(event.get("actor") or event.get("user")), seconds(event["created_at"])
        return Labelling(by, self._server.trusts(by), at, renamed_at >= at or self._edited_since(issue, at))

    def _edited_since(self, issue: Issue, at: float) -> bool | None:
        """Times are whole seconds, so an edit in the label's own second counts as later."""
        edited_at = self._body_edited_at(issue)
        if edited_at is None:
            return None if issue.updated_at > at else False
        return edited_at >= at

    def close_as_merged(self, number: int, target: str) -> None:
        issue = self.issue(number)
        if issue and issue.open and self._server.repository().get("default_branch") == target:
            self._server.main.write("PATCH", self._server.path("issues", number), state="closed")

    def comment(self, number: int, key: str, text: str) -> None:
        put_comment(self._server, number, key, text)


def _labels(item: Json) -> list[Json]:
    return [label if isinstance(label, dict) else {"name": label} for label in item.get("labels") or ()]


def is_label(label: Json | None, name: str) -> bool:
    return label is not None and str(label["name"]).lower() == name.lower()


def _as_issue(item: Json, trusted: set[str]) -> Issue:
    author = login_of(item.get("user"))
    repository, _, parent = (item.get("parent_issue_url") or "").rpartition("/issues/")
    return Issue(
        number=item["number"],
        url=item["html_url"],
        title=item["title"],
        body=item.get("body") or "",
        author=author,
        trusted=author in trusted,
        labels=tuple(label["name"] for label in _labels(item)),
        open=item["state"] == "open",
        completed=item["state"] != "open" and item.get("state_reason") in (None, "completed"),
        updated_at=seconds(item["updated_at"]),
        parent=int(parent) if parent and repository == item.get("repository_url") else None,
    )
