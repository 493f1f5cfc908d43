"""What a person types, and the screens that they get."""

import os

from tests.support import runs
from tests.support.programs import helmctl


def types(checkout, *words, code=0, **options):
    """The screen of a command that is typed in the checkout. With `pytest -s`, it is shown."""
    done = helmctl(*words, cwd=checkout, **options)
    print(f"\n$ helmctl {' '.join(map(str, words))}\n{done.stderr}{done.stdout}", end="")
    assert done.returncode == code, f"exit {done.returncode}\n{runs.all_logs()}"
    return done


def asks_for(checkout, sentence, *flags, code=0):
    """`helmctl packet draft SENTENCE | helmctl run -`"""
    packet = types(checkout, "packet", "draft", sentence).stdout
    return types(checkout, "run", "-", *flags, stdin=packet, code=code)


def run_id(started):
    return started.stdout.partition(":")[0]


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
