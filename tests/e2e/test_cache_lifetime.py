"""The lifetime that brake sets reaches the real Claude Code's requests."""

import re

from support.pauses import work


def lifetimes(outcome):
    """Whether the requests of the main agent, and of subagents, asked for an hour."""
    asked = {True: set(), False: set()}
    for request in outcome.requests:
        if b'"cache_control"' in request.raw:
            asked[request.agent == "main"].add(bool(re.search(rb'"ttl":\s*"1h"', request.raw)))
    return asked[True], asked[False]


def test_each_setting_reaches_its_own_agents_until_off(rig, machine):
    main = machine.transcript()
    work(main, "5m", 10)
    rig.brake("suggest", "--apply")
    assert lifetimes(rig.run("three-subagents")) == ({True}, {False})

    rig.brake("off", "--user")
    other = machine.home / "other"
    (other / ".git").mkdir(parents=True)
    work(machine.transcript(project=other).subagent("a1"), "5m", 10)
    rig.brake("suggest", "--project", other, "--apply")
    assert lifetimes(rig.run("three-subagents", cwd=other)) == ({False}, {True})
