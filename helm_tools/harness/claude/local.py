"""Carries the settings and instructions that git does not from the person's checkout into a session.

Claude Code is told to read no `settings.local.json`, since in a linked worktree it would take the main
checkout's, key and all. Nothing is copied into the run's checkout, so nothing can be committed.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from helm_tools.git.repo import Repo
from helm_tools.harness.claude import settings
from helm_tools.harness.claude.environment import chooses_payer, inherited, steers_traffic
from helm_tools.harness.claude.settings import Settings, home_of
from helm_tools.harness.model import SessionSpec
from helm_tools.shared.data import Json, items, mapping, text
from helm_tools.shared.environment import for_project_command
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stops import Stop

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
_PATH_RULE = re.compile(r"(Read|Edit|Write|NotebookEdit|Glob|Grep)\((.+)\)")
LARGEST_BYTES = 400_000  # all of them together; each request carries them
IMPORT_DEPTH = 4
_CO_AUTHOR = "Co-Authored-By: Claude <noreply@anthropic.com>"
_LOCAL = "CLAUDE.local.md"
_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", _LOCAL)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@(\S*\w)")
_INTRODUCTION = (
    "# The user's own instructions for this project\n"
    "These files are not in your worktree, and must not be added to it. Follow them as you would its "
    "CLAUDE.md. A file in a subfolder, or with `paths:` at its top, applies only to those files."
)


@dataclass(frozen=True)
class LocalSettings(Settings):
    root: Path  # of the checkout that has the file
    tracked: bool


def checkout_of(folder: Path | None) -> Repo | None:
    try:
        return Repo.containing(folder) if folder else None
    except BadInput:
        return None


def in_project(project_dir: Path | None) -> list[LocalSettings]:
    """What the person's own Claude Code reads there, lowest rank first."""
    return [
        LocalSettings(path, values, root, _is_tracked(root, path))
        for root, path in _places(project_dir)
        if (values := settings.read(path).values)
    ]


def _places(project_dir: Path | None) -> list[tuple[Path, Path]]:
    """Each file's checkout, and its path."""
    if project_dir is None or not project_dir.is_dir():
        return []
    folder, repo = project_dir.resolve(), checkout_of(project_dir)
    root, main = (repo.path, repo.project) if repo else (folder, folder)
    places = [(root, root / SHARED), (root, folder / SHARED), (main, main / LOCAL)]
    places += [(root, root / LOCAL), (root, folder / LOCAL)]
    return list(dict.fromkeys(places))


def _is_tracked(root: Path, path: Path) -> bool:
    return Repo(root).attempt("ls-files", "--error-unmatch", "--", f":(literal){path}").code == 0


def carried(project_dir: Path | None, checkout: Path) -> list[LocalSettings]:
    """The files that a building session in `checkout` would otherwise go without."""
    loaded = settings.of_project(checkout).values
    found = [
        file
        for file in in_project(project_dir)
        if file.values != loaded and not (file.tracked and file.path == file.root / SHARED)
    ]
    own = settings.read(checkout / LOCAL)  # committed, or written by the set-up command
    if own.values and all(own.values != file.values for file in found):
        found.insert(0, LocalSettings(own.path, own.values, checkout, tracked=True))
    return found


def for_session(spec: SessionSpec) -> list[LocalSettings]:
    """The reviewer gets only permission rules, and none from a file that the change could have edited."""
    if not spec.read_only:
        return carried(spec.project_dir, spec.cwd)
    return [
        LocalSettings(file.path, {"permissions": file.values.get("permissions")}, file.root, tracked=False)
        for file in in_project(spec.project_dir)
        if not file.tracked
    ]


def merged(files: list[LocalSettings], spec: SessionSpec) -> Json:
    """Only values of a checked type: one invalid value makes Claude Code drop all of Helm's settings."""
    chosen: Json = {}
    for file in files:
        for kind, rule in file.rules():
            rules = chosen.setdefault("permissions", {}).setdefault(kind, [])
            rules.extend(_in_both_checkouts(rule, file, spec))
        if text(file.values, "model") and "ANTHROPIC_BASE_URL" not in settings.variables([file]):
            chosen["model"] = text(file.values, "model")
    return chosen


def commit_credit(files: list[Settings], environ: Mapping[str, str]) -> str:
    """The trailer that the person's settings ask for. Claude Code drops it with its other advice on git."""
    values = [file.values for file in (*files, *settings.managed(environ))]
    switches = [each["includeCoAuthoredBy"] for each in values if "includeCoAuthoredBy" in each]
    trailers = ["" if switches[-1:] == [False] else _CO_AUTHOR]
    trailers += [
        each for file in values if isinstance(each := mapping(file, "attribution").get("commit"), str)
    ]
    return (
        trailers[-1] and f"Unless the project's rules forbid it, end a commit message with:\n{trailers[-1]}"
    )


def _in_both_checkouts(rule: str, file: LocalSettings, spec: SessionSpec) -> list[str]:
    """A rule about a file of the project covers the person's copy and the run's."""
    if not (found := _PATH_RULE.fullmatch(rule)):
        return [rule]
    tool, pattern = found.groups()
    if pattern.startswith(("//", "~/")):
        start = settings.home_of(spec.environ) if pattern[0] == "~" else Path("/")
        path = Path(os.path.realpath(start / pattern[2:]))
        if not path.is_relative_to(file.root):
            return [rule]
        inside = path.relative_to(file.root)
    else:
        anywhere = "" if "/" in pattern.rstrip("/") else "**"  # as in .gitignore
        inside = file.path.parent.parent.relative_to(file.root) / anywhere / pattern.lstrip("/")
    return [rule, *(f"{tool}(/{_escaped(root)}/{inside})" for root in (file.root, spec.cwd.resolve()))]


