"""What the model is sent: how much, and how much of it a provider's cache could serve."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.overhead import scene
from benchmarks.overhead.measure import Row, call, judged
from helm_tools.demo.script import Request
from helm_tools.shared.paths import plugin_root
from tests.support import runs
from tests.support.model import scripted_model
from tests.support.programs import claude_program


def blocks(request: Request) -> list[str]:
    """A request in the order in which a cache reads it. The marks that say where to cache are no content."""
    messages = [part for message in request.body["messages"] for part in _parts(message["content"])]
    found = [*request.body["tools"], *_parts(request.body["system"]), *messages]
    return [json.dumps({key: block[key] for key in block if key != "cache_control"}) for block in found]


def _parts(content: str | list[dict]) -> list[dict]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def opening(request: Request) -> list[str]:
    """The tools and the system prompt."""
    return blocks(request)[: len(request.tools) + len(_parts(request.body["system"]))]


def run_requests(folder: Path, **fields) -> list[Request]:
    with scripted_model(runs.HONEST) as model:
        runs.run(runs.project(folder), **fields)
    return model.requests


def stability_rows(one: list[Request], other: list[Request]) -> Iterator[Row]:
    stages = {request.stage for request in one}
    steady = [
        stage for stage in stages if len({tuple(opening(r)) for r in one + other if r.stage == stage}) == 1
    ]
    yield Row(
        "Agents whose tools and system prompt are the same for two tasks in two projects",
        "all",
        f"{len(steady)} of {len(stages)}",
        measured=", ".join(f"not {stage}" for stage in sorted(stages - set(steady))),
    )
    talks: dict[tuple, list[list[str]]] = {}
    for request in one + other:
        talks.setdefault((request.session_id, request.agent_id), []).append(blocks(request))
    kept = [later[: len(first)] == first for talk in talks.values() for first, later in pairwise(talk)]
    yield Row("Requests that begin with the whole of the one before", "all", f"{sum(kept)} of {len(kept)}")


def rows(folder: Path) -> Iterator[Row]:
    one = run_requests(folder / "one")
    other = run_requests(folder / "other", task="Fix the total", branch_name="fix")
    with scripted_model() as model:
        scene.plain_claude("Count the first price.", folder / "one/shop")
    lead, plain = max(scene.size(r) for r in one if r.stage == "lead"), scene.size(model.requests[0])
    yield Row(
        "The lead's largest request, against plain Claude Code's first",
        "at most 0.4",
        judged(lead / plain, 0.4),
        measured=f"{lead / 1000:.1f} KB against {plain / 1000:.1f} KB",
    )
    details = call([str(claude_program()), f"--plugin-dir={plugin_root()}", "plugin", "details", "helm"])
    tokens = re.search(r"Always-on: +~(\S+) tok", details.decode())[1]
    yield Row("Tokens that the plugin adds to an unrelated session", "under 500", tokens)
    yield from stability_rows(one, other)
