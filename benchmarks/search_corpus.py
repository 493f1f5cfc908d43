"""Generates transcripts in Claude Code's format, the same for the same seed."""

import json
import random
import string
import uuid
from datetime import UTC, datetime
from itertools import accumulate

VOCABULARY = 100_000
PROJECTS = 20
RARE = "quokkaflange"
PHRASE = "connection refused by upstream"
COMMON = "error"


class Corpus:
    """Words follow Zipf's law, and each line of a tool's output has a hash that occurs nowhere else."""

    def __init__(self, seed=0):
        self.random = random.Random(seed)
        letters = string.ascii_lowercase
        self.words = [
            "".join(self.random.choices(letters, k=self.random.randint(2, 10))) for _ in range(VOCABULARY)
        ]
        for rank, word in zip((60, 900, 4000, 12, 2500), (COMMON, *PHRASE.split()), strict=True):
            self.words[rank] = word
        self.weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
        self.clock = datetime(2026, 1, 1, tzinfo=UTC).timestamp()

    def fill(self, folder, sessions, size):
        for number in range(sessions):
            cwd, session = f"/projects/p{number % PROJECTS}", self._id()
            path = folder / cwd.replace("/", "-") / f"{session}.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w") as file:
                if number % 100 == 0:
                    file.write(self.line(session, cwd, "user", f"what is {RARE}?"))
                if number % 20 == 0:
                    file.write(self.line(session, cwd, "user", f"it says {PHRASE}"))
                while file.tell() < size // sessions:
                    file.write(self._turn(session, cwd))
        return path

    def line(self, session, cwd, kind, content, **more):
        self.clock += 5
        record = {
            "parentUuid": self._id(),
            "type": kind,
            "message": {"role": kind, "content": content},
            "uuid": self._id(),
            "timestamp": datetime.fromtimestamp(self.clock, UTC).isoformat(),
            "cwd": cwd,
            "sessionId": session,
            "gitBranch": "main",
        }
        return json.dumps(record | more) + "\n"

    def _turn(self, session, cwd):
        """As in the real ones, a tool's output is stored twice."""
        count = int(self.random.expovariate(1 / 25)) + 1
        output = "\n".join(f"{self.random.getrandbits(28):07x} {self._prose(14)}" for _ in range(count))
        call = {"type": "tool_use", "name": "Bash", "input": {"command": self._prose(12)}}
        result = {"type": "tool_result", "content": output}
        return (
            self.line(session, cwd, "assistant", [{"type": "text", "text": self._prose(60)}])
            + self.line(session, cwd, "assistant", [call])
            + self.line(session, cwd, "user", [result], toolUseResult={"stdout": output})
        )

    def _prose(self, count):
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=count))

    def _id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128)))
