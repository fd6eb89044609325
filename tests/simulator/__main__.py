"""Run seeds: `PYTHONPATH=python:tests python -m simulator 0 20000`. One seed prints its story."""

import argparse
import gc
import statistics
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from pprint import pprint
from tempfile import TemporaryDirectory

from rig.harness import Rig
from simulator import bill, faults, real_cli, scenario
from simulator.checks import Violation
from simulator.world import simulator
from support.machine import Machine


def main() -> int:
    parser = argparse.ArgumentParser(prog="simulator", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int, nargs="?", help="the seed after the last")
    parser.add_argument("--whole", action="store_true", help="whole sessions, to $5 or $25")
    parser.add_argument("--cli", action="store_true", help="whole sessions, by the real CLI")
    parser.add_argument("--fault", choices=faults.FAULTS, help="put a fault back")
    options = parser.parse_args()
    seeds = range(options.first, options.end or options.first + 1)
    is_whole = options.whole or options.cli
    found, shares = Counter(), defaultdict(list)
    with ExitStack() as stack:
        machine = stack.enter_context(_installed() if options.cli else simulator())
        if options.fault:
            stack.enter_context(faults.put_back(options.fault))
        gc.freeze()
        for seed in seeds:
            plan = scenario.whole(seed) if is_whole else scenario.short(seed)
            if not options.end:
                pprint(plan, width=100, compact=True)
            try:
                if not options.cli:
                    world = machine.run(plan, None if options.end else print)
                    billed = sum(attempt.cost for attempt in world.bill) / bill.DOLLAR
                else:
                    billed = real_cli.play(plan, machine)
                    print(f"seed {seed}: ${billed:.4f}", flush=True)
            except Violation as violation:
                found[violation.promise] += 1
                print(f"seed {seed}: {violation}"[: 300 if options.end else None], flush=True)
                continue
            if is_whole:
                usd = min(limit.usd for limit in plan.limits)
                shares[usd, plan.sessions[0].protection].append(billed / usd)
            if options.end and (seed + 1) % 1000 == 0:
                print(f"up to seed {seed}: {found.total()} failed", flush=True)
    for (usd, protection), each in sorted(shares.items()):
        median, most = statistics.median(each), max(each)
        print(f"${usd:g}, {protection}: median {median:.1%}, most {most:.1%}, of {len(each)}")
    print(f"{len(seeds)} seeds in {time.process_time():.1f} s; failed: {dict(found) or 0}")
    return bool(found)


@contextmanager
def _installed():
    with (
        TemporaryDirectory(prefix="brake-simulator-", ignore_cleanup_errors=True) as root,
        closing(Rig(Machine(Path(root)))) as rig,
    ):
        real_cli.install(rig)
        yield rig


sys.exit(main())
