"""A rehearsal's copies of the person's checkout, state folder, policy and Claude Code folder.

Every remote is a scratch repository, and every key and every address is left out.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from helm_tools.git import clones, lfs, remote
from helm_tools.git.ignored_files import INCLUDE, included_files
from helm_tools.git.repo import SOURCE_FILE, Repo
from helm_tools.harness.claude import settings
from helm_tools.harness.claude.environment import steers_traffic
from helm_tools.harness.model import SCRIPTED_MODEL
from helm_tools.harness.routes import default_route
from helm_tools.policy.model import Policy
from helm_tools.run.change import target_commit
from helm_tools.run.environment import COPY_OF
from helm_tools.shared.data import Json, mapping
from helm_tools.shared.environment import without
from helm_tools.shared.errors import HelmError

# What a run reads in the person's checkout, whether git has it or not.
_LOCAL = (INCLUDE, "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/settings*.json", ".claude/rules/**/*.md")
# Sessions only read these. All else in that folder is a login, or what sessions have left there.
_LINKED = ("CLAUDE.md", "agents", "commands", "hooks", "output-styles", "rules", "skills")
_COPIED = ("remote-settings.json", "plugins/installed_plugins.json", "plugins/known_marketplaces.json")


def last_known(theirs: Repo, target: str) -> str:
    names = (f"refs/remotes/{theirs.remote}/{target}", f"refs/heads/{target}")
    return next(filter(None, map(theirs.commit, names)), "HEAD")


def copy_project(theirs: Repo, path: Path, target: str, origin: Path) -> None:
    """It holds the target as their remote has it now. That is only read, and so is their repository."""
    copy = clones.add(theirs, path, last_known(theirs, target), target)
    (copy.common_dir / SOURCE_FILE).unlink()  # or the run would take theirs for its project
    commit = target_commit(copy, target, on_forge=False)
    if (done := remote.contact(copy, "reset", "--quiet", "--hard", "--no-recurse-submodules", commit)).code:
        raise remote.failure(f"check out {commit:.7}", done)
    lfs.fill(copy)
    copy.git("submodule", "--quiet", "init")  # a relative address starts from the real remote's
    if (theirs.common_dir / "modules").is_dir():
        (copy.common_dir / "modules").symlink_to(theirs.common_dir / "modules")  # only borrowed from
    _copy_local_files(theirs, copy)
    _make_origin(copy, origin, target, commit)
    _redirect(copy, origin)


def _copy_local_files(theirs: Repo, copy: Repo) -> None:
    roots = dict.fromkeys([theirs.project, theirs.path])
    local = {
        str(f.relative_to(root)): f
        for root in roots
        for each in _LOCAL
        for f in root.glob(each)
        if f.is_file()
    }
    for name, file in (included_files(theirs) | local).items():
        twin = copy.path / name
        if twin.resolve() == twin:  # a committed link could lead anywhere
            twin.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, twin)
            with (copy.common_dir / "info/exclude").open("a", errors="surrogateescape") as ignored:
                ignored.write(f"\n/{name}\n")


def _make_origin(copy: Repo, origin: Path, target: str, commit: str) -> None:
    """It borrows the copy's objects, so it costs nothing however long the history is."""
    kind = copy.git("rev-parse", "--show-object-format")
    copy.git("init", "--quiet", "--bare", "--template=", f"--object-format={kind}", "-b", target, str(origin))
    (origin / "objects/info/alternates").write_bytes(
        b"".join(bytes(each) + b"\n" for each in clones.object_stores(copy))
    )
    for name in ("shallow", "lfs"):
        if (copy.common_dir / name).exists():
            (origin / name).symlink_to(copy.common_dir / name)
    bare = Repo(origin)
    bare.git("config", "core.hooksPath", str(origin / "hooks"))  # a forge runs none of the person's
    bare.git("update-ref", f"refs/heads/{target}", commit)


def _redirect(copy: Repo, origin: Path) -> None:
    for name in copy.git("remote").split() or ["origin"]:
        copy.attempt("config", "--unset-all", f"remote.{name}.pushurl")
        copy.git("config", "--replace-all", f"remote.{name}.url", str(origin))
        if set(copy.git("remote", "get-url", "--push", "--all", name).splitlines()) != {str(origin)}:
            message = f"your global git config would send the rehearsal's push to the real {name}"
            raise HelmError(message, f"move its remote.{name} settings into the repository's own config")
    for key in ("lfs.url", "lfs.pushurl"):  # these outrank .lfsconfig
        copy.git("config", "--replace-all", key, origin.as_uri())


def their_claude_folder(policy: Policy) -> Path:
    return Path(default_route(policy).config_dir or settings.config_dir(os.environ))


@contextmanager
def surroundings(scratch: Path, project: Path, policy: Policy, model_url: str) -> Iterator[None]:
    """While it lasts, this process and the runs that it starts have these in place of the person's own."""
    theirs = dict(os.environ)
    _copy_claude_folder(their_claude_folder(policy), scratch / "claude")
    (scratch / "policy.json").write_text(json.dumps(_policy(policy, model_url)))
    direct = ",".join(filter(None, [theirs.get("no_proxy") or theirs.get("NO_PROXY"), "127.0.0.1"]))
    ours = without(theirs, {*filter(_is_for_the_model, theirs), *policy.key_variables}) | {
        "HELMCTL_HOME": str(scratch / "state"),
        "HELMCTL_POLICY": str(scratch / "policy.json"),
        "HELMCTL_NO_DESKTOP": "1",
        COPY_OF: str(project),
        "CLAUDE_CONFIG_DIR": str(scratch / "claude"),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ANTHROPIC_API_KEY": "no-key",
        "ANTHROPIC_BASE_URL": model_url,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }
    _replace_environment(ours)
    try:
        yield
    finally:
        _replace_environment(theirs)


def _replace_environment(variables: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def _is_for_the_model(name: str) -> bool:
    """Proxies and certificates stay, as the set-up needs them to download."""
    return (
        steers_traffic(name)
        and not name.upper().endswith("_PROXY")
        and not name.startswith(("NODE_", "AWS_END"))
    )


def _policy(theirs: Policy, model_url: str) -> Json:
    """The first failure ends the run, since a scripted model repairs nothing."""
    stages = {
        name: {"web": stage.web, "skills": stage.skills, "mcp_servers": stage.mcp_servers}
        for name, stage in theirs.stages.items()
    }
    kept = {
        "sandbox": theirs.sandbox,
        "allowed_hosts": theirs.allowed_hosts,
        "wrapper": theirs.wrapper,
        "mcp_servers": theirs.mcp_servers,
        "stages": stages,
    }
    return {name: value for name, value in kept.items() if value} | {
        "limits": {"attempts": 1, "repairs": 0, "minutes": theirs.limits.minutes},
        # A route with an endpoint and no key outranks the key and the endpoint of every settings file.
        "routes": {"default": {"model": SCRIPTED_MODEL, "base_url": model_url}},
    }


def _copy_claude_folder(theirs: Path, ours: Path) -> None:
    (ours / "plugins").mkdir(parents=True)
    for name in _LINKED:
        if (theirs / name).exists():
            (ours / name).symlink_to((theirs / name).resolve())
    for name in _COPIED:
        if (theirs / name).is_file():
            shutil.copyfile(theirs / name, ours / name)
    values = without(settings.read(theirs / "settings.json").values, ["apiKeyHelper"])
    variables = {name: value for name, value in mapping(values, "env").items() if not steers_traffic(name)}
    (ours / "settings.json").write_text(json.dumps({**values, "env": variables}))
