"""A person at GitHub or Gitea, through the routes that the two share.

Each also has label(number, name, by=COLLEAGUE), unlabel(number, name) and block(number, on).
"""

import itertools

from tests.support.forges.site import COLLEAGUE, OWNER, WORKER, Listed, Site
from tests.support.gitea import call_api


class HostedSite(Site):
    def __init__(self, project, server, full_name, person_origin, worker):
        self.server = server
        self.full_name = full_name
        self.url = f"{server.url}/{full_name}"
        super().__init__(project, f"{self.url}.git", person_origin)
        if worker:
            self.env["WORKER_TOKEN"] = server.token(WORKER)
            accounts = {"login": OWNER, "worker_login": WORKER, "worker_token_env": "WORKER_TOKEN"}
            self.forges[server.host] = {"kind": self.kind, **accounts}

    def call(self, by, verb, path, **body):
        return call_api(self.server, by, verb, f"/repos/{self.full_name}{path}", body or None)

    def comment(self, number, text, by=COLLEAGUE, path=None, line=None):
        if path:
            self._review(
                number, by, "COMMENT", "", comments=[{"path": path, self.line_key: line, "body": text}]
            )
        else:
            self.call(by, "POST", f"/issues/{number}/comments", body=text)

    def request_changes(self, number, text, by=COLLEAGUE):
        self._review(number, by, "REQUEST_CHANGES", text)

    def approve(self, number, by=COLLEAGUE):
        self._review(number, by, self.approval, "")

    def _review(self, number, by, event, text, **more):
        head = self.call(by, "GET", f"/pulls/{number}")["head"]["sha"]
        self.call(by, "POST", f"/pulls/{number}/reviews", event=event, body=text, commit_id=head, **more)

    def close(self, number):
        """A pull request or an issue."""
        self.call(OWNER, "PATCH", f"/issues/{number}", state="closed")

    def pulls(self):
        pages = (self.call(OWNER, "GET", f"/pulls?state=all&page={page}") for page in itertools.count(1))
        listed = itertools.chain.from_iterable(itertools.takewhile(bool, pages))
        return sorted(map(_listed, listed), key=lambda pull: pull.number)

    def comments(self, number):
        return [comment["body"] for comment in self.call(OWNER, "GET", f"/issues/{number}/comments")]

    def make_issue(self, title, body="", by=COLLEAGUE, labels=()):
        number = self.call(by, "POST", "/issues", title=title, body=body)["number"]
        for name in labels:
            self.label(number, name)
        return number

    def edit_issue(self, number, by=OWNER, **fields):
        self.call(by, "PATCH", f"/issues/{number}", **fields)

    def issue_url(self, number):
        return f"{self.url}/issues/{number}"

    def issue_state(self, number):
        return self.call(OWNER, "GET", f"/issues/{number}")["state"]

    def label(self, number, name, by=COLLEAGUE):
        self.call(by, "POST", f"/issues/{number}/labels", labels=[self._label(name)])

    def unlabel(self, number, name):
        self.call(COLLEAGUE, "DELETE", f"/issues/{number}/labels/{self._label(name)}")


def _listed(item):
    return Listed(
        number=item["number"],
        state="merged" if item["merged_at"] else item["state"],
        branch=item["head"]["label"].rpartition(":")[2],
        head=item["head"]["sha"],
        title=item["title"].removeprefix("WIP: "),
        body=item["body"] or "",
        draft=item["draft"],
        author=item["user"]["login"],
    )
