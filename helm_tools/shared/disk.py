"""Knows a full disk, which is often full only for a moment."""

import re
import shutil

from helm_tools.shared.paths import state_dir

PATIENCE_SECONDS = 600
LEAST_BYTES = 2**20
# As the system, git and SQLite say it.
_FULL = re.compile(
    r"no space left on device|quota exceeded|disk is full|disk I/O error|out of diskspace", re.I
)


def is_full() -> bool:
    return shutil.disk_usage(state_dir()).free < LEAST_BYTES


def caused(error: Exception) -> bool:
    return bool(_FULL.search(str(error))) or is_full()
