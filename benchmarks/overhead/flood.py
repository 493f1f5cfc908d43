"""Lengthens Claude Code's output by repeating one real turn, with new ids.

Usage: flood.py MEGABYTES FILE

The turn is the first that reads a file: Claude Code cannot make such a stream in a few seconds.
FILE is made when the stream is long enough.
"""

import re
import sys
from pathlib import Path

IDS = re.compile(rb'"(msg|toolu)_')


def main() -> None:
    left, turn, out = int(sys.argv[1]) * 10**6, b"", sys.stdout.buffer
    for line in sys.stdin.buffer:
        out.write(line)
        if b'"type":"assistant"' in line and b'"name":"Read"' in line:
            turn = line
        elif turn and b'"tool_result"' in line:
            while left > 0:
                left -= out.write(IDS.sub(rb'"\1_%d_' % left, turn + line))
            Path(sys.argv[2]).touch()
        out.flush()


main()
