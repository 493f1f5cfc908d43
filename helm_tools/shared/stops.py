"""Every reason for which a run stops or waits, and what answers it.

The machine, the gate, the commands and the board read this table, and `scripts/stops` writes the manual's
tables from it. The codes are public: add to them, and rename none.
"""

from enum import Flag, IntEnum, StrEnum, auto
from typing import Any, NamedTuple, Self


class Remedy(IntEnum):
    """What Helm does about a blocker of the merge gate. Of several, the first one here is applied."""

    PROVE = auto()
    REVIEW = auto()
    RESTACK = auto()
    STOP = auto()  # for a person, before anything more is spent
    READ = auto()  # before a repair, so that one round takes all the comments
    REPAIR = auto()
    ESCALATE = auto()
    UPDATE = auto()
    RERUN = auto()
    WAIT = auto()
    READY = auto()
    PROVE_MERGE = auto()
    MERGE = auto()


class Answer(Flag):
    """What the person's commands do at a stop, besides letting the run try again."""

    NONE = 0
    APPROVAL = auto()  # `approve` lifts it, for that commit
    PLAN_APPROVAL = auto()  # `approve` accepts the plan
    REQUIRED = auto()  # `resume` needs `--answer`
    TO_AN_AGENT = auto()  # the answer is kept with the agent's words, and may be an option's number
    STARTS_A_REPAIR = auto()  # the answer asks for a change to the code
    NEW_LOGIN = auto()  # `resume` takes the caller's variables, as `--here` does


class Reset(Flag):
    """What `resume` sets back, besides the stage's attempts."""

    NONE = 0
    REPAIRS = auto()
    MERGE_QUEUE = auto()
    REVIEW = auto()
    PREREQUISITES = auto()


class Topic(StrEnum):
    """Where the manual lists it."""

    WORK = "The work"
    MERGE = "The review and the merge"
    MODEL = "The model and Claude Code"
    GIT = "Git and the forge"
    MACHINE = "This machine"
    WAIT = "waits"  # it goes on by itself
    GATE = "gate"  # a blocker that never escalates


class Row(NamedTuple):
    topic: Topic
    meaning: str
    next_step: str  # as the manual gives it; a run's status has one with its own values
    remedy: Remedy | None = None  # for a blocker of the gate
    answer: Answer = Answer.NONE
    resets: Reset = Reset.NONE


_FIX = "Fix what it reports, then `resume`"
_AS_ADVISED = "Follow the next step in the status"
_DOUBT = Answer.APPROVAL | Answer.STARTS_A_REPAIR
_STAGE = Row(
    Topic.WORK,
    "The stage used up `limits.attempts`",
    "`resume`, best with advice; or `attach` and do it yourself",
)
_COMMAND = Row(
    Topic.WORK,
    "A command fails in a fresh checkout",
    "Install what it lacks and `resume`; add `--here` if you changed your shell's variables. "
    "If the command is wrong, cancel and start again",
)
_BUDGET = Row(Topic.WORK, "The budget is spent", "`resume --usd N` or `--minutes N`")
_FORGE_SAID_NO = Row(
    Topic.MERGE, "The forge did not finish, or said no", "See the pull request, then `resume`"
)
_ROUTE = Row(
    Topic.MODEL, "No model can serve", "Log in, add credit or fix the [route](routes.md), then `resume`"
)
_LOGIN = _ROUTE._replace(answer=Answer.NEW_LOGIN)
_SESSIONS = Row(
    Topic.MODEL,
    "Several sessions in a row ended early",
    "Read the session's log, in the folder that the report names",
)
_SETTING = Row(
    Topic.MODEL,
    "A [setting](claude-code.md#settings) would block the work. `run` refuses to start with these",
    "`helmctl doctor` names the file, and what to ask for",
)
_BRANCH = Row(Topic.GIT, "Someone changed or deleted a branch under the run", _AS_ADVISED)
_REFUSED = Row(Topic.GIT, "Git or the [forge](forges.md) refused", _FIX)
_CHECKOUT = Row(Topic.GIT, "A checkout [lacks something](projects.md#what-a-checkout-gets)", _FIX)
_MISSING = Row(
    Topic.MACHINE, "A folder, a program or a file in `context` is missing", "Put it back, then `resume`"
)
_PACK = Row(
    Topic.MACHINE,
    "A [skill pack](memory.md) differs from its pinned hash, or the packs are too long",
    "`helmctl packs update`, or remove one",
)
_SLOW = Row(
    Topic.MACHINE,
    "A program that Helm called, or a lock, took too long",
    "See what it waits for, then `resume`",
)
_DISK = Row(
    Topic.MACHINE,
    "The disk is full, or a path or the store cannot be used",
    "`helmctl doctor` checks the store and its disk, and names each run whose record is damaged. "
    "A damaged status is rebuilt from the record when it is next read",
)
_BUG = Row(Topic.MACHINE, "A fault in Helm", "Report it, with `logs/supervisor.log`")
_OTHER_RUNS = Row(Topic.WAIT, "[Other runs](unattended.md#the-queue)", "")
_A_ROUTE = Row(Topic.WAIT, "A [route that can serve](routes.md#which-route-serves)", "")
_MIDNIGHT = Row(Topic.WAIT, "[Midnight](unattended.md#budgets)", "")
_UNFINISHED = Row(Topic.GATE, "The forge has not finished", "", Remedy.WAIT)
_COLLEAGUE = Row(Topic.GATE, "A colleague's approval is missing", "", Remedy.READY)
_YOURS = Row(Topic.GATE, "Your approval is missing", "", Remedy.READY, Answer.APPROVAL)
_UNKNOWN = Row(Topic.MACHINE, "", "")


