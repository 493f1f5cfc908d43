"""Splits a byte stream into lines."""


class Lines:
    """A line that is too long to be meant is dropped."""

    LONGEST = 64 * 2**20

    def __init__(self) -> None:
        self._pending = bytearray()
        self._dropping = False

    def feed(self, chunk: bytes) -> list[bytes]:
        *ended, rest = chunk.split(b"\n")
        if ended:
            ended[0] = b"" if self._dropping else bytes(self._pending) + ended[0]
            self._pending, self._dropping = bytearray(), False
        self._pending += rest
        if len(self._pending) > self.LONGEST:
            self._pending, self._dropping = bytearray(), True
        return [line for line in ended if line]
