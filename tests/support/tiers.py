"""The quick tier: with `--quick`, a test is left out at the moment when it would start a program.

So no test has to be marked, and none can be marked wrongly.
"""

import sys
import threading

import pytest

_state = {"quick": False, "in_test": False}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that start no program")


def pytest_configure(config):
    _state["quick"] = config.getoption("--quick")
    if _state["quick"]:
        sys.addaudithook(_heard)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    _state["in_test"] = True
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    _state["in_test"] = False
    return (yield)


def starts_a_program():
    """Call it ahead of a library that would not survive the exception. Another thread cannot end a test."""
    if _state["quick"] and _state["in_test"] and threading.current_thread() is threading.main_thread():
        pytest.skip("not in the quick tier: it starts a program")


def _heard(event, arguments):
    if event in ("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"):
        starts_a_program()
