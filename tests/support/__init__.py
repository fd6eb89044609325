"""Helpers that tests share."""

import sys
from pathlib import Path

# The benchmarks and stress scripts use them too, and run without pytest and its `pythonpath`.
sys.path.append(str(Path(__file__).resolve().parents[2] / "python"))
