"""The `helmctl` command line."""

import sys

# Here, since the imports that follow fail on Windows.
if sys.platform in ("win32", "cygwin", "msys"):
    sys.exit(
        "error: Helm does not run on Windows itself\n"
        "  use WSL: run `wsl --install`, then install Helm and Claude Code inside it"
    )
