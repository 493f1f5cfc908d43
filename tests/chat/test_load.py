import json
import subprocess
import sys

from tests.support.programs import ROOT


def test_kills_of_writers_and_of_the_reader_lose_and_reorder_nothing():
    argv = [sys.executable, ROOT / "benchmarks/chat_load.py", "--writers", "4", "--messages", "400"]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=250)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout)
    assert (result["messages"], result["lost"], result["in_order"]) == (400, 0, True)
    assert result["writers_killed"] >= 4 and result["readers_killed"] >= 1
