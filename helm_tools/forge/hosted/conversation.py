"""Reads and writes the comments and reviews of an issue or a pull request."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace

from helm_tools.forge.hosted.api import login_of, seconds
from helm_tools.forge.hosted.server import Server
from helm_tools.forge.model import Feedback, FeedbackKind, with_standing
from helm_tools.forge.text import key_of, marked, signed
from helm_tools.shared.data import Json
from helm_tools.shared.locks import locked

_REVIEW_KINDS = {
    "APPROVED": FeedbackKind.APPROVAL,
    "CHANGES_REQUESTED": FeedbackKind.CHANGES_REQUESTED,
    "REQUEST_CHANGES": FeedbackKind.CHANGES_REQUESTED,
    "DISMISSED": FeedbackKind.CHANGES_REQUESTED,  # GitHub forgets which it was; neither stands
    "COMMENTED": FeedbackKind.COMMENT,
    "COMMENT": FeedbackKind.COMMENT,
}


def as_feedback(source: str, kind: FeedbackKind, item: Json) -> Feedback:
    return Feedback(
        id=f"{source}:{item['id']}",
        kind=kind,
        author=login_of(item.get("user")),
        text=item.get("body") or "",
        at=seconds(item.get("submitted_at") or item.get("created_at")),
        url=item.get("html_url") or "",
        path=item.get("path"),
        commit=item.get("original_commit_id") or item.get("commit_id") or None,
    )


def review_feedback(reviews: Iterable[Json]) -> list[Feedback]:
    """Without those that are still pending, or only a wrapper for comments on lines."""
    found = []
    for review in reviews:
        kind = _REVIEW_KINDS.get(review["state"])
        decides = kind is not FeedbackKind.COMMENT
        if kind and (decides or review.get("body")):
            dismissed = review["state"] == "DISMISSED" or review.get("dismissed")
            found.append(replace(as_feedback("review", kind, review), standing=decides and not dismissed))
    return found


def comments(server: Server, number: int) -> list[Feedback]:
    listed = server.main.pages(server.path("issues", number, "comments"))
    return [as_feedback("comment", FeedbackKind.COMMENT, item) for item in listed]


def judged(server: Server, said: list[Feedback]) -> tuple[Feedback, ...]:
    """With who is trusted, what is Helm's own, and what stands."""
    trusted = {author for author in {item.author for item in said} if server.trusts(author)}
    marked_up = [
        replace(
            item,
            trusted=item.author in trusted,
            own=bool(key_of(item.text)) and (item.author in trusted or _is_helm(server, item.author)),
        )
        for item in said
    ]
    return with_standing(marked_up, {key_of(item.text) for item in marked_up if item.own})


def _is_helm(server: Server, author: str) -> bool:
    """Anybody can type the marker, so the author counts too."""
    if login := server.login(server.worker):
        return author == login
    return author.endswith("[bot]") or server.trusts(author)


def turn(server: Server, subject: object) -> AbstractContextManager[None]:
    """Keeps another process from writing between a look and the write that depends on it."""
    return locked(f"{server.site.host}/{server.full_name} {subject}")


def put_comment(server: Server, number: int, key: str, text: str) -> None:
    body = signed(key, text)
    with turn(server, number):
        for found in comments(server, number):
            if key_of(found.text) == marked(key) and _is_helm(server, found.author):
                if found.text != body:
                    path = server.path("issues/comments", found.id.removeprefix("comment:"))
                    server.worker.write("PATCH", path, body=body)
                return
        server.worker.write("POST", server.path("issues", number, "comments"), body=body)
