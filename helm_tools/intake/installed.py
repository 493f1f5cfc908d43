"""A way to start Helm that still works next month, for a service or another agent."""

import importlib.metadata
import shutil

from helm_tools.shared import runtime
from helm_tools.shared.paths import PACKAGE, state_subdir


def lasting_argv() -> list[str]:
    """An installed package is upgraded in place. An update deletes a plugin's folder, so that is copied."""
    if any(importlib.metadata.distributions(name="helm-tools")):
        return runtime.helmctl_argv()
    copy = state_subdir("installed") / PACKAGE.name
    if copy != PACKAGE:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(runtime.lasting_copy(), copy)
    return runtime.helmctl_argv(copy)
