"""A project_dir inside a checkout."""

import pytest

from helm_tools.draft.commands import rooted
from helm_tools.packet.load import packet_from
from helm_tools.shared.errors import BadInput
from tests.support import repos, runs

FILES = {"my web/package.json": "{}", "src/cart.py": "", "tool/test.sh": ""}


def packet_in(checkout, folder, **fields):
    return rooted(packet_from(runs.packet(checkout / folder, **fields), "the test"), "main")


def test_a_command_runs_where_the_person_would_run_it(tmp_path):
    checkout = repos.new_repo(tmp_path / "shop", FILES)
    for folder, given, run in [
        (".", "npm test", "npm test"),
        ("my web", "npm test", "cd 'my web' && npm test"),
        ("my web", "npm test --prefix 'my web'", "npm test --prefix 'my web'"),
        ("my web", "none", "none"),
        ("tool", "sh ./test.sh", "cd tool && sh ./test.sh"),
        ("src", "pytest", "pytest"),
    ]:
        assert packet_in(checkout, folder, test_command=given).test_command == run
    packet = packet_in(checkout, "my web", setup_command="npm ci")
    assert packet.setup_command == "cd 'my web' && npm ci"
    assert "`my web/`" in packet.context[-1]


def test_a_folder_that_the_enclosing_repository_does_not_hold_is_refused(tmp_path):
    checkout = repos.new_repo(tmp_path / "dotfiles", FILES)
    repos.write(checkout, {"new/cart.py": ""})
    with pytest.raises(BadInput, match="has no file in it"):
        packet_in(checkout, "new")
