import json
import subprocess
import sys

import psutil
import pytest

from helm_tools.notify import notices
from helm_tools.notify.channels import Address, Notice
from helm_tools.notify.notices import announce
from helm_tools.policy.load import load_policy
from helm_tools.shared import process
from helm_tools.store import events
from helm_tools.store.db import query
from tests.support.programs import helmctl
from tests.support.repos import new_repo
from tests.support.runs import ask, until

ANNOUNCE = """
import sys
from helm_tools.notify.notices import announce
announce("/shop", "shop-7f3a merged", "shop-7f3a merged", "Nothing more to do")
assert "apprise" not in sys.modules
"""


@pytest.fixture
def started(monkeypatch):
    """The process id of each sender."""
    pids, detach = [], process.detach
    monkeypatch.setattr(process, "detach", lambda *args, **more: pids.append(detach(*args, **more)))
    return pids


def all_dealt_with():
    until(lambda: not query("SELECT 1 FROM notices WHERE due_at IS NOT NULL"))


def failures():
    return [event.text for event in events.read(kinds=["notify_failed"])]


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_mail_and_a_webhook_get_it_without_secrets(addresses, mailbox, webhook, monkeypatch, started):
    monkeypatch.setenv("HOOK", webhook.address)
    monkeypatch.setenv("WHO", "me@example.org")
    addresses(mailbox.address.replace("me@example.org", "${WHO}"), "$HOOK")
    token = "ghp_" + "a1" * 18
    announce(
        "/shop", "key", "shop-7f3a needs you é", f"Use <b> & {token}? Next: helmctl resume", run="shop-7f3a"
    )
    all_dealt_with()

    [mail], [call] = mailbox.received, webhook.received
    assert mail["Subject"] == call["title"] == "shop-7f3a needs you é" and mail["To"] == "me@example.org"
    assert call["message"] == "Use <b> & [redacted]? Next: helmctl resume"
    assert mail.get_body(["plain"]).get_content().strip() == call["message"]
    assert [event.kind for event in events.read("shop-7f3a")] == ["notified"]
    assert load_policy().key_variables == {"HOOK", "WHO"}
    until(lambda: has_exited(started[0]))


def test_once_among_processes_that_exit_at_once(addresses, webhook, started):
    addresses(webhook.address)
    callers = [subprocess.Popen([sys.executable, "-c", ANNOUNCE]) for _ in range(3)]
    assert [caller.wait(100) for caller in callers] == [0, 0, 0]
    all_dealt_with()
    announce("/shop", "shop-7f3a merged", "again", "")
    assert len(webhook.received) == 1 and started == []


def test_nowhere_to_send_starts_no_process(started):
    announce("/shop", "key", "title", "body")
    assert started == [] and events.read() == []


def test_dead_endpoints_hold_up_neither_the_caller_nor_the_others(addresses, webhook, silent, started):
    webhook.statuses.append(503)
    dead = f"json://127.0.0.1:{silent.getsockname()[1]}/private-part?rto=200"
    addresses(dead, "${UNSET}", "nonsense private-part", webhook.address)
    announce("/shop", "key", "title", "body")
    until(lambda: webhook.received)
    silent.close()
    all_dealt_with()

    assert [text.partition(" to ")[2].partition(";")[0] for text in failures()] == [
        "notify[0] (json://): it could not be reached, or refused the notice",
        "notify[1] (${UNSET}): the variable UNSET is not set",
        "notify[2]: Apprise does not accept this address",
    ]
    assert len(webhook.received) == 1


def test_the_sender_gives_up_at_its_deadline(silent, monkeypatch):
    monkeypatch.setattr(notices, "DEADLINE_SECONDS", 0.3)
    dead = Address(f"json://127.0.0.1:{silent.getsockname()[1]}/?rto=200", 0)
    assert notices.send(Notice("title", "body"), [dead]) == {"notify[0] (json://)": "no answer in 0.3 s"}


def test_the_notice_of_a_killed_sender_goes_with_the_next(addresses, webhook, monkeypatch):
    addresses(webhook.address)
    with monkeypatch.context() as patch:
        patch.setattr(process, "detach", lambda *args, **more: 0)
        announce("/shop", "one", "first", "body")
    query("UPDATE notices SET due_at = due_at - 600")
    announce("/shop", "two", "second", "body")
    all_dealt_with()
    assert sorted(call["title"] for call in webhook.received) == ["first", "second"]


def test_a_broken_policy_is_recorded_and_not_raised(addresses):
    addresses().write_text("notify: [")
    announce("/shop", "key", "title", "body")
    assert "policy.yaml" in failures()[0]


def test_muting_one_project(addresses, webhook, tmp_path):
    addresses(webhook.address)
    shop = new_repo(tmp_path / "shop", {"a": "a"}).resolve()
    assert helmctl("notify", "mute", cwd=shop, env={"HELMCTL_RUN": "shop-7f3a"}).returncode == 1
    assert ask("notify", "mute", "--dir", shop) == {"project": str(shop), "muted": True}
    announce(shop, "one", "muted", "body")
    announce("/blog", "one", "other project", "body")
    ask("notify", "unmute", cwd=shop)
    announce(shop, "one", "muted", "body")
    announce(shop, "two", "unmuted", "body")
    all_dealt_with()
    assert sorted(call["title"] for call in webhook.received) == ["other project", "unmuted"]


def test_the_test_command_reports_each_channel(addresses, webhook):
    assert "nowhere to send" in helmctl("notify", "test").stderr
    addresses(webhook.address, "$UNSET")
    done = helmctl("notify", "test", "--json")
    assert done.returncode == 1 and [each["sent"] for each in json.loads(done.stdout)["channels"]] == [
        True,
        False,
    ]
    assert [call["title"] for call in webhook.received] == ["Helm test"]
