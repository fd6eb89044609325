"""How much of a ceiling a runaway is billed, under brake and under `--max-budget-usd`.

Drives the real Claude Code CLI with token counts of real size and prints a Markdown table.
Set BRAKE_TEST_BINARY to measure the frozen binary. Exits 1 if brake crossed a ceiling.
"""

# ruff: noqa: E402
import argparse
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from rig.harness import Rig
from support.machine import Machine

CEILINGS = ("1.50", "1.90", "2.30", "2.70", "3.10", "3.50", "4.00")
# Row: the scenario, and whether it runs in the TUI.
ROWS = {
    "One agent": ("runaway", False),
    "Three subagents": ("runaway-fanout", False),
    "Three background subagents": ("runaway-background", False),
    "One agent, interactive": ("runaway", True),
    "One agent that wraps up": ("cooperative", False),
    "Three subagents that wrap up": ("cooperative-fanout", False),
}
MOST_REQUESTS = 200  # well past the highest ceiling


def billed_share(row: str, ceiling: str, *, braked: bool) -> Decimal | None:
    """None if only the mock's request cap ended the run."""
    scenario, interactive = ROWS[row]
    with tempfile.TemporaryDirectory(prefix="ceilings-", ignore_cleanup_errors=True) as folder:
        rig = Rig(Machine(Path(folder)))
        try:
            if braked:
                rig.brake("init", "--session", ceiling)
            outcome = (rig.interact if interactive else rig.run)(
                scenario,
                lifelike=True,
                max_requests=MOST_REQUESTS,
                args=[] if braked else ["--max-budget-usd", ceiling],
            )
        finally:
            rig.close()
    return None if outcome.hit_cap else outcome.billed / Decimal(ceiling)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ceilings", nargs="*", default=CEILINGS, metavar="DOLLARS")
    parser.add_argument("--only-brake", action="store_true", help="leave out --max-budget-usd")
    given = parser.parse_args()
    print_row("Runaway", "Stopped by", *(f"${ceiling}" for ceiling in given.ceilings))
    print_row("---", "---", *("---:" for _ in given.ceilings))
    crossed = False
    for row in ROWS:
        for braked in (True,) if given.only_brake else (True, False):
            shares = [billed_share(row, ceiling, braked=braked) for ceiling in given.ceilings]
            cells = ("no stop" if share is None else f"{share:.1%}" for share in shares)
            print_row(row, "brake" if braked else "`--max-budget-usd`", *cells)
            crossed |= braked and any(share is None or share > 1 for share in shares)
    sys.exit(crossed)


if __name__ == "__main__":
    main()
