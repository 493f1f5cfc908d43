"""Gives a checkout a thin environment of its own, over the one that the person has activated.

It is a virtual environment that sees the person's packages and takes every install. Where they have the
project itself installed as editable, it imports the checkout's copy.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from helm_tools.shared import process
from helm_tools.shared.environment import for_project_command, without
from helm_tools.shared.errors import HelmError
from helm_tools.shared.paths import write_atomically

# A full path in one of these sends an install there, whichever environment is active.
_DESTINATIONS = ("PIP_PREFIX", "PIP_PYTHON", "PIP_TARGET", "UV_PROJECT_ENVIRONMENT", "UV_PYTHON")
_MARK = "helm-overlay"
_PTH = "zzz-borrowed.pth"  # read last, so that what is installed in the overlay wins
_CREATE = """\
import sys
del sys.path[0]
import json, os, site, sysconfig, venv
venv.create(sys.argv[1], symlinks=True)
print(json.dumps({
    "is_venv": sys.prefix != sys.base_prefix,
    "version": "%d.%d" % sys.version_info[:2],
    "bin": os.path.dirname(sys.executable),
    "scripts": sysconfig.get_path("scripts"),
    "user_base": site.getuserbase(),
    "sites": [each for each in sys.path if os.path.basename(each) in ("site-packages", "dist-packages")],
}))
"""
_PIP = """\
{python} -c 'import pip' 2>/dev/null || {python} -m ensurepip >/dev/null
exec {python} -m pip "$@"
"""
# Not a variable for every command: nvm refuses to work while npm_config_prefix is set.
_NPM = """\
npm=$(IFS=:; for each in $PATH; do
    [ -x "$each/npm" ] && [ ! -e "$each/../helm-overlay" ] && echo "$each/npm" && break
done)
case " $* " in
" root "* | " prefix "* | " ls "* | " list "* | " config "*) ;;
*" -g "* | *" --global"* | *" --location"* | *" link "* | *" ln "* | *" unlink "*)
    npm_config_globalconfig=$("$npm" config get globalconfig)
    export npm_config_globalconfig npm_config_prefix={prefix} ;;
esac
exec "${{npm:?is not on PATH}}" "$@"
"""


def beside(checkout: Path) -> Path:
    """Not inside it, where git, linters and test runners would find it."""
    return checkout.with_name(f"{checkout.name}-env")


@dataclass(frozen=True)
class Overlay:
    checkout: Path
    originals: Sequence[Path]  # the person's checkouts of the project; the first chooses pyenv's version
    environ: Mapping[str, str]
    has_setup: bool

    @property
    def path(self) -> Path:
        return beside(self.checkout)

    def ensure(self) -> None:
        """It lasts as long as the checkout does, unless the run is moved to another Python."""
        python = shutil.which("python3", path=self.environ.get("PATH"))
        stamp = _git_dir(self.checkout) / _MARK
        if self.path.is_dir() and stamp.is_file() and stamp.read_text() == ascii(python):
            return
        shutil.rmtree(self.path, ignore_errors=True)
        (self.path / "bin").mkdir(parents=True)
        (self.path / _MARK).touch()
        if python:
            self._create(Path(python), self.path, self.environ.get("PATH"))
        if shutil.which("npm", path=self.environ.get("PATH")):
            _script(self.path / "bin" / "npm", _NPM.format(prefix=shlex.quote(str(self.path / "user"))))
        write_atomically(stamp, ascii(python), lasting=False)

    def stand_in_for(self, theirs: Path) -> None:
        """Give the checkout a folder such as `.venv`, over the person's of that name."""
        ours = self.checkout / theirs.name
        self._create(theirs / "bin" / "python", ours, str(theirs / "bin"))
        for program in (theirs / "bin").glob("*"):
            if os.access(program, os.X_OK) and not os.path.lexists(ours / "bin" / program.name):
                _script(ours / "bin" / program.name, f'exec {shlex.quote(str(program))} "$@"\n')

    def variables(self) -> dict[str, str]:
        user = self.path / "user"
        programs = [str(self.path / "bin"), str(user / "bin"), self.environ.get("PATH", os.defpath)]
        chosen = {"PATH": os.pathsep.join(programs), "PYTHONUSERBASE": str(user), "PIP_USER": "0"}
        chosen |= {"UV_TOOL_DIR": str(user / "uv"), "UV_TOOL_BIN_DIR": str(user / "bin")}
        # A set-up command may make a `.venv`, which uv and Poetry pass over for an active environment.
        if self.environ.get("VIRTUAL_ENV") and not self.has_setup:
            chosen["VIRTUAL_ENV"] = str(self.path)
        if self.environ.get("CONDA_PREFIX"):  # with none, conda would install into the person's `base`
            chosen["CONDA_PREFIX"] = str(self.path)
            chosen |= {"CONDA_DEFAULT_ENV": "base"} if self.has_setup else {}  # which counts as not active
        return chosen

    def dropped(self) -> list[str]:
        """The variables that must not be inherited."""
        elsewhere = [name for name in _DESTINATIONS if os.path.isabs(self.environ.get(name, ""))]
        return ["VIRTUAL_ENV", "UV_SYSTEM_PYTHON", *elsewhere]

    def around(
        self, confine: Callable[[list[str], Path], list[str]]
    ) -> Callable[[list[str], Path], list[str]]:
        """Runs commands in the overlay. Receipts go by the person's variables, so runs still share them."""

        def wrap(argv: list[str], cwd: Path) -> list[str]:
            self.ensure()
            if argv[0] == shutil.which("python", path=self.environ.get("PATH")):
                argv = ["python", *argv[1:]]
            unset = [word for name in self.dropped() for word in ("-u", name)]
            settings = [f"{name}={value}" for name, value in self.variables().items()]
            return ["/usr/bin/env", *unset, *settings, *confine(argv, cwd)]

        return wrap

    def _create(self, python: Path, folder: Path, search: str | None) -> None:
        """A Python that does not start, such as a shim with no version chosen, has nothing to protect."""
        env, cwd = for_project_command(self.environ), next(filter(Path.is_dir, self.originals), Path("/"))
        try:
            done = process.run([str(python), "-E", "-c", _CREATE, str(folder)], env=env, cwd=cwd, timeout=120)
        except HelmError:
            return
        if done.code:
            return
        theirs = json.loads(done.out.splitlines()[-1])
        user_base, sites = Path(theirs["user_base"]), [Path(each) for each in theirs["sites"]]
        for site in user_base.glob("lib/python*/site-packages"):
            self._borrow([site], folder / "user" / site.relative_to(user_base))
        # Only the first way lets `pip install --user` work, and only the second can hide an editable install.
        if theirs["is_venv"] or any(self._has_the_project(site) for site in sites):
            self._borrow(sites, next(folder.glob("lib/*/site-packages")))
        else:
            settings = folder / "pyvenv.cfg"
            settings.write_bytes(settings.read_bytes().replace(b"packages = false", b"packages = true"))
        ours = shlex.quote(str(folder / "bin" / "python"))
        for script in _scripts(theirs["bin"], [Path(theirs["scripts"]), user_base / "bin"], search):
            _script(folder / "bin" / script.name, f'exec {ours} {shlex.quote(str(script))} "$@"\n')
        for name in ("pip", "pip3", f"pip{theirs['version']}"):
            _script(folder / "bin" / name, _PIP.format(python=ours))

    def _borrow(self, sites: Sequence[Path], into: Path) -> None:
        """Python reads no `.pth` file in a folder that another names, so their lines are copied."""
        finders = into / "helm-finders"
        finders.mkdir(parents=True)
        lines = [str(finders)]
        for site in sites:
            lines.append(str(site))
            for file, text in _path_files(site):
                if file.suffix == ".py":
                    _write(finders / file.name, self._redirected(text, site))
                else:
                    lines += [self._redirected(line, site) for line in _entries(text, site)]
        _write(into / _PTH, "\n".join(lines) + "\n")

    def _has_the_project(self, site: Path) -> bool:
        return any(self._redirected(text, site) != text for _, text in _path_files(site))

    def _redirected(self, text: str, site: Path) -> str:
        """Paths into the person's checkout lead into ours, less those into an environment that lies there."""
        names = {str(form) for each in self.originals for form in (each, each.resolve())}
        project = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        prefix = site.parents[2]
        kept = f"(?!{re.escape(str(prefix))}/)" if re.match(f"(?:{project})/", str(prefix)) else ""
        return re.sub(
            rf"(?m)(?<![^'\"\n]){kept}(?:{project})(?=[/'\"]|$)", lambda _: str(self.checkout), text
        )


