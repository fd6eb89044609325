"""Finding and reading receipts."""

import os
from collections.abc import Iterator
from typing import Any

from brake._core import digest
from brake.base import paths
from brake.base.files import read_object
from brake.base.repository import stray_link


def project_folder(root: str) -> str | None:
    """None where a link would lead out of the project."""
    folder = os.path.join(root, ".brake", "receipts")
    return None if stray_link(root, folder) else folder


def state_folder(root: str) -> str:
    return paths.state("receipts", digest(root))


def read_receipts(root: str) -> list[dict[str, Any]]:
    """Oldest first, each with its `path`."""
    return list(newest_first(root))[::-1]


def newest_first(root: str) -> Iterator[dict[str, Any]]:
    files = []
    for folder in filter(os.path.isdir, [project_folder(root) or "", state_folder(root)]):
        with os.scandir(folder) as entries:
            receipts = [e for e in entries if e.name.endswith(".json") and e.is_file()]
            files += [(entry.stat().st_mtime_ns, entry.path) for entry in receipts]
    # A session that spans `init` or `off` leaves a file of one name in both folders.
    latest = {os.path.basename(path): (written, path) for written, path in sorted(files)}
    for _, path in sorted(latest.values(), reverse=True):
        receipt = read_object(path)
        if "session_id" in receipt and "total_cost_usd" in receipt:
            yield receipt | {"path": path}
