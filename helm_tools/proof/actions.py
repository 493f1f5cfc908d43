"""Shows a proof to GitHub Actions: annotations on the lines, the job's summary and the step's output."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from helm_tools.git.repo import Repo
from helm_tools.proof import report
from helm_tools.proof.model import Flag, FlagCode, ProbeResult, Proof
from helm_tools.shared.errors import HelmError
from helm_tools.shared.secrets import redact
from helm_tools.shared.text import clipped, fenced, printable

# The runner obeys what is written to these files, so the project's commands are not told of them.
COMMAND_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
MOST_OF_A_LEVEL = 10  # GitHub shows no more for one step
LONGEST_SUMMARY = 200_000  # it drops a summary of over 1 MiB
_FLAG_OF = {
    ProbeResult.UNREACHED: FlagCode.CHANGE_NOT_EXERCISED,
    ProbeResult.STUB_PASSES: FlagCode.STUB_PASSES,
}


@dataclass(frozen=True)
class Annotation:
    level: Literal["error", "warning", "notice"]
    title: str
    message: str
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        """A workflow command, on one line whatever its parts hold."""
        given = {"title": f"Helm: {self.title}", "file": self.file, "line": str(self.line or "")}
        named = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in given.items() if value)
        return f"::{self.level} {named}::{_escaped(clipped(redact(self.message), 2000))}"


def _escaped(text: str, more: str = "") -> str:
    special = f"%\n{more}"  # `printable` takes out a carriage return
    return "".join(f"%{ord(each):02X}" if each in special else each for each in printable(text))


def publish(repo: Repo, proof: Proof, environ: Mapping[str, str]) -> list[Annotation]:
    """Writes the summary and the output. The annotations are the caller's to print."""
    outputs = [_block(output) for _, output in report.failures(proof, 6000) if output]
    _append(environ, "GITHUB_STEP_SUMMARY", "\n".join([report.square_markdown(proof), *outputs]))
    result = "clean" if proof.clean else "flagged" if proof.passed else "failed"
    _append(environ, "GITHUB_OUTPUT", f"result={result}")
    found = [*_errors(repo, proof), *_warnings(repo, proof), *_notices(proof)]
    return [
        each
        for level in ("error", "warning", "notice")
        for each in [it for it in found if it.level == level][:MOST_OF_A_LEVEL]
    ]


def publish_error(error: HelmError, environ: Mapping[str, str]) -> Annotation:
    said = f"{error.message}\n{error.next_step}".strip()
    _append(environ, "GITHUB_STEP_SUMMARY", f"### No proof could be made\n\n{_block(said)}")
    return Annotation("error", "no proof could be made", said)


def _append(environ: Mapping[str, str], variable: str, text: str) -> None:
    if path := environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{clipped(printable(redact(text)), LONGEST_SUMMARY)}\n")


def _block(text: str) -> str:
    return fenced(printable(text), "text") + "\n"


def _errors(repo: Repo, proof: Proof) -> Iterator[Annotation]:
    if not proof.passed:
        yield Annotation("error", "the proof failed", proof.reason)
    for test in proof.failing[:MOST_OF_A_LEVEL]:
        file, line = _place_of(repo, proof, test, [test.partition("::")[0], *proof.test_files])
        yield Annotation("error", "a test fails", test, file, line)


def _warnings(repo: Repo, proof: Proof) -> Iterator[Annotation]:
    for flag in proof.flags:
        file = flag.id.partition(":")[2]
        functions = [it for it in proof.functions if (it.file, _FLAG_OF.get(it.result)) == (file, flag.code)]
        for each in functions:
            yield Annotation("warning", flag.code, f"{each.name}: {each.why}", file, each.line)
        if not functions:
            yield _of_flag(repo, proof, flag, file)


def _of_flag(repo: Repo, proof: Proof, flag: Flag, file: str) -> Annotation:
    if repo.read(proof.commit, file) is None:  # it is about the whole suite, or a file that is gone
        return Annotation("warning", flag.code, flag.message)
    line = _place_of(repo, proof, flag.tests[0], [file])[1] if flag.tests else 0
    return Annotation("warning", flag.code, flag.message, file, line)


def _notices(proof: Proof) -> Iterator[Annotation]:
    for each in proof.survivors:
        message = f"The nearest tests still pass with this fault put in: {each.change}"
        yield Annotation("notice", "a fault that no test sees", message, each.file, each.line)


def _place_of(repo: Repo, proof: Proof, test: str, files: Sequence[str]) -> tuple[str, int]:
    """The first line of these files that names the test. A runner's id ends with that name."""
    name = re.split(r"::| > |\.(?=\w+$)", re.sub(r"\[.*\]$", "", test))[-1].strip()
    for file in files[:50] if name else ():
        text = repo.read(proof.commit, file) or ""
        if found := re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            return file, text.count("\n", 0, found.start()) + 1
    return "", 0
