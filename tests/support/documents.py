"""A small valid packet, and a way to see every fault of an input."""

import pytest

from helm_tools.shared.errors import BadInputs

PACKET = """\
task: Reject emails without a domain in the café form
project_dir: /srv/shop
success_criteria: ["a@ is refused"]
constraints: []
branch_name: validate-email
test_command: python -m pytest -q
pr_target: main
"""


def faults(load, *args):
    """Each as "message | next step"."""
    with pytest.raises(BadInputs) as caught:
        load(*args)
    return [f"{error.message} | {error.next_step}" for error in caught.value.errors]
