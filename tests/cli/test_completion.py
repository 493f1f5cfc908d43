"""Completion, through the plugin's launcher and each real shell."""

import os
import subprocess
from pathlib import Path

import pytest

from helm_tools.run import storage
from helm_tools.store.db import store_file
from tests.support.programs import ROOT, helmctl, require
from tests.support.records import new_run

BASH = """
eval "$(_HELMCTL_COMPLETE=bash_source helmctl)"
COMP_WORDS=(helmctl logs sh) COMP_CWORD=2
$(complete -p helmctl | awk '{print $(NF-1)}') helmctl
echo "${COMPREPLY[@]}"
"""
FISH = "_HELMCTL_COMPLETE=fish_source helmctl | source; complete --do-complete 'helmctl logs sh'"
# zsh completes only in its line editor, so this types into one.
ZSH = """
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'autoload -U compinit; compinit -uD; eval "$(_HELMCTL_COMPLETE=zsh_source helmctl)"'
zpty -w shell 'helmctl() { echo "got $2 $((6 * 7))" }'
zpty -w shell $'helmctl logs sh\\t'
zpty -r shell said '*got * 42*'
echo "$said"
"""


@pytest.fixture
def stored_runs():
    for run_id in ("shop-7f3a", "blog-0001"):
        storage.create(new_run(id=run_id))


def offered(line):
    words = {"COMP_WORDS": f"helmctl {line}", "COMP_CWORD": str(line.count(" ") + 1)}
    done = helmctl(env={"_HELMCTL_COMPLETE": "bash_complete"} | words)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize(
    ("shell", "script"), {"bash": BASH, "fish": FISH, "zsh": ZSH}.items(), ids=lambda v: v[:4]
)
def test_a_shell_completes_a_run(shell, script, stored_runs):
    env = os.environ | {"PATH": f"{ROOT / 'bin'}{os.pathsep}{os.environ['PATH']}", "TERM": "xterm"}
    done = subprocess.run(
        [require(shell), "-c", script], env=env, capture_output=True, text=True, timeout=200
    )
    assert "shop-7f3a" in done.stdout, done.stdout + done.stderr
    assert "blog" not in done.stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("superv", []),
        ("stat", ["plain,status", "plain,statusline"]),
        ("run --det", ["plain,--detach"]),
        ("run pack", ["file,pack"]),
        ("usage --run b", ["plain,blog-0001"]),
        ("status %", []),
        ("defaults set mer", ["plain,merge"]),
        ("defaults unset bud", ["plain,budget"]),
        ("prove --dir sh", ["file,sh"]),
    ],
)
def test_offers(line, expected, stored_runs):
    assert offered(line) == expected


def test_a_missing_or_damaged_store_offers_nothing():
    assert offered("logs s") == []
    assert not Path(os.environ["HELMCTL_HOME"]).exists()
    store_file().parent.mkdir()
    store_file().write_text("This is no database. " * 100)
    assert offered("logs s") == []
