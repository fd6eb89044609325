"""What another process was started with. Linux shows it as files; elsewhere psutil asks.

A session's first event needs these facts, and importing psutil would add about 13 ms to it.
"""

import os
import sys

if sys.platform != "linux":
    import psutil


def process_ids() -> list[int]:
    if sys.platform != "linux":
        return list(psutil.pids())
    # The /proc of another pid namespace gives numbers that mean other processes here.
    is_ours = os.path.realpath("/proc/self") == f"/proc/{os.getpid()}"
    names = os.listdir("/proc") if is_ours else []
    return [int(name) for name in names if name.isdecimal()]


def parent_of(pid: int) -> int:
    """0 if the system does not tell."""
    if sys.platform != "linux":
        try:
            return int(psutil.Process(pid).ppid())
        except (psutil.Error, OSError):
            return 0
    fields = _status_fields(pid)
    return int(fields[1]) if fields else 0


def start_of(pid: int) -> float | None:
    """Tells a process from a later one with its number. None once it has ended."""
    if sys.platform != "linux":
        try:
            process = psutil.Process(pid)
            return (
                None if process.status() == psutil.STATUS_ZOMBIE else float(process.create_time())
            )
        except (psutil.Error, OSError):
            return None
    fields = _status_fields(pid)
    return float(fields[19]) if fields and fields[0] != "Z" else None


def _status_fields(pid: int) -> list[str]:
    """Those of `/proc/PID/stat` that follow the program's name."""
    return "".join(_read(pid, "stat") or ()).rpartition(") ")[2].split()


def arguments_of(pid: int) -> list[str] | None:
    if sys.platform != "linux":
        try:
            return list(psutil.Process(pid).cmdline()) or None
        except (psutil.Error, OSError):
            return None
    return _read(pid, "cmdline")


def environment_of(pid: int) -> dict[str, str]:
    """Empty if the system does not tell."""
    if sys.platform == "win32":
        return {}  # It shows the variables as they are now, not as they were.
    if sys.platform != "linux":
        try:
            return dict(psutil.Process(pid).environ())
        except (psutil.Error, OSError):
            return {}
    return dict(line.partition("=")[::2] for line in _read(pid, "environ") or ())


def _read(pid: int, name: str) -> list[str] | None:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return os.fsdecode(file.readall()).removesuffix("\0").split("\0")
    except OSError:
        return None
