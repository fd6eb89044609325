"""Measure brake against its speed and memory targets, and print the result as Markdown."""

import argparse
import os
import platform
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from bench import round_trip
from bench.data import WORK
from bench.measure import median_times
from bench.peers import VERSIONS
from bench.rows import ROWS, WORKLOADS, Row
from bench.workloads import Workshop
from support.places import REPOSITORY

GROUPS = list(dict.fromkeys(row.group for row in ROWS))


def main() -> None:
    parser = argparse.ArgumentParser(prog="build/bench.py", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="groups of rows")
    parser.add_argument("--rounds", type=int, default=300, help="runs of each quick workload")
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "dist" / "brake")
    parser.add_argument("--last-release", type=Path, help="its binary")
    parser.add_argument("--keep", action="store_true", help="keep the homes, for profiling")
    options = parser.parse_args()
    rows = [row for row in ROWS if row.group in options.only]
    names = dict.fromkeys(name for row in rows for name in (row.work, row.against) if name)

    binaries = options.binary.resolve(), options.last_release and options.last_release.resolve()
    homes = WORK / "homes"
    shutil.rmtree(homes, ignore_errors=True)
    with ExitStack() as cleanup:
        if not options.keep:
            cleanup.callback(shutil.rmtree, homes, ignore_errors=True)
        shop = Workshop(*binaries, homes, cleanup)
        workloads = {name: WORKLOADS[name](shop) for name in names if name in WORKLOADS}
        print(f"Timing {len(workloads)} workloads", file=sys.stderr)
        times = median_times(workloads, max(1, options.rounds))
        if round_trip.STEP in names:
            times |= round_trip.cli_times(*binaries, homes, max(1, options.rounds // 50))
        peaks = {row.work: workloads[row.work].megabytes() for row in rows if row.megabytes}
        idle = {row.work: workloads[row.work].idle_milliseconds() for row in rows if row.idles}

    print(_about_this_run(), end="\n\n")
    print("| Work | Against | Result | Target | Met |\n|---|---|---:|---:|---|")
    for row in rows:
        print("|", " | ".join(_cells(row, times, peaks, idle)), "|")


def _cells(
    row: Row, times: dict[str, float], peaks: dict[str, float], idle: dict[str, float]
) -> list[str]:
    if row.megabytes:
        peak = peaks[row.work]
        cells = [row.work, "memory", f"{peak:.0f} MB", f"under {row.megabytes} MB"]
        met = peak < row.megabytes
    elif row.idles:
        cells = [row.work, "processor time in 10 s of rest", f"{idle[row.work]:.1f} ms", "none"]
        met = idle[row.work] < 0.05
    else:
        cells = [f"{name}: {times[name]:,.1f} ms" for name in (row.work, row.against)]
        ratio = times[row.work] / times[row.against]
        if not (row.faster or row.at_most):
            return [*cells, f"{ratio:.2f}x", "", ""]
        if row.faster:
            cells += [f"{1 / ratio:.1f}x faster", f"at least {row.faster}x"]
            met = 1 / ratio >= row.faster
        else:
            cells += [f"{ratio:.2f}x", f"at most {row.at_most}x"]
            met = ratio <= row.at_most
    return [*cells, "yes" if met else "**no**"]


def _about_this_run() -> str:
    peers = ", ".join(f"{name} {version}" for name, version in VERSIONS.items())
    system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return f"{system}; Python {platform.python_version()}, {peers}."


if __name__ == "__main__":
    main()
