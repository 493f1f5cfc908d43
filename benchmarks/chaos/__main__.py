"""Usage: python -m benchmarks.chaos RESULTS.jsonl [--seeds 200] [--jobs 3]

Each seed's result is added to the file as it ends, and seeds that are there already are not run again.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from benchmarks.chaos import scratch
from benchmarks.chaos.judge import HARMS
from benchmarks.chaos.trial import trial


def _run(seed, root):
    """A worker's seeds share one state folder, as a person's runs do."""
    scratch.enter(root / f"home-{os.getpid()}")
    return trial(seed, root / f"seed-{seed}")


def _read(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def _tally(title, names):
    print(f"{title}: {', '.join(f'{name} {count}' for name, count in Counter(names).most_common())}")


def report(results):
    """Whether all went well."""
    mishaps = [mishap for result in results for mishap in result["mishaps"]]
    complete = sum(len({mishap["kind"] for mishap in result["mishaps"]}) == 3 for result in results)
    print(f"{len(results)} runs; {complete} met a kill, a model fault and a forge fault")
    _tally("ends", (f"[{result['story']}: {result['ended']}]" for result in results))
    for kind in sorted({mishap["kind"] for mishap in mishaps}):
        for key in ("what", "stage"):
            _tally(f"{kind}s by {key}", (mishap[key] for mishap in mishaps if mishap["kind"] == kind))
    for harm in HARMS:
        seeds = [result["seed"] for result in results if harm in result["harms"]]
        print(f"{harm}: {len(seeds)}", *seeds)
    astray = [result["seed"] for result in results if result["ended"] != result["expected"]]
    print(f"ended otherwise than they would have with no mishap: {len(astray)}", *astray)
    return not any(result["harms"] for result in results)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=3)
    asked = parser.parse_args()
    todo = sorted({*range(asked.seeds)} - {result["seed"] for result in _read(asked.results)})
    with tempfile.TemporaryDirectory(prefix="chaos-") as root, ProcessPoolExecutor(asked.jobs) as pool:
        jobs = {pool.submit(_run, seed, Path(root).resolve()): seed for seed in todo}
        for job in as_completed(jobs):
            if error := job.exception():
                print(f"seed {jobs[job]} could not be judged: {error!r}", error.__cause__, file=sys.stderr)
                continue
            with asked.results.open("a") as file:
                print(json.dumps(job.result()), file=file)
    results = _read(asked.results)
    sys.exit(0 if report(results) and len(results) >= asked.seeds else 1)


if __name__ == "__main__":
    main()
