import os
import plistlib
import re
import secrets
import shlex
import subprocess
import threading
from pathlib import Path

import pytest
import yaml

from helm_tools.harness.claude.plugins import read_prompt
from helm_tools.intake import installed
from helm_tools.intake.jobs import Job, repeat
from helm_tools.intake.serve import only_server
from helm_tools.policy.load import load_policy
from helm_tools.shared.errors import HelmError
from tests.intake.steps import call
from tests.support import runs
from tests.support.programs import ROOT


def test_a_job_that_fails_or_hangs_stops_no_other():
    stop, said, rounds = threading.Event(), [], {"refused": 0, "crashes": 0}

    def failing(name, error):
        def work():
            rounds[name] += 1
            if min(rounds.values()) > 3:
                stop.set()
            raise error.with_traceback(None)

        return Job(name, 0.01, work)

    hangs = Job("hangs", 0.01, lambda: stop.wait() and [])
    repeat(
        [hangs, failing("refused", HelmError("no", "ask")), failing("crashes", KeyError(1))],
        stop,
        said.append,
    )
    crash, refusal = sorted(said)
    assert refusal == "refused: no (ask)"
    assert "KeyError" in crash


def started_as_the_service_would(argv, environ):
    with only_server():
        return subprocess.run(argv, env=environ, capture_output=True, text=True, timeout=120).stderr


def test_the_unit_starts_serve_on_this_state_folder_and_holds_no_secret(monkeypatch, tmp_path):
    monkeypatch.setenv("HELMCTL_HOME", str(tmp_path / "100% my state"))
    monkeypatch.setenv("GITEA_TOKEN", token := secrets.token_hex(20))
    written = installed.install_service("systemd", ["--interval=5"])
    text = written.path.read_text()
    assert token not in text
    assert "GITEA_TOKEN" in written.secrets
    assert "KillMode=process" in text and "--no-link" in text
    values = [line.replace("%%", "%").partition("=") for line in text.splitlines()]
    [argv] = [shlex.split(value) for key, _, value in values if key == "ExecStart"]
    environ = dict(shlex.split(value)[0].split("=", 1) for key, _, value in values if key == "Environment")
    assert f"already running for {tmp_path}/100% my state" in started_as_the_service_would(argv, environ)
    written.path.write_text("mine")
    with pytest.raises(HelmError, match="Helm did not write it"):
        installed.install_service("systemd", [])


def test_the_launchd_file_of_a_plugin_starts_a_copy_with_the_secrets_file(monkeypatch, tmp_path):
    monkeypatch.setattr(installed.importlib.metadata, "distributions", lambda name: [])
    written = installed.install_service("launchd", [])
    job = plistlib.loads(written.path.read_bytes())
    assert f"{os.environ['HELMCTL_HOME']}/installed/helm_tools/__main__.py" in job["ProgramArguments"]
    written.secrets_file.parent.mkdir(parents=True)
    written.secrets_file.write_text(f"HELMCTL_HOME={tmp_path}\n")
    monkeypatch.setenv("HELMCTL_HOME", str(tmp_path))
    said = started_as_the_service_would(job["ProgramArguments"], job["EnvironmentVariables"])
    assert f"already running for {tmp_path}" in said


def test_skills_for_other_agents():
    files = [Path(name) for name in call("skills", "install")]
    assert call("skills", "install") == list(map(str, files))
    names = {file.parent.name for file in files}
    for file in files:
        front, text = read_prompt(file)
        assert file.parent.parent == Path.home() / ".agents/skills"
        assert (set(front), front["name"]) == ({"name", "description"}, file.parent.name)
        assert set(re.findall(r"`(helm[-:]\w+)`", text)) <= names
    files[0].write_text("mine")
    with pytest.raises(HelmError, match="Helm did not write it"):
        call("skills", "install")
    files[0].unlink()
    assert len(call("skills", "remove")) == 3
    assert not any(file.exists() for file in files)


def test_the_setup_skills_policy_is_valid():
    example = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "skills/setup/SKILL.md").read_text())[1]
    runs.set_policy(**yaml.safe_load(example))
    assert load_policy().watch[0].label == "helm"
