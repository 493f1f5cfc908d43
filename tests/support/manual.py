"""What the manual promises of a stopped run, copied from its pages and not from the code.

The pages are commands.md, merge.md, steering.md, troubleshooting.md and unattended.md.
"""

ENDED = {"merged", "unchanged", "cancelled"}

# troubleshooting.md: the commands that answer an escalation. Plain `resume` answers the others.
ANSWERS = {
    "question": {"answer"},
    "plan": {"approve"},
    "agent": {"answer"},
    "budget_usd": {"more"},
    "budget_minutes": {"more"},
    "not_approved": {"revise"},
    "flags": {"approve", "answer"},
    "no_evidence": {"approve", "answer"},
    "protected_path": {"answer"},
    "secret": {"answer"},
    "too_large": {"answer"},
    "colleague_question": {"answer"},
    "target_rewritten": {"approve"},
    "checks_stuck": {"approve"},
    "disputed": {"approve", "resume"},
}

# merge.md: `approve` answers these blockers, "for that commit only", and no others.
APPROVE_ANSWERS = {
    "target_rewritten",
    "flags",
    "no_evidence",
    "checks_missing",
    "checks_stuck",
    "checks_held",
    "checks_red_on_target",
    "target_red",
    "colleague_hold",
    "comment_unclear",
    "draft",
    "needs_approval",
    "target_outruns",
}
