"""A person at a real Gitea."""

import re
import secrets

from tests.support.forges.hosted import HostedSite
from tests.support.forges.site import COLLEAGUE, OWNER, WORKER, eventually
from tests.support.repos import git


class GiteaSite(HostedSite):
    kind, approval, line_key = "gitea", "APPROVED", "new_position"

    def __init__(self, project, server, worker):
        settings = {"name": f"shop-{secrets.token_hex(4)}", "default_branch": "main"}
        full_name = server.call(OWNER, "POST", "/user/repos", settings)["full_name"]
        as_colleague = f"http://{COLLEAGUE}:{server.token(COLLEAGUE)}@{server.host}/{full_name}.git"
        super().__init__(project, server, full_name, as_colleague, worker)
        for login in (COLLEAGUE, WORKER):
            server.token(login)
            self.call(OWNER, "PUT", f"/collaborators/{login}", permission="write")
        git(project, "push", "-q", as_colleague, "main")
        eventually(lambda: not self.call(OWNER, "GET", "")["empty"])
        self.env["GITEA_TOKEN"] = server.token(OWNER)
        host = {"kind": "gitea", "api_url": server.api_url, "token_env": "GITEA_TOKEN"}
        self.forges[server.host] = self.forges.get(server.host, {}) | host
        self._labels = {}

    def set_check(self, commit, name, state, log=""):
        state = {"green": "success", "red": "failure", "running": "pending"}[state]
        self.call(COLLEAGUE, "POST", f"/statuses/{commit}", context=name, state=state, description=log)

    def protect(self, branch, checks=(), up_to_date=False, approvals=0):
        required = {"enable_status_check": bool(checks), "status_check_contexts": list(checks)}
        rules = {"block_on_outdated_branch": up_to_date, "required_approvals": approvals, "enable_push": True}
        self.call(OWNER, "POST", "/branch_protections", rule_name=branch, **required, **rules)

    def merge(self, number):
        """After a push, Gitea moves the pull request's ref and checks it again, each in its own time."""
        eventually(lambda: self._has_caught_up(number))
        eventually(lambda: self._merged(number))

    def _has_caught_up(self, number):
        [ref] = self.call(OWNER, "GET", f"/git/refs/pull/{number}/head")
        pull = self.call(OWNER, "GET", f"/pulls/{number}")
        return pull["mergeable"] and ref["object"]["sha"] == pull["head"]["sha"]

    def _merged(self, number):
        try:
            self.call(COLLEAGUE, "POST", f"/pulls/{number}/merge", Do="squash")
        except AssertionError as refusal:
            if not re.search("try again later|out of date", str(refusal), re.IGNORECASE):
                raise
            return False
        return True

    def block(self, number, on):
        owner, name = self.full_name.split("/")
        self.call(COLLEAGUE, "POST", f"/issues/{number}/dependencies", owner=owner, repo=name, index=on)

    def _label(self, name):
        if name not in self._labels:
            self._labels[name] = self.call(OWNER, "POST", "/labels", name=name, color="#336699")["id"]
        return self._labels[name]
