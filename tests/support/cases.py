"""Transcripts with known totals."""

import json
import shutil
from pathlib import Path

import pytest

from support.places import REPOSITORY, SHARED, needs_shared

CASES = REPOSITORY / "tests" / "cases"

EVERY_CASE = [
    *(pytest.param(path.parent, id=path.parent.name) for path in sorted(CASES.glob("*/*/*.json"))),
    *(
        pytest.param(SHARED / "accounting" / "real" / name, id=f"real-{name}", marks=needs_shared)
        for name in ("compacted-session", "three-subagents")
    ),
]


def lay_out(case: Path, projects: Path) -> dict:
    """Copy a case's transcripts to `projects`, and return the figures that they should give."""
    shutil.copytree(case / "projects", projects, copy_function=shutil.copyfile)
    if case.name == "encodings":
        (path,) = projects.glob("*/*.jsonl")
        path.write_bytes(path.read_bytes().replace(b"<1.1 MB of text>", b"0123456789 " * 100_000))
        assert path.stat().st_size > 1_100_000
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    if case.name == "interrupted":
        expected["total_cost_usd"] = expected["assistant_rows"]["cost_usd"]
    return expected
