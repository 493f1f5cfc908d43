"""The one check that Helm leaves a person's checkout and environments as they were.

`programs.helmctl` and `runs.until` apply it, so every end-to-end test has it. It compares the state before
a command or a wait with the state after, so the person may edit freely in between. If they edit meanwhile,
from a scripted model or a thread, they do so through `repos`, or call `person_edits`.
"""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

# These write in a project because the person asks them to.
_WRITERS = {"attach", "defaults", "hooks", "memory", "packs", "skills", "suite"}
_IN_GIT = ("HEAD", "index", "config", "config.worktree", "hooks", "info", "logs/refs/stash")
_OPEN_REFS = ("refs/helm/", "refs/remotes/")  # git itself notes in the second what was pushed
_edits = None  # for each watched checkout, how often the person has edited it; None outside a test


@contextmanager
def watching():
    global _edits
    _edits = {}
    try:
        yield
    finally:
        _edits = None


def watch(folder):
    """From now on, the checkout that holds this folder is a person's."""
    if _edits is None or not folder or not os.path.isdir(folder):
        return
    folder = Path(folder).resolve()
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if top and top != Path(__file__).resolve().parents[2] and not _is_helms(top):
        _edits.setdefault(top, 0)


def person_edits(folder):
    for checkout in list(_edits or ()):
        if Path(folder).resolve().is_relative_to(checkout):
            _edits[checkout] += 1


@contextmanager
def untouched(args=(), cwd=None):
    """Fails if the block changes what is the person's. `args` and `cwd` are those of a helmctl command."""
    words = [str(each) for each in args]
    for folder in (cwd, *(words[at + 1] for at, word in enumerate(words[:-1]) if word == "--dir")):
        watch(folder)
    if not _edits or _WRITERS.intersection(words[:1]):
        yield
        return
    edits, installed = dict(_edits), _environments()
    before = {checkout: _state(checkout) for checkout in edits}
    yield
    changed = _differences(installed, _environments())
    for checkout, was in before.items():
        if (now := _state(checkout)) and _edits and _edits[checkout] == edits[checkout]:
            changed += _differences(was, now)
    branches = _run_branches() if changed else ()
    changed = [name for name in changed if name not in branches]
    assert not changed, f"Helm changed what is the person's: {changed[:20]}"


def _is_helms(checkout):
    link = Path(os.environ["HELMCTL_HOME"], "checkouts")
    return any(checkout.is_relative_to(each.resolve()) for each in (link, link.parent))


def _differences(before, after):
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def _state(checkout):
    """Its files, ignored ones too, and its index, stash, config, hooks and refs. Empty if it has moved."""
    folders = _git(checkout, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
    if not folders:
        return {}
    state = dict(_files(checkout))
    for path in {Path(folder, name) for folder in folders for name in _IN_GIT}:
        state |= {str(file): file.read_bytes() for file in (path, *path.rglob("*")) if file.is_file()}
    refs = dict(line.split() for line in _git(checkout, "for-each-ref", "--format=%(refname) %(objectname)"))
    return state | {ref: at for ref, at in refs.items() if not ref.startswith(_OPEN_REFS)}


def _git(checkout, *args):
    if not shutil.which("git"):
        return []
    done = subprocess.run(["git", "-C", checkout, *args], capture_output=True)
    return os.fsdecode(done.stdout).splitlines() if done.returncode == 0 else []


def _files(top):
    for folder, inner, names in os.walk(top):
        # Python caches the bytecode of whatever it imports, borrowed packages too.
        skipped = (".git", "__pycache__") if "site-packages" in folder else (".git",)
        inner[:] = [name for name in inner if name not in skipped and not _is_helms_state(folder, name)]
        yield from _marks(os.path.join(folder, name) for name in names)


def _is_helms_state(folder, name):
    return os.path.join(folder, name) == os.environ["HELMCTL_HOME"]


def _environments():
    """What is installed for the Python and the Node on PATH, and for the user."""
    found = filter(None, map(shutil.which, ("python3", "node")))
    prefixes = {Path.home() / ".local", *(Path(program).parents[1] for program in found)}
    patterns = ("lib/python*/site-packages/*", "lib/node_modules/*")
    installed = {str(path): True for prefix in prefixes for each in patterns for path in prefix.glob(each)}
    pths = dict(_marks(name for name in installed if name.endswith(".pth")))
    return {name: mark for name, mark in (installed | pths).items() if not name.endswith("__pycache__")}


def _marks(paths):
    for path in paths:
        try:
            found = os.lstat(path)
        except FileNotFoundError:
            continue
        yield path, (found.st_mode, found.st_size, found.st_mtime_ns)


def _run_branches():
    """Read without Helm's code, which would migrate a store that a test wants left as it is."""
    names = set()
    folders = os.walk(os.environ["HELMCTL_HOME"])  # which passes over one that a run removes meanwhile
    for store in (Path(folder, "helm.db") for folder, _, files in folders if "helm.db" in files):
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as db:
            names |= {
                f"refs/heads/{branch}"
                for (branch,) in db.execute("SELECT branch FROM runs UNION SELECT 'helm-' || id FROM runs")
            }
    return names
