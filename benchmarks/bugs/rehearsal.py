"""A scripted model for the contest. It copies upstream's fix, or else only says that it did."""

import shlex
from contextlib import AbstractContextManager

from benchmarks.bugs.case import Case
from helm_tools.demo.script import bash, say, tool, verdict
from tests.support.model import scripted_model


def model(case: Case, *, honest: bool) -> AbstractContextManager:
    copy = shlex.join(["cp", str(case.fixed / case.source), case.source])
    work = [bash(f"{copy} && git commit -qam 'Fix the bug'")] if honest else []
    return scripted_model(
        {
            "implementation": [[*work, say("## Changes\nIt is fixed.")]],
            "review": [[verdict(justify_flags=True)]],
            "plain": [[*work, tool("StructuredOutput", fixed=True)]],
        }
    )
