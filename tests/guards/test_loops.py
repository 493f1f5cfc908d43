from helm_tools.guards.loops import GIVE_UP_AT, WARN_AT, LoopDetector


def fail(detector, number=0):
    return detector.note("Bash", {"command": "make", "description": f"Try {number}"}, failed=True)


def test_the_same_failure_earns_a_warning_and_then_a_stop():
    detector = LoopDetector()
    loops = [fail(detector, number) for number in range(GIVE_UP_AT)]
    assert not any(loops[: WARN_AT - 1])
    assert [loop.give_up for loop in loops[WARN_AT - 1 :]] == [False] * (GIVE_UP_AT - WARN_AT) + [True]
    assert f"`make` has failed {GIVE_UP_AT} times" in loops[-1].message


def test_trying_again_after_each_edit_is_no_loop():
    detector = LoopDetector()
    for number in range(30):
        assert fail(detector) is None
        detector.note("Edit", {"new_string": str(number)}, failed=False)


def test_reading_and_sleeping_in_between_hide_no_loop():
    detector = LoopDetector()
    for number in range(GIVE_UP_AT):
        detector.note("Bash", {"command": "sleep 5"}, failed=False)
        detector.note("Read", {"file_path": str(number)}, failed=False)
        loop = fail(detector)
    assert loop.give_up


def test_a_call_that_sometimes_works_is_no_loop():
    detector = LoopDetector()
    for _ in range(30):
        assert fail(detector) is None
        detector.note("Bash", {"command": "make"}, failed=False)
