import io
import subprocess
import tarfile

import pytest

from tests.released.helm import RELEASE, Helm
from tests.support.programs import ROOT


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Release 0.1.0, from this repository's history. It runs on today's dependencies."""
    done = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.fail(
            f"commit {RELEASE:.7}, release 0.1.0, is not in this clone: {done.stderr.decode().strip()}\n"
            "  in a shallow clone, run `git fetch --unshallow`",
            pytrace=False,
        )
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 brought it
        archive.extractall(folder)
    return Helm(folder)


@pytest.fixture(scope="session")
def today():
    return Helm(ROOT)
