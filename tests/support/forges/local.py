"""A person at the local forge. It has no way to comment, so feedback goes straight into the store."""

import time

from helm_tools.forge.local.forge import Records
from helm_tools.forge.model import Feedback, FeedbackKind
from tests.support.forges.site import COLLEAGUE, OWNER, STRANGER, Listed, Site
from tests.support.repos import git


class LocalSite(Site):
    kind = "local"

    def __init__(self, project):
        self.bare = (project.parent / "origin.git").resolve()
        git(project, "clone", "-q", "--bare", project, self.bare)
        super().__init__(project, self.bare, self.bare)
        self._records = Records(self.bare)

    def set_check(self, commit, name, state, log=""):
        git(
            self.bare,
            "notes",
            "--ref=checks",
            "append",
            "-m",
            f"{state} {name}: {' '.join(log.split()) or state}",
            commit,
        )

    def protect(self, branch, checks=()):
        for name in checks:
            git(self.bare, "config", "--add", f"helm.{branch}.requiredCheck", name)

    def comment(self, number, text, by=COLLEAGUE, path=None, line=None):
        kind = FeedbackKind.THREAD if path else FeedbackKind.COMMENT
        self._say(number, kind, by, text, path=path, line=line, thread=path and f"{line}:{path}")

    def request_changes(self, number, text, by=COLLEAGUE):
        self._say(number, FeedbackKind.CHANGES_REQUESTED, by, text, standing=True)

    def approve(self, number, by=COLLEAGUE):
        self._say(number, FeedbackKind.APPROVAL, by, "", standing=True)

    def _say(self, number, kind, by, text, **more):
        commit = None if kind is FeedbackKind.COMMENT else self.tip(self._records.get(number).branch)
        said = Feedback(
            f"said:{time.time_ns()}", kind, by, text, by != STRANGER, at=time.time(), commit=commit, **more
        )
        self._records.put_feedback(number, said)

    def merge(self, number):
        pull = self.forge().pull(number)
        clone = self.checkout(pull.target)
        git(clone, "pull", "-q", "--no-rebase", "--no-ff", "--no-edit", self.bare, pull.branch)
        git(clone, "push", "-q", self.bare, f"HEAD:{pull.target}")

    def close(self, number):
        git(self.bare, "branch", "-D", self._records.get(number).branch)

    def pulls(self):
        forge = self.forge()
        pulls = [forge.pull(pull.number) for pull in reversed(self._records.where())]
        return [
            Listed(it.number, it.state, it.branch, it.head, it.title, it.body, it.draft, OWNER)
            for it in pulls
        ]

    def comments(self, number):
        return [said.text for said in self._records.feedback(number) if said.kind is FeedbackKind.COMMENT]
