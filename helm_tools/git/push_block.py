"""Makes git itself refuse pushes from one repository, without touching the repository's config."""

import re
from collections.abc import Mapping
from pathlib import Path

from helm_tools.git.clones import setting
from helm_tools.git.repo import Repo
from helm_tools.shared.environment import git_settings
from helm_tools.shared.paths import write_atomically

# Git looks for a remote helper of this name, and its complaint tells the model what happened.
DEAD_END = "only-helm-pushes::"
_ADDRESSES = ("url", "pushurl")


def push_block(repo: Repo, folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables to add to `environ`. They point at a settings file, which is written in `folder`.

    They hold in that checkout, its submodules and the person's own repository, and in no other, so a suite
    can still push between repositories of its own.
    """
    folder.mkdir(parents=True, exist_ok=True)
    settings = folder.resolve() / "push-block.gitconfig"
    write_atomically(settings, _settings(repo))
    folders = (re.sub(r"([*?\[\\])", r"\\\1", str(each)) for each in {repo.common_dir, repo.project_git_dir})
    patterns = [pattern for each in sorted(folders) for pattern in (each, f"{each}/")]
    return git_settings(environ, [(f"includeIf.gitdir:{each}.path", str(settings)) for each in patterns])


def _settings(repo: Repo) -> str:
    # The empty prefix covers every address, but a longer one of the user's would win over it.
    dead = f"url.{DEAD_END}"
    lines = [setting(f"{dead}.pushInsteadOf", "")]
    for name in repo.from_settings("remote").out.splitlines():
        fetched, pushed = (
            list(filter(None, repo.settings.all(f"remote.{name}.{key}"))) for key in _ADDRESSES
        )
        lines += [setting(f"{dead}.pushInsteadOf", url) for url in fetched]
        lines += [setting(f"{dead}.insteadOf", url) for url in pushed if _must_redirect(url, fetched)]
        lines += [setting(f"remote.{name}.receivepack", "false")]
    return "".join(lines)


def _must_redirect(pushurl: str, fetched: list[str]) -> bool:
    """Git applies only insteadOf to a pushurl, and that also stops fetches from the same address.

    There, the dead `receivepack` is enough, except over HTTP, which ignores it.
    """
    return pushurl.startswith(("http://", "https://")) or not any(url.startswith(pushurl) for url in fetched)
