"""How long the board takes to load with 10,000 stored runs, against 100.

Usage: python benchmarks/board_load.py [ROUNDS]

Each store has a `helmctl serve` of its own. Its runs are made-up records, 40 a day over five projects, each
with a proof and 20 rows of spending; the newest eight need a person. A page load is Chromium's time from
the navigation to the first card. The stores take turns, and each figure is a median.
"""

import os
import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from helm_tools.proof.model import Cell, Receipt
from helm_tools.run.state import State
from helm_tools.store.db import query, transaction
from tests.support.records import HEAD, PROOF
from tests.web.boards import Client, ready, started
from tests.web.browser import Tab, chromium

SIZES = (100, 10_000)
RECEIPTS = tuple(
    Receipt(cell, cell, "make test", HEAD, HEAD, 0, 9, 0, "/log", "0" * 64) for cell in list(Cell)[:4]
)
# The page's own clock, so that the time of driving the browser is left out.
NOTE_FIRST_CARD = """window.drawn = new Promise(done => new MutationObserver(() => {
  if (document.querySelector(".card")) done(performance.now());
}).observe(document, {childList: true, subtree: true}))"""


def fill(count: int) -> None:
    proof = replace(PROOF, receipts=RECEIPTS)
    with transaction():
        for age in reversed(range(count)):
            name, at = f"run-{age}", time.time() - age * 86400 / 40
            ended = {"state": State.MERGED, "blockers": (), "merged_commit": HEAD}
            fields = {"state": State.PAUSED, "pull": None} if age < 8 else ended
            ready(name, f"Task {age}", project=f"/project-{age % 5}", created_at=at, proof=proof, **fields)
            query("UPDATE runs SET updated_at = ? WHERE id = ?", [at, name])
            for _ in range(20):
                query("INSERT INTO spending (at, run, stage, usd) VALUES (?, ?, 'testing', 0.05)", [at, name])


def page_ms(tab: Tab) -> float:
    tab.page.reload()
    return tab.page.evaluate("window.drawn")


def route_ms(client: Client, **query: str) -> float:
    began = time.perf_counter()
    client.read("board", **query)
    return (time.perf_counter() - began) * 1000


def main(rounds: int) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=folder)
        links = []
        for size in SIZES:
            os.environ["HELMCTL_HOME"] = f"{folder}/{size}"
            fill(size)
            links.append(
                re.search(r"http\S+", stack.enter_context(started("serve", "--port", "0")).stdout.readline())[
                    0
                ]
            )
        browser = stack.enter_context(chromium())
        tabs, clients = [Tab(browser, link) for link in links], [Client.of(link) for link in links]
        for tab in tabs:
            tab.page.add_init_script(NOTE_FIRST_CARD)
        measures = {
            "the page": lambda n: page_ms(tabs[n]),
            "/api/board alone": lambda n: route_ms(clients[n]),
            "/api/board of one project": lambda n: route_ms(clients[n], project="project-1"),
        }
        for name, measure in measures.items():
            turns = [[measure(n) for n in range(len(SIZES))] for _ in range(rounds + 1)][1:]
            few, many = map(statistics.median, zip(*turns, strict=True))
            print(f"{name}: {few:.0f} ms with 100 runs, {many:.0f} ms with 10,000: {many / few:.2f} times")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 11)
