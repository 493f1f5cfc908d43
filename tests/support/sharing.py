"""One costly run for many small tests, whichever of xdist's processes they fall to."""

import fcntl
import functools
import inspect
import os
import pickle
import traceback

import pytest


def shared(play):
    """A fixture that the first test to ask plays out, in its own scratch home. The others get a copy.

    So it returns plain values: what was seen, and not where to look.
    """

    @functools.wraps(play)
    def fixture(request, tmp_path_factory):
        base = tmp_path_factory.getbasetemp()
        folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        kept = folder / f"{play.__module__}.{play.__name__}"
        with kept.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not kept.stat().st_size:
                try:
                    seen = play(*map(request.getfixturevalue, inspect.signature(play).parameters))
                except (Exception, pytest.fail.Exception) as error:
                    where = traceback.format_exception_only(error)[0].partition("\n")[0]
                    pickle.dump((None, f"{play.__name__} broke in {request.node.name}: {where}"), file)
                    raise
                pickle.dump((seen, ""), file)
        seen, failure = pickle.loads(kept.read_bytes())
        if failure:
            pytest.fail(failure, pytrace=False)
        return seen

    del fixture.__wrapped__  # or pytest would set up what `play` needs for every test
    return pytest.fixture(fixture)
