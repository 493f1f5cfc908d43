"""What 1,000 queued runs cost: processes, and the processor time of `helmctl status` against that with one.

.venv/bin/python -m benchmarks.queue_size
"""

import resource
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.epic_setting import scratch_setting
from helm_tools.packet.load import packet_from
from helm_tools.run import lock, start, storage
from helm_tools.run.state import State
from helm_tools.store.db import transaction
from tests.support import runs
from tests.support.programs import helmctl

COUNT = 1000


def status_cost():
    """The least processor time of three calls, and the lines printed."""
    costs = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        printed = helmctl("status").stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        costs.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(costs), printed.count("\n")


def enqueue(model, numbers):
    with transaction():
        for n in numbers:
            packet = replace(model.packet, branch_name=f"task-{n}", after=("busy",))
            start.enqueue(replace(model, id=f"shop-{n:04}", packet=packet))


def main():
    with tempfile.TemporaryDirectory() as folder, scratch_setting(Path(folder)):
        model = start.checked(packet_from(runs.packet(runs.project(Path(folder))), "the benchmark"))
        storage.create(replace(model, id="busy", state=State.RUNNING))
        with lock.taken("busy"):
            enqueue(model, [0])
            alone, _ = status_cost()
            enqueue(model, range(1, COUNT))
            for slots, why in ((1, "wait for a slot"), (4, "wait for another run")):
                runs.set_policy(limits={"parallel_runs": slots})
                cost, lines = status_cost()
                print(
                    f"{COUNT} runs that {why}: {len(runs.processes_of())} processes; status prints "
                    f"{lines} lines, for {cost / alone:.1f} times its cost with one ({alone:.2f} s)"
                )


if __name__ == "__main__":
    main()
