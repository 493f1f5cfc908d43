"""The two faults of a forge that a caller treats differently from any other error."""

import time

from helm_tools.shared.errors import HelmError
from helm_tools.shared.stops import Stop


class ForgeUnavailable(HelmError):
    """Trouble that passes. A write may have taken effect: make the same call again at `retry_at`."""

    def __init__(self, message: str, wait_seconds: float = 5) -> None:
        super().__init__(message, "try again shortly", code="forge_unavailable")
        self.retry_at = time.time() + wait_seconds


class PushRejected(HelmError):
    """The branch holds a commit that the pushed one lacks."""

    def __init__(self, branch: str) -> None:
        super().__init__(
            f'origin\'s branch "{branch}" holds a commit that Helm does not have',
            "merge it into the work, then push again",
            code=Stop.PUSH_REJECTED,
        )
