"""A checkout's submodules. In a linked worktree, `update --init` would write to the user's own config."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from helm_tools.git import remote
from helm_tools.git.repo import Repo
from helm_tools.shared.errors import HelmError
from helm_tools.shared.process import Finished
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop

LIST = ".gitmodules"


@dataclass(frozen=True)
class Submodule:
    name: str
    path: str


def of(worktree: Repo) -> list[Submodule]:
    """Those that git would check out. `.gitmodules` often still lists one that is long gone."""
    if not (worktree.path / LIST).is_file():
        return []
    entries = worktree.names("ls-files", "-z", "--stage")
    linked = {entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")}
    listed = worktree.attempt("config", "-z", "--file", LIST, "--list").out
    values = dict(entry.partition("\n")[::2] for entry in listed.split("\0"))
    found = [
        Submodule(key.removeprefix("submodule.").removesuffix(".path"), path)
        for key, path in values.items()
        if key.endswith(".path") and path in linked
    ]
    return [each for each in found if _is_wanted(worktree, each, values)]


def _is_wanted(worktree: Repo, module: Submodule, listed: dict[str, str]) -> bool:
    key = f"submodule.{module.name}"
    strategy = worktree.config(f"{key}.update") or listed.get(f"{key}.update")
    return strategy != "none" and worktree.config(f"{key}.active") != "false"


def checked_out(worktree: Repo) -> list[Repo]:
    """With their own submodules."""
    own = [Repo(worktree.path / each.path) for each in of(worktree)]
    return [inner for each in own if (each.path / ".git").exists() for inner in (each, *checked_out(each))]


def update(worktree: Repo, *options: str, only_known: bool = False) -> None:
    """Check each out at the commit that the index names. `options` are those of `git submodule update`.

    An agent can edit `.gitmodules`, and this runs outside the sandbox. With `only_known`, git contacts no
    address but those in the user's own config.
    """
    command = ("submodule", "--quiet", "update", "--checkout", *options)
    for module in of(worktree):
        known = worktree.config(f"submodule.{module.name}.url") is not None
        if only_known and not known:
            message = f"the submodule {module.path} is not set up in {worktree.project}"
            raise HelmError(message, _by_hand(worktree), code=Stop.SUBMODULE)
        # Git refuses a path on this machine unless the user chose it, as here they have.
        settings = ["-c", "submodule.active=.", *(["-c", "protocol.file.allow=always"] if known else [])]
        own = (*_borrowed(worktree, module), "--", f":(literal){module.path}")
        done = remote.contact(worktree, *settings, *command, *own)
        inner = Repo(worktree.path / module.path)
        if done.code == 0 and (inner.path / LIST).is_file():
            done = remote.contact(inner, *command, "--init", "--recursive")  # that config is not the user's
        if done.code:
            raise _failure(worktree, module, done)


def restore(worktree: Repo, keeping: Sequence[str], *, only_known: bool = False) -> None:
    """As `update`, and discard whatever was changed or left in them, but for these names."""
    update(worktree, "--force", only_known=only_known)
    for each in checked_out(worktree):
        each.git("clean", "-qffdx", *(f"--exclude={name}" for name in keeping))


def _borrowed(worktree: Repo, module: Submodule) -> list[str]:
    """Objects that the user's own copy has are not downloaded again."""
    theirs = worktree.project_git_dir / "modules" / module.name
    usable = (theirs / "objects").is_dir() and not (theirs / "shallow").exists()
    return ["--reference", str(theirs), "--dissociate"] if usable else []


def _by_hand(worktree: Repo) -> str:
    return f"run `git submodule update --init --recursive` in {worktree.project}"


def _failure(worktree: Repo, module: Submodule, done: Finished) -> HelmError:
    if "did not contain" in done.err:
        message = f"the change needs a commit of the submodule {module.path} that its origin lacks"
        next_step = "push that commit yourself, as Helm pushes no submodule"
        return HelmError(message, next_step, code=Stop.SUBMODULE)
    said = "\n".join(dict.fromkeys(done.err.strip().splitlines()))[-1000:]  # git tries twice
    message = redact(f"cannot check out the submodule {module.path}: {said}")
    return HelmError(message, _by_hand(worktree), code=Stop.SUBMODULE)


def unsaved(worktree: Repo) -> list[Path]:
    """Those with changes or commits that exist nowhere else, and would go with the worktree."""
    fetched = ("--remotes", "--tags", "FETCH_HEAD")  # the last, for a pinned commit that is on no branch
    return [
        each.path
        for each in checked_out(worktree)
        if each.git("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
        or each.git("rev-list", "-1", "--ignore-missing", "HEAD", "--branches", "--not", *fetched)
    ]
