"""The workflow and the connection alone, on a real server. A scripted activity stands in for the shifts.

When the workflow changes, add the `history.json` that the first test leaves to histories/. Never edit one.
"""

import asyncio
import contextlib
import os
import ssl
import subprocess
import threading
from pathlib import Path

import pytest
from temporalio import activity
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner, Worker

from helm_tools.fleet import job as wire
from helm_tools.fleet import workflows
from helm_tools.fleet.job import Job, Lease, Line, Message, Order, Progress, Standing
from helm_tools.fleet.workflows import RunWorkflow
from tests.support import runs
from tests.support.fleet import Fleet, free_port
from tests.support.programs import require

HISTORIES = Path(__file__).with_name("histories")
PLAIN = UnsandboxedWorkflowRunner()


def progress(state, **fields):
    status = {"state": state, "stage": "merge", "head": "a", "pr_url": "pull/1"}
    return Progress("record", status, lines=[Line("state", state)], **fields)


class Shifts:
    """Each shift takes the next state of the list. With "lost" it stops its heartbeats."""

    def __init__(self, client, states):
        self.client, self.states, self.leases, self.orders = client, list(states), [], []

    @activity.defn
    async def shift(self, lease: Lease) -> None:
        lease.attempt, lease.worker = activity.info().attempt, "one"
        handle = self.client.get_workflow_handle(wire.workflow_id(lease.run))
        if await handle.execute_update("claim", lease):
            self.leases.append(lease)
            if (state := self.states.pop(0) if self.states else "ready") != "lost":
                await handle.signal("report", args=[lease, progress(state)])
            else:
                activity.raise_complete_async()

    @activity.defn
    async def decide(self, packet: str, record: str, order: Order) -> Progress:
        self.orders.append(order)
        return progress("queued")

    @activity.defn
    async def state_of(self, run_id: str) -> str:
        return "merged"


@contextlib.asynccontextmanager
async def started(address, name, states):
    client = await Client.connect(address, identity="one")
    shifts = Shifts(client, states)
    async with contextlib.AsyncExitStack() as workers:
        for queue in (wire.WORKFLOWS_QUEUE, wire.shared_queue([]), wire.own_queue("one")):
            activities = [shifts.shift, shifts.decide, shifts.state_of]
            worker = Worker(
                client,
                task_queue=queue,
                workflows=[RunWorkflow],
                activities=activities,
                workflow_runner=PLAIN,
            )
            await workers.enter_async_context(worker)
        job = Job(
            name,
            "https://git.example.org/team/shop",
            "packet",
            "record",
            progress("queued").status,
            20,
            after=["other"],
        )
        await client.start_workflow(
            RunWorkflow.run, job, id=wire.workflow_id(name), task_queue=wire.WORKFLOWS_QUEUE
        )
        yield client.get_workflow_handle(wire.workflow_id(name)), shifts


async def resting(handle, shifts, count):
    loop = asyncio.get_running_loop()

    def idle():
        described = asyncio.run_coroutine_threadsafe(handle.describe(), loop).result()
        return not described.raw_description.pending_activities

    await asyncio.to_thread(runs.until, lambda: len(shifts.leases) >= count and idle())


async def a_whole_life(address):
    async with started(address, "life", ["lost", "waiting", "ready", "ready", "merged"]) as (handle, shifts):
        await resting(handle, shifts, 3)
        lost = shifts.leases[0]
        assert not (await handle.query("standing", lost, result_type=Standing)).holds
        await handle.signal("report", args=[lost, progress("merged")])
        await handle.signal("tell", Message("1", "Keep the old API"))
        await resting(handle, shifts, 4)
        await handle.signal("order", Order("1", "Revised", {"text": "More", "messages_before": 0}))
        assert await handle.result() == "merged"
        assert [order.fields["messages_before"] for order in shifts.orders] == [1]
        assert [lease.attempt for lease in shifts.leases] == [1, 2, 1, 1, 1]
        return await handle.fetch_history()


async def a_long_wait(address):
    async with started(address, "long", []) as (handle, shifts):
        for looks in range(1, 9):
            await resting(handle, shifts, looks)
            await handle.signal("look")
        await resting(handle, shifts, 9)
        assert (await handle.query("whole", result_type=Job)).line_count > 9
        return (await handle.describe()).history_length


def replay(history):
    asyncio.run(Replayer(workflows=[RunWorkflow], workflow_runner=PLAIN).replay_workflow(history))


def test_a_lost_shift_has_no_say_and_a_long_wait_keeps_its_history_short(tmp_path, monkeypatch):
    with Fleet(tmp_path, []) as fleet:
        history = asyncio.run(a_whole_life(fleet.address))
        (tmp_path / "history.json").write_text(history.to_json())
        replay(history)
        monkeypatch.setattr(workflows, "LONGEST_HISTORY", 30)
        assert asyncio.run(a_long_wait(fleet.address)) < 70


@pytest.mark.parametrize("stored", sorted(HISTORIES.glob("*.json")), ids=lambda path: path.stem)
def test_stored_histories_still_replay(stored):
    history = WorkflowHistory.from_json("stored", stored.read_text())
    assert len(history.events) > 50
    replay(history)


def certificate(folder, name, *options):
    make = [
        require("openssl"),
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
    ]
    files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run([*make, *files, *options], cwd=folder, check=True, capture_output=True)


async def tls_front(folder, port, behind, listening, done):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "leaf.pem", folder / "leaf.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def pour(source, sink):
        with contextlib.suppress(OSError), contextlib.closing(sink):
            while chunk := await source.read(65536):
                sink.write(chunk)

    async def join(reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", behind)
        await asyncio.gather(pour(reader, back_writer), pour(back_reader, writer))

    async with await asyncio.start_server(join, "127.0.0.1", port, ssl=context):
        listening.set()
        await asyncio.to_thread(done.wait)


def test_tls_with_a_client_certificate_and_an_api_key(tmp_path):
    certificate(tmp_path, "ca")
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    certificate(tmp_path, "leaf", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
    port, listening, done = free_port(), threading.Event(), threading.Event()
    with Fleet(tmp_path, []) as fleet:
        front = tls_front(tmp_path, port, fleet.port, listening, done)
        threading.Thread(target=asyncio.run, args=[front], daemon=True).start()
        fleet.callback(done.set)
        runs.until(listening.is_set)
        settings = {
            "address": f"127.0.0.1:{port}",
            "ca_file": str(tmp_path / "ca.pem"),
            "api_key_env": "FLEET_KEY",
        }
        key = {"FLEET_KEY": os.urandom(12).hex()}

        runs.set_policy(fleet=settings)
        assert "FLEET_KEY" in runs.ask("workers", code=2)["errors"][0]["message"]
        assert runs.ask("workers", env=key, code=1)["errors"][0]["code"] == "fleet_unreachable"
        runs.set_policy(
            fleet=settings | {"cert_file": str(tmp_path / "leaf.pem"), "key_file": str(tmp_path / "leaf.key")}
        )
        assert runs.ask("workers", env=key) == []
