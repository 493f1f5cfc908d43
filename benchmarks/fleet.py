"""A fleet on one machine: real Temporal, real Gitea, real Claude Code, and a scripted model.

Usage: python -m benchmarks.fleet faults [RUNS]    needs root, for network namespaces
       python -m benchmarks.fleet throughput [SECONDS that the model takes for each run]

`faults` has three workers, each in a network namespace of its own, from which only three relayed ports
lead out. One is killed, one is cut off from Temporal alone (so that it could still push) and comes back,
and the server is restarted.
"""

import os
import shlex
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.chaos import judge, scratch, stories
from benchmarks.crowd import add_a_part
from helm_tools.cli import fleet as fleet_extra
from helm_tools.packet.load import packet_from
from helm_tools.run import fleet_copies, registry
from helm_tools.run.start import start
from helm_tools.run.state import ACTIVE
from helm_tools.shared.process import Tree, end_marked
from tests.support import repos, runs
from tests.support.fleet import Fleet
from tests.support.forges import project_on
from tests.support.model import scripted_model

TAKEOVER_SECONDS = 60


def submit(checkout, numbers):
    for n in numbers:
        own = {"task": f"Add part {n}", "branch_name": f"part-{n}", "test_command": stories.SUITE}
        start(packet_from(runs.packet(checkout, quick=True, **own), "the benchmark"), fleet=True)


def look():
    fleet_copies.sync_if_possible()
    return registry.statuses()


def wait_for(condition):
    while not condition(found := look()):
        time.sleep(2)
    return found


def all_stopped(statuses):
    return not any(each["state"] in ACTIVE for each in statuses)


def confined_worker(fleet, name, ports):
    """Returns the worker, and the relay through which it reaches the first port."""
    relays, inside = [], ["ip link set lo up || exit 1"]
    for port in ports:
        door = fleet.folder / f"{name}-{port}"
        outside = ["socat", f"UNIX-LISTEN:{door},fork", f"TCP:127.0.0.1:{port}"]
        relays.append(fleet.enter_context(Tree(outside, cwd=fleet.folder, env=os.environ)))
        relay = ["socat", f"TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr", f"UNIX-CONNECT:{door}"]
        inside.append(f"{shlex.join(relay)} 2>/dev/null &")
    fleet.callback(end_marked, "HELMCTL_HOME", fleet.machine(name)["HELMCTL_HOME"])
    within = ["unshare", "--net", "sh", "-c", "\n".join([*inside, 'exec "$@"']), "sh"]
    return fleet.worker(name, "--capacity", "2", within=within), relays[0]


def signal_all(relay, number):
    for process in psutil.Process(relay.keeper.pid).children(recursive=True):
        process.send_signal(number)


def faults(folder, count=30):
    def at_work_on(name, merged):
        return lambda found: (
            all_stopped(found)
            or (
                sum(each["state"] == "merged" for each in found) >= merged
                and any(each["state"] == "running" and each["fleet"]["worker"] == name for each in found)
            )
        )

    with (
        project_on("gitea", folder, stories.FILES) as site,
        scripted_model({"implementation": add_a_part}) as model,
        Fleet(folder, [site.origin], TAKEOVER_SECONDS) as fleet,
    ):
        ports = [fleet.port, urlsplit(site.origin).port, urlsplit(model.url).port]
        workers = {name: confined_worker(fleet, name, ports) for name in ("a", "b", "c")}
        submit(site.project, range(count))
        wait_for(at_work_on("b", count // 10))
        print("cutting b off", flush=True)
        signal_all(workers["b"][1], signal.SIGSTOP)
        wait_for(lambda found: all_stopped(found) or "taken over" in runs.log_of(None))
        signal_all(workers["b"][1], signal.SIGCONT)
        wait_for(at_work_on("b", count * 2 // 5))
        print("b is back; restarting the server", flush=True)
        fleet.stop_server()
        fleet.start_server()
        wait_for(at_work_on("a", count * 3 // 5))
        print("killing a", flush=True)
        workers["a"][0].kill()
        return _judged(site, wait_for(all_stopped), count)


def _judged(site, ends, count):
    target = site.checkout("main")
    landed = repos.git(target, "rev-list", "--first-parent", "--min-parents=1", "HEAD").split()
    print(
        dict(
            Counter(
                (end["escalation"] or [*end["blockers"], {}][0]).get("code", end["state"]) for end in ends
            )
        )
    )
    print("finished by", dict(Counter(end["fleet"]["worker"] for end in ends)))
    print("takeovers:", runs.log_of(None).count("taken over"))
    made = site.call("owner", "GET", "/pulls?state=all&limit=50")
    return {
        "each run merged, once": sorted(landed) == sorted(end["merged_commit"] or "" for end in ends),
        "one pull request each": len(made) == count,
        "the target has every part": len(list(target.glob("part*.sh"))) == count,
        "the target passes its suite": judge.passes(target),
        "no saved work is left": not repos.git(target, "ls-remote", site.origin, "refs/helm/*"),
    }


def throughput(folder, seconds=60):
    def slowly(request):
        time.sleep(seconds / 2)
        return add_a_part(request)

    checkout, rates = runs.project(folder, stories.FILES), {}
    with (
        scripted_model({"implementation": slowly}),
        Fleet(folder, [f"{folder}/*"], TAKEOVER_SECONDS) as fleet,
    ):
        for size in (1, 4):
            for number in range(len(fleet.workers), size):
                fleet.worker(f"w{number}", "--capacity", "1")
            began = time.monotonic()
            submit(checkout, range(10 * size, 12 * size))
            ends = wait_for(all_stopped)
            rates[size] = 2 * size / (time.monotonic() - began)
    print(f"4 workers merge {rates[4] / rates[1]:.2f} times as many runs a minute as 1")
    return {"each run merged": all(end["state"] == "merged" for end in ends)}


if __name__ == "__main__":
    fleet_copies.connect = fleet_extra.connect
    with tempfile.TemporaryDirectory(prefix="fleet-") as place:
        scratch.enter(Path(place, "home").resolve())
        measure = {"faults": faults, "throughput": throughput}[sys.argv[1]]
        results = measure(Path(place).resolve(), *map(int, sys.argv[2:]))
    for claim, holds in results.items():
        print("ok  " if holds else "FAIL", claim)
    sys.exit(not all(results.values()))
