"""A person's virtual environment, with the package `greet` 1 in it, and wheels that need no index."""

import os
import sys
import venv
import zipfile
from pathlib import Path

from tests.support.repos import write


def _files(version):
    about = f"greet-{version}.dist-info"
    files = {
        "greet.py": f"def main():\n    print({version})\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: greet\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": "[console_scripts]\ngreet = greet:main\n",
    }
    return files | {f"{about}/RECORD": "".join(f"{name},,\n" for name in (*files, f"{about}/RECORD"))}


def wheel(folder, version):
    path = folder / f"greet-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in _files(version).items():
            archive.writestr(name, text)
    return path


def site(prefix):
    return prefix / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"


def make(folder):
    """It has pip from the wheel that comes with Python, since installing that takes seconds."""
    import ensurepip

    venv.create(folder, symlinks=True)
    pip = "".join(f"{each}\n" for each in Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"))
    write(site(folder), _files("1") | {"pip.pth": pip})
    # As pip writes it for a path with a space.
    start = f"#!/bin/sh\n'''exec' \"{folder}/bin/python\" \"$0\" \"$@\"\n' '''\n"
    write(folder, {"bin/greet": f"{start}import greet\ngreet.main()\n", ".gitignore": "*\n"})
    (folder / "bin/greet").chmod(0o755)
    return folder


def activate(monkeypatch, folder):
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    monkeypatch.setenv("PATH", f"{folder}/bin{os.pathsep}{os.environ['PATH']}")
