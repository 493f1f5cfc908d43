"""A real Gitea server, started once for each test process and ended with it."""

import atexit
import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import requests

from helm_tools.shared.process import Tree
from tests.support.programs import require

_SETTINGS = """RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[repository]
ROOT = {folder}/repositories
[repository.pull-request]
DELAY_CHECK_FOR_INACTIVE_DAYS = -1
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = true
[log]
LEVEL = Warn
"""
_AS_USER = (
    "import os,sys; os.setgroups([]); os.setgid({0}); os.setuid({1}); os.execv(sys.argv[1], sys.argv[1:])"
)


class Gitea:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="helm-gitea-", dir="/tmp"))
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.host = f"127.0.0.1:{port}"
        self.url = f"http://{self.host}"
        self.api_url = f"{self.url}/api/v1"
        (self.folder / "app.ini").write_text(_SETTINGS.format(port=port, folder=self.folder))
        self._command = [
            *self._program(),
            "--work-path",
            str(self.folder),
            "--config",
            f"{self.folder}/app.ini",
        ]
        self._env = {"HOME": str(self.folder), "USER": "gitea", "PATH": f"{os.defpath}:{os.environ['PATH']}"}
        self._start()
        self._password = secrets.token_hex(12)
        account = [
            "--username",
            "root",
            "--email",
            "root@example.org",
            "--password",
            self._password,
            "--admin",
        ]
        made = subprocess.run(
            [
                *self._command,
                "admin",
                "user",
                "create",
                *account,
                "--access-token",
                "--access-token-scopes",
                "all",
            ],
            cwd=self.folder,
            env=self._env,
            capture_output=True,
            text=True,
        )
        assert made.returncode == 0, made.stdout + made.stderr
        self._tokens = {"root": re.search(r"\b[0-9a-f]{40}\b", made.stdout)[0]}

    def _program(self):
        """Gitea refuses root, and the user that it then runs as may not be able to enter this checkout."""
        program = Path(require("gitea")).resolve()
        if os.geteuid():
            return [str(program)]
        if not all(folder.stat().st_mode & 0o001 for folder in program.parents):
            program = shutil.copy(program, self.folder)
        nobody = pwd.getpwnam("nobody")
        for path in (self.folder, self.folder / "app.ini"):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        return [sys.executable, "-I", "-S", "-c", _AS_USER.format(nobody.pw_gid, nobody.pw_uid), str(program)]

    def _start(self):
        log = self.folder / "output.log"
        with log.open("wb") as output:
            tree = Tree([*self._command, "web"], cwd=self.folder, env=self._env, stdout=output)
        atexit.register(tree.end)
        deadline = time.monotonic() + 180
        while True:
            assert tree.keeper.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            try:
                if requests.get(f"{self.url}/api/healthz", timeout=30).ok:
                    return
            except OSError:
                pass
            time.sleep(0.2)

    def token(self, login):
        """The account is made when it is first named."""
        if login not in self._tokens:
            account = {"username": login, "email": f"{login}@example.org", "password": self._password}
            self.call("root", "POST", "/admin/users", account | {"must_change_password": False})
            scopes = {"name": "tests", "scopes": ["all"]}
            url = f"{self.api_url}/users/{login}/tokens"
            self._tokens[login] = requests.post(
                url, json=scopes, auth=(login, self._password), timeout=60
            ).json()["sha1"]
        return self._tokens[login]

    def call(self, login, verb, path, body=None):
        return call_api(self, login, verb, path, body)


def call_api(server, login, verb, path, body=None):
    headers = {"Authorization": f"token {server.token(login)}"}
    reply = requests.request(verb, server.api_url + path, json=body, headers=headers, timeout=120)
    assert reply.ok, f"{verb} {path}: {reply.status_code} {reply.text}"
    return reply.json() if reply.content else None


@cache
def gitea():
    return Gitea()
