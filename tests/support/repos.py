"""Real git repositories for tests."""

import subprocess

from tests.support.untouched import person_edits

_LOOKING = {"diff", "for-each-ref", "log", "ls-remote", "ls-tree", "rev-list", "rev-parse", "show"}


def git(folder, *args):
    if args[0] not in _LOOKING:
        person_edits(folder)
    done = subprocess.run(["git", *map(str, args)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    """A file whose text is None is removed."""
    person_edits(folder)
    for name, text in files.items():
        path = folder / name
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def commit(folder, files, message="Change"):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def new_repo(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    commit(folder, files, "Start")
    return folder


def with_origin(folder, origin):
    """Give the repository a bare `origin` at this path."""
    git(folder, "clone", "-q", "--bare", folder, origin)
    git(folder, "remote", "add", "origin", origin)
    git(folder, "fetch", "-q", "origin")
    return origin


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
