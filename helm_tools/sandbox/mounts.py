"""What a confined command sees: the system, read-only, with the user's folders emptied.

It cannot write to the user's package caches, so it gets its own.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from helm_tools.languages import LANGUAGES
from helm_tools.policy.model import Policy
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import checkouts_dir, policy_file, state_dir, state_subdir
from helm_tools.shared.stops import Stop

# A read-only mount still lets a command connect to a socket, such as Docker's or an SSH agent's.
EMPTIED = ("/home", "/root", "/mnt", "/media", "/run", "/tmp", "/var/tmp")
EMPTIED_BY_VARIABLE = ("TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR")
CREDENTIAL_VARIABLES = (
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "NETRC",
    "SSH_AUTH_SOCK",
)
# Version managers, whose shims on PATH lead elsewhere. None of these folders is a place for a login.
UNDER_HOME = [".asdf", ".local/lib", ".local/share/mise", ".tool-versions"]
UNDER_HOME += [name for language in LANGUAGES for name in language.toolchain_folders]
VARIABLES = ["SSL_CERT_FILE", *(name for language in LANGUAGES for name in language.toolchain_variables)]
SYSTEM = ("/usr", "/bin", "/sbin")


@dataclass(frozen=True)
class Mount:
    option: str
    path: Path
    source: Path | None = None


def arguments(mounts: Iterable[Mount]) -> list[str]:
    """A deeper mount wins, so a worktree shows inside the emptied state folder. At one path, the last."""
    words = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for mount in sorted({mount.path: mount for mount in mounts}.values(), key=lambda m: len(m.path.parts)):
        words += [mount.option, *([str(mount.source)] if mount.source else []), str(mount.path)]
    return words


def home_beside(temp: Path) -> Path:
    """The sandbox's home folder. Inside `temp`, a command could swap it for a link to the real one."""
    return temp.with_name(f"{temp.name}-home")


def private_paths(policy: Policy, environ: Mapping[str, str]) -> list[Path]:
    accounts = [Path(os.path.expanduser(account.config_dir)) for account in policy.accounts.values()]
    signing = [Path(policy.sign.key.removesuffix(".pub"))] if policy.sign else []
    logins = [*_named(CREDENTIAL_VARIABLES, environ), *accounts, *signing]
    return [state_dir(), checkouts_dir(), policy_file(), *logins]


def system(policy: Policy, environ: Mapping[str, str], temp: Path, readable: Sequence[Path]) -> list[Mount]:
    home = Path(environ.get("HOME") or Path.home()).resolve()
    emptied = [*map(Path, EMPTIED), *_named(EMPTIED_BY_VARIABLE, environ)]
    stand_in = home_beside(temp)
    stand_in.mkdir(mode=0o700, exist_ok=True)
    if stand_in.is_symlink() or stand_in.stat().st_uid != os.getuid():  # anyone can make a name in /tmp
        message = f"{stand_in}, the sandbox's home folder, is a link or another user's"
        raise HelmError(message, "remove it, then try again", code=Stop.SANDBOX_UNAVAILABLE)
    return [
        *_shown([*toolchains(environ, home), *readable]),
        *_hidden([*emptied, *private_paths(policy, environ)]),
        *([Mount("--bind", home, stand_in)] if home.parent != home and home.is_dir() else []),
        Mount("--bind", temp, temp),
    ]


def repository(common_dir: Path, scratch: Path) -> list[Mount]:
    """The person's git folder, read-only, as the clones borrow its objects. Their checkout is emptied."""
    mounts = [*_hidden([common_dir.parent] if common_dir.name == ".git" else []), *_shown([common_dir])]
    return mounts + _as_git_needs(common_dir, scratch)


def checkout(folder: Path, scratch: Path) -> list[Mount]:
    """`.git` stays as it is: it says whose config and hooks Helm's own git obeys, outside the sandbox."""
    git_dir = folder / ".git"
    return [Mount("--bind", folder, folder), *_shown([git_dir]), *_as_git_needs(git_dir, scratch)]


def borrowed_objects(git_dir: Path) -> list[Path]:
    listed = git_dir / "objects" / "info" / "alternates"
    lines = os.fsdecode(listed.read_bytes()).splitlines() if listed.is_file() else []
    # An agent's script could add any folder to the list.
    return [each for line in lines if ((each := git_dir / "objects" / line) / "pack").is_dir()]


def _as_git_needs(git_dir: Path, scratch: Path) -> list[Mount]:
    """The objects that it borrows, and its config without the logins in it."""
    mounts = list(_shown(borrowed_objects(git_dir)))
    if (config := git_dir / "config").is_file():
        text = re.sub(rb"(?im)^\s*extraheader\s*=.*$", b"", config.read_bytes())
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
            copy.write(re.sub(rb"(https?://)[^\s/]*@", rb"\1", text))
        mounts.append(Mount("--ro-bind", config, Path(copy.name)))
    return mounts


def _named(variables: Iterable[str], environ: Mapping[str, str]) -> list[Path]:
    values = [part for name in variables for part in environ.get(name, "").split(os.pathsep)]
    return [Path(value) for value in values if os.path.isabs(value)]


def _real(paths: Iterable[Path]) -> list[Path]:
    found = {Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}
    return sorted(path for path in found if path.parent != path)


def _shown(paths: Iterable[Path]) -> Iterator[Mount]:
    return (Mount("--ro-bind", path, path) for path in _real(paths))


def _hidden(paths: Iterable[Path]) -> Iterator[Mount]:
    for path in _real(paths):
        yield Mount("--tmpfs", path) if path.is_dir() else Mount("--ro-bind", path, Path(os.devnull))


def toolchains(environ: Mapping[str, str], home: Path) -> Iterator[Path]:
    """The programs that live among the user's own files, so that the sandbox can show only those."""
    yield from (home / name for name in UNDER_HOME)
    yield from (Path(environ[name]) for name in VARIABLES if os.path.isabs(environ.get(name, "")))
    for entry in environ.get("PATH", "").split(os.pathsep):
        folder = Path(os.path.realpath(entry))
        if os.path.isabs(entry) and not _is_system(folder) and not home.is_relative_to(folder):
            yield _installation(folder, home) or folder
            for program in _link_targets(folder):
                yield _installation(program.parent, home) or program


def _is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in SYSTEM)


def _installation(programs: Path, home: Path) -> Path | None:
    """The prefix whose libraries these programs need: a virtual environment, say, but not `~/.local`."""
    prefix = programs.parent
    if programs.name != "bin" or home.is_relative_to(prefix) or prefix == home / ".local":
        return None
    return prefix if os.path.isdir(prefix / "lib") and not os.path.exists(prefix / ".git") else None


def _link_targets(folder: Path) -> Iterator[Path]:
    """A virtual environment's `python`, for one, is a link to another installation."""
    with suppress(OSError):
        for link in filter(Path.is_symlink, folder.iterdir()):
            target = Path(os.path.realpath(link))
            if target.is_file() and not _is_system(target) and not target.is_relative_to(folder):
                yield target


def shared_cache(common_dir: Path, checkout: Path) -> Path:
    """One for all runs of a repository, by the checkout's name: what agents write never reaches a proof."""
    return state_subdir("caches", hashlib.sha256(os.fsencode(common_dir)).hexdigest()[:12], checkout.name)


def pointing_at(cache: Path) -> dict[str, str]:
    return {name: str(cache / folder) for language in LANGUAGES for name, folder in language.caches.items()}
