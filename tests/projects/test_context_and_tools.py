"""What the person gives a run beyond its task: files, images, the web, skills and MCP servers."""

import base64
import json
import os
import re
import ssl
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from helm_tools.demo.script import together, tool
from helm_tools.draft.defaults import repository_defaults
from helm_tools.git.repo import Repo
from helm_tools.harness.claude import launch, settings
from helm_tools.harness.claude.preflight import setting_blockers
from helm_tools.harness.model import SessionSpec
from helm_tools.packet.load import packet_from
from helm_tools.policy.model import Policy, StagePolicy
from helm_tools.run import context
from helm_tools.shared.errors import BadInput, HelmError
from tests.harness.setting import write_json
from tests.support import repos, runs
from tests.support.model import scripted_model
from tests.support.programs import ROOT, require

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
SKILL = "---\nname: house-style\ndescription: How prices are written.\n---\nPrices are whole cents.\n"


@pytest.fixture
def page(tmp_path, scratch_home, monkeypatch):
    """A page on loopback. WebFetch speaks only HTTPS, and would first ask Anthropic about the host."""
    write_json(scratch_home / ".claude/settings.json", {"skipWebFetchPreflight": True})
    repos.write(tmp_path / "site", {"rates.txt": "The rate is twenty.\n"})
    making = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    )
    named = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [require("openssl"), *making.split(), *named], cwd=tmp_path, check=True, capture_output=True
    )
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "cert"))
    secure = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    secure.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = secure.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}/rates.txt"
        server.shutdown()


def read_the_copies(request):
    paths = re.findall(r"^- (?:Read )?(/.*/\d-.*)$", request.text, re.MULTILINE)
    return together(*(tool("Read", file_path=path) for path in paths))


@pytest.mark.timeout(900)
def test_stages_and_the_reviewer_get_what_they_were_given_and_no_more(tmp_path, page):
    def server(name):
        arguments = [str(ROOT / "tests/harness/mcp_server.py"), str(tmp_path / name)]
        return {"command": sys.executable, "args": arguments, "env": {"TICKET_KEY": "a key"}}

    files = {
        ".claude/skills/house-style/SKILL.md": SKILL,
        ".mcp.json": json.dumps({"mcpServers": {"projects": server("projects")}}),
    }
    checkout = runs.project(tmp_path, runs.FILES | files)
    runs.set_policy(
        stages={"discovery": {"web": True, "skills": True, "mcp_servers": ["tickets"]}},
        mcp_servers={"tickets": server("tickets"), "unused": server("unused")},
    )
    ticket, image = tmp_path / "the ticket.md", tmp_path / "shot.gif"
    ticket.write_text("The first price is lost.\n")
    image.write_bytes(PIXEL)
    uses = [
        tool("mcp__tickets__ticket", number=7),
        tool("Skill", skill="house-style"),
        tool("WebFetch", url=page, prompt="What is the rate?"),
    ]
    removes = lambda _: ticket.unlink() or image.unlink() or read_the_copies  # noqa: E731
    script = runs.HONEST | {"discovery": [[removes, *uses]], "review": [[read_the_copies]]}

    with scripted_model(script) as model:
        status = runs.run(checkout, context=["/api/cart returns 2", str(ticket), str(image)])

    assert status["state"] == "merged"
    for stage in ("discovery", "review"):
        brief, read = model.requests_of(stage)[:2]
        assert "/api/cart returns 2" in brief.text
        assert str(ticket) not in brief.text
        assert "The first price is lost." in read.news
        assert '"type": "image"' in json.dumps(read.body["messages"])
    discovery = model.requests_of("discovery")
    assert "ticket 7, read with a key" in discovery[2].news
    assert "Prices are whole cents." in discovery[3].news
    assert any("The rate is twenty." in request.text for request in model.requests), discovery[4].news
    for stage in ("lead", "planning", "implementation", "review"):
        assert not {"WebFetch", "Skill", "mcp__tickets__ticket"} & set(model.requests_of(stage)[0].tools)
    assert [name for name in ("tickets", "unused", "projects") if (tmp_path / name).exists()] == ["tickets"]


@pytest.mark.parametrize(
    ("entry", "fact"),
    [
        ("~/Desktop/Screen Shot 1.png", "does not exist"),
        ("~/notes", "does not exist"),
        ("~/shop", "is not a file"),
        ("~/huge.log", "has 21 MB"),
        ("loose.md", "is not committed"),
        ("cart.py", None),
        ("/robots.txt", None),
        ("/api/cart returns 500 for shop.example.org", None),
        ("~/notes.md says so\nand more", None),
        ("/" + "long " * 2000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_context_file_that_a_run_could_not_read_is_refused(scratch_home, entry, fact):
    checkout = repos.new_repo(scratch_home / "shop", runs.FILES)
    (checkout / "loose.md").touch()
    with (scratch_home / "huge.log").open("w") as huge:
        huge.truncate(21_000_000)
    packet = packet_from(runs.packet(checkout, context=[entry]), "the packet")
    if fact:
        with pytest.raises(BadInput, match=fact):
            context.files_named(packet)
    else:
        assert context.files_named(packet) == {}


def test_a_repository_cannot_name_the_person_s_files(tmp_path):
    checkout = repos.new_repo(tmp_path, {".helmctl.yaml": "context: [docs/style.md, ~/notes.md]\n"})
    with pytest.raises(HelmError, match="could name a file on this machine"):
        repository_defaults(Repo(checkout), "HEAD")


GIVEN = Policy(stages={"discovery": StagePolicy(web=True, mcp_servers=("tickets",))})


@pytest.mark.parametrize(
    ("name", "values", "fact"),
    [
        ("settings", {"permissions": {"deny": ["WebFetch"]}}, "rules out WebFetch"),
        ("settings", {"permissions": {"ask": ["mcp__tickets__*"]}}, "rules out mcp__tickets"),
        ("settings", {"permissions": {"deny": ["Skill", "WebFetch(domain:example.org)"]}}, None),
        ("settings", {"deniedMcpServers": [{"serverName": "tickets"}]}, "deniedMcpServers"),
        ("settings", {"allowedMcpServers": []}, "allowedMcpServers"),
        ("settings", {"allowedMcpServers": [{"serverName": "tickets"}]}, None),
        ("settings", {"allowedMcpServers": [{"serverCommand": ["tickets"]}]}, None),
        ("mcp", {"mcpServers": {}}, "managed-mcp.json rules out the MCP server tickets"),
    ],
)
def test_a_setting_that_takes_a_given_tool_away_is_named(tmp_path, monkeypatch, name, values, fact):
    monkeypatch.setattr(settings, "MANAGED_DIR", tmp_path / "etc")
    write_json(tmp_path / f"etc/managed-{name}.json", values)
    found = setting_blockers(tmp_path, os.environ, GIVEN)
    assert [fact in each.message for each in found] == ([True] if fact else [])
    assert setting_blockers(tmp_path, os.environ) == []


def test_sessions_drop_the_flag_that_managed_mcp_servers_forbid(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "MANAGED_DIR", tmp_path / "etc")
    write_json(tmp_path / "etc/managed-mcp.json", {"mcpServers": {}})
    spec = SessionSpec(agent="lead", prompt="", cwd=tmp_path, folder=tmp_path, environ=os.environ, max_usd=1)
    assert "--strict-mcp-config" not in launch.prepare(spec, "id", tmp_path, sideload=True)[0]
