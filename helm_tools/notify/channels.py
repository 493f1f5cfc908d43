"""The places that a notice can go: the desktop, and the policy's Apprise addresses."""

import html
import json
import os
import re
import shutil
import sys
import time
from dataclasses import dataclass

from helm_tools.policy.load import load_policy
from helm_tools.policy.model import NOTIFY_VARIABLE
from helm_tools.shared import process
from helm_tools.shared.errors import HelmError

_AT_ONCE_SECONDS = 3.5  # Apprise waits 4 s for an answer
_SERVICE = "org.freedesktop.Notifications"
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


@dataclass(frozen=True)
class Notice:
    title: str
    body: str
    run: str = ""


class Refused(HelmError):
    """Turned away at once, and worth another try. A notice that timed out may well have arrived."""


@dataclass(frozen=True)
class Desktop:
    """Apprise's own desktop services each need a package installed. These programs come with the desktop."""

    program: str
    label: str = "the desktop"

    def send(self, notice: Notice) -> None:
        done = process.run([self.program, *self._arguments(notice)], env=os.environ, timeout=10)
        if done.code:
            raise HelmError(f"{os.path.basename(self.program)} said: {done.err.strip():.300}")

    def _arguments(self, notice: Notice) -> list[str]:
        if self.program.endswith("osascript"):
            return ["-e", _APPLESCRIPT, "--", notice.title, notice.body]
        body = html.escape(notice.body, quote=False)  # a Linux desktop reads the body as markup
        if self.program.endswith("notify-send"):
            return ["--app-name=Helm", "--", notice.title, body.replace("\\", "\\\\")]
        texts = [json.dumps(text, ensure_ascii=False) for text in (notice.title, body)]
        call = ["call", "--session", "-d", _SERVICE, "-o", "/org/freedesktop/Notifications"]
        values = ["'Helm'", "uint32 0", "''", *texts, "@as []", "@a{sv} {}", "int32 -1"]
        return [*call, "-m", f"{_SERVICE}.Notify", *values]


@dataclass(frozen=True)
class Address:
    written: str
    position: int

    @property
    def label(self) -> str:
        """Any part of an address after its scheme may be a secret."""
        kind = re.match(r"[A-Za-z0-9]+://", self.written) or NOTIFY_VARIABLE.fullmatch(self.written)
        return f"notify[{self.position}]" + (f" ({kind[0]})" if kind else "")

    def send(self, notice: Notice) -> None:
        import apprise

        client = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Helm", app_desc="Helm", async_mode=False))
        if not client.add(NOTIFY_VARIABLE.sub(_value, self.written)):
            raise HelmError("Apprise does not accept this address")
        text = apprise.NotifyFormat.TEXT
        started = time.monotonic()
        if not client.notify(title=notice.title, body=notice.body or notice.title, body_format=text):
            kind = Refused if time.monotonic() - started < _AT_ONCE_SECONDS else HelmError
            raise kind("it could not be reached, or refused the notice")


def _value(variable: re.Match[str]) -> str:
    name = variable[1] or variable[2]
    if value := os.environ.get(name):
        return value
    raise HelmError(f"the variable {name} is not set")


Channel = Desktop | Address


def desktop() -> list[Channel]:
    """The desktop, if there is one."""
    if os.environ.get("HELMCTL_NO_DESKTOP"):
        return []
    if sys.platform == "darwin":
        programs = ["osascript"]
    else:
        on_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        programs = ["notify-send", "gdbus"] if on_screen else []
    program = next(filter(None, map(shutil.which, programs)), None)
    return [Desktop(program)] if program else []


def channels() -> list[Channel]:
    return [
        *desktop(),
        *(Address(written, position) for position, written in enumerate(load_policy().notify)),
    ]
