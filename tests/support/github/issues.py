"""Routes for issues, and for the comments that pull requests share with them."""

from tests.support.github.routing import REPO, route
from tests.support.github.state import Issue, Pull, Refusal, next_id, now, user

ISSUE = REPO + "/issues/{issue_number}"


def _view(call, issue):
    repository_url = f"{call.github.api_url}/repos/{call.repo.full_name}"
    parent = next((it.number for it in call.repo.issues.values() if issue.number in it.children), None)
    return {
        "id": 500_000 + issue.number,
        "number": issue.number,
        "html_url": f"{call.repo.url}/issues/{issue.number}",
        "repository_url": repository_url,
        "parent_issue_url": parent and f"{repository_url}/issues/{parent}",
        "user": user(issue.author),
        "title": issue.title,
        "body": issue.body or None,
        "state": issue.state,
        "labels": [{"name": name} for name in issue.labels],
        "comments": len(issue.comments),
        "updated_at": issue.updated_at,
        **({"pull_request": {}} if isinstance(issue, Pull) else {}),
    }


@route("GET", REPO + "/issues")
def list_issues(call):
    labels = set(filter(None, call.query.get("labels", "").lower().split(",")))
    found = [
        _view(call, issue)
        for issue in reversed(call.repo.issues.values())
        if call.query.get("state", "open") in ("all", issue.state)
        and labels <= set(map(str.lower, issue.labels))
    ]
    return call.page(found)


@route("POST", REPO + "/issues", 201)
def create_issue(call):
    number = len(call.repo.issues) + 1
    call.repo.issues[number] = Issue(number, call.login, call.body["title"], call.text())
    return _view(call, call.repo.issues[number])


@route("GET", ISSUE)
def get_issue(call, number):
    return _view(call, call.repo.issue(number))


@route("PATCH", ISSUE)
def update_issue(call, number):
    issue = call.repo.issue(number)
    if call.body.get("title", issue.title) != issue.title:
        issue.happened("renamed", call.login, rename={"from": issue.title, "to": call.body["title"]})
    if call.body.get("body", issue.body) != issue.body:
        issue.edited_at = now()
    vars(issue).update(call.body, updated_at=now())
    return _view(call, issue)


@route("POST", ISSUE + "/labels")
def add_labels(call, number):
    """Anyone may, as a triager or an issue template can."""
    issue = call.repo.issue(number)
    for name in set(call.body["labels"]) - set(issue.labels):
        issue.labels.append(name)
        issue.happened("labeled", call.login, label={"name": name})
    return [{"name": name} for name in issue.labels]


@route("DELETE", ISSUE + "/labels/{name}")
def remove_label(call, number, name):
    issue = call.repo.issue(number)
    issue.labels.remove(name)
    issue.happened("unlabeled", call.login, label={"name": name})
    return [{"name": name} for name in issue.labels]


@route("GET", ISSUE + "/events")
def events(call, number):
    return call.page(call.repo.issue(number).events)


@route("GET", ISSUE + "/sub_issues")
def sub_issues(call, number):
    return call.page([_view(call, call.repo.issue(it)) for it in call.repo.issue(number).children])


@route("GET", ISSUE + "/dependencies/blocked_by")
def blocked_by(call, number):
    return call.page([_view(call, call.repo.issue(it)) for it in call.repo.issue(number).blocked_by])


@route("GET", ISSUE + "/comments")
def list_comments(call, number):
    return call.page(call.repo.issue(number).comments)


@route("POST", ISSUE + "/comments", 201)
def create_comment(call, number):
    issue = call.repo.issue(number)
    issue.comments.append(
        {"id": next_id(), "user": user(call.login), "body": call.text(), "created_at": now()}
    )
    issue.updated_at = now()
    return issue.comments[-1]


@route("PATCH", REPO + "/issues/comments/{comment_id}")
def update_comment(call, wanted):
    for issue in call.repo.issues.values():
        for comment in issue.comments:
            if comment["id"] == int(wanted):
                comment["body"] = call.text()
                return comment
    raise Refusal(404, "Not Found")
