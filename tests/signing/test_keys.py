"""With the real ssh-keygen and ssh-agent."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from helm_tools.policy.load import load_policy
from helm_tools.sandbox.mounts import private_paths
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.signing import keys
from helm_tools.store import runs as stored
from tests.support import repos, runs
from tests.support.keys import allowing, new_key
from tests.support.programs import helmctl


@pytest.fixture
def agent(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{short}/agent")
        with subprocess.Popen(["ssh-agent", "-D", "-a", f"{short}/agent"], stdout=subprocess.PIPE) as process:
            runs.until(Path(short, "agent").exists)
            yield
            process.terminate()


def refusal(key):
    with pytest.raises(HelmError) as caught:
        keys.check(str(key))
    assert caught.value.code == "signing"
    return f"{caught.value.message}; {caught.value.next_step}"


def test_a_key_that_cannot_sign_says_why(key, tmp_path):
    assert "there is no file" in refusal(tmp_path / "missing") and "there is no file" in refusal(tmp_path)
    assert "name an OpenSSH private key" in refusal(allowing(key))
    key.chmod(0o644)
    assert "chmod 600" in refusal(key)
    key.unlink()
    assert "no SSH agent holds its private half" in refusal(key.with_suffix(".pub"))


@pytest.mark.parametrize("with_pub", [True, False])
@pytest.mark.parametrize(
    ("saved", "fact"),
    [
        (lambda text: text.replace("\n", "\r\n").encode(), "Windows line endings"),
        (lambda text: text.encode("utf-8-sig"), "starts with a byte order mark"),
        (lambda text: text.encode("utf-16"), "starts with a byte order mark"),
        (lambda text: text.rstrip().encode(), "lacks its last newline"),
    ],
    ids=["crlf", "bom", "utf-16", "pasted"],
)
def test_a_key_that_was_saved_badly_says_how(key, saved, fact, with_pub):
    key.write_bytes(saved(key.read_text()))
    if not with_pub:
        key.with_suffix(".pub").unlink()
    assert fact in refusal(key)


def test_a_command_to_copy_quotes_the_path():
    key = new_key("my key")
    key.chmod(0o644)
    assert f"chmod 600 '{key}'" in refusal(key)
    key.unlink()
    assert f"-f '{key}'" in refusal(key)
    assert f"ssh-add '{key}'" in refusal(f"{key}.pub")


def test_a_passphrase_is_never_asked_for_and_the_agent_signs(agent, tmp_path, monkeypatch):
    key, asked = new_key(passphrase="open sesame"), tmp_path / "asked"
    repos.script(tmp_path / "askpass", f"touch '{asked}'; echo open sesame")
    monkeypatch.setenv("SSH_ASKPASS", str(tmp_path / "askpass"))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    assert f"has a passphrase, and no SSH agent holds it; run `ssh-add {key}`" in refusal(key)
    assert not asked.exists()

    subprocess.run(["ssh-add", "-q", key], check=True)
    signers = keys.Signers.read(str(allowing(key)))
    assert signers.signer_of(b"so", keys.sign(str(key), b"so")) == "me@example.org"
    key.unlink()
    assert signers.signer_of(b"so", keys.sign(f"{key}.pub", b"so")) == "me@example.org"


def test_an_agent_that_waits_for_a_touch_is_given_up_on(key, tmp_path, monkeypatch):
    repos.script(tmp_path / "ssh-keygen", "exec sleep 60")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(keys, "PATIENCE_SECONDS", 0.1)
    assert "no touch and no confirmation" in refusal(key)


def test_a_run_with_a_bad_key_does_not_start(tmp_path):
    runs.set_policy(sign={"key": "~/.ssh/gone"})
    [error] = runs.run(runs.project(tmp_path), code=1)["errors"]
    assert (error["code"], error["message"]) == (
        "signing",
        f"sign.key: there is no file {Path.home()}/.ssh/gone",
    )
    assert stored.newest() == []


def test_the_sandbox_hides_the_private_half(key):
    runs.set_policy(sign={"key": "~/.ssh/helm.pub"})
    assert key in private_paths(load_policy(), {})


@pytest.mark.parametrize(
    ("line", "encoding", "signer"),
    [
        ("# ours\r\n\r\nme@example.org {key}\r\n", "utf-8-sig", "me@example.org"),
        ("me@example.org {key}", "utf-16", "me@example.org"),
        ('*@example.org namespaces="git,helm" {key}', "utf-8", "*@example.org"),
        ("ann,bo {key}", "utf-8", "ann"),
        ('me namespaces="git" {key}', "utf-8", None),
        ('me valid-before="20200101" {key}', "utf-8", None),
    ],
)
def test_a_list_of_signers_is_read_as_openssh_reads_it(key, tmp_path, line, encoding, signer):
    text = line.format(key=key.with_suffix(".pub").read_text().strip())
    (tmp_path / "signers").write_bytes(text.encode(encoding))
    signers, signature = keys.Signers.read(str(tmp_path / "signers")), keys.sign(str(key), b"so")
    if signer:
        assert signers.signer_of(b"so", signature) == signer
    else:
        with pytest.raises(keys.Refused, match="does not allow"):
            signers.signer_of(b"so", signature)


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ('me namespaces="git" {key}', 'line 2 has that key, but with namespaces="git", .* "helm"'),
        ("{key}", "line 2 has that key, but no name before it"),
        ("# me {key}", "does not allow"),
    ],
)
def test_a_key_that_is_listed_in_vain_is_pointed_at(key, line, ending):
    text = allowing(new_key("other")).read_text() + line.format(key=key.with_suffix(".pub").read_text())
    with pytest.raises(keys.Refused, match=f"{ending}$"):
        keys.Signers("signers", text).signer_of(b"so", keys.sign(str(key), b"so"))


def test_a_file_that_lists_no_signer_is_bad_input(key, tmp_path):
    (tmp_path / "empty").write_text("# nobody\n")
    for file, fact in {
        key: "is a key",
        f"{key}.pub": "is a key",
        tmp_path / "empty": "lists no signer",
    }.items():
        with pytest.raises(BadInput, match=fact):
            keys.Signers.read(str(file))
    done = helmctl("audit", "verify", "--commit", "HEAD")
    assert (done.returncode, "--signers FILE is missing" in done.stderr) == (2, True)
