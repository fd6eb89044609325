"""What brake adds in the real CLI, beside the last release."""

import json
import statistics
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from rig import scenarios
from rig.harness import Rig
from support.machine import Machine

STEP = "added to a request and its tool call, real CLI"
STEP_WITHOUT_MOD = "added without the mod"
WHOLE_RUN = "a whole `-p` run of one request"

# Claude Code writes its transcript ten times a second. Hooks alone wait for it rather than leave
# two responses uncounted, so answers that come faster than any API's would time that wait.
_ANSWER_SECONDS = {STEP: 0, STEP_WITHOUT_MOD: 0.1}
_CALLS = 40
_WARM_UP_CALLS = 5
_RUNS_A_ROUND = 4


def in_last_release(name: str) -> str:
    return f"{name}, last release"


def cli_times(binary: Path, last_release: Path, homes: Path, rounds: int) -> dict[str, float]:
    """A step is the median time from one request to the next, less that of a CLI without brake."""
    plain, rigs, kinds = Rig(Machine(homes / "cli")), {}, {}
    for brake, named in ((binary, str), (last_release, in_last_release)):
        for name in _ANSWER_SECONDS:
            rigs[named(name)] = _installed(homes / f"cli-{len(rigs)}", brake, name == STEP)
            kinds[named(name)] = name
    samples, bare = defaultdict(list), defaultdict(list)
    for _ in range(rounds):
        for kind, seconds in _ANSWER_SECONDS.items():
            bare[kind] += _gaps(plain, seconds)
        for name, rig in rigs.items():
            samples[name] += _gaps(rig, _ANSWER_SECONDS[kinds[name]])
        for named in (str, in_last_release) * _RUNS_A_ROUND:
            samples[named(WHOLE_RUN)].append(_whole_run(rigs[named(STEP)]))
    for named in (str, in_last_release):
        assert rigs[named(STEP)].receipts()[-1]["protection"] == "capped"
        receipt = rigs[named(STEP_WITHOUT_MOD)].receipts()[-1]
        assert (receipt["protection"], receipt["requests"]) == ("hooks", _CALLS + 1)
    medians = {name: statistics.median(each) for name, each in samples.items()}
    return medians | {n: medians[n] - statistics.median(bare[kind]) for n, kind in kinds.items()}


def _installed(home: Path, brake: Path, with_mod: bool) -> Rig:
    rig = Rig(Machine(home))
    done = rig.machine.run("init", "--session", 900, "--day", 900, command=[brake], env=rig.env)
    assert done.returncode == 0, done.stderr
    if not with_mod:
        path = rig.machine.project / ".claude" / "settings.local.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"enabledPlugins": {}}))
    return rig


def _gaps(rig: Rig, answer_seconds: float) -> list[float]:
    asked_at, model = [], scenarios.script(*[scenarios.bash("true")] * _CALLS)

    def timed(chat):
        asked_at.append(1000 * time.perf_counter())
        return model(chat)

    rig.run(timed, response_seconds=answer_seconds, max_requests=_CALLS + 1)
    return [later - earlier for earlier, later in pairwise(asked_at[_WARM_UP_CALLS:])]


def _whole_run(rig: Rig) -> float:
    session = rig.start("answer", response_seconds=0)
    began = time.perf_counter()
    session.process.wait()
    elapsed = time.perf_counter() - began
    assert len(session.finish().requests) == 1
    return 1000 * elapsed
