"""A copy of Helm that takes its paths for macOS here: no /proc, no subreaper and no bubblewrap.

It shows that those paths work together, not that a Mac behaves as they assume.
"""

import shutil
import subprocess
import sys

from helm_tools.shared.runtime import PLUGIN_PARTS
from tests.support.programs import ROOT
from tests.support.untouched import untouched

# psutil 7.2.2 does this on macOS for a process that it may not read.
UNREADABLE = """
import psutil

_environ = psutil.Process.environ


def _on_a_mac(process):
    if "HELMCTL_HOME" not in (found := _environ(process)):
        raise SystemError("<built-in function proc_environ> returned a result with an exception set")
    return found


psutil.Process.environ = _on_a_mac
"""


def helm_for_macos(folder):
    for part in ("helm_tools", *PLUGIN_PARTS):
        shutil.copytree(ROOT / part, folder / part)
    for file in folder.rglob("*.py"):
        text = file.read_text()
        changed = text.replace("sys.platform", '"darwin"').replace('"/proc', '"/no-proc')
        if changed != text:
            file.write_text(changed.replace("psutil.LINUX", "False").replace('"bwrap"', '"no-bwrap"'))
    with (folder / "helm_tools" / "__init__.py").open("a") as file:
        file.write(UNREADABLE)
    return folder


def helmctl(copy, *args, stdin=""):
    argv = [sys.executable, "-I", copy / "helm_tools" / "__main__.py", *args]
    with untouched(args):
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=280)
