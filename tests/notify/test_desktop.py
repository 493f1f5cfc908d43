"""A desktop notice, over a real session bus of the test's own. The test is its notification service."""

import subprocess
import sys
import tempfile

from jeepney import HeaderFields, MessageType, new_error, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from helm_tools.notify.channels import desktop
from helm_tools.notify.notices import announce
from tests.support.programs import require

BUS = """<busconfig><type>session</type><listen>unix:dir={folder}</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""


def next_notice(bus):
    while True:
        message = bus.receive(timeout=90)
        if message.header.fields.get(HeaderFields.member) == "Notify":
            bus.send(new_method_return(message, "u", (1,)))
            return message
        if message.header.message_type is MessageType.method_call:
            bus.send(new_error(message, "org.freedesktop.DBus.Error.UnknownMethod"))


def test_a_linux_desktop_needs_no_policy(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("HELMCTL_NO_DESKTOP")
    assert desktop() == []

    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        (tmp_path / "bus.conf").write_text(BUS.format(folder=folder))
        (tmp_path / "gdbus").symlink_to(require("gdbus"))
        argv = [require("dbus-daemon"), "--config-file", tmp_path / "bus.conf", "--print-address"]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as daemon:
            try:
                address = daemon.stdout.readline().strip()
                for name, value in {
                    "DBUS_SESSION_BUS_ADDRESS": address,
                    "DISPLAY": ":none",
                    "PATH": tmp_path,
                }.items():
                    monkeypatch.setenv(name, str(value))
                with open_dbus_connection(address) as bus:
                    bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
                    announce("/shop", "key", '-x it\'s "é" 😀', "a < b\nC:\\new")
                    notice = next_notice(bus)
            finally:
                daemon.kill()

    assert notice.header.fields[HeaderFields.signature] == "susssasa{sv}i"
    assert notice.body[:5] == ("Helm", 0, "", '-x it\'s "é" 😀', "a &lt; b\nC:\\new")
