import os
import subprocess
import sys

import psutil
import pytest

from helm_tools.shared import process
from helm_tools.shared.errors import HelmError
from tests.support.runs import until

# Plain, in a session of its own, orphaned, both, and both with no variables.
FIVE = """
record='echo $$ >> pids; exec sleep 600'
sh -c "$record" &
setsid sh -c "$record" &
(sh -c "$record" &)
(setsid sh -c "$record" &)
(env -i setsid sh -c "$record" &)
wait
"""


def the_five(folder):
    until(lambda: (folder / "pids").exists() and len((folder / "pids").read_text().split()) == 5)
    return [psutil.Process(int(pid)) for pid in (folder / "pids").read_text().split()]


def test_ending_a_tree_ends_every_kind_of_descendant(tmp_path):
    with process.Tree(["sh", "-c", FIVE], cwd=tmp_path, env=os.environ) as tree:
        five = the_five(tmp_path)

    assert tree.leftovers == 5
    until(lambda: not any(each.is_running() and each.status() != "zombie" for each in five))


def test_a_tree_ends_when_its_owner_is_killed(tmp_path):
    code = "import os, sys; from helm_tools.shared.process import Tree; "
    code += "tree = Tree(['sh', '-c', sys.argv[1]], cwd='.', env=os.environ); input()"
    with subprocess.Popen([sys.executable, "-c", code, FIVE], cwd=tmp_path, stdin=subprocess.PIPE) as owner:
        five = the_five(tmp_path)
        owner.kill()

    assert until(lambda: not any(each.is_running() and each.status() != "zombie" for each in five))


@pytest.mark.parametrize(
    ("argv", "code"), [(["sleep", "600"], "timeout"), (["no-such-program"], "no_program")]
)
def test_a_short_program_that_hangs_or_is_missing_is_a_clear_error(argv, code):
    with pytest.raises(HelmError) as raised:
        process.run(argv, env=os.environ, timeout=0.2)
    assert raised.value.code == code
    assert argv[0] in raised.value.message
