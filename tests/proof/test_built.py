"""Set-up that builds runs once, unless its inputs changed."""

import pytest

from helm_tools.proof.checkout import Reads
from tests.support.shop import cells

CHECK = '. "$1"/shop.sh\n[ "$(price 3 1)" = 2 ] || exit 1\n'
SHOP = {"shop.sh": "price() { echo $(($1 - $2)); }\n", "check.sh": CHECK, ".gitignore": "build/\n"}
FIX = {
    "shop.sh": "price() { echo $(($1 > $2 ? $1 - $2 : 0)); }\n",
    "check.sh": CHECK + '[ "$(price 1 5)" = 0 ]\n',
}


@pytest.fixture
def counted(prove, tmp_path):
    def run(setup, command, **fields):
        proof = prove(SHOP, FIX, command, setup_command=f"echo >>{tmp_path}/setups; {setup}", **fields)
        assert (proof.clean, proof.evidence) == (True, "red_to_green")
        return len((tmp_path / "setups").read_text()), len(cells(proof))

    return run


@pytest.mark.parametrize(
    ("setup", "check"),
    [
        ("git describe --always --dirty >_version.py", "[ -s _version.py ]"),
        ("mkdir build empty; echo 1 >build/n", "[ -d empty ] && [ $(cat build/n) = 1 ] && echo 2 >build/n"),
    ],
)
def test_what_does_not_come_from_the_change_is_built_once(counted, setup, check):
    assert counted(setup, f"{check} && sh check.sh .", lint_commands=("true",)) == (1, 5)


@pytest.mark.parametrize(
    ("build", "setups"),
    [
        ("{ echo; cat shop.sh; } >build/all; ln -s all build/shop.sh", 3),
        ("ln shop.sh build/shop.sh", 3),
        ("git archive HEAD | tar -x -C build", 4),
    ],
)
def test_a_build_is_never_stale(counted, build, setups):
    assert counted(f"mkdir build; {build}", "sh check.sh build") == (setups, 4)


def test_where_reads_are_not_recorded_only_the_same_tree_shares_a_build(counted, monkeypatch):
    monkeypatch.setattr(Reads, "used", lambda _: None)
    assert counted("mkdir build; echo >build/n", "sh check.sh .", lint_commands=("true", ":")) == (5, 6)
