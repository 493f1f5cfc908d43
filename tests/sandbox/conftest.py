import os
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from helm_tools.git import clones
from helm_tools.git.repo import Repo
from helm_tools.policy.model import Policy
from helm_tools.sandbox import confine
from helm_tools.shared.paths import state_subdir
from tests.support.programs import require
from tests.support.repos import new_repo


@dataclass
class Site:
    """A user's checkout, and a worktree of it under the state folder, as a run has them."""

    repo: Repo
    worktree: Path
    temp: Path

    def confined(self, **policy):
        return confine(Policy(**{"sandbox": True} | policy), self.repo.common_dir, self.temp)

    def run(self, script, **policy):
        with self.confined(**policy) as wrap:
            argv = wrap(["sh", "-c", script], self.worktree)
            return subprocess.run(argv, cwd=self.worktree, capture_output=True, text=True, timeout=120)


@pytest.fixture
def site(scratch_home):
    require("bwrap")
    require("socat")
    repo = Repo(new_repo(scratch_home / "my shop", {"app.py": "x = 1\n"}))
    worktree = clones.add(repo, state_subdir("worktrees") / "a run", repo.head(), "work")
    return Site(repo, worktree.path, state_subdir("temp") / "a run")


@pytest.fixture
def server():
    """Starts web servers on loopback, each of which records what it is asked."""
    started = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            self.server.seen.append((self.requestline, self.headers))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"served " + body)

        do_POST = do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    def start():
        made = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        made.seen = []
        made.address = f"127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=[0.02], daemon=True).start()
        started.append(made)
        return made

    yield start
    for each in started:
        each.shutdown()
        each.server_close()


@pytest.fixture
def on_path(monkeypatch):
    def add(program, text="echo works"):
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{text}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)

    return add
