"""A person at the GitHub stand-in. Its failure switches are on `server` and on `repository`."""

from tests.support.forges.hosted import HostedSite
from tests.support.forges.site import COLLEAGUE, OWNER, WORKER
from tests.support.github.state import Protection

SKIPS_DRAFTS = """\
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]
jobs:
  test:
    if: github.event.pull_request.draft == false
    strategy:
      matrix:
        part: [1, 2]
"""


class GitHubSite(HostedSite):
    kind, approval, line_key = "github", "APPROVE", "line"

    def __init__(self, project, server, worker):
        permissions = {OWNER: "admin", COLLEAGUE: "write", WORKER: "write"}
        self.repository = server.add_repository(f"{OWNER}/shop", project, permissions)
        super().__init__(project, server, self.repository.full_name, self.repository.path, worker)
        self.env |= {"GH_HOST": server.host, "GH_ENTERPRISE_TOKEN": server.token(OWNER)}

    def set_check(self, commit, name, state, log=""):
        conclusion = {"green": "success", "red": "failure", "running": None}[state]
        with self.server.lock:
            self.repository.add_check_run(commit, name, conclusion, log)

    def late_ci(self, result=lambda commit, job, attempt: "success", late=2):
        """Real CI on main from now on: it skips drafts, and its runs and their two jobs all come late.

        It goes on by itself as Helm looks. `repository.actions.passed(commit)` is the truth about a commit.
        """
        self.push("main", {".github/workflows/ci.yml": SKIPS_DRAFTS})
        self.repository.actions.start(result, late)

    def protect(self, branch, checks=(), **rules):
        """Also `merge_queue`, `methods` and `ruleset`. `repository.run_queue()` merges what is queued."""
        rules.setdefault("ruleset", rules.get("merge_queue", False))
        self.repository.protections[branch] = Protection(tuple(checks), **rules)

    def merge(self, number):
        with self.server.lock:
            self.repository.land(self.repository.pull(number))

    def block(self, number, on):
        self.repository.issue(number).blocked_by.append(on)

    def add_child(self, parent, child):
        self.repository.issue(parent).children.append(child)

    def _label(self, name):
        return name
