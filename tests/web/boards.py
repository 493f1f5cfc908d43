"""A board on a free port, and stored runs for it to show."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import requests

from helm_tools.policy.model import Policy
from helm_tools.run import artifacts, environment, storage
from helm_tools.run.record import Escalation
from helm_tools.run.state import State
from helm_tools.run.status import status
from helm_tools.shared.errors import Blocker
from helm_tools.shared.stage import Stage
from tests.support.records import PACKET, at_the_gate, new_run

NEEDS_APPROVAL = Blocker("needs_approval", "the packet says merge: ask", "helmctl approve it")


class Client(requests.Session):
    """With a link, it follows that first, as a browser would."""

    def __init__(self, origin, link=None):
        super().__init__()
        self.origin, self.trust_env = origin, False
        if link:
            assert self.get(link).status_code == 200

    @classmethod
    def of(cls, link):
        return cls(link.rpartition("/")[0], link)

    def request(self, method, url, **options):
        return super().request(method, url if "://" in url else self.origin + url, timeout=120, **options)

    def read(self, path, **params):
        reply = self.get(f"/api/{path}", params=params)
        assert reply.status_code == 200, reply.text
        return reply.json()


def refusal(reply):
    return reply.status_code, reply.json()["errors"][0]["code"]


@contextmanager
def started(*args, prelude=""):
    """The real command line. Ctrl-C's twin ends it, and it must leave quietly."""
    argv = [sys.executable, "-c", f"{prelude}\nfrom helm_tools.cli.main import main; main()", *args]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            errors = process.communicate(timeout=200)[1]
    assert process.returncode == 0 and "Traceback" not in errors, errors


def stored(name, task="Fix it", *, make=new_run, **fields):
    packet = replace(PACKET, task=task, branch_name=name)
    usual = {"id": name, "created_at": time.time(), "packet": packet, "state": State.PAUSED}
    paid_here = environment.capture(os.environ, packet, Policy())  # or it could not be resumed
    run = make(**usual | {"environment": paid_here} | fields)
    storage.create(run)
    return run


def ready(name, task="Fix it", **fields):
    return stored(
        name, task, make=at_the_gate, **{"state": State.READY, "blockers": (NEEDS_APPROVAL,)} | fields
    )


def with_plan(name, plan="## Steps\n1. Do it."):
    stop = Escalation("plan", "the plan waits for your approval")
    run = stored(name, state=State.ESCALATED, stage=Stage.PLANNING, escalation=stop)
    artifacts.save(name, "plan.md", plan)
    return run


def rewrite(run, **shown):
    """Puts this record in the place of the stored one, with `shown` added to its status."""
    storage.put(run, status(run, time.time()) | shown)
