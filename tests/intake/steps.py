"""What the tests of intake and its benchmarks share."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import yaml
from click.testing import CliRunner

from helm_tools.cli.main import helmctl
from helm_tools.demo.script import say
from helm_tools.run import events as e
from helm_tools.run import storage
from helm_tools.run.record import Escalation
from helm_tools.shared.errors import Blocker
from helm_tools.store.db import query
from tests.support.runs import CHANGED, TEST_COMMAND, committing


def call(*args, code=0):
    """A command's JSON, from this process, which saves starting Python. Its errors are raised."""
    done = CliRunner().invoke(helmctl, [*map(str, args), "--json"], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout)


def write_plan(project, packets, **more):
    defaults = {
        "project_dir": str(project),
        "test_command": "true",
        "pr_target": "main",
        "constraints": ["all"],
    }
    path = project.parent / "plan.yaml"
    tasks = [{"task": "Do it"} | packet for packet in packets]
    path.write_text(yaml.safe_dump({"defaults": defaults, "packets": tasks} | more))
    return path


def plan_of_parts(project, graph, merge="when_clean", **more):
    """For `builds_its_part`. `graph` gives each part's prerequisites, a letter each."""
    packets = [
        {"name": name, "task": f"Build part {name}" + (f", on {' '.join(after)}" if after else "")}
        | {"after": list(after), "test_command": TEST_COMMAND, "quick": True, "merge": merge}
        for name, after in graph.items()
    ]
    return write_plan(project, packets, **more)


def run_ids():
    return [row["id"] for row in query("SELECT id FROM runs WHERE id != 'busy' ORDER BY created_at")]


def merge(run_id, usd=0):
    storage.apply(run_id, e.Spent(usd))
    storage.apply(run_id, e.Merged("c" * 40, by_helm=False))


def make_ready(run_id):
    asks = Blocker("needs_approval", "the packet says merge: ask", f"helmctl approve {run_id}")
    storage.apply(run_id, e.Admitted())
    storage.apply(run_id, e.Ready((asks,)))


def escalate(run_id):
    storage.apply(run_id, e.Escalated(Escalation("testing_failed", "see /home/me/secret-plans")))


def builds_its_part(request):
    """An implementation stage for tasks like "Build part b, on a". It gives up on a part named "broken"."""
    name, needs = re.search(r"Build part (\w+)(?:, on ([\w ]+))?", request.text).groups()
    if name == "broken":
        return say("## Escalation\nThis part cannot be built.")
    if request.turn:
        return CHANGED
    imports = "".join(f"import part_{other}\n" for other in (needs or "").split())
    test = (
        f"import unittest\n\nimport part_{name}\n\n\nclass Part(unittest.TestCase):\n"
        f"    def test_name(self):\n        self.assertEqual(part_{name}.NAME, '{name}')\n"
    )
    return committing({f"part_{name}.py": f"{imports}NAME = '{name}'\n", f"test_{name}.py": test})


def make_epic(site, graph):
    """`graph` gives each part's prerequisites. Returns the parent's number and each part's."""
    parent, numbers = site.make_issue("All the parts"), {}
    for name, needs in graph.items():
        title = f"Build part {name}" + (f", on {' '.join(needs)}" if needs else "")
        numbers[name] = site.make_issue(title, f"Parent: #{parent}")
        for other in needs:
            site.block(numbers[name], on=numbers[other])
    return parent, numbers


@contextmanager
def serving(log, *options):
    with log.open("a") as output:
        argv = [sys.executable, "-m", "helm_tools", "serve", *options]
        server = subprocess.Popen(argv, stdout=output, stderr=output, stdin=subprocess.DEVNULL)
    try:
        yield server
    finally:
        server.terminate()
        server.wait(60)
