from stress.concurrency import SESSIONS, refusals, stress


def test_hooks_at_once_count_exactly_and_meet_no_lock_error(machine):
    result = stress(machine, calls=96, at_once=16)
    assert (result["calls"], result["wrong_totals"], result["complaints"]) == (96, [], [])


def test_refusals_at_once_never_find_the_ledger_locked(machine):
    result = refusals(machine, calls=256, at_once=64)
    assert result == {"refused": 256, "receipts": SESSIONS, "complaints": []}
