"""The board's part of `helmctl serve`."""

import re
import socket
from itertools import takewhile

import psutil

from helm_tools.run.state import State
from helm_tools.store import facts
from helm_tools.web import server
from helm_tools.web.access import invite, note_address
from tests.support.programs import helmctl
from tests.web.boards import Client, started, stored

WITHOUT_THE_EXTRA = "import sys; sys.modules['starlette'] = None"


def test_it_prints_both_links_on_loopback_and_stops_with_a_page_open():
    stored("one", state=State.CANCELLED)
    with started("serve", "--port", "0") as process:
        full, shared = (Client.of(re.search(r"http\S+", process.stdout.readline())[0]) for _ in range(2))
        assert [status["id"] for status in full.read("runs")] == ["one"]
        assert [each.read("session")["read_only"] for each in (full, shared)] == [False, True]
        listening = [
            each for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"
        ]
        assert [f"http://{each.laddr.ip}:{each.laddr.port}" for each in listening] == [full.origin]
        assert full.origin.startswith("http://127.0.0.1:")
        stream = full.get("/api/events", stream=True)
    assert stream.text.startswith("retry:")


def test_a_service_logs_no_full_link_and_a_person_gets_one_that_works_once():
    with started("serve", "--port", "0", "--no-link") as process:
        logged = "".join(takewhile(lambda line: " serving " not in line, process.stdout))
        [shared] = re.findall(r"http\S+", logged)
        assert Client.of(shared).read("session")["read_only"]
        assert helmctl("serve", "--link", env={"HELMCTL_RUN": "shop-0001"}).returncode == 1

        [link] = re.findall(r"http\S+", helmctl("serve", "--link").stdout)
        assert link.partition("=")[2] not in str(facts.in_scope("board"))
        person = Client.of(link)
        assert not person.read("session")["read_only"]
        assert Client(person.origin).get(link).status_code == 401
    assert "no board is being served" in helmctl("serve", "--link").stderr


def test_an_invitation_expires(access, stranger, monkeypatch):
    monkeypatch.setattr("helm_tools.web.access.GOOD_MINUTES", -1)
    note_address(access)
    assert stranger.get(access.link(invite().owner)).status_code == 401


def test_without_the_extra_it_serves_on_and_says_how_to_get_the_board():
    with started("serve", prelude=WITHOUT_THE_EXTRA) as process:
        assert "its extra `web`" in process.stdout.readline()
        assert " serving " in process.stdout.readline()


def test_a_port_in_use_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = helmctl("serve", "--port", port)
        assert (done.returncode, done.stdout) == (2, "") and f"{port} is in use" in done.stderr
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server.serving() as access:
            assert Client.of(access.link(access.owner)).read("runs") == []


def test_an_empty_host_does_not_mean_every_address():
    done = helmctl("serve", "--host", "", "--port", "0")
    assert done.returncode == 2 and "--host: it is empty" in done.stderr