def _escalation(code: str, *fields: Any, **named: Any) -> tuple[str, Row]:
    """It takes the fields of a `Row`."""
    return code, Row(*fields, **named)


def _wait(code: str, meaning: str) -> tuple[str, Row]:
    return code, Row(Topic.WAIT, meaning, "")


def _gate(code: str, meaning: str, remedy: Remedy, answer: Answer = Answer.NONE) -> tuple[str, Row]:
    return code, Row(Topic.GATE, meaning, "", remedy, answer)


class Stop(StrEnum):
    row: Row

    def __new__(cls, code: str, row: Row) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.row = code, row
        return member

    QUESTION = _escalation(
        "question",
        Topic.WORK,
        "A stage needs your judgment, credentials or authority",
        "`resume --answer TEXT`",
        answer=Answer.REQUIRED | Answer.TO_AN_AGENT,
    )
    PLAN = _escalation(
        "plan",
        Topic.WORK,
        "The packet has `approve_plan`",
        "Edit `plan.md` if you like, then `approve`",
        answer=Answer.PLAN_APPROVAL | Answer.REQUIRED,
    )
    AGENT = _escalation(
        "agent",
        Topic.WORK,
        "A stage said that it cannot go on",
        "Read its report, then `resume --answer TEXT`",
        answer=Answer.TO_AN_AGENT,
    )
    DISCOVERY_FAILED = "discovery_failed", _STAGE
    PLANNING_FAILED = "planning_failed", _STAGE
    IMPLEMENTATION_FAILED = "implementation_failed", _STAGE
    TESTING_FAILED = "testing_failed", _STAGE
    PR_FAILED = "pr_failed", _STAGE
    REVIEW_FAILED = "review_failed", _STAGE
    SETUP_FAILED = "setup_failed", _COMMAND
    SUITE_CANNOT_START = "suite_cannot_start", _COMMAND
    BUDGET_USD = "budget_usd", _BUDGET
    BUDGET_MINUTES = "budget_minutes", _BUDGET
    PREREQUISITE_CANCELLED = _escalation(
        "prerequisite_cancelled",
        Topic.WORK,
        "A run that it comes after, or is stacked on, was cancelled",
        "`resume` goes on without that work",
        Remedy.STOP,
        resets=Reset.PREREQUISITES,
    )

    REPAIRS_SPENT = _escalation(
        "repairs_spent",
        Topic.MERGE,
        "`limits.repairs` rounds were not enough",
        "`resume` grants as many again",
        resets=Reset.REPAIRS,
    )
    SAME_FAMILY = _escalation(
        "same_family",
        Topic.MERGE,
        "The reviewer is not known to be of another model family",
        "Fix `review.route`, then `resume`",
        Remedy.STOP,
        resets=Reset.REVIEW,
    )
    NOT_APPROVED = _escalation(
        "not_approved",
        Topic.MERGE,
        "The reviewer withheld approval, and named nothing to repair",
        "`revise RUN TEXT`, or merge by hand",
        Remedy.ESCALATE,
        Answer.STARTS_A_REPAIR,
    )
    DISPUTED = _escalation(
        "disputed",
        Topic.MERGE,
        "The author [disputes a pinned test](review.md#disputes), and the next reviewer did not lift it",
        "`approve` lifts the pin; `resume` has the author make it pass",
        answer=Answer.APPROVAL,
    )
    FLAGS = _escalation(
        "flags",
        Topic.MERGE,
        "The reviewer did not justify a flag of the [proof](proof.md)",
        "`approve` if it is intended, or `resume --answer TEXT`",
        Remedy.ESCALATE,
        _DOUBT,
    )
    NO_EVIDENCE = _escalation(
        "no_evidence",
        Topic.MERGE,
        "The policy requires evidence, and the proof has none",
        "`approve` if it is intended, or `resume --answer TEXT`",
        Remedy.ESCALATE,
        _DOUBT,
    )
    PROTECTED_PATH = _escalation(
        "protected_path",
        Topic.MERGE,
        "A protected path changed",
        "`resume --answer TEXT`, or fix the commits with `attach`",
        Remedy.ESCALATE,
        Answer.STARTS_A_REPAIR,
    )
    SECRET = _escalation(
        "secret",
        Topic.MERGE,
        "A commit holds a secret, and is not pushed",
        "`resume --answer TEXT`, or fix the commits with `attach`",
        answer=Answer.STARTS_A_REPAIR,
    )
    TOO_LARGE = _escalation(
        "too_large",
        Topic.MERGE,
        "The commits hold [too much data](projects.md#large-files)",
        "`resume --answer TEXT`, or fix the commits with `attach`",
        answer=Answer.STARTS_A_REPAIR,
    )
    COLLEAGUE_QUESTION = _escalation(
        "colleague_question",
        Topic.MERGE,
        "Someone trusted asked a question on the pull request",
        "`resume --answer TEXT` posts your reply",
        Remedy.ESCALATE,
    )
    CHECKS_STUCK = _escalation(
        "checks_stuck",
        Topic.MERGE,
        "A check was cancelled and Helm cannot run it again, or CI that is due cannot start",
        "Start it on the forge, then `resume`; or `approve`, unless it is required",
        Remedy.ESCALATE,
        Answer.APPROVAL,
    )
    REVERT_STUCK = _escalation(
        "revert_stuck",
        Topic.MERGE,
        "A [revert](merge.md#revert) needs a change to the code, and has no agent",
        "Change it in its worktree, then `resume`; or `cancel`",
    )
    CHECKS_TIMEOUT = "checks_timeout", _FORGE_SAID_NO
    MERGE_REFUSED = "merge_refused", _FORGE_SAID_NO
    MERGE_QUEUE = _escalation(
        "merge_queue",
        Topic.MERGE,
        "The merge queue dropped it. As a blocker: it is in the queue",
        "See the pull request, then `resume`",
        resets=Reset.MERGE_QUEUE,
    )

    AUTH = "auth", _LOGIN
    BILLING = "billing", _LOGIN
    MODEL_NOT_FOUND = "model_not_found", _ROUTE
    ROUTE_KEY = "route_key", _ROUTE
    NO_ROUTE = "no_route", _ROUTE
    ACCOUNT_DISABLED = "account_disabled", _ROUTE
    STALLED = "stalled", _SESSIONS
    CRASHED = "crashed", _SESSIONS
    MODEL_FAULT = "model_fault", _SESSIONS
    NO_CLAUDE = _escalation(
        "no_claude",
        Topic.MODEL,
        "Claude Code is gone, or `HELMCTL_CLAUDE` is wrong",
        "Fix that, then `resume --here`",
    )
    CLAUDE_TOO_OLD = _escalation(
        "claude_too_old",
        Topic.MODEL,
        "Claude Code is older than [Helm supports](claude-code.md#versions)",
        "Run the update command that it names, then `resume`",
    )
    NO_CODEX = _escalation(
        "no_codex",
        Topic.MODEL,
        "[Codex](codex.md) is gone, is too old or cannot start, or `HELMCTL_CODEX` is wrong",
        "Fix that, then `resume --here`",
    )
    HOOK_SCRIPT_MISSING = _escalation(
        "hook_script_missing",
        Topic.MODEL,
        "A Claude Code hook runs a script that the run's checkout lacks, and would block the agents",
        "Commit the script, or name it in `.worktreeinclude`, and start a new run",
    )
    INSTRUCTIONS_TOO_LARGE = _escalation(
        "instructions_too_large",
        Topic.MODEL,
        "Your [local instruction files](claude-code.md#your-checkouts-own-files) pass their limit",
        "Shorten them, then `resume`",
    )
    HOOKS_SILENT = _escalation(
        "hooks_silent",
        Topic.MODEL,
        "A setting keeps Helm's hooks from firing",
        "`helmctl hooks status` names it",
    )
    HOOKS_DISABLED = "hooks_disabled", _SETTING
    PLUGIN_NOT_INSTALLED = "plugin_not_installed", _SETTING
    TOOL_DENIED = "tool_denied", _SETTING
    TOOLS_NOT_ALLOWED = "tools_not_allowed", _SETTING
    ROUTE_OVERRULED = "route_overruled", _SETTING
    SANDBOX_OVERRULED = "sandbox_overruled", _SETTING

    TARGET_REWRITTEN = _escalation(
        "target_rewritten",
        Topic.GIT,
        "A force-push took commits off the target, and the merge would bring them back",
        _AS_ADVISED,
        Remedy.STOP,
        Answer.APPROVAL,
    )
    RETARGETED = "retargeted", _BRANCH
    OFF_BRANCH = "off_branch", _BRANCH
    BRANCH_TAKEN = "branch_taken", _BRANCH
    NO_BRANCH = "no_branch", _BRANCH
    NO_TARGET = "no_target", _BRANCH
    PUSH_REJECTED = "push_rejected", _BRANCH
    FORGE_LOGIN = "forge_login", _REFUSED
    FORGE_ACCESS = "forge_access", _REFUSED
    FORGE_REFUSED = "forge_refused", _REFUSED
    NOT_FOUND = "not_found", _REFUSED
    REMOTE_LOGIN = "remote_login", _REFUSED
    REMOTE_FAILED = "remote_failed", _REFUSED
    GIT_FAILED = "git_failed", _REFUSED
    FORGE_ADDRESS = _escalation(
        "forge_address",
        Topic.GIT,
        "The forge's API is not where Helm looks",
        "Set that host's `api_url` in the [policy](policy.md), then `resume`",
    )
    SIGNING = _escalation(
        "signing",
        Topic.GIT,
        "Git [cannot sign](projects.md#your-repository) a commit unattended, "
        "or [`sign.key`](signing.md#the-key) cannot sign a proof",
        "Unlock the key, then start again",
    )
    LFS = "lfs", _CHECKOUT
    SUBMODULE = "submodule", _CHECKOUT

    NO_PROJECT = "no_project", _MISSING
    NO_FOLDER = "no_folder", _MISSING
    NO_PROGRAM = "no_program", _MISSING
    CONTEXT = "context", _MISSING
    SANDBOX_UNAVAILABLE = _escalation(
        "sandbox_unavailable",
        Topic.MACHINE,
        "The [sandbox](../SECURITY.md#with-the-sandbox) cannot start",
        _AS_ADVISED,
    )
    BAD_DOCUMENT = _escalation(
        "bad_document",
        Topic.MACHINE,
        "The policy or `.helmctl.yaml` has an error",
        "Fix the line that it names, then `resume`",
    )
    PACK_CHANGED = "pack_changed", _PACK
    PACK_SIZE = "pack_size", _PACK
    TIMEOUT = "timeout", _SLOW
    BUSY = "busy", _SLOW
    SYSTEM = "system", _DISK
    STORE = "store", _DISK
    STORE_NEWER = _escalation(
        "store_newer", Topic.MACHINE, "A newer Helm has upgraded the store", "Use that version"
    )
    HELM_ERROR = "helm_error", _BUG
    SUPERVISOR_DIES = "supervisor_dies", _BUG

    NO_PLACE = "no_place", _OTHER_RUNS
    AFTER = "after", _OTHER_RUNS
    OTHER_PAYER = _wait(
        "other_payer", "A process that holds [the key that it began with](unattended.md#who-pays)"
    )
    USAGE_LIMIT = "usage_limit", _A_ROUTE
    RESERVE = "reserve", _A_ROUTE
    ROUTE_DOWN = "route_down", _A_ROUTE
    OUTSIDE_HOURS = "outside_hours", _A_ROUTE
    NO_WORKER = _wait("no_worker", "A [worker](fleet.md) with its origin, its labels and a free slot")
    DAILY_USD = "daily_usd", _MIDNIGHT
    DAILY_MINUTES = "daily_minutes", _MIDNIGHT
    FORGE_DOWN = _wait("forge_down", "The forge or `origin` to answer")
    MERGE_TURN = _wait("merge_turn", "Another run's merge into the same target")
    MERGE_RACED = _wait("merge_raced", "A second look at a pull request that has just changed")

    UNPROVED = _gate("unproved", "The head has no passing proof", Remedy.PROVE)
    HEAD_MOVED = _gate("head_moved", "The head has no verdict", Remedy.REVIEW)
    FIX_REQUESTED = _gate("fix_requested", "The reviewer wants a fix", Remedy.REPAIR)
    PINNED = _gate("pinned", "A [pinned test](review.md#pinned-tests) has not passed", Remedy.REPAIR)
    CHECKS_RED = _gate(
        "checks_red", "A check failed. The agent gets the failing part of its log", Remedy.REPAIR
    )
    UNREAD_COMMENT = _gate(
        "unread_comment", "Someone trusted wrote or edited a [comment](#comments)", Remedy.READ
    )
    FEEDBACK = _gate("feedback", "Someone trusted asked for a change. Helm replies afterwards", Remedy.REPAIR)
    CONFLICT = _gate("conflict", "The branch conflicts with the target", Remedy.REPAIR)
    UNREAD_MESSAGE = _gate(
        "unread_message", "Your message or answer has reached no agent. It costs no repair", Remedy.REPAIR
    )
    BEHIND = _gate("behind", "The target takes only an up-to-date branch", Remedy.UPDATE)
    CHECKS_OUTDATED = _gate(
        "checks_outdated", "A check failed that the target has fixed since", Remedy.UPDATE
    )
    CHECKS_CANCELLED = _gate("checks_cancelled", "A check was cancelled", Remedy.RERUN)
    CHECKS_RUNNING = "checks_running", _UNFINISHED
    MERGEABLE_UNKNOWN = "mergeable_unknown", _UNFINISHED
    CHECKS_MISSING = _gate(
        "checks_missing",
        "A check has not reported. No approval replaces a required one",
        Remedy.WAIT,
        Answer.APPROVAL,
    )
    STACK_MOVED = _gate("stack_moved", "A run below it has changed or merged", Remedy.RESTACK)
    BELOW = _gate("below", "A run below it in its [stack](stacks.md) has not merged", Remedy.READY)
    COLLEAGUE_HOLD = _gate(
        "colleague_hold", "Someone trusted asked the merge to wait", Remedy.READY, Answer.APPROVAL
    )
    COMMENT_UNCLEAR = _gate(
        "comment_unclear", "The model could not tell what a comment asks", Remedy.READY, Answer.APPROVAL
    )
    CHANGES_REQUESTED = "changes_requested", _COLLEAGUE
    FORGE_APPROVAL = _gate(
        "forge_approval", "The target's protection wants an approval, or has another rule", Remedy.READY
    )
    TARGET_RED = _gate(
        "target_red",
        "A merge of Helm's [turned the target red](#a-red-target)",
        Remedy.READY,
        Answer.APPROVAL,
    )
    CHECKS_RED_ON_TARGET = _gate(
        "checks_red_on_target", "A check failed that also fails on the target", Remedy.READY, Answer.APPROVAL
    )
    CHECKS_HELD = _gate("checks_held", "A check awaits approval on the forge", Remedy.READY, Answer.APPROVAL)
    DRAFT = "draft", _YOURS
    NEEDS_APPROVAL = "needs_approval", _YOURS
    TARGET_OUTRUNS = "target_outruns", _YOURS
    NO_FORGE = _gate(
        "no_forge",
        "There is no remote, or its host is unknown. The status says how to merge by hand",
        Remedy.READY,
    )
    TARGET_MOVED = _gate("target_moved", "The target moved since the proof", Remedy.PROVE_MERGE)


_ROWS = {stop.value: stop.row for stop in Stop}


def row_of(code: str) -> Row:
    """A stored run may hold a code of another release. `resume` answers those."""
    return _ROWS.get(code, _UNKNOWN)