def write_protected(files: list[Settings]) -> Iterator[str]:
    """Each single file or whole folder of the checkout that a rule keeps from being edited."""
    for rule in (rule for file in files for rule in items(file.values, "permissions", "deny")):
        if found := re.fullmatch(r"Edit\((?:\.?/)?([^/~*?\[][^*?\[]*?)(?:/\*\*|/)?\)", str(rule)):
            yield found[1]


def _escaped(folder: Path) -> str:
    return re.sub(r"([*?\[\]])", r"\\\1", str(folder))


def variables(files: list[LocalSettings], spec: SessionSpec, env: Mapping[str, str]) -> dict[str, str]:
    """Without keys, and whatever would change the endpoint or who pays."""
    given = for_project_command(inherited(settings.variables(files)), spec.policy.key_variables)
    return {
        name: value
        for name, value in given.items()
        if not (
            name.startswith(("ANTHROPIC_", "HELMCTL_")) or steers_traffic(name) or chooses_payer(name, env)
        )
    }


def unused_settings(project_dir: Path, environ: Mapping[str, str]) -> Iterator[str]:
    """Warnings about what the person's own sessions there obey, and a run does not. No value is quoted."""
    used = {**environ, **settings.variables(settings.personal(environ) + settings.managed(environ))}
    for _, path in _places(project_dir):
        try:
            json.loads(path.read_bytes().decode("utf-8-sig", errors="replace").strip() or "{}")
        except OSError:
            continue
        except (ValueError, RecursionError) as error:
            yield f"Runs ignore {path} and its rules, because it is not valid JSON: {error}."
    for file in in_project(project_dir):
        names = [
            name
            for name, value in settings.variables([file]).items()
            if chooses_payer(name, used) and value != used.get(name, "")
        ]
        if names := names + (["apiKeyHelper"] if file.values.get("apiKeyHelper") else []):
            yield (
                f"Runs ignore {', '.join(names)} in {file.path}: a project's settings never choose who pays. "
                "To use that account or endpoint, give the policy a route."
            )
        if not file.tracked and mapping(file.values, "sandbox").get("enabled") is True:
            yield f"Runs ignore sandbox in {file.path}. Set `sandbox: true` in the policy instead."


def local_instructions(spec: SessionSpec) -> str:
    """Empty if there are none."""
    repo = None if spec.read_only else checkout_of(spec.project_dir)
    if repo is None:
        return ""
    home, checkout = home_of(spec.environ), spec.cwd.resolve()
    # Claude Code itself reads the user's own file, and those above the run's checkout.
    loaded = {
        home.resolve() / ".claude/CLAUDE.md",
        *(up / name for up in checkout.parents for name in _NAMES[:2]),
    }
    above = [up / name for up in reversed(repo.path.parents) for name in _NAMES if up / name not in loaded]
    texts: dict[Path, str] = {}
    for path in (*above, *_not_committed(repo, checkout)):
        _read(path, texts, IMPORT_DEPTH)
    # Sessions load no file of this name. A committed one may be a stranger's, so it leads to no other file.
    for name in repo.names("ls-files", "-z", "--", f":(glob)**/{_LOCAL}"):
        if not (repo.path / name).is_symlink():
            _read(repo.path / name, texts, 0)
    parts = [
        f"## {path.relative_to(repo.path) if path.is_relative_to(repo.path) else path}\n{text}"
        for path, text in texts.items()
        if text.strip()
    ]
    return "\n\n".join([_INTRODUCTION, *parts]) if parts else ""


def _not_committed(repo: Repo, checkout: Path) -> Iterator[Path]:
    # With --directory, git does not descend into node_modules and the like.
    untracked = repo.names("ls-files", "-z", "--others", "--directory")
    tracked = {Path(name) for name in repo.names("ls-files", "-z", "--", "*.md", ".claude")}
    nested = [name for name in untracked if Path(name).name in _NAMES]
    rules = sorted(str(path.relative_to(repo.path)) for path in repo.path.glob(".claude/rules/**/*.md"))
    for name in dict.fromkeys([*_NAMES[:2], *rules, _LOCAL, *nested]):
        loaded = not name.endswith(_LOCAL) and (checkout / name).exists()
        if not loaded and tracked.isdisjoint([Path(name), *Path(name).parents]):
            yield repo.path / name


def _read(path: Path, texts: dict[Path, str], depth: int) -> None:
    """With what it imports as `@path`."""
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_BYTES + 1)
    except OSError:
        return
    if any(path.samefile(known) for known in texts):
        return
    texts[path] = text = raw.decode("utf-8-sig", errors="replace")
    if len(raw) > LARGEST_BYTES or sum(len(each.encode()) for each in texts.values()) > LARGEST_BYTES:
        message = f"with {path}, your local instruction files pass {LARGEST_BYTES // 1000} KB"
        raise HelmError(message, "shorten them, or import less", code=Stop.INSTRUCTIONS_TOO_LARGE)
    for name in _IMPORT.findall(_CODE.sub("", text)) if depth else []:
        imported = Path(os.path.normpath(path.parent / os.path.expanduser(name)))
        if os.path.isfile(imported):
            _read(imported, texts, depth - 1)
