"""Routes for pull requests, their reviews and their merges."""

from tests.support.github.repositories import repository_view
from tests.support.github.routing import REPO, route
from tests.support.github.state import Refusal, next_id, now, user

PULL = REPO + "/pulls/{pull_number}"
_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def _listed(repo, pull):
    label = f"{pull.source.full_name.partition('/')[0]}:{pull.branch}"
    return {
        "number": pull.number,
        "node_id": f"{repo.full_name}#{pull.number}",
        "html_url": f"{repo.url}/pull/{pull.number}",
        "state": pull.state,
        "user": user(pull.author),
        "title": pull.title,
        "body": pull.body or None,
        "draft": pull.draft,
        "head": {"ref": pull.branch, "sha": pull.head, "label": label, "repo": repository_view(pull.source)},
        "base": {"ref": pull.target, "repo": repository_view(repo)},
        "merged_at": pull.updated_at if pull.merged_commit else None,
        "merge_commit_sha": pull.merged_commit or "f" * 40,  # GitHub's trial merge
    }


def _in_full(repo, pull):
    state = "unknown" if pull.state != "open" or repo.spend("null_mergeable") else repo.mergeable_state(pull)
    state = "blocked" if state == "clean" and repo.spend("still_blocked") else state
    mergeable = None if state == "unknown" else state != "dirty"
    return _listed(repo, pull) | {
        "merged": bool(pull.merged_commit),
        "mergeable": mergeable,
        "mergeable_state": state,
    }


@route("GET", REPO + "/pulls")
def list_pulls(call):
    state, head = call.query.get("state", "open"), call.query.get("head", "")
    found = [
        view
        for view in (_listed(call.repo, pull) for pull in reversed(call.repo.pulls()))
        if state in ("all", view["state"])
        and (":" not in head or view["head"]["label"] == head)
        and call.query.get("base") in (None, view["base"]["ref"])
    ]
    return call.page(found)


@route("POST", REPO + "/pulls", 201)
def create_pull(call):
    call.need_push()
    repo, asked = call.repo, call.body
    pull = repo.open_pull(
        call.login, repo, asked["head"], asked["base"], asked["title"], call.text(), asked.get("draft", False)
    )
    return _in_full(repo, pull)


@route("GET", PULL)
def get_pull(call, number):
    return _in_full(call.repo, call.repo.pull(number))


@route("PATCH", PULL)
def update_pull(call, number):
    call.need_push()
    call.text()
    pull = call.repo.pull(number)
    vars(pull).update({"target" if name == "base" else name: value for name, value in call.body.items()})
    return _in_full(call.repo, pull)


@route("PUT", PULL + "/merge")
def merge(call, number):
    call.need_push()
    repo, method = call.repo, call.body.get("merge_method", "merge")
    pull = repo.pull(number)
    rules = repo.protection(pull.target)
    if pull.state == "open" and {call.body.get("sha", pull.head), pull.source.tip(pull.branch)} != {
        pull.head
    }:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if rules.merge_queue:
        raise Refusal(405, "Changes must be made through the merge queue")
    if method not in repo.methods or method not in rules.methods:
        raise Refusal(405, f"{method} merges are not allowed on this repository.")
    if problem := _obstacle(repo, pull):
        raise Refusal(405, problem)
    return {"merged": True, "sha": repo.land(pull, method, call.body.get("commit_title"))}


def _obstacle(repo, pull):
    state = repo.mergeable_state(pull) if pull.state == "open" else "closed"
    return None if state in ("clean", "unstable") else f"Pull Request is not mergeable ({state})"


def join_queue(repo, pull, commit):
    """Why it cannot join, if it cannot."""
    if commit != pull.head:
        return "Head branch was modified"
    if not (problem := _obstacle(repo, pull)):
        pull.queued = commit
    return problem


@route("PUT", PULL + "/merge-async", 202)
def merge_async(call, number):
    call.need_push()
    pull = call.repo.pull(number)
    assert call.repo.protection(pull.target).merge_queue, "the stand-in serves merge-async for queues only"
    if pull.queued:
        call.status = 200
        return {"status": "enqueued", "details": {"message": "Already in the merge queue"}}
    request = str(next_id())
    call.github.async_merges[request] = join_queue(call.repo, pull, call.body.get("sha", pull.head))
    return {"status": "pending", "details": {"uuid": request, "expected_head_sha": pull.head}}


@route("GET", PULL + "/merge-async/{uuid}")
def merge_async_result(call, number, request):
    problem = call.github.async_merges[request]
    return {
        "status": "failed" if problem else "enqueued",
        "details": {"message": problem or "Added to the queue"},
    }


@route("GET", PULL + "/reviews")
def list_reviews(call, number):
    return call.page(call.repo.pull(number).reviews)


@route("POST", PULL + "/reviews")
def create_review(call, number):
    pull = call.repo.pull(number)
    if call.login == pull.author and call.body["event"] != "COMMENT":
        raise Refusal(422, "Can not approve or request changes on your own pull request")
    review = _add_review(call, pull, call.body["event"], call.text())
    for comment in call.body.get("comments", ()):
        _add_line_comment(pull, review, comment)
    return review


def _add_review(call, pull, event, body):
    said = {"id": next_id(), "user": user(call.login), "body": body, "state": _REVIEW_STATES[event]}
    pull.reviews.append(said | {"commit_id": call.body.get("commit_id", pull.head), "submitted_at": now()})
    return pull.reviews[-1]


def _add_line_comment(pull, review, fields):
    origin = {"pull_request_review_id": review["id"], "original_commit_id": review["commit_id"]}
    pull.line_comments.append(
        {"id": next_id(), "user": review["user"], "created_at": now()} | origin | fields
    )
    return pull.line_comments[-1]


@route("GET", PULL + "/comments")
def list_line_comments(call, number):
    return call.page(call.repo.pull(number).line_comments)


@route("POST", PULL + "/comments/{comment_id}/replies", 201)
def reply(call, number, comment):
    pull = call.repo.pull(number)
    for first in pull.line_comments:
        if first["id"] == int(comment) and "in_reply_to_id" not in first:
            fields = {
                "body": call.text(),
                "path": first["path"],
                "line": first["line"],
                "in_reply_to_id": first["id"],
            }
            return _add_line_comment(pull, _add_review(call, pull, "COMMENT", ""), fields)
    raise Refusal(404, "Not Found")
