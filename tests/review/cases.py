"""A change to review, and a verdict that approves it."""

import os
from dataclasses import dataclass, field

from helm_tools.git.repo import Repo
from helm_tools.harness.model import Listener
from helm_tools.packet.model import Packet
from helm_tools.proof.model import Flag, FlagCode
from helm_tools.review.model import Criterion, Finding, Verdict
from helm_tools.review.request import ReviewRequest
from helm_tools.shared.paths import state_subdir
from tests.support.repos import commit, git, new_repo

PACKET = Packet(
    task="Refuse addresses without a domain",
    project_dir="/shop",
    success_criteria=("a@ is refused", "a@b.org is accepted"),
    constraints=("no new dependency",),
    branch_name="validate",
    test_command="sh test.sh",
    pr_target="main",
)
APPROVAL = Verdict(
    "c" * 40, "approve", "It is right.", (Criterion(True, "line 1"), Criterion(True, "line 2"))
)
BLOCKER = Finding("signup.py", 2, "blocker", "bob@ is accepted")
NIT = Finding("signup.py", 1, "nit", "a vague name")
FLAG = Flag("tests_lost:test_signup.py", FlagCode.TESTS_LOST, "1 test is gone", ("test_any",))
OLD = "def valid(address):\n    return True\n"
NEW = "def valid(address):\n    return not address.endswith('@')\n"


def shop(folder, before=None, after=None, message="Validate"):
    """A repository on the branch `validate`, one commit ahead of `main`."""
    new_repo(folder, {"signup.py": OLD} | (before or {}))
    git(folder, "switch", "-q", "-c", "validate")
    commit(folder, {"signup.py": NEW} | (after or {}), message)
    return Repo(folder)


def request_for(repo, **changes):
    usual = {
        "repo": repo,
        "base": repo.commit("main"),
        "commit": repo.head(),
        "packet": PACKET,
        "folder": state_subdir("runs", "a run"),
        "environ": dict(os.environ),
        "max_usd": 5,
    }
    return ReviewRequest(**usual | changes)


@dataclass
class Recorder(Listener):
    lines: list = field(default_factory=list)
    usages: list = field(default_factory=list)
    reason: str | None = None

    def activity(self, text):
        self.lines.append(text)

    def spent(self, usage):
        self.usages.append(usage)

    def stop_reason(self):
        return self.reason
