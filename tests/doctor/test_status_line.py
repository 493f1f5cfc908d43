import json
import subprocess
from pathlib import Path

import pytest

from helm_tools.run import storage
from helm_tools.run.state import State
from tests.support import runs
from tests.support.programs import helmctl
from tests.support.records import new_run


@pytest.fixture
def settings():
    (Path.home() / ".claude").mkdir()
    return Path.home() / ".claude" / "settings.json"


def test_it_is_added_to_linked_settings_and_needs_no_path(settings, tmp_path):
    dotfile = tmp_path / "dotfile.json"
    dotfile.write_text('{"model": "opus"}')
    dotfile.chmod(0o600)
    settings.symlink_to(dotfile)
    assert helmctl("statusline").stdout == ""
    for number, state in enumerate([State.MERGED, State.QUEUED, State.PAUSED, State.READY, State.ESCALATED]):
        storage.create(new_run(id=f"shop-{number}", state=state, created_at=number))

    assert runs.ask("statusline", "install") == runs.ask("statusline", "install")

    saved = json.loads(dotfile.read_text())
    assert (saved["model"], settings.is_symlink(), dotfile.stat().st_mode & 0o777) == ("opus", True, 0o600)
    shown = subprocess.check_output(saved["statusLine"]["command"], shell=True, env={"PATH": "/usr/bin:/bin"})
    assert shown.decode() == (
        "Helm · 3 need you: shop-4 (escalated), shop-3 (ready), … · 1 working: shop-1 (queued)\n"
    )


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ('{"statusLine": {"type": "command", "command": "mine"}}', 0, "have your script run"),
        ('{"model": "opus",}', 2, "is not JSON"),
        ("[]", 2, "JSON object"),
    ],
)
def test_the_users_own_line_and_broken_settings_are_left_alone(settings, text, code, said):
    settings.write_text(text)

    done = helmctl("statusline", "install")

    assert (done.returncode, settings.read_text()) == (code, text)
    assert said in done.stdout + done.stderr
