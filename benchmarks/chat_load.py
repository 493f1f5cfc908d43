"""Many writers post to one run while they and its reader are killed. No message may be lost or reordered.

Usage: python benchmarks/chat_load.py [--writers 20] [--messages 10000]

It prints JSON, and exits with 1 if a message was lost or reordered.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
import timeit
from multiprocessing.connection import wait
from pathlib import Path

from helm_tools.chat import room
from helm_tools.chat.delivery import mark_delivered, undelivered
from helm_tools.chat.framing import render_delivery
from helm_tools.chat.model import THE_PERSON
from helm_tools.store.db import query

RUN = "load-0001"
WRITER_LIVES = 5
READER_LIVES = 20
TEXT = re.compile(r"^<(\d+):(\d+)>$", re.MULTILINE)


def die_soon():
    """The work goes on meanwhile, so the kill may fall inside a transaction or just after one."""
    threading.Timer(random.uniform(0, 0.004), os.kill, [os.getpid(), signal.SIGKILL]).start()


def write(writer, count, posted):
    """Like any client, it goes on from the last post that it knows to have succeeded."""
    fatal = posted[writer] + max(1, count // WRITER_LIVES)
    for number in range(posted[writer], count):
        if number == fatal:
            die_soon()
        room.post(THE_PERSON, f"<{writer}:{number}>", [RUN])
        posted[writer] = number + 1


def read(folder, lifetime, all_posted):
    """As a supervisor does: hand over, and only then mark as delivered."""
    with (folder / "received").open("ab", buffering=0) as received:
        while True:
            finished = all_posted.value
            text, covered = render_delivery(undelivered(RUN), folder)
            if lifetime <= 0:  # only after some progress, or it could die on the same batch for ever
                die_soon()
            if not covered:
                if finished:
                    return
                time.sleep(0.02)
            lifetime -= len(covered)
            received.write(text.encode())
            mark_delivered(RUN, [message.id for message in covered])


def exchange(folder, writers, count):
    """Runs the processes to their end, restarting each that is killed. The number of kills of each kind."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["helm_tools.chat.delivery", "helm_tools.chat.framing"])
    posted, all_posted = context.RawArray("i", writers), context.RawValue("b")
    running, kills = {}, {write: 0, read: 0}

    def start(job, *args):
        process = context.Process(target=job, args=args, daemon=True)
        process.start()
        running[process.sentinel] = (process, job, args)

    start(read, folder, max(1, writers * count // READER_LIVES), all_posted)
    for writer in range(writers):
        start(write, writer, count, posted)
    while running:
        for sentinel in wait(running):
            process, job, args = running.pop(sentinel)
            process.join()
            if process.exitcode == -signal.SIGKILL:
                kills[job] += 1
                start(job, *args)
            elif process.exitcode:
                sys.exit(f"a process failed in {job.__name__}")
        all_posted.value = all(job is read for _, job, _ in running.values())
    return {"writers_killed": kills[write], "readers_killed": kills[read]}


def audit(folder, writers, count):
    def pairs(text):
        return [(int(writer), int(number)) for writer, number in TEXT.findall(text)]

    stored = pairs("\n".join(message.text for message in room.read(None)))
    received = pairs((folder / "received").read_text())
    first_seen = list(dict.fromkeys(received))
    by_writer = sorted(first_seen, key=lambda pair: pair[0])
    return {
        "messages": writers * count,
        "lost": len({(writer, n) for writer in range(writers) for n in range(count)} - set(received)),
        "in_order": first_seen == list(dict.fromkeys(stored)) and by_writer == sorted(by_writer),
        "posted_twice": len(stored) - len(set(stored)),
        "handed_over_twice": len(received) - len(stored),
    }


def seconds_to_look():
    return min(timeit.repeat(lambda: undelivered(RUN), timer=time.process_time, number=50, repeat=10))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writers", type=int, default=20)
    parser.add_argument("--messages", type=int, default=10_000)
    options = parser.parse_args()
    count = options.messages // options.writers
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HELMCTL_HOME"] = scratch
        query(
            """INSERT INTO runs (id, project, branch, state, created_at, updated_at, status, record)
               VALUES (?, '/load', 'load', 'running', 0, 0, '{}', '{}')""",
            [RUN],
        )
        when_empty = seconds_to_look()
        kills = exchange(Path(scratch), options.writers, count)
        result = audit(Path(scratch), options.writers, count) | kills
        result["lookup_full_over_empty"] = round(seconds_to_look() / when_empty, 2)
    print(json.dumps(result, indent=2))
    return 0 if result["in_order"] and not result["lost"] else 1


if __name__ == "__main__":
    sys.exit(main())
