"""Also runs as a file, from a plugin's folder, where only Helm's dependencies are installed."""

import os
import sys

if not __package__ and (home := os.path.dirname(os.path.dirname(os.path.realpath(__file__)))) not in sys.path:
    sys.path.insert(0, home)

from helm_tools.cli.main import main

main()
