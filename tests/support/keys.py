"""Real SSH keys."""

import subprocess
from pathlib import Path


def new_key(name="helm", passphrase=""):
    """The private key's path, in the scratch home."""
    key = Path.home() / ".ssh" / name
    key.parent.mkdir(exist_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-C", name, "-f", key], check=True)
    return key


def allowing(key, principal="me@example.org"):
    """The path of an allowed-signers file."""
    file = key.with_name(f"{key.name}.signers")
    file.write_text(f"{principal} {key.with_suffix('.pub').read_text()}")
    return file
