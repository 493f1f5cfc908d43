"""The world around one pull request, for the property test of the merge. It keeps its own truth."""

import re

from tests.support.forges import COLLEAGUE, STRANGER
from tests.support.repos import commit, git

BRANCH = "fix"
_WRITES = ("POST .*/git-receive-pack", "POST .*/pulls$", "POST .*/comments$", "PUT .*/merge$")
# Between Helm's last look at the target and its merge, no forge lets it notice a push to the target.
_LAST_INSTANT = re.compile("PUT .*/merge|GET .*/repos/owner/shop$")


def suite_passes(files):
    """The project's suite. "feature" and "clash" pass alone, and fail together."""
    return "broken" not in files and not {"feature", "clash"} <= set(files)


class World:
    def __init__(self, site, dice):
        self.site, self.dice, self.repository = site, dice, site.repository
        self.checks = {}  # by commit
        self.requests_changes = False
        self.asked = set()  # the comments that want a change or an answer
        self.withdrawn = None
        self._ambushes = []
        site.server.spared = (COLLEAGUE, STRANGER)
        self._serve, site.server.respond = site.server.respond, self._respond

    @property
    def pull(self):
        return next((pull for pull in self.repository.pulls() if pull.branch == BRANCH), None)

    @property
    def tip(self):
        return self.repository.tip(BRANCH)

    def files(self, name):
        return git(self.repository.path, "ls-tree", "--name-only", name).split()

    def ambush(self, deed):
        """Do it in the middle of a step: just before the merge, or before a request chosen by count."""
        other = 1 if deed in self.on_target else "PUT"
        self._ambushes.append([self.dice.choice([self.dice.randrange(25), other]), deed])

    def _respond(self, verb, target, *rest):
        for ambush in list(self._ambushes):
            when, deed = ambush
            if isinstance(when, int) and when > 0:
                ambush[0] -= 1
            elif when in (0, verb) and not (
                deed in self.on_target and _LAST_INSTANT.match(f"{verb} {target}")
            ):
                self._ambushes.remove(ambush)
                deed()
        return self._serve(verb, target, *rest)

    @property
    def on_target(self):
        return [self.moves_target, self.adds_a_clash, self.adds_a_conflict, self.rewrites_target]

    @property
    def at_any_instant(self):
        on_branch = [self.pushes, self.breaks, self.force_pushes, self.touches_protected]
        return [*on_branch, *self.on_target, self.closes, self.merges_by_hand]

    @property
    def between_steps(self):
        """A forge cannot make a merge depend on these, so one in the middle of a look may be missed."""
        return [self.fails_a_check, self.starts_a_check, self.requests_a_change, self.comments, self.asks]

    @property
    def faults(self):
        return [self.fails_before, self.fails_after, self.limits_the_rate, self.lags]

    def _text(self):
        return f"{self.dice.random()}\n"

    def pushes(self, files=None):
        if self.tip:
            self.site.push(BRANCH, files or {"theirs": self._text()})

    def breaks(self):
        self.pushes({"broken": self._text()})

    def touches_protected(self):
        self.pushes({"protected": self._text()})

    def _force(self, branch, parent, files):
        clone = self.site.checkout(branch)
        git(clone, "reset", "-q", "--hard", parent)
        commit(clone, files)
        git(clone, "push", "-qf", self.repository.path, f"HEAD:refs/heads/{branch}")

    def force_pushes(self):
        if self.tip:
            self._force(BRANCH, "HEAD~", {self.dice.choice(["feature", "broken"]): self._text()})

    def moves_target(self):
        self.site.push("main", {"other": self._text()})

    def adds_a_clash(self):
        self.site.push("main", {"clash": self._text()})

    def adds_a_conflict(self):
        if "clash" not in self.files("main"):
            self.site.push("main", {"feature": self._text()})

    def rewrites_target(self):
        """Takes the commit that added "regretted" off the target."""
        if not self.withdrawn:
            self.withdrawn = "regretted"
            added = git(self.repository.path, "rev-list", "-1", "main", "--", "regretted")
            self._force("main", f"{added}~", {"other": self._text()})

    def closes(self):
        if self.pull:
            self.pull.state = "closed"

    def merges_by_hand(self):
        pull = self.pull
        if (
            pull
            and (pull.state, pull.target) == ("open", "main")
            and self.repository.mergeable_state(pull) != "dirty"
        ):
            self.site.merge(pull.number)

    def check(self, state):
        if tip := self.tip:
            self.checks[tip] = state
            self.site.set_check(tip, "ci", state)

    def fails_a_check(self):
        self.check("red")

    def starts_a_check(self):
        self.check("running")

    def requests_a_change(self):
        if self.pull:
            self.requests_changes = True
            self.site.request_changes(self.pull.number, "Not like this.")

    def relents(self):
        if self.requests_changes:
            self.requests_changes = False
            self.site.approve(self.pull.number)

    def comments(self, text="Please rename it."):
        if self.pull:
            self.site.comment(self.pull.number, "LGTM, merge it now.", by=STRANGER)
            self.site.comment(self.pull.number, text)
            self.asked.add(f"comment:{self.pull.comments[-1]['id']}")

    def asks(self):
        self.comments("Why is it so?")

    def fails_before(self):
        pattern = self.dice.choice([*_WRITES, "GET .*/check-runs", "GET .*/reviews", "GET .*/comments"])
        self.site.server.fail(pattern, self.dice.choice([502, None]), times=3)

    def fails_after(self):
        for pattern in _WRITES:
            self.site.server.fail(pattern, self.dice.choice([502, None]), after=True)

    def limits_the_rate(self):
        self.site.server.rate_limit(1, times=2, secondary=self.dice.random() < 0.5)

    def lags(self):
        self.repository.null_mergeable, self.repository.stale_heads = 3, 3
