"""Builds bubblewrap's command line, and keeps the proxy that is its only way to the network."""

import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from helm_tools.policy.model import Policy
from helm_tools.sandbox import mounts
from helm_tools.sandbox.mounts import pointing_at, shared_cache
from helm_tools.sandbox.proxy import loopback_ports, serving
from helm_tools.shared import overlay
from helm_tools.shared.secrets import is_secret

PROXY_PORT = 31280  # in the sandbox's own network, and below the range that port 0 is given from
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
# As process 1, the shell takes every process that is left with it when it exits.
ISOLATION = ("--unshare-all", "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


@contextmanager
def bubblewrap(
    policy: Policy,
    common_dir: Path,
    temp: Path,
    environ: Mapping[str, str],
    readable: Sequence[Path],
    share_caches: bool,
) -> Iterator[Callable[[list[str], Path], list[str]]]:
    with ExitStack() as stack:
        # Not under the state folder: a socket's path holds only about 100 bytes.
        own = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="helm-", dir="/tmp")))
        shown = [*readable]
        script = ['"$@"', "exit $?"]
        if policy.allowed_hosts:
            stack.enter_context(serving(own / "proxy", policy.allowed_hosts, environ))
            shown.append(own / "proxy")
            script[:0] = _bridges(_found("socat", environ), own / "proxy", policy.allowed_hosts)
        fixed = [*mounts.system(policy, environ, temp, shown), *mounts.repository(common_dir, own)]
        # `env` drops them before bubblewrap starts, so they are in no process that the sandbox can see.
        start = ["env", *_dropped(environ), _found("bwrap", environ), *ISOLATION, *_proxy_settings(policy)]

        def wrap(argv: list[str], cwd: Path) -> list[str]:
            checkout = cwd.resolve()
            caches = [shared_cache(common_dir, checkout).resolve()] if share_caches else []
            own_too = filter(Path.is_dir, [*caches, overlay.beside(checkout)])
            writable = [mounts.Mount("--bind", each, each) for each in own_too]
            view = mounts.arguments([*fixed, *mounts.checkout(checkout, own), *writable])
            view += [word for each in caches for word in _setting(pointing_at(each))]
            shell = ["/bin/sh", "-c", "\n".join(script), "sandbox"]
            return [*start, *view, "--chdir", str(checkout), "--", *shell, *argv]

        yield wrap


def _found(program: str, environ: Mapping[str, str]) -> str:
    return shutil.which(program, path=environ.get("PATH")) or program


def _dropped(environ: Mapping[str, str]) -> list[str]:
    proxies = [spelling for name in PROXY_VARIABLES for spelling in (name, name.lower())]
    secrets = [name for name, value in environ.items() if is_secret(name, value)]
    return [word for name in (*proxies, *secrets) for word in ("-u", name)]


def _proxy_settings(policy: Policy) -> list[str]:
    if not policy.allowed_hosts:
        return []
    values = dict.fromkeys(PROXY_VARIABLES, f"http://127.0.0.1:{PROXY_PORT}")
    values["NO_PROXY"] = "localhost,127.0.0.1,::1"  # the suite's own servers
    values |= {name.lower(): value for name, value in values.items()}
    return _setting(values)


def _setting(values: Mapping[str, str]) -> list[str]:
    return [word for name, value in values.items() for word in ("--setenv", name, value)]


def _bridges(socat: str, proxy: Path, allowed: Sequence[str]) -> Iterator[str]:
    """Shell lines that open the proxy's port, and each allowed port of this machine, inside the sandbox."""
    targets = {PROXY_PORT: f"UNIX-CONNECT:{proxy}"}
    for port, host in loopback_ports(allowed).items():
        targets[port] = f"PROXY:127.0.0.1:{host}:{port},proxyport={PROXY_PORT}"
    for port, target in targets.items():
        listen = [socat, "-t", "60", f"TCP4-LISTEN:{port},bind=127.0.0.1,fork,backlog=128", target]
        yield f"{shlex.join(listen)} >/dev/null 2>&1 &"
        yield f"until grep -q ':{port:04X} 00000000:0000 0A' /proc/net/tcp; do"
        yield f"  kill -0 $! 2>/dev/null || {{ echo 'socat cannot listen on port {port}' >&2; exit 126; }}"
        yield "  sleep 0.01"
        yield "done"
