"""The upstream projects, and how to fetch a source release through the configured package index."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

PYTEST = "python -m pytest -q"
PYTHON_TOOLS = ("pytest==8.3.5", "pytest-cov==6.1.1", "freezegun==1.5.1", "wcwidth==0.2.13")
NODE_TOOLS = ("tape@5.9.0", "reusify@1.0.4")


@dataclass(frozen=True)
class Project:
    name: str
    versions: str  # consecutive releases
    command: str
    npm: bool = False


PROJECTS = [  # the quickest first
    Project("minimist", "1.2.0 1.2.1 1.2.2 1.2.3 1.2.4 1.2.5 1.2.6 1.2.7 1.2.8", "tape test/*.js", npm=True),
    Project(
        "shell-quote", "1.6.3 1.7.0 1.7.1 1.7.2 1.7.3 1.7.4 1.8.0 1.8.1 1.8.2", "tape test/*.js", npm=True
    ),
    Project("quick-format-unescaped", "3.0.2 3.0.3 4.0.0 4.0.1 4.0.2 4.0.3 4.0.4", "node test", npm=True),
    Project("inflection", "0.3.1 0.4.0 0.5.0 0.5.1", f"{PYTEST} test_inflection.py"),
    Project("parse", "1.19.1 1.20.0 1.20.1 1.20.2", PYTEST),
    Project(
        "fastq",
        "1.6.1 1.7.0 1.8.0 1.9.0 1.10.0 1.10.1 1.11.0 1.11.1 1.12.0 1.13.0 1.14.0 1.15.0",
        "tape $(ls test/test.js test/promise.js 2>/dev/null)",
        npm=True,
    ),
    Project("cachetools", "5.3.2 5.3.3 5.4.0 5.5.0 5.5.1 5.5.2", "PYTHONPATH=src python -m unittest"),
    Project(
        "humanize",
        "4.9.0 4.10.0 4.11.0 4.12.0 4.12.1 4.12.2 4.12.3",
        f"PYTHONPATH=src {PYTEST} tests",
    ),
    Project("toolz", "0.12.0 0.12.1 1.0.0 1.1.0", f"{PYTEST} toolz"),
    Project("tabulate", "0.8.8 0.8.9 0.8.10 0.9.0", f"{PYTEST} test"),
    Project("boltons", "23.1.0 23.1.1 24.0.0 24.1.0 25.0.0", f"{PYTEST} tests"),
]


def fetch(project: Project, version: str, cache: Path) -> Path:
    """The folder that holds this release, unpacked."""
    folder = cache / f"{project.name}-{version}"
    if folder.exists():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        if project.npm:
            argv = ["npm", "pack", "--silent", f"{project.name}@{version}"]
        else:
            argv = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            argv += ["--no-binary", project.name, f"{project.name}=={version}"]
        subprocess.run(argv, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        [archive] = Path(scratch).iterdir()
        with tarfile.open(archive) as tar:
            tar.extractall(Path(scratch, "out"), filter="data")
        [top] = Path(scratch, "out").iterdir()
        shutil.move(top, folder)
    return folder
