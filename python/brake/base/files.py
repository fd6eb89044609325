"""Small private files that are written whole or not at all."""

import os
import stat
import sys
import time
from contextlib import suppress
from typing import Any

from brake._core import dump_json, parse_json
from brake.base.clock import SECOND

MOST_BYTES = 8 << 20
_REPLACE_WAITS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.1, 0.2, 0.5)


def make_private_folder(path: str) -> None:
    """Like `os.makedirs`, but the folders made on the way are private too."""
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        if parent and parent != path:
            make_private_folder(parent)
        os.makedirs(path, 0o700, exist_ok=True)
        _keep_owner(path, parent or os.curdir)


def write_atomic(path: str, data: bytes, *, durable: bool = True) -> None:
    """Replace a file, keeping its mode and any symlink to it. A new file is private."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    make_private_folder(folder)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.{os.getpid()}.brake-tmp")
    try:
        with open(temporary, "wb", opener=open_private) as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if os.path.exists(target):
            os.chmod(temporary, os.stat(target).st_mode & 0o7777)
        _keep_owner(temporary, target if os.path.exists(target) else folder)
        _replace(temporary, target)
    except BaseException:
        remove(temporary)
        raise


def _keep_owner(path: str, like: str) -> None:
    """Root in a container would otherwise lock the host's user out of a shared checkout."""
    if sys.platform != "win32" and os.geteuid() == 0 and (status := os.stat(like)).st_uid:
        # That file system may have no owners, or this container no such user.
        with suppress(OSError):
            os.lchown(path, status.st_uid, status.st_gid)


def _replace(source: str, target: str) -> None:
    """Windows refuses for as long as a reader, such as another hook, has the target open."""
    for seconds in _REPLACE_WAITS if sys.platform == "win32" else ():
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(seconds)
    return os.replace(source, target)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def read_bytes(path: str, most: int = MOST_BYTES) -> bytes:
    """Raises OSError unless it is a regular file of at most `most` bytes.

    A repository can make any of its paths a link to a device or a pipe.
    """
    with open(path, "rb", buffering=0, opener=_open_at_once) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > most:
            raise OSError(None, f"Not a regular file of at most {most / (1 << 20):g} MiB", path)
        # The endless files under /proc claim to be empty.
        return file.readall() if status.st_size else b""


def read_text(path: str, most: int = MOST_BYTES) -> str:
    """As UTF-8, with or without a BOM. Raises OSError as `read_bytes` does."""
    return read_bytes(path, most).decode("utf-8-sig", "replace")


def _open_at_once(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def read_json(path: str, most: int = MOST_BYTES) -> Any:
    """The file's value, or None if there is no file. Raises OSError and ValueError."""
    try:
        return parse_json(read_bytes(path, most))
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_object(path: str, most: int = MOST_BYTES) -> dict[str, Any]:
    """Empty unless the file holds a JSON object. For others' files, which may be in any state."""
    try:
        value = read_json(path, most)
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def write_json(path: str, value: object, *, durable: bool = True) -> None:
    write_atomic(path, dump_json(value) + b"\n", durable=durable)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def remove_older(folder: str, before_ms: int) -> None:
    """The files that were last written before then. Raises OSError."""
    for entry in list(os.scandir(folder)) if os.path.isdir(folder) else ():
        if entry.stat().st_mtime * SECOND < before_ms:
            remove(entry.path)
