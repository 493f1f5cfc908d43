"""Starts `codex app-server`, and carries the JSON-RPC messages between it and Helm."""

import json
import os
import select
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from helm_tools import __version__
from helm_tools.harness.claude.link import CHUNK, private_folder
from helm_tools.harness.codex.home import Account
from helm_tools.policy.model import Policy
from helm_tools.shared.data import Json, parse
from helm_tools.shared.errors import HelmError
from helm_tools.shared.process import Tree
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop

INSTALL = "install it with `npm install -g @openai/codex@latest`, or set HELMCTL_CODEX to its path"
EXIT_SECONDS = 3.0
_HELLO = {
    "clientInfo": {"name": "helm", "version": __version__},
    "capabilities": {"experimentalApi": True, "optOutNotificationMethods": ["rawResponseItem/completed"]},
}


def find_codex(environ: Mapping[str, str]) -> Path:
    """HELMCTL_CODEX, or `codex` on PATH."""
    chosen = environ.get("HELMCTL_CODEX")
    if found := shutil.which(os.path.expanduser(chosen or "codex"), path=environ.get("PATH", os.defpath)):
        return Path(found).absolute()
    if chosen:
        message = f"HELMCTL_CODEX is {chosen}, which is not a program"
        raise HelmError(message, "set it to Codex's path, or unset it", code=Stop.NO_CODEX)
    message = "the policy has Codex review, and there is no `codex` on PATH"
    raise HelmError(message, INSTALL, code=Stop.NO_CODEX)


class Server:
    """Nothing here blocks for longer than it is told to, whatever Codex does."""

    def __init__(self, tree: Tree, errors: Path) -> None:
        assert tree.keeper.stdin and tree.keeper.stdout
        self.ended = False  # its output has
        self._tree, self._errors = tree, errors
        self._input, self._output = tree.keeper.stdin, tree.keeper.stdout
        self._unsent, self._partial = bytearray(), b""
        os.set_blocking(self._input.fileno(), False)

    def ask(self, method: str, params: Json) -> None:
        """The answer has the method as its id, since Helm never has two of one kind open."""
        self.send({"id": method, "method": method, "params": params})

    def send(self, message: Json) -> None:
        self._unsent += json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"

    def receive(self, seconds: float) -> list[Json]:
        """Send what waits, and return what has come."""
        waiting = [self._input] if self._unsent else []
        readable, writable, _ = select.select([self._output], waiting, [], seconds)
        if writable:
            with suppress(OSError):  # it has exited, which its output is about to show
                del self._unsent[: os.write(self._input.fileno(), self._unsent)]
        if not readable:
            return []
        chunk = os.read(self._output.fileno(), CHUNK)
        self.ended = not chunk
        *lines, self._partial = (self._partial + chunk).split(b"\n")
        messages = [message for line in lines if (message := parse(line))]
        if any(message.get("id") == "initialize" for message in messages):
            self.send({"method": "initialized"})
        return messages

    def end(self) -> int:
        """It is asked first, so that a login which it is renewing gets saved."""
        self._unsent.clear()
        self._input.close()
        with suppress(subprocess.TimeoutExpired):
            self._tree.keeper.wait(EXIT_SECONDS)
        return self._tree.end()

    def stderr(self) -> str:
        return redact(self._errors.read_text(encoding="utf-8", errors="replace")[-8000:]).strip()[-4000:]

    def why_it_exited(self) -> str:
        code, said = self.end(), self.stderr().splitlines()
        errors = [line for line in said if line.startswith(("Error", "error"))] or said
        return f"Codex exited with code {code}" + (f": {errors[-1]:.300}" if errors else "")


@contextmanager
def started(account: Account, environ: Mapping[str, str], policy: Policy) -> Iterator[Server]:
    """In an empty folder, with a home of its own. The first answer that it gives is to `initialize`."""
    # Unless it is strict, Codex meets a setting that it cannot load by dropping them all.
    argv = [str(find_codex(environ)), "app-server", "--strict-config"]
    with private_folder() as private, (private / "stderr").open("wb") as errors:
        env = account.move_in(private / "home", policy)
        (empty := private / "empty").mkdir()
        with Tree(argv, cwd=empty, env=env, stdin=subprocess.PIPE, stderr=errors) as tree:
            server = Server(tree, private / "stderr")
            server.ask("initialize", _HELLO)
            try:
                yield server
            finally:
                server.end()
