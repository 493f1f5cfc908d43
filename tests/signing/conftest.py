import pytest

from helm_tools.signing.keys import Signers
from tests.support.keys import allowing, new_key


@pytest.fixture
def key():
    return new_key()


@pytest.fixture
def signers(key):
    return Signers.read(str(allowing(key)))