def entered(checkout: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables for a program in this checkout, with those of its overlay if it has one."""
    if not checkout.name or not (beside(checkout) / _MARK).exists():
        return dict(environ)
    overlay = Overlay(checkout, (), environ, has_setup=False)  # a run with one keeps no VIRTUAL_ENV
    return without(environ, overlay.dropped()) | overlay.variables()


def _git_dir(checkout: Path) -> Path:
    entry = checkout / ".git"
    if entry.is_file():
        entry = checkout / os.fsdecode(entry.read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    return entry if entry.is_dir() else beside(checkout)


def _path_files(site: Path) -> Iterator[tuple[Path, str]]:
    """The `.pth` files, and the import hooks that setuptools and Hatch write for an editable install."""
    for file in sorted([*site.glob("[!.]*.pth"), *site.glob("_*editable_*.py")]):
        if os.access(file, os.R_OK):
            yield file, file.read_text("utf-8-sig", "surrogateescape")


def _entries(pth: str, site: Path) -> Iterator[str]:
    for line in pth.splitlines():
        if line.startswith(("import ", "import\t")):
            yield line.replace("sys._getframe(1).f_locals['sitedir']", repr(str(site)))  # namespace packages
        elif line.strip() and not line.startswith("#"):
            yield os.path.normpath(site / line.rstrip())


def _scripts(interpreters: str, others: Sequence[Path], search: str | None) -> Iterator[Path]:
    """The commands, such as `pytest`, that name the person's Python and would not see the overlay."""
    python = re.escape(os.fsencode(f"{interpreters}/python"))
    shebang = re.compile(rb"#!(?:/bin/sh\n'''exec')?[ '\"]*" + python)
    for script in {each for folder in {Path(interpreters), *others} for each in folder.glob("*")}:
        if script.is_file() and os.access(script, os.R_OK | os.X_OK) and shebang.match(_start_of(script)):
            first = Path(shutil.which(script.name, path=search) or script)
            if first.parent.name == "shims" or first.samefile(script):
                yield script


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def _write(path: Path, text: str) -> None:
    path.write_text(text, "utf-8", "surrogateescape")


def _script(path: Path, body: str) -> None:
    """Never a link: an installer that wrote through one would change the person's file."""
    path.unlink(missing_ok=True)
    _write(path, f"#!/bin/sh\n{body}")
    path.chmod(0o755)
