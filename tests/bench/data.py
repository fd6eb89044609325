"""Generated histories, kept between runs."""

import json
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench.synthetic import write_history
from support.places import REPOSITORY

WORK = REPOSITORY / "target" / "bench"
# Older data would fall out of the current day and hour, which some limits sum.
_FRESH_SECONDS = 6 * 3600

SHAPES = {
    "1 MB": {"megabytes": 1, "subagents": 2, "days": 0.1},
    "100 MB": {"megabytes": 100, "subagents": 2},
    "1 GB": {"megabytes": 1000, "subagents": 2, "days": 7},
    "200 subagents": {"megabytes": 20, "subagents": 200, "days": 0.2},
    "a year": {"megabytes": 400, "sessions": 1500, "subagents": 1, "days": 365},
    "15,000 sessions": {"megabytes": 500, "sessions": 15_000, "days": 365},
    "1 GB of sessions": {"megabytes": 1000, "sessions": 200, "subagents": 3, "days": 30},
}


@dataclass
class History:
    projects: Path
    requests: int

    def sessions(self) -> list[Path]:
        return sorted(self.projects.glob("*/*.jsonl"))


def history(name: str) -> History:
    folder = WORK / "data" / name.replace(" ", "-")
    note = folder / "history.json"
    kept = json.loads(note.read_text()) if note.exists() else {}
    if kept.get("shape") != SHAPES[name] or time.time() - kept["made"] > _FRESH_SECONDS:
        print(f"Generating {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        requests = write_history(folder / "projects", **SHAPES[name])
        kept = {"shape": SHAPES[name], "made": time.time(), "requests": requests}
        note.write_text(json.dumps(kept))
    return History(folder / "projects", kept["requests"])
