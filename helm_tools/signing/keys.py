"""Signs and verifies with `ssh-keygen`, with nobody to ask for a passphrase."""

import base64
import hashlib
import os
import re
import shlex
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from helm_tools.shared import process
from helm_tools.shared.errors import BadInput, HelmError
from helm_tools.shared.stops import Stop

NAMESPACE = "helm"  # so that a signature made for git or for a file never counts as a proof
PATIENCE_SECONDS = 20
_KEY_TYPE = r"(?:ssh|ecdsa|sk)-[\w@.-]+"
_SIGNER_LINE = re.compile(rf"^[ \t]*[^#\s].*?[ \t]{_KEY_TYPE}[ \t]+AAAA", re.MULTILINE)
_LISTED_KEY = re.compile(rf"(?P<before>[^#]*?)(?<!\S){_KEY_TYPE}[ \t]+(?P<key>AAAA\S+)")


def _keygen(*args: str, stdin: str = "") -> process.Finished:
    env = {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}
    return process.run(["ssh-keygen", "-Y", *args], env=env, stdin=stdin, timeout=PATIENCE_SECONDS)


def sign(key: str, message: bytes) -> bytes:
    """An armoured SSH signature. `key` is a private key, or the public half of one that an agent holds."""
    if not os.path.isfile(key):
        next_step = f"correct the path, or make a key: ssh-keygen -t ed25519 -f {shlex.quote(key)}"
        raise HelmError(f"sign.key: there is no file {key}", next_step, code=Stop.SIGNING)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "message")  # on standard input, it would be taken for the passphrase
        file.write_bytes(message)
        try:
            done = _keygen("sign", "-f", key, "-n", NAMESPACE, str(file))
        except HelmError as error:
            if error.code != Stop.TIMEOUT:
                raise
            fact = f"sign.key: {key} gave no signature in {PATIENCE_SECONDS} s"
            next_step = "use a key that needs no touch and no confirmation"
            raise HelmError(fact, next_step, code=Stop.SIGNING) from None
        if done.code:
            raise _cannot_sign(key, done.err)
        return Path(folder, "message.sig").read_bytes()


def _cannot_sign(key: str, said: str) -> HelmError:
    private = shlex.quote(key.removesuffix(".pub"))
    load = f"run `ssh-add {private}`, and start Helm where SSH_AUTH_SOCK names that agent"
    if "passphrase" in said:
        fact, next_step = "has a passphrase, and no SSH agent holds it", load
    elif key.endswith(".pub") and "load public key" not in said:
        fact, next_step = "is a public key, and no SSH agent holds its private half", load
    elif "are too open" in said:
        fact = "can be read by other users, so ssh-keygen refuses it"
        next_step = f"chmod 600 {shlex.quote(key)}"
    elif damage := _damage(key):
        fact = f"{damage}, so ssh-keygen cannot read it"
        next_step = "save it as UTF-8 with no byte order mark, and end every line, the last too, with LF"
    else:
        fact = f"cannot sign: {' '.join(said.split())[-300:]}"
        next_step = "name an OpenSSH private key, or the .pub file of a key in your SSH agent"
    return HelmError(f"sign.key: {key} {fact}", next_step, code=Stop.SIGNING)


def _damage(key: str) -> str:
    """What an editor or a pasted secret did to a private key. ssh-keygen says "No such file" for these."""
    try:
        saved = Path(key).read_bytes()
    except OSError:
        return ""
    if b"PRIVATE KEY-----" not in saved.replace(b"\0", b""):
        return ""
    if saved.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        return "starts with a byte order mark"
    if b"\r" in saved:
        return "has Windows line endings"
    return "" if saved.endswith(b"\n") else "lacks its last newline"


def check(key: str) -> None:
    """Raise unless the key signs now. What it signs here is no statement, and is thrown away."""
    sign(key, b"a trial")


@dataclass(frozen=True)
class Signers:
    """A file in OpenSSH's allowed-signers format."""

    name: str
    text: str

    @classmethod
    def read(cls, name: str) -> Self:
        from helm_tools.documents.read import read_prose

        text = read_prose(name)
        if not _SIGNER_LINE.search(text):
            is_key = re.search(rf"^\s*{_KEY_TYPE} |PRIVATE KEY", text, re.MULTILINE)
            fact = "is a key, and not a list of signers" if is_key else "lists no signer"
            next_step = "each line is a name and then a public key: me@example.org ssh-ed25519 AAAA..."
            raise BadInput(f"--signers: {name} {fact}", next_step)
        return cls(name, text)

    def signer_of(self, message: bytes, signature: bytes) -> str:
        """The principal whose signature it is. Raises `Refused`."""
        with tempfile.TemporaryDirectory() as folder:
            allowed, signed = Path(folder, "signers"), Path(folder, "signature")
            allowed.write_text(f"{self.text}\n", encoding="utf-8")
            signed.write_bytes(signature)
            files = ("-f", str(allowed), "-s", str(signed))
            text = message.decode(errors="surrogateescape")
            for principal in _keygen("find-principals", *files).out.splitlines():
                if _keygen("verify", *files, "-I", principal, "-n", NAMESPACE, stdin=text).code == 0:
                    return principal
            whole = _keygen("check-novalidate", "-s", str(signed), "-n", NAMESPACE, stdin=text)
        if whole.code:
            raise Refused("its signature does not fit its statement, so one of them was edited")
        fingerprint = whole.out.strip().rpartition(" ")[2]
        fact = f"it is signed by the key {fingerprint}, which {self.name} does not allow"
        raise Refused(fact + self._why_not(fingerprint))

    def _why_not(self, fingerprint: str) -> str:
        """For a key that is listed, as in a file that was written for git's own signatures."""
        for number, line in enumerate(self.text.split("\n"), 1):
            found = _LISTED_KEY.match(line)
            if found and _fingerprint(found["key"]) == fingerprint:
                if not (words := found["before"].split(maxsplit=1)):
                    return f": line {number} has that key, but no name before it"
                if options := "".join(words[1:]).strip():
                    return (
                        f": line {number} has that key, but with {options}, "
                        f'and a proof needs it to be valid now for the namespace "{NAMESPACE}"'
                    )
        return ""


def _fingerprint(public_key: str) -> str:
    with suppress(ValueError):
        digest = hashlib.sha256(base64.b64decode(public_key)).digest()
        return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"
    return ""


class Refused(Exception):
    """A signature that does not count. Its text says why."""
