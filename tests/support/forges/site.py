"""What a person can do on any of the three forges, by other means than Helm's own client.

Each site also has:
    set_check(commit, name, "green" | "red" | "running", log="")
    protect(branch, checks=(), ...)            hosted ones also take up_to_date and approvals
    comment(number, text, by=COLLEAGUE, path=None, line=None)
    request_changes(number, text, by=COLLEAGUE), approve(number, by=COLLEAGUE)
    merge(number), close(number), pulls(), comments(number)
and the hosted ones have what `hosted.py` adds for issues.
"""

import time
from dataclasses import dataclass

import msgspec
import yaml

from helm_tools.forge.find import forge_for, issues_for
from helm_tools.git.repo import Repo
from helm_tools.policy.model import Policy
from tests.support.repos import commit, git

OWNER = "owner"  # administers the repository
COLLEAGUE = "colleague"  # may write
WORKER = "worker"  # may write
STRANGER = "stranger"


@dataclass(frozen=True)
class Listed:
    number: int
    state: str  # open, closed or merged
    branch: str
    head: str
    title: str
    body: str
    draft: bool
    author: str


def eventually(probe, seconds=120):
    """The first true answer."""
    deadline = time.monotonic() + seconds
    while not (answer := probe()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.2)
    return answer


class Site:
    def __init__(self, project, origin, person_origin):
        self.project = project
        self.repo = Repo(project)
        self.origin = str(origin)
        self.env = {}
        self.forges = {}
        self.policy_file = project.parent / "policy.yaml"
        self._person_origin = str(person_origin)
        self._clone = project.parent / "colleague"
        git(project, "remote", "add", "origin", origin)
        git(project, "update-ref", "refs/remotes/origin/main", "HEAD")

    def write_policy(self, policy):
        """These keys, and the ones that name the forge."""
        whole = ({"forges": self.forges} if self.forges else {}) | policy
        self.policy_file.write_text(yaml.safe_dump(whole))
        self.policy = msgspec.convert(whole, Policy)

    def forge(self):
        """Helm's client, afresh, as after a restart."""
        return forge_for(self.repo, self.policy)

    def issues(self):
        return issues_for(self.repo, self.policy)

    def tip(self, branch):
        return (
            git(self.project, "ls-remote", self._person_origin, f"refs/heads/{branch}").partition("\t")[0]
            or None
        )

    def checkout(self, branch):
        """A colleague's own clone, at origin's commit of the branch."""
        if not self._clone.exists():
            git(self.project, "init", "-q", self._clone)
        git(self._clone, "fetch", "-q", self._person_origin, f"refs/heads/{branch}")
        git(self._clone, "checkout", "-q", "--detach", "FETCH_HEAD")
        return self._clone

    def read(self, branch, name):
        path = self.checkout(branch) / name
        return path.read_text() if path.exists() else None

    def push(self, branch, files, message="A colleague's change"):
        """On top of the branch, or of main if it is new."""
        made = commit(self.checkout(branch if self.tip(branch) else "main"), files, message)
        git(self._clone, "push", "-q", self._person_origin, f"HEAD:refs/heads/{branch}")
        return made
