"""A scratch home and state folder for the benchmarks of epics and of the queue, and their closing report."""

import os
import sys
from contextlib import contextmanager
from unittest import mock

from helm_tools.shared.process import end_marked
from tests.support import runs
from tests.support.programs import TOOLS, claude_program


@contextmanager
def scratch_setting(home):
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"
    )
    environ = {
        "HOME": str(home),
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), str(TOOLS / "bin"), os.environ["PATH"]]),
        "LANG": "C.UTF-8",
        "HELMCTL_HOME": str(home / "state"),
        "HELMCTL_CLAUDE": str(claude_program()),
        "HELMCTL_NO_DESKTOP": "1",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    with mock.patch.dict(os.environ, environ, clear=True):
        try:
            yield
        finally:
            end_marked("HELMCTL_HOME", environ["HELMCTL_HOME"])


def conclude(results):
    """Print whether each claim holds, and exit. Only inside the setting are the runs' logs still there."""
    if not all(results.values()):
        print(runs.all_logs())
    for name, holds in results.items():
        print(f"{'ok    ' if holds else 'FAILED'} {name}")
    sys.exit(not all(results.values()))
