"""A run from packet to merge, against one plain session with the same tool calls, turns and suite runs."""

import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.overhead import scene
from benchmarks.overhead.measure import Cost, Row, await_orphans, call, compared, duration, interleaved, timed
from helm_tools.demo.script import Script, Step, bash, say, tool
from helm_tools.store import events
from tests.support import runs
from tests.support.model import scripted_model

ROUNDS = 5
REPLY_SECONDS = 1
# Each part of a run, and how the line of its log that ends it begins. The last ends with the supervisor.
PARTS = (
    ("`helmctl run`: imports and checks", "created"),
    ("The supervisor's imports, and the worktree", "worktree made"),
    ("The building session", "testing finished"),
    ("The proof", "Helm ran the suite"),
    ("The pr stage's session, and the push", "pushed"),
    ("The reviewer's session", "review of"),
    ("The gate, the merge and tidying up", ""),
)


def read(name: str) -> Step:
    return lambda request: tool("Read", file_path=str(request.worktree / name))


def work(suite: str) -> dict[str, list[Step]]:
    """Each stage's tool calls. Its final message is one more turn."""
    return {
        "discovery": [read("cart.py"), read("test_cart.py"), read(".gitignore")],
        "planning": [read("cart.py")],
        "implementation": [read("cart.py"), read("test_cart.py"), runs.FIX, bash(suite)],
        "testing": [bash("git show"), bash(suite)],
        "pr": [],
        "review": [read("cart.py"), read("test_cart.py")],
    }


def seconds_of_parts(run_id: str, began: float, ended: float) -> list[float]:
    log = events.read(run_id)
    marks = [next(event.at for event in log if event.text.startswith(line)) for _, line in PARTS[:-1]]
    return [later - earlier for earlier, later in pairwise([began, *marks, ended])]


class Pair:
    """Helm goes first, and the plain session then matches its counts."""

    def __init__(self, folder: Path, reply_seconds: float) -> None:
        self.folder, self.reply_seconds = folder, reply_seconds
        self.tally = folder / "suite-runs"
        self.suite = f"echo >>{self.tally}; {runs.TEST_COMMAND}"
        self.turns = self.suite_runs = 0
        self.parts: list[list[float]] = []

    def fresh_project(self) -> Path:
        """Its own commit, or the baseline would come from the cache."""
        self.tally.write_text("")
        place = Path(tempfile.mkdtemp(dir=self.folder))
        return runs.project(place, runs.FILES | {"NAME": place.name})

    def timed_with(self, script: Script, act) -> tuple[Cost, int]:
        with scripted_model(script) as model:
            respond = model.respond
            model.respond = lambda request: time.sleep(self.reply_seconds) or respond(request)
            return timed(act), len(model.requests)

    def helm(self) -> Cost:
        checkout = self.fresh_project()

        def act() -> None:
            began, status = time.time(), runs.run(checkout, test_command=self.suite)
            assert status["state"] == "merged"
            await_orphans()
            self.parts.append(seconds_of_parts(status["id"], began, time.time()))

        script = {stage: [steps] for stage, steps in work(self.suite).items()}
        cost, self.turns = self.timed_with(script, act)
        self.suite_runs = len(self.tally.read_text())
        return cost

    def plain(self) -> Cost:
        checkout, stages = self.fresh_project(), work(self.suite)
        del stages["pr"]  # it calls no tool, and starting it would take more turns than Helm's whole run
        calls = [
            tool("Agent", description=stage, prompt=f"Helm stage: {stage}\nWorktree: {checkout}\n")
            for stage in stages
        ]
        spare = self.turns - sum(len(steps) + 2 for steps in stages.values()) - 1
        script = {stage: [[*steps, say("Done.")]] for stage, steps in stages.items()}
        script["plain"] = [[*calls, *[tool("Read", file_path=str(checkout / "NAME"))] * spare, say("Done.")]]

        def act() -> None:
            settings = '--settings={"env":{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS":"1"}}'
            scene.plain_claude("Count the first price.", checkout, settings)
            while len(self.tally.read_text()) < self.suite_runs:
                call(["/bin/sh", "-c", self.suite], cwd=checkout)

        cost, turns = self.timed_with(script, act)
        assert turns == self.turns, f"{turns} turns against Helm's {self.turns}"
        assert (checkout / "cart.py").read_text() == runs.FIXED
        return cost


def rows(folder: Path) -> Iterator[Row]:
    Pair(folder, 0).helm()  # the first run after an update also makes the store and copies Helm
    for seconds, rounds, model in ((0, ROUNDS, "answers at once"), (REPLY_SECONDS, 1, "takes 1 s a turn")):
        pair = Pair(folder, seconds)
        costs = interleaved({"helm": pair.helm, "plain": pair.plain}, rounds)
        run = f"A whole run of {pair.turns} turns and {pair.suite_runs} suite runs"
        yield compared(f"{run}, against plain Claude Code; the model {model}", 1.5, *costs.values())
        if not seconds:
            for (name, _), taken in zip(PARTS, map(median, zip(*pair.parts, strict=True)), strict=True):
                yield Row(f"… {name}", "", f"{taken / costs['plain'].clock:.2f}", measured=duration(taken))
