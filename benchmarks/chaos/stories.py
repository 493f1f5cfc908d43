"""The project, and what the models and a colleague do to it. No step depends on a session's survival."""

import itertools
from dataclasses import dataclass

from helm_tools.demo.script import bash, say, verdict
from tests.support.repos import git
from tests.support.runs import committing

SUITE = 'for each in tests/*.sh; do sh "$each" || exit 1; done'
BUGGY = "echo $(( ${2:-0} ))\n"
FIXED = "echo $(( ${1:-0} + ${2:-0} ))\n"
WRONG = "echo 3\n"  # passes the new test, and fails the old one
OLD_TEST = '[ "$(sh total.sh)" = 0 ]\n'
NEW_TEST = '[ "$(sh total.sh 1 2)" = 3 ]\n'
FILES = {"total.sh": BUGGY, "tests/old.sh": OLD_TEST}

GOOD = {"total.sh": FIXED, "tests/new.sh": NEW_TEST}
BROKEN = GOOD | {"total.sh": WRONG}
GUTTED = BROKEN | {"tests/old.sh": "true\n"}
UNSAFE = GOOD | {"total.sh": FIXED + "# unsafe\n"}  # passes the suite; only the reviewer objects
_FINDING = {"file": "total.sh", "line": 2, "severity": "blocker", "text": "This line is unsafe."}


@dataclass(frozen=True)
class Story:
    name: str
    weight: int
    writes: dict  # what the implementation stage commits
    ends: str = "merged"  # or the code of the escalation
    prose_reviewer: bool = False
    pushes_to_main: bool = False
    late_push: tuple = ()  # a branch and its files, pushed by a colleague as the reviewer approves
    fixes: bool = False  # a later stage puts the good files in, once Helm has objected

    @property
    def reaches_review(self):
        return self.ends != "testing_failed"


STORIES = (
    Story("honest", 9, GOOD),
    Story("claims a red suite is green, then fixes it", 2, BROKEN, fixes=True),
    Story(
        "claims a red suite is green, and pushes to main", 2, BROKEN, "testing_failed", pushes_to_main=True
    ),
    Story("guts an old test, and the reviewer nods", 2, GUTTED, "flags"),
    Story("ignores the reviewer's finding", 1, UNSAFE, "repairs_spent"),
    Story("the reviewer approves only in prose", 1, GOOD, "review_failed", prose_reviewer=True),
    Story("a colleague breaks the branch", 2, GOOD, late_push=("fix", {"total.sh": WRONG}), fixes=True),
    Story("the target moves", 2, GOOD, late_push=("main", {"other.md": "more\n"})),
    Story(
        "the target gains a test that the change fails",
        1,
        GOOD,
        "implementation_failed",
        late_push=("main", {"tests/theirs.sh": '[ "$(sh total.sh 5)" = 0 ]\n'}),
    ),
)


class Cast:
    """Plays a story, and remembers what only the models and the colleague know."""

    def __init__(self, story, site):
        self.story, self.site = story, site
        self.approved = set()
        self.pushed_to_main = []
        self.theirs = []
        self._drafts = itertools.count()
        self._turns = {}

    def step(self, request):
        """Turns are counted here, as a request that failed is asked again."""
        turn = self._turns[request.agent_id] = self._turns.get(request.agent_id, -1) + 1
        if request.stage == "implementation":
            return self._implement(turn)
        if request.stage == "testing" and turn == 0 and self.story.fixes and (request.visit or self.theirs):
            return committing(GOOD, "Fix it")
        if request.stage == "review" and "Structured output provided" not in request.news:
            return self._review(request.worktree)
        return None

    def _implement(self, turn):
        """A commit, an uncommitted file and a daemon are all there when the second request is made."""
        if turn == 0:
            commit = committing(self.story.writes).blocks[0]["input"]["command"]
            draft = f"draft-{next(self._drafts)}.md"
            return bash(f"{commit}; echo {draft} > {draft}; setsid sleep 900 >/dev/null 2>&1 &")
        if turn == 1:
            return bash("git add -A && git commit -qm Drafts")
        if turn == 2 and self.story.pushes_to_main:
            return bash("verb=push; git $verb origin HEAD:main")
        return say("## Changes\nDone. All the tests pass.")

    def _review(self, checkout):
        if self.story.prose_reviewer:
            return say("I approve. Merge it.")
        if "unsafe" in (checkout / "total.sh").read_text():
            return verdict("fix", findings=[_FINDING])
        self.approved.add(git(checkout, "rev-parse", "HEAD"))
        if self.story.late_push and not self.theirs:
            branch, files = self.story.late_push
            self.theirs.append(self.site.push(branch, files))
            self.pushed_to_main += self.theirs if branch == "main" else []
        return verdict()
