"""What a reviewer should see of a proof: above all, what the change did to the tests."""

import re
from collections import Counter
from dataclasses import dataclass

from helm_tools.git.repo import Repo
from helm_tools.proof import files
from helm_tools.proof.declared import ASSERTION, inline_tests
from helm_tools.proof.manifests import is_manifest
from helm_tools.proof.model import Proof
from helm_tools.proof.report import EVIDENCE
from helm_tools.shared.secrets import redact
from helm_tools.shared.templates import render
from helm_tools.shared.text import readable
from helm_tools.shared.wording import some

MOST_FILES = 300


@dataclass(frozen=True)
class _Versions:
    path: str
    old: str
    new: str


def reviewer_notes(repo: Repo, proof: Proof) -> str:
    """Markdown. A line that only moved to another file is not counted as removed."""
    tests = set(proof.test_files)
    paths = sorted(repo.changed_files(proof.base, proof.commit), key=lambda path: path not in tests)
    changed = [
        _Versions(path, repo.read(proof.base, path) or "", repo.read(proof.commit, path) or "")
        for path in paths[:MOST_FILES]
        if path in tests or files.suffix_of(path) in (".py", ".rs", ".md", ".rst", ".txt")
    ]
    code = [each for each in changed if each.path in tests and _is_script(each)]
    data = [each.path for each in changed if each.path in tests and not _is_script(each) and each.old]
    harness = [path for path in proof.test_files if _is_harness(path)]
    text = render(
        "proof-review.md.j2",
        proof=proof,
        evidence=EVIDENCE[proof.evidence],
        some=some,
        assertions=_removed({v.path: (_assertions(v.old), _assertions(v.new)) for v in code}),
        inline=_removed(
            {v.path: (inline_tests(v.path, v.old), inline_tests(v.path, v.new)) for v in changed}
        ),
        golden=[path for path in data if path not in harness],
        harness=harness,
        unread=max(len(paths) - MOST_FILES, 0),
    )
    return redact(readable(text))


def _is_script(file: _Versions) -> bool:
    return files.is_code(file.path) or file.old.startswith("#!")


def _is_harness(path: str) -> bool:
    script = files.is_code(path) and not files.is_test_file(path)
    return script or files.is_runner_config(path) or is_manifest(path)


def _assertions(text: str) -> list[str]:
    """Each with the lines that continue it, as the expected value is often on one of those."""
    found: list[str] = []
    depth = 0
    previous = ""
    for line in map(str.strip, text.splitlines()):
        if depth > 0 and len(found[-1]) < 2000:
            found[-1] += f" {line}"
        elif ASSERTION.search(line) and not line.startswith(("#", "//", "import ", "from ")):
            # In Go, the condition is on the line before.
            found.append(
                f"{previous} {line}" if previous.startswith("if ") and line.startswith("t.") else line
            )
            depth = 0
        else:
            depth, previous = 0, line
            continue
        bare = re.sub(r"'[^']*'|\"[^\"]*\"", "", line)
        depth += len(re.findall(r"[(\[]", bare)) - len(re.findall(r"[)\]]", bare))
    return found


def _essence(line: str) -> str:
    return re.sub(r"\s|,(?=\s*[)\]}])", "", line).replace("'", '"')


def _removed(versions: dict[str, tuple[list[str], list[str]]]) -> dict[str, list[str]]:
    remaining = Counter(_essence(line) for _, new in versions.values() for line in new)
    removed: dict[str, list[str]] = {}
    for path, (old, _) in versions.items():
        for line in old:
            remaining[_essence(line)] -= 1
            if remaining[_essence(line)] < 0:
                removed.setdefault(path, []).append(line[:300])
    return removed
