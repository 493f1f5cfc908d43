"""One version of Helm, seen only from outside: its command line, its board and its files."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

RELEASE = "e747ed88d52e7ef5bfbaa5e44750680a5a1034db"


@dataclass(frozen=True)
class Helm:
    root: Path

    def argv(self, *args):
        return [sys.executable, "-I", str(self.root / "helm_tools" / "__main__.py"), *map(str, args)]

    def call(self, *args, stdin=""):
        return subprocess.run(self.argv(*args), input=stdin, capture_output=True, text=True, timeout=400)

    def ask(self, *args, code=0, stdin=""):
        """The JSON of a command that must exit with `code`."""
        done = self.call(*args, "--json", stdin=stdin)
        assert done.returncode == code, (
            f"{args}: exit {done.returncode}\n{done.stdout:.4000}{done.stderr}{_crashes()}"
        )
        return json.loads(done.stdout)

    def python(self, source):
        """The JSON that a program prints, with this version as its `helm_tools`."""
        argv = [sys.executable, "-I", "-c", f"import sys; sys.path.insert(0, {str(self.root)!r})\n{source}"]
        return json.loads(subprocess.check_output(argv, timeout=200))

    @contextmanager
    def board(self):
        """Yields a function that sends a request with the full link's authority."""
        argv = self.argv("serve", "--port", "0")
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server, requests.Session() as web:
            try:
                link = next(
                    found for line in server.stdout if (found := re.search(r"(http://[^/]+)\S+", line))
                )
                web.trust_env = False
                web.get(link[0], timeout=60).raise_for_status()
                yield lambda method, path, **options: web.request(
                    method, link[1] + path, timeout=120, **options
                )
            finally:
                server.terminate()


def _crashes():
    return "".join(
        log.read_text() for log in Path(os.environ["HELMCTL_HOME"]).glob("runs/*/logs/supervisor.log")
    )


def lost(old, new, *, values=True, at=""):
    """What the JSON `old` has and `new` lacks. Without `values`, only fields and their types count."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            loss
            for key, value in old.items()
            for loss in (
                lost(value, new[key], values=values and key not in _FREE, at=f"{at}.{key}")
                if key in new
                else [f"{at}.{key} is gone"]
            )
        ]
    if isinstance(old, list) and isinstance(new, list):
        if not (values or new):
            return []
        # Items may be added anywhere, so each old one is compared with the new one that fits it best.
        return [
            loss
            for item in old
            for loss in min(
                (lost(item, other, values=values, at=f"{at}[]") for other in new),
                key=len,
                default=[f"{at} is empty"],
            )
        ]
    same = old == new if values else None in (old, new) or _kind(old) is _kind(new)
    return [] if same else [f"{at} was {old!r:.200}, and is {new!r:.200}"]


# Wording that may improve, and what moves with the clock or with Helm's version.
_FREE = {
    "message",
    "next_step",
    "next_action",
    "note",
    "reason",
    "when",
    "why",
    "version",
    "score",
    "updated_at",
}


def _kind(value):
    return float if type(value) is int else type(value)
