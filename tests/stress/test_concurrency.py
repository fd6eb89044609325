from stress.concurrency import stress


def test_hooks_at_once_count_exactly_and_meet_no_lock_error(machine):
    result = stress(machine, calls=96, at_once=16)
    assert (result["calls"], result["wrong_totals"], result["complaints"]) == (96, [], [])
