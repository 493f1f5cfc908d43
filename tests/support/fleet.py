"""A real Temporal server and real workers, each with a home of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from helm_tools.shared.process import Tree, end_marked
from tests.support import runs
from tests.support.programs import require


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Fleet(ExitStack):
    """Inside its block, this process's policy names the fleet."""

    def __init__(self, folder, repositories, takeover_seconds=20):
        super().__init__()
        self.folder, self.host, self.port = Path(folder), "127.0.0.1", free_port()
        self.address = f"{self.host}:{self.port}"
        self.settings = {
            "address": self.address,
            "takeover_seconds": takeover_seconds,
            "repositories": repositories,
        }
        self.workers = {}
        self._server = None

    def __enter__(self):
        super().__enter__()
        runs.set_policy(fleet=self.settings)
        self.callback(self.stop_server)
        self.start_server()
        return self

    def start_server(self):
        argv = [
            require("temporal"),
            "server",
            "start-dev",
            "--headless",
            "--ip",
            self.host,
            "--port",
            str(self.port),
        ]
        argv += ["--db-filename", str(self.folder / "temporal.db"), "--log-level", "error"]
        with (self.folder / "temporal.log").open("ab") as log:
            self._server = Tree(argv, cwd=self.folder, env=os.environ, stdout=log)
        probe = ["temporal", "operator", "namespace", "describe", "-n", "default", "--address", self.address]
        runs.until(lambda: self._listens() and subprocess.run(probe, capture_output=True).returncode == 0)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.host, self.port)) == 0

    def stop_server(self):
        self._server.end()

    def machine(self, name, **settings):
        """The variables of another machine: the same logins, and none of this one's files."""
        home = self.folder / name
        home.mkdir(exist_ok=True)
        shutil.copy(Path.home() / ".gitconfig", home)
        policy = yaml.safe_load(Path(os.environ["HELMCTL_POLICY"]).read_text())
        (home / "policy.yaml").write_text(yaml.safe_dump(policy | {"fleet": self.settings | settings}))
        return {
            "HOME": str(home),
            "HELMCTL_HOME": str(home / "state"),
            "HELMCTL_POLICY": str(home / "policy.yaml"),
        }

    def worker(self, name, *flags, within=(), **settings):
        env = os.environ | self.machine(name, **settings)
        log = self.folder / f"{name}.log"
        argv = [*within, sys.executable, "-m", "helm_tools", "worker", "--name", name, *flags]
        with log.open("wb") as output:
            self.workers[name] = process = subprocess.Popen(argv, env=env, stdout=output, stderr=output)
        self.callback(end_marked, "HELMCTL_HOME", str(self.store_of(name)))
        self.callback(process.wait)
        self.callback(process.send_signal, signal.SIGKILL)
        runs.until(lambda: "is a worker" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process

    def store_of(self, name):
        return self.folder / name / "state" / "workers" / name

    def history(self, run_id):
        show = ["workflow", "show", "--workflow-id", f"helm-run-{run_id}", "--output", "json"]
        return subprocess.run(
            ["temporal", *show, "--address", self.address], capture_output=True, text=True, check=True
        ).stdout

    def logs(self):
        files = [
            *self.folder.glob("*.log"),
            *self.folder.glob("*/state/workers/*/runs/*/logs/supervisor.log"),
        ]
        return "\n".join(f"{path.name}: {path.read_text()[-3000:]}" for path in files)
