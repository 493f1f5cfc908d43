"""The stages of a run, in order."""

from enum import StrEnum


class Stage(StrEnum):
    PREPARE = "prepare"
    DISCOVERY = "discovery"
    PLANNING = "planning"
    IMPLEMENTATION = "implementation"
    TESTING = "testing"
    PROVE = "prove"
    PR = "pr"
    REVIEW = "review"
    MERGE = "merge"


WRITING_STAGES = (Stage.IMPLEMENTATION, Stage.TESTING)
AGENT_STAGES = (Stage.DISCOVERY, Stage.PLANNING, *WRITING_STAGES, Stage.PR)

ARTIFACTS = {
    Stage.DISCOVERY: "findings.md",
    Stage.PLANNING: "plan.md",
    Stage.IMPLEMENTATION: "implementation.md",
    Stage.TESTING: "testing.md",
    Stage.PR: "pr.md",
}
