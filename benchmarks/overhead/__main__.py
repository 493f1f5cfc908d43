"""Measures Helm's overhead, and prints the table of docs/benchmarks.md.

Usage: python -m benchmarks.overhead [--hookify FOLDER] [PART...]

Claude Code is real and the model is scripted, so it needs no account. Run it on a quiet machine.
"""

import argparse
import compileall
import os
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.chaos import scratch
from benchmarks.overhead import hooks, preparing, prompts, status, supervisor, whole_run
from benchmarks.overhead.measure import HEADING, end_descendants
from helm_tools.shared.keeper import adopt_orphans
from helm_tools.shared.paths import PACKAGE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hookify", type=hooks.hookify_folder, help="your copy of Anthropic's plugin")
    parser.add_argument(
        "parts", nargs="*", help="hooks, run, prompts, status, memory, binary, waiting, preparing"
    )
    options = parser.parse_args()
    parts = {
        "hooks": partial(hooks.rows, hookify=options.hookify),
        "run": whole_run.rows,
        "prompts": prompts.rows,
        "status": status.rows,
        "memory": supervisor.memory_rows,
        "binary": supervisor.binary_rows,
        "waiting": supervisor.waiting_rows,
        "preparing": preparing.rows,
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(parts)}")
    compileall.compile_dir(PACKAGE, quiet=1)  # as an installation has it
    adopt_orphans()  # a detached supervisor's time is then counted with our children's
    path = os.environ["PATH"]
    print(HEADING, flush=True)
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(prefix="helm-overhead-") as place:
            folder = Path(place).resolve()
            os.environ["PATH"] = path
            scratch.enter(folder / "home")
            try:
                for row in parts[name](folder):
                    print(row, flush=True)
            finally:
                end_descendants()


main()
