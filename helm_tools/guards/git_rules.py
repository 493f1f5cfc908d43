"""Which git commands an agent may run. Helm proves one branch, and pushes it itself."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from helm_tools.guards.bounds import (
    Bounds,
    Place,
    place_of,
    real,
    real_but_last,
    removal_refusal,
    shell_write_refusal,
)
from helm_tools.guards.command import UNKNOWN, Command, Options, read_options

PUSH = "Only Helm pushes, once it has proved the commit. Commit your work and end your stage."
STASH = (
    "Helm saves commits and files but no stash, so `git stash` can lose your work. Commit instead. "
    "To see an old version use `git show COMMIT:PATH`; to drop a change use `git restore PATH`."
)
HOOKS = (
    "The project's commit hooks may not be skipped. Fix what the hook reports, and commit again. "
    "If the hook itself is broken, end with `## Escalation` and its output."
)
CONFIG = (
    "That changes git settings which are the person's own, or which Helm has set for this run. "
    "For one command, use `git -c NAME=VALUE`."
)
REFS = "That changes branches, tags or history, and Helm keeps only your branch. Only add commits to it."

_LISTS = "--contains --no-contains --merged --no-merged --points-at --sort --format"
_VALUED = {
    "commit": "-m -F -C -c -t --message --file --author --date --trailer --fixup --squash",
    "merge": "-m -F -s -X --message",
    "rebase": "-s -X -x --onto --exec",
    "config": "-f --file --type --default",
    "clean": "-e --exclude",
    "clone": "-b -c -o --branch --depth --origin",
    "init": "-b --initial-branch",
    "branch": _LISTS,
    "tag": _LISTS,
}
_LOOKING = {"status", "log", "show", "diff", "rev-parse", "ls-files", "ls-remote", "grep", "blame", "version"}
_MAKES_COMMITS = ("commit", "merge", "rebase", "pull", "am", "cherry-pick", "revert")
_HOOK_SWITCHES = ("HUSKY", "HUSKY_SKIP_HOOKS", "SKIP", "LEFTHOOK", "LEFTHOOK_EXCLUDE", "OVERCOMMIT_DISABLE")
_REWRITES = {"update-ref", "replace", "gc", "prune", "filter-branch", "filter-repo", "maintenance"}


@dataclass(frozen=True)
class GitCall:
    command: Command  # its cwd is where -C leads
    common: Options  # what stands before the verb
    verb: str
    options: Options

    @property
    def first(self) -> str:
        return next(iter(self.options.operands), "")


def read_git(command: Command) -> GitCall:
    common = read_options(command.args, "-C -c --git-dir --work-tree --config-env", stop_at_operand=True)
    for folder in common.values("-C"):
        command = replace(command, cwd=command.path(folder))
    verb, *args = common.operands or ("version",)
    if verb == "commit":  # these take a value only when it is attached, and `-uno` is not `-n`
        args = [arg[:2] if re.match(r"-[uS]\w+$", arg) else arg for arg in args]
    return GitCall(command, common, verb, read_options(args, _VALUED.get(verb, "")))


def git_refusal(command: Command, bounds: Bounds) -> str | None:
    call = read_git(command)
    if call.verb == "config" and call.options.has("--global", "--system") and _sets_config(call):
        return CONFIG
    folders = _folders(call, bounds)
    places = {place_of(folder, bounds) for folder in folders}
    if places & {Place.CHECKOUT, Place.STATE} or (Place.ELSEWHERE in places and call.verb not in _LOOKING):
        return f"That aims git at a checkout that is not yours. Run it in your worktree, {bounds.worktree}."
    if Place.WORKTREE not in places:  # a repository made for an experiment
        return PUSH if call.verb == "push" and _leaves_scratch(call, bounds) else None
    rules = (_pushes, _skips_hooks) if all(_is_nested(each, bounds) for each in folders) else _RULES
    return next((refusal for rule in rules if (refusal := rule(call, bounds))), None)


def _folders(call: GitCall, bounds: Bounds) -> list[Path]:
    """Where it acts. A folder that cannot be known counts as the worktree, where most commands run."""
    command = call.command
    made = call.options.operands[call.verb == "clone" :] if call.verb in ("init", "clone") else ()
    repository = [*made, *call.common.values("--git-dir"), command.env.get("GIT_DIR", "")]
    files = [*call.common.values("--work-tree"), command.env.get("GIT_WORK_TREE", "")]
    names = [*(list(filter(None, repository)) or ["."]), *filter(None, files)]
    return [real(command.path(name) or bounds.worktree) for name in names]


def _is_nested(folder: Path, bounds: Bounds) -> bool:
    """In a submodule, which has branches and settings of its own."""
    worktree = real(bounds.worktree)
    inner = (each for each in (folder, *folder.parents) if worktree in each.parents)
    return any(os.path.lexists(each / ".git") for each in inner)


def _leaves_scratch(call: GitCall, bounds: Bounds) -> bool:
    path = call.command.path(call.first)
    return ":" in call.first or bool(path and place_of(real(path), bounds) not in (Place.TEMP, Place.SCRATCH))


def _pushes(call: GitCall, bounds: Bounds) -> str | None:
    verb = call.first if call.verb in ("lfs", "subtree") else call.verb
    return PUSH if verb in ("push", "send-pack") else None


def _stashes(call: GitCall, bounds: Bounds) -> str | None:
    return STASH if call.verb == "stash" and call.first not in ("list", "show") else None


def _skips_hooks(call: GitCall, bounds: Bounds) -> str | None:
    if call.verb not in _MAKES_COMMITS:
        return None
    settings = [*call.common.values("-c", "--config-env"), *call.command.env.values()]
    skips = (
        call.options.has("--no-verify", "--no-verif", "--no-veri")
        or (call.verb in ("commit", "am") and call.options.has("-n"))
        or any("core.hookspath" in setting.lower() for setting in settings)
        or any(call.command.env.get(name) for name in _HOOK_SWITCHES)
    )
    return HOOKS if skips else None


def _leaves_branch(call: GitCall, bounds: Bounds) -> str | None:
    options, stays = call.options, (bounds.branch, "HEAD")
    creates = options.has("-b", "-B", "-c", "-C", "-d", "-t", "--create", "--orphan", "--detach", "--track")
    leaves = {
        "switch": creates or call.first not in stays,
        "checkout": creates or (call.first not in stays and _checks_out_a_commit(call)),
        "rebase": any(name not in stays for name in options.operands[1:]),
        "symbolic-ref": len(options.operands) > 1 or options.has("-d", "--delete"),
        "bisect": call.first == "start",
        "worktree": call.first != "list",
    }
    if not leaves.get(call.verb):
        return None
    return (
        f"Stay on {bounds.branch}, in this worktree: Helm proves and pushes only that. To restore a file use "
        "`git restore PATH`; to try old code, unpack it with `git archive COMMIT | tar -x -C $TMPDIR`."
    )


def _checks_out_a_commit(call: GitCall) -> bool:
    if len(call.options.operands) != 1 or "--" in call.command.args[:-1]:
        return False
    path = call.command.path(call.first)
    is_a_file = re.search(rf"[*{UNKNOWN}]|\.[a-z]{{2,}}$", call.first) or (path and os.path.lexists(path))
    return not is_a_file and not call.options.has("--ours", "--theirs", "-p", "--patch")


def _changes_refs(call: GitCall, bounds: Bounds) -> str | None:
    options = call.options
    names_one = bool(options.operands) and not options.has("-l", "--list", "-n", "--verify", *_LISTS.split())
    changes = {
        "branch": names_one or options.has("-u", "--set-upstream-to", "--unset-upstream"),
        "tag": names_one,
        "notes": call.first not in ("", "list", "show"),
        "reflog": call.first in ("expire", "delete"),
        "rebase": options.has("--update-refs"),
        "fetch": any(re.search(":(?!refs/remotes/)", refspec) for refspec in options.operands[1:]),
    }
    return REFS if call.verb in _REWRITES or changes.get(call.verb) else None


def _sets_config(call: GitCall) -> bool:
    options = call.options
    if call.first in ("get", "list") or any(name.startswith("--get") for name, _ in options.given):
        return False
    edits = options.has("--unset", "--unset-all", "--remove-section", "-e", "--edit") or call.first == "edit"
    return edits or len(options.operands) > 1


def _changes_config(call: GitCall, bounds: Bounds) -> str | None:
    if call.verb == "config" and _sets_config(call):
        files = [call.command.path(name) for name in call.options.values("-f", "--file")]
        return shell_write_refusal(real(files[0]), bounds) if files and files[0] else CONFIG
    changes = (
        (call.verb == "remote" and call.first not in ("", "show", "get-url", "update"))
        or any(re.fullmatch(r"GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)", name) for name in call.command.env)
        or any(re.match(r"alias\..*\b(push|stash)\b", setting) for setting in call.common.values("-c"))
    )
    return CONFIG if changes else None


def _takes_ignored_files(call: GitCall, bounds: Bounds) -> str | None:
    options = call.options
    takes = {"clean": options.has("-x", "-X"), "add": options.has("-f", "--force")}
    reaches_helms = any(name in (".", ":/") or name.startswith(".helm") for name in options.operands or ".")
    if takes.get(call.verb) and reaches_helms and not options.has("-n", "--dry-run"):
        return "That takes in ignored files, among them Helm's own in .helm/. Name the paths that you mean."
    return None


def _removes_kept_files(call: GitCall, bounds: Bounds) -> str | None:
    names = {"rm": call.options.operands, "mv": call.options.operands[:-1]}.get(call.verb, ())
    paths = [] if call.options.has("--cached") else filter(None, map(call.command.path, names))
    return next(filter(None, (removal_refusal(real_but_last(path), bounds) for path in paths)), None)


_RULES: tuple[Callable[[GitCall, Bounds], str | None], ...] = (
    _pushes,
    _stashes,
    _skips_hooks,
    _leaves_branch,
    _changes_refs,
    _changes_config,
    _takes_ignored_files,
    _removes_kept_files,
)
