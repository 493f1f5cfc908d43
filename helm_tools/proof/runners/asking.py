"""Asks runners to name each test. Nothing here changes which tests there are, or whether one passes."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from helm_tools.proof.manifests import package_scripts

# Where a command can begin: its start or an operator, then any variables and a launcher.
_BEGINS = (
    r"(?:^|(?<=[;&|(\n]))\s*(?:\w+=\S*\s+)*"
    r"(?:(?:npx(?: --?[\w-]+)*|bunx|yarn|pnpm(?: exec)?|(?:uv|poetry|pipenv|pdm) run)\s+)?(?:[^\s;&|]*/)?"
)
_ARGUMENTS = r"(?=\s|$|[;&|)])(?P<rest>[^;&|)\n]*)"
_QUOTED = re.compile(r"'[^']*'|\"(?:\\.|[^\"\\])*\"")
# The runner, the flag to add after it, and the arguments that make it needless or wrong.
_FLAGS = [
    (
        r"(?:python[\d.]*|coverage run)(?: -\w+(?: [\w:]+)??)*? -m unittest(?: discover)?+",
        "-v",
        r"-v\b|--verbose",
    ),
    (r"go test", "-v -count=1", r" -C\b"),
    (r"cargo test", "--no-fail-fast", r"--no-fail-fast"),
    (r"jest", "--verbose=true", r"--verbose|--json|--reporters"),
    (r"vitest(?: run)?+", "--reporter=verbose", r"--reporter"),
]
_NPM_TEST = r"(?:npm (?:run(?:-script)? )?|(?:yarn|pnpm) (?:run )?)(?P<script>test[\w:-]*)"
_OWN_REPORT = re.compile(r"--junit-?xml[= ]+([\w./-]+)")
# A shell takes these for one star, and `Path.glob` refuses them.
_STARS_IN_A_NAME = re.compile(r"(?<=[^/])\*\*+|\*\*+(?=[^/])")


def verbose_command(command: str, checkout: Path) -> str:
    for runner, flag, needless in _FLAGS:
        for found in reversed(_calls(runner, command)):
            if not re.search(needless, found["rest"]):
                command = f"{command[: found.start('rest')]} {flag}{command[found.start('rest') :]}"
    for found in reversed(_calls(_NPM_TEST, command)):
        rest = found["rest"]
        if (extra := _flag_for_script(found["script"], checkout)) and not re.search(
            r"[<>#]|--reporter", rest
        ):
            dashes = " --" if re.search(r"\bnpm ", found[0]) and "--" not in rest.split() else ""
            end = found.start("rest") + len(rest.rstrip())
            if not re.search(r"\bcd |--prefix|--workspace| -w\b", command[:end]):
                command = f"{command[:end]}{dashes} {extra}{command[end:]}"
    return command


def _calls(runner: str, command: str) -> list[re.Match[str]]:
    unquoted = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), command)
    return list(re.finditer(_BEGINS + runner + _ARGUMENTS, unquoted))


def _flag_for_script(name: str, checkout: Path) -> str | None:
    """Arguments reach only the last command of a package's script."""
    try:
        script = package_scripts((checkout / "package.json").read_text("utf-8", "replace")).get(name, "")
    except OSError:
        return None
    for runner, flag, needless in _FLAGS[-2:]:
        for found in _calls(runner, script):
            if found.end() == len(script) and not re.search(needless, found["rest"]):
                return flag
    return None


def _is_report(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return b"<testsuite" in file.read(4096)
    return False


class Reports:
    """The JUnit reports of one cell. `folder` is inside the checkout, where a sandbox can write."""

    def __init__(self, checkout: Path, command: str, junit_xml: str | None) -> None:
        self._checkout = checkout
        self._patterns = [junit_xml] if junit_xml else _OWN_REPORT.findall(command)
        self._folder = checkout / ".helm-reports"
        # pytest expands this variable. It is set only inside a test, so a pytest that a test starts
        # writes elsewhere, and its failures are not taken for the suite's.
        self._asked = self._folder / "$PYTEST_CURRENT_TEST" / "pytest.xml"
        self._collected: list[Path] = []
        self._folder.mkdir(exist_ok=True)
        (self._folder / ".gitignore").write_text("*\n")
        for stale in self.named():  # a report that was committed proves nothing
            stale.unlink()

    def variables(self, environ: Mapping[str, str]) -> dict[str, str]:
        options = f"--junitxml={shlex.quote(str(self._asked))} --continue-on-collection-errors"
        asked = {"PYTEST_ADDOPTS": f"{environ.get('PYTEST_ADDOPTS', '')} {options}".strip()}
        if (self._checkout / "go.mod").exists() and "GOFLAGS" not in environ:
            asked["GOFLAGS"] = "-v -count=1"
        return asked

    def collect(self) -> None:
        """Set a finished report aside, or a second pytest in the same command would overwrite it."""
        with contextlib.suppress(OSError), self._asked.open("rb") as report:
            report.seek(max(report.seek(0, os.SEEK_END) - 20, 0))
            if report.read().rstrip().endswith(b"</testsuites>"):
                self._collected.append(self._asked.rename(self._folder / f"{len(self._collected)}.xml"))

    def asked_for(self) -> list[Path]:
        self.collect()
        return self._collected

    def named(self) -> list[Path]:
        found: list[Path] = []
        for pattern in self._patterns:
            if Path(pattern).is_absolute() or not Path(pattern).parts:
                found.append(Path(pattern))
            elif (self._checkout / pattern).is_dir():
                found += sorted((self._checkout / pattern).rglob("*.xml"))
            else:
                found += sorted(self._checkout.glob(_STARS_IN_A_NAME.sub("*", pattern)))
        return [path for path in found if _is_report(path)]

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
