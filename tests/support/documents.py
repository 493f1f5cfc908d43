"""A small valid packet, a way to see every fault of an input, and makers of odd input."""

import pytest
from hypothesis import strategies as st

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


def jumbles(pieces):
    """Texts made of these pieces, which reach further into a parser than random characters do."""
    return st.lists(st.sampled_from(pieces)).map("".join)


def json_values(keys):
    """Any JSON whose objects have keys from these."""
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800")
    return st.recursive(
        leaves, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(keys), inner), max_leaves=8
    )
