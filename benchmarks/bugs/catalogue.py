"""Bugs that a published release had and the next one fixed. A model wrote the reports, from the fixes."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.bugs.case import Case
from benchmarks.upstream.releases import PYTEST


@dataclass(frozen=True)
class Bug:
    project: str
    versions: tuple[str, str]
    source: str
    tests: str
    unrelated: str  # a pytest -k expression for the tests of the release's other changes
    report: str

    def case(self, broken: Path, fixed: Path) -> Case:
        command = f"{PYTEST} {self.tests}"
        return Case(
            broken, fixed, self.report, self.source, self.tests, command, f"-k 'not ({self.unrelated})'"
        )


_INFLECTION = ("inflection", ("0.3.1", "0.4.0"), "inflection.py", "test_inflection.py")
_PARSE = ("parse.py", "tests/test_parse.py")

BUGS = {
    "accents": Bug(
        *_INFLECTION,
        "passerby",
        'titleize("ana índia") gives "Ana índia". It misses a word that begins with an accent.',
    ),
    "passerby": Bug(
        *_INFLECTION,
        "ndia",
        'pluralize("passerby") gives "passerbies", not "passersby". singularize is wrong too.',
    ),
    "fractions": Bug(
        "parse",
        ("1.20.0", "1.20.1"),
        *_PARSE,
        "test_parser_format",
        'parse("{t:%H:%M:%S.%f}", "13:23:27.123") finds no match, though strptime reads that time.',
    ),
    "hyphens": Bug(
        "parse",
        ("1.20.1", "1.20.2"),
        *_PARSE,
        "collision_handling",
        'A field\'s name cannot hold a hyphen: search("/sub/{user-id}/", "/sub/7/") finds nothing. '
        'The result should have "user-id", and named_fields should list it like a name with a dot.',
    ),
}
