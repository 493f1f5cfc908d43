"""Search over generated transcripts, against ripgrep on the same files. It needs `rg` on PATH.

nice .venv/bin/python benchmarks/search.py [--megabytes 1000] [--sessions 1000]
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from search_corpus import COMMON, PHRASE, RARE, Corpus

from helm_tools.history.search import Query, search
from helm_tools.history.transcripts.index import index_file

ROUNDS = 9
QUERIES = {"rare word": RARE, "phrase": PHRASE, "no match": "zzqqxxabsent", "common word": COMMON}
HELMCTL = [sys.executable, "-m", "helm_tools"]


def processor_seconds():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)


def timed(action):
    """Seconds on the clock, and on the processors."""
    clock, processor = time.perf_counter(), processor_seconds()
    action()
    return time.perf_counter() - clock, processor_seconds() - processor


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 or (command[0] == "rg" and done.returncode == 1), done.stderr
    return done.stdout


def ripgrep(text, folder):
    return run(
        "rg", "--no-config", "--no-ignore", "--ignore-case", "--fixed-strings", "--count", text, folder
    )


def index(label, *command):
    clock, processor = timed(lambda: run(*HELMCTL, *command))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{label}: {clock:.2f} s ({processor:.2f} s of processor), peak so far {peak / 1e6:.0f} MB")


def compare(label, text, folder):
    ways = {
        "ripgrep": lambda: ripgrep(text, folder),
        "in process": lambda: search(Query([text])),
        "command": lambda: run(*HELMCTL, "search", text),
    }
    rounds = [[timed(way) for way in ways.values()] for _ in range(ROUNDS)]
    for column, kind in enumerate(("clock", "processor")):
        medians = [statistics.median(each[way][column] for each in rounds) for way in range(len(ways))]
        cells = (
            f"{name} {took * 1000:6.1f} ms ({medians[0] / took:4.1f}x)"
            for name, took in zip(ways, medians, strict=True)
        )
        print(f"{label:12} {kind:10}", "   ".join(cells))


def check_agreement(folder):
    for text in (RARE, PHRASE):
        theirs = {Path(line.rpartition(":")[0]).stem for line in ripgrep(text, folder).splitlines()}
        assert {hit.session for hit in search(Query([text], limit=10_000)).hits} == theirs, text


def measure(home, megabytes, sessions):
    folder, corpus = home / ".claude" / "projects", Corpus()
    last = corpus.fill(folder, sessions, megabytes * 10**6)
    print(f"{megabytes} MB in {sessions} sessions; {os.cpu_count()} processors; {run('rg', '-V').strip()}")
    index("first listing", "sessions")
    index("first search", "search", RARE)
    print(f"index: {index_file().stat().st_size / 1e6:.0f} MB")
    with last.open("a") as file:
        file.write(corpus.line(last.stem, "/projects", "user", "justappended"))
    index("search after one new message", "search", "justappended")
    assert len(search(Query(["justappended"])).hits) == 1
    check_agreement(folder)
    for label, text in QUERIES.items():
        compare(label, text, folder)
    print(f"load average: {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--sessions", type=int, default=1000)
    options = parser.parse_args()
    if not shutil.which("rg"):
        sys.exit("ripgrep (`rg`) is not on PATH")
    with tempfile.TemporaryDirectory(prefix="helm-search-") as home:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=home, HELMCTL_HOME=f"{home}/state", LANG="C.UTF-8")
        measure(Path(home), options.megabytes, options.sessions)


if __name__ == "__main__":
    main()
