"""Finds, before anything is spent, what would stop a review: no Codex, an old one, or no login."""

import re
import time
from collections.abc import Mapping

from helm_tools.harness.claude.link import private_folder
from helm_tools.harness.codex.home import Account, inherited
from helm_tools.harness.codex.server import INSTALL, find_codex, started
from helm_tools.harness.model import ResolvedRoute
from helm_tools.policy.model import Policy
from helm_tools.shared import process
from helm_tools.shared.data import mapping
from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop
from helm_tools.shared.text import one_line

OLDEST_VERSION = "0.177.3"  # scripts/tools installs it for the tests
LOGIN_SECONDS = 20


def codex_version(environ: Mapping[str, str], policy: Policy) -> str:
    """It raises for a version that Helm does not support."""
    program = find_codex(environ)
    with private_folder() as home:  # even for this, Codex writes in its home
        env = inherited(environ, policy) | {"CODEX_HOME": str(home)}
        done = process.run([str(program), "--version"], env=env, timeout=60)
    if not (found := re.search(r"codex-cli (\d+\.\d+\.\d+)", done.out)):
        message = f"{program} does not answer as Codex: {one_line(done.out or done.err, 200)!r}"
        raise HelmError(message, INSTALL, code=Stop.NO_CODEX)
    if [*map(int, found[1].split("."))] < [*map(int, OLDEST_VERSION.split("."))]:
        message = f"{program} is Codex {found[1]}, and Helm needs {OLDEST_VERSION} or later"
        next_step = "update it: `codex update`, or `npm install -g @openai/codex@latest`"
        raise HelmError(message, next_step, code=Stop.NO_CODEX)
    return found[1]


def check_route(route: ResolvedRoute, environ: Mapping[str, str], policy: Policy) -> None:
    """Start Codex as a review would, and ask who is logged in. It renews a login that has expired.

    No model is called. With no clear answer, as when the network is down, the review itself finds out.
    """
    account = Account(route, environ)
    deadline = time.monotonic() + LOGIN_SECONDS
    with started(account, environ, policy) as server:
        while not server.ended and time.monotonic() < deadline:
            for message in server.receive(0.25):
                if message.get("id") == "initialize":
                    server.ask("account/read", {})
                elif message.get("id") == "account/read":
                    said = mapping(message, "result")
                    if said.get("requiresOpenaiAuth") and not said.get("account"):
                        raise account.logged_out(f"Codex's login in {account.folder} no longer works")
                    return
        if server.ended:
            next_step = f"check {account.folder / 'config.toml'}, or update Codex and Helm"
            raise HelmError(server.why_it_exited(), next_step, code=Stop.NO_CODEX)
