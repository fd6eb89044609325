"""Fixed seeds keep every promise, replay exactly, and find each fault that is put back."""

import pytest

from rig.harness import Rig, find_claude
from simulator import faults, real_cli, scenario
from simulator.checks import Violation

SEEDS = range(800)
ONCE_FAILED = {
    123: "an error in a warning refused a request, which was then charged",
    351: "under `strict`, an error let a compaction through",
    804: "a compaction was priced by the model that the session began with",
    2384: "the model ended a session with no hook after Esc",
    6704: "the model renewed no hold over several short attempts",
    8488: "a killed process's request was charged without what Claude Code adds unseen",
    8869: "the model took its own Esc for a crash of brake's",
    12865: "the model took a request that a kill ended to be known as free",
    13107: "an attempt that the server refused was charged, when an error refused its retry",
    14715: "the model dropped a project's period that was higher than the system's",
    16063: "results that Esc kept from being sent were forgotten at the next prompt",
}
FINDS = {
    "two-limits-undo-a-stop": (0, "undelivered"),
    "a-vanished-config-stops-binding": (2219, "crossed"),
    "a-pdf-counts-as-one-image": (2944, "crossed"),
    "dense-text-counts-as-prose": (2149, "crossed"),
    "speed-is-that-of-the-last-request": (13, "crossed"),
    "uncapped-output-is-not-reserved": (107, "crossed"),
    "a-summary-is-not-reserved": (2608, "crossed"),
    "shares-reserve-for-no-miss": (1478, "crossed"),
    "a-broken-attempt-is-forgotten": (5, "undercounted"),
    "a-hold-lapses-in-mid-answer": (112, "unreserved"),
    "everything-is-refused": (1, "refused what fits"),
    "a-hold-outlives-its-turn": (27, "outlived"),
}


def failures(simulated, scenarios):
    found = {}
    for each in scenarios:
        try:
            simulated.run(each)
        except Violation as violation:
            found[each.seed] = str(violation)
    return found


@pytest.mark.parametrize("first", SEEDS[::100])
def test_seeds_that_start_near_a_limit(simulated, first):
    assert not failures(simulated, map(scenario.short, range(first, first + 100)))


def test_whole_sessions(simulated):
    assert not failures(simulated, map(scenario.whole, range(16)))


@pytest.mark.parametrize("seed", ONCE_FAILED)
def test_a_seed_that_once_failed(simulated, seed):
    simulated.run(scenario.short(seed))


def test_a_seed_replays_exactly(simulated):
    stories = [], []
    for story in stories:
        for seed in range(20):
            simulated.run(scenario.short(seed), story.append)
    assert len(stories[0]) > 200
    assert stories[0] == stories[1]


@pytest.mark.parametrize("fault", faults.FAULTS)
def test_a_fault_that_is_put_back_is_found(simulated, fault):
    seed, promise = FINDS[fault]
    simulated.run(scenario.short(seed))
    with faults.put_back(fault), pytest.raises(Violation) as found:
        simulated.run(scenario.short(seed))
    assert found.value.promise == promise


@pytest.mark.e2e
@pytest.mark.skipif(not find_claude(), reason="needs the CLI in claude-agent-sdk")
def test_the_real_cli_stays_under_the_ceilings(machine):
    rig = Rig(machine)
    try:
        real_cli.install(rig)
        for seed in (1, 0):  # The last is under the guard.
            assert real_cli.play(scenario.whole(seed), rig) > 2.5
    finally:
        rig.close()
