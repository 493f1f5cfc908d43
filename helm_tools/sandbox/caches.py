"""Package caches for confined commands, which cannot write to the user's own."""

import hashlib
import os
from pathlib import Path

from helm_tools.languages import LANGUAGES
from helm_tools.shared.paths import state_subdir


def shared_cache(common_dir: Path, checkout: Path) -> Path:
    """One for all runs of a repository, by the checkout's name: what agents write never reaches a proof."""
    return state_subdir("caches", hashlib.sha256(os.fsencode(common_dir)).hexdigest()[:12], checkout.name)


def pointing_at(cache: Path) -> dict[str, str]:
    return {name: str(cache / folder) for language in LANGUAGES for name, folder in language.caches.items()}
