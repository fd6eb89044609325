"""Keeping our files out of version control, except a config that is meant to be there."""

import os

from brake.base import paths
from brake.base.files import read_bytes, write_atomic
from brake.base.repository import is_tracked, stray_link
from brake.claude.settings import repository_root

_FOLDER = [b".brake/"]
_ALL_BUT_CONFIG = [b".brake/*", b"!.brake/config.json"]
_SETTINGS = b".claude/settings.local.json"


def ignore_our_files(root: str) -> None:
    path = os.path.join(root, ".gitignore")
    if not repository_root(root) or stray_link(root, path):
        return
    existed = os.path.exists(path)
    text = read_bytes(path) if existed else b""
    present = set(map(_bare, text.removeprefix(b"\xef\xbb\xbf").splitlines()))
    lines = _FOLDER
    if present.isdisjoint(map(_bare, _FOLDER)) and (
        present & set(_ALL_BUT_CONFIG) or is_tracked(root, paths.project_config(root))
    ):
        # A line that follows the exception would undo it.
        lines = _ALL_BUT_CONFIG
        present -= set() if lines[0] in present else {lines[1]}
    missing = [line for line in (*lines, _SETTINGS) if _bare(line) not in present]
    if not missing:
        return
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    if text and not text.endswith(b"\n"):
        text += newline
    write_atomic(path, text + b"".join(line + newline for line in missing))
    if not existed:
        # Unlike our other files, this one is the whole project's.
        os.chmod(path, os.stat(root).st_mode & 0o666)


def _bare(line: bytes) -> bytes:
    return line.strip().strip(b"/").replace(b"!/", b"!")
