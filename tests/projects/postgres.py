"""A real PostgreSQL server of the test's own, on loopback."""

import os
import pwd
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.support.forges import eventually
from tests.support.programs import require


@dataclass(frozen=True)
class Server:
    port: int
    programs: Path
    log: Path

    def address(self, database):
        return f"postgres://shop@127.0.0.1:{self.port}/{database}"

    def ask(self, database, sql):
        with psycopg.connect(self.address(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def databases(self):
        return {name for (name,) in self.ask("postgres", "SELECT datname FROM pg_database")}


@contextmanager
def postgres():
    programs = Path(require("postgres")).resolve().parent
    owner = pwd.getpwnam("nobody").pw_uid if os.getuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, owner or -1, -1)
        server = Server(port, programs, Path(folder, "log"))
        options = {"user": owner, "cwd": folder, "env": {"PATH": os.defpath}}
        making = [programs / "initdb", "-D", "data", "-U", "shop", "-A", "trust", "--no-sync"]
        subprocess.run(making, check=True, stdout=subprocess.DEVNULL, **options)
        settings = (
            "fsync=off",
            "log_connections=on",
            "unix_socket_directories=",
            "listen_addresses=127.0.0.1",
        )
        serving = [programs / "postgres", "-D", "data", "-p", str(port), *(f"--{each}" for each in settings)]
        with server.log.open("w") as log, subprocess.Popen(serving, stderr=log, **options) as process:
            try:
                eventually(lambda: "ready to accept" in server.log.read_text())
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)
