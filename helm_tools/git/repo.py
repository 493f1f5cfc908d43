"""One checkout of a repository, and the questions that Helm asks of it."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from helm_tools.git.settings import Settings, settings_in
from helm_tools.shared import overlay, process
from helm_tools.shared.environment import for_git, for_project_command
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.locks import locked
from helm_tools.shared.secrets import redact
from helm_tools.shared.stops import Stop

TIMEOUT_SECONDS = 600
MOST_READ_BYTES = 4 * 2**20  # of one file or one diff
SOURCE_FILE = "helm-source"  # in the git folder of a clone that Helm made: whose clone it is
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_MOST_REMEMBERED = 256  # answers, each of at most
_LONGEST_REMEMBERED = 2**15
_remembered: dict[tuple[Path, tuple[str, ...]], process.Finished] = {}


@dataclass(frozen=True)
class Repo:
    path: Path

    @classmethod
    def containing(cls, folder: Path) -> "Repo":
        if not folder.is_dir():
            raise BadInput(f"the folder {folder} does not exist", "give the path of a git checkout")
        ask = cls(folder).from_settings if (folder / ".git/config").is_file() else cls(folder).attempt
        found = ask("rev-parse", "--show-toplevel")
        if found.code and cls(folder).attempt("rev-parse", "--is-bare-repository").out.strip() == "true":
            return cls(cls(folder).common_dir)
        if found.code:
            reason = found.err.strip().partition("\n")[0].removeprefix("fatal: ")
            raise BadInput(f"{folder} is not in a git checkout: {reason}", "give the path of one")
        return cls(Path(found.out.removesuffix("\n")))

    def attempt(
        self,
        *args: str,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
        keys: bool = True,
        most_bytes: int | None = None,
    ) -> process.Finished:
        """Run git and leave its exit code to the caller. `env` adds variables.

        Without `keys`, the hooks that it runs get no model key or forge token, and install into the overlay.
        """
        environ = os.environ if keys else overlay.entered(self.path, for_project_command(os.environ))
        chosen = for_git(environ) | dict(env or {})
        return process.run(
            ["git", *args], cwd=self.path, env=chosen, stdin=stdin, timeout=timeout, most_bytes=most_bytes
        )

    def git(self, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        """Run git, which must succeed. Its output, less the last line break."""
        return self._checked(args, self.attempt(*args, stdin=stdin, env=env))

    @contextmanager
    def output_of(self, *args: str) -> Iterator[IO[bytes]]:
        """Run git, which must succeed, into a file: for output that may be too large to hold."""
        with tempfile.TemporaryFile() as file:
            env = for_git(os.environ)
            self._checked(args, process.run_into(["git", *args], env, TIMEOUT_SECONDS, self.path, "", file))
            file.seek(0)
            yield file

    @property
    def settings(self) -> Settings:
        return settings_in(self.path, self.attempt)

    def from_settings(self, *args: str) -> process.Finished:
        """As `attempt`, for a question whose answer can change only with git's settings."""
        if not (self.path / ".git/config").is_file():
            return self.attempt(*args)
        answers = self.settings.answers
        if args not in answers:
            answers[args] = self.attempt(*args)
        return answers[args]

    def _about(self, commits: Sequence[str], *args: str, most_bytes: int | None = None) -> process.Finished:
        """As `attempt`, for a question about commits. If they are given by id, its answer never changes."""
        if known := _remembered.get((self.path, args)):
            return known
        done = self.attempt(*args, most_bytes=most_bytes)
        is_no = done.code == 1 and not (self.common_dir / "shallow").exists()  # else a fetch may change it
        lasts = (done.code == 0 or is_no) and all(map(_FULL_ID.fullmatch, commits))
        if lasts and len(done.out) <= _LONGEST_REMEMBERED:
            if len(_remembered) >= _MOST_REMEMBERED:
                _remembered.clear()
            _remembered[self.path, args] = done
        return done

    def _text_about(self, commits: Sequence[str], *args: str) -> str:
        return self._checked(args, self._about(commits, *args))

    def _checked(self, args: Sequence[str], done: process.Finished) -> str:
        if done.code:
            said = (done.err.strip() or done.out.strip())[-2000:]
            message = redact(f"`git {' '.join(args):.200}` failed in {self.path}: {said}")
            raise HelmError(message, "fix what git reports, then try again", code=Stop.GIT_FAILED)
        return done.out.removesuffix("\n")

    @cached_property
    def common_dir(self) -> Path:
        """The `.git` folder that all the repository's worktrees share."""
        return self._own_git_dir() or (self.path / self.git("rev-parse", "--git-common-dir")).resolve()

    def _own_git_dir(self) -> Path | None:
        return (self.path / ".git").resolve() if (self.path / ".git/objects").is_dir() else None

    @cached_property
    def _source(self) -> list[Path]:
        file = self.common_dir / SOURCE_FILE
        return [Path(os.fsdecode(part)) for part in file.read_bytes().split(b"\0")] if file.is_file() else []

    @property
    def project_git_dir(self) -> Path:
        """The `common_dir` of the person's repository, also when asked in one of Helm's clones."""
        return self._source[1] if self._source else self.common_dir

    @cached_property
    def project(self) -> Path:
        """The main checkout, which names the project from whichever of its worktrees or clones one asks."""
        if self._source:
            return self._source[0]
        if self.common_dir.name == ".git":
            return self.common_dir.parent
        inner = self.config("core.worktree")  # a submodule keeps its git folder elsewhere
        return (self.common_dir / inner).resolve() if inner else self.common_dir

    @cached_property
    def git_dir(self) -> Path:
        return self._own_git_dir() or Path(self.git("rev-parse", "--absolute-git-dir"))

    @cached_property
    def remote(self) -> str:
        """The remote that work goes to: `origin`, or where there is none, the one that stands out."""
        names = self.from_settings("remote").out.split()
        if "origin" in names or len(names) < 2:
            return "origin" if "origin" in names or not names else names[0]
        chosen = (self.config("checkout.defaultRemote"), self.config(f"branch.{self.branch()}.remote"))
        return next((name for name in (*chosen, "upstream") if name and name in names), "origin")

    def lock(self) -> AbstractContextManager[None]:
        """Fetches and worktree changes fail on git's own locks when they overlap, so they take turns."""
        return locked(f"the repository {self.common_dir}")

    def commit(self, ref: str) -> str | None:
        found = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return found.out.strip() or None

    def head(self) -> str:
        return self.git("rev-parse", "HEAD")

    def tree(self, commit: str) -> str:
        return self._text_about([commit], "rev-parse", f"{commit}^{{tree}}")

    def branch(self) -> str | None:
        """The branch that is checked out, if any."""
        return self.attempt("symbolic-ref", "--quiet", "HEAD").out.strip().removeprefix("refs/heads/") or None

    def config(self, key: str) -> str | None:
        return "".join(self.settings.all(key)[-1:]).strip() or None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._about([older, newer], "merge-base", "--is-ancestor", older, newer).code == 0

    def merge_base(self, one: str, other: str) -> str:
        return self.git("merge-base", one, other)

    def names(self, *args: str) -> list[str]:
        """The output of a git command that was given `-z`."""
        return _split(self.git(*args))

    def files(self, commit: str) -> list[str]:
        return _split(self._text_about([commit], "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit))

    def files_with_word(self, commit: str, word: str) -> list[str]:
        hits = self.attempt("grep", "-lzFw", "--no-color", "-e", word, commit, "--").out.split("\0")
        return [hit.partition(":")[2] for hit in hits if hit]

    def changed_files(self, base: str, head: str) -> list[str]:
        """A rename counts as both its names."""
        return _split(
            self._text_about([base, head], "diff", "-z", "--name-only", "--no-renames", base, head, "--")
        )

    def uncommitted(self) -> list[str]:
        """Changed and untracked files. Ignored ones do not count."""
        entries = self.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
        return [entry[3:] for entry in entries]

    def read(self, commit: str, name: str) -> str | None:
        """A very large file reads as a binary one that holds its id, so two versions still differ."""
        found = self._about([commit], "cat-file", "blob", f"{commit}:{name}", most_bytes=MOST_READ_BYTES)
        if found.cut:
            return f"\0too large to read: {self.git('rev-parse', f'{commit}:{name}')}\n"
        return None if found.code else found.out

    def diff(
        self, base: str, head: str, *paths: str, options: Sequence[str] = (), whole: bool = False
    ) -> str:
        """The patch between two commits, given by id. No `.gitattributes` can call source binary in it.

        Unless it must be `whole`, a very long one shows its large files as binary, and then is cut.
        """
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "-M")
        command = ("-c", "core.quotePath=false", "diff", *plain, "--src-prefix=a/", "--dst-prefix=b/")
        with self.without_checkout() as (nowhere, env):
            args = (*command, *options, base, head, "--", *paths)
            if whole:
                return nowhere.git(*args, env=env)
            for sparing in ((), ("-c", "core.bigFileThreshold=512k")):
                found = nowhere.attempt(*sparing, *args, env=env, most_bytes=MOST_READ_BYTES)
                if not found.cut:
                    return nowhere.git(*args, env=env) if found.code else found.out.removesuffix("\n")
            return f"{found.out}\n[The diff is cut here. Read the remaining files in the checkout.]"

    @contextmanager
    def without_checkout(self) -> Iterator[tuple["Repo", dict[str, str]]]:
        """A place and variables with which git sees the commits, but no index and no `.gitattributes`."""
        with tempfile.TemporaryDirectory() as empty:
            env = {
                "GIT_DIR": str(self.common_dir),
                "GIT_WORK_TREE": empty,
                "GIT_INDEX_FILE": str(Path(empty, "no-index")),
                "GIT_LITERAL_PATHSPECS": "1",
            }
            yield replace(self, path=Path(empty)), env


def _split(names: str) -> list[str]:
    return [name for name in names.split("\0") if name]
