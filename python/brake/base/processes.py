"""Starting child processes from a frozen or a source install."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping

if sys.platform == "win32":
    import _winapi

LAUNCHER = "brake.exe" if sys.platform == "win32" else "brake"
PROGRAM = "brake-python"
"""What a runtime's launcher runs, without its suffix."""
WAITED = "_BRAKE_WAITED_MS"
"""From the launcher: how much of a hook's timeout went on attempts that got no answer."""


def own_command() -> list[str]:
    """The command line that runs this very brake."""
    if not getattr(sys, "frozen", False):
        return [sys.executable, os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
    folder, name = os.path.split(sys.executable)
    return [os.path.join(folder, LAUNCHER) if name.startswith(PROGRAM) else sys.executable]


def powershell(env: Mapping[str, str]) -> str:
    """By its full path, since Windows looks for a bare name in the current folder first."""
    windows = env.get("SYSTEMROOT", r"C:\Windows")
    return os.path.join(windows, "System32", "WindowsPowerShell", "v1.0", "powershell.exe")


def keep_libraries_from_children() -> None:
    """On Windows PyInstaller names its DLL folder in a way that every child would inherit."""
    if sys.platform == "win32" and (bundle := getattr(sys, "_MEIPASS", None)):
        import ctypes

        os.add_dll_directory(bundle)
        ctypes.windll.kernel32.SetDllDirectoryW(None)


def child_environment(given: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Our environment as it was before the launcher and PyInstaller changed it."""
    env = {key: value for key, value in given.items() if not key.startswith(("_PYI_", WAITED))}
    if getattr(sys, "frozen", False) and sys.platform == "linux":
        env.pop("LD_LIBRARY_PATH", None)
        if original := env.pop("LD_LIBRARY_PATH_ORIG", None):
            env["LD_LIBRARY_PATH"] = original
    return env


def start_detached(
    command: list[str] | str,
    stdin: bytes = b"",
    cwd: str | None = None,
    env: Mapping[str, str] = os.environ,
) -> subprocess.Popen[bytes]:
    """Start a program, or a shell line, that outlives us and holds none of our pipes."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    # A file, unlike a pipe, never makes us wait for the child to read.
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        return subprocess.Popen(
            command,
            shell=isinstance(command, str),
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=cwd,
            env=child_environment(env),
            start_new_session=True,
            creationflags=flags,
        )


def holder_id(env: Mapping[str, str]) -> int:
    """The Claude Code that ran a hook with `env`, with the pid namespace that gives it meaning."""
    pid = env.get("CLAUDE_PID", "")
    return _PID_NAMESPACE << 32 | (int(pid) if pid.isdecimal() and len(pid) < 10 else 0)


def pid_of(holder: int) -> int:
    """0 if it is unknown."""
    return holder % (1 << 32)


def is_holding(holder: int) -> bool:
    """False only if the process that `holder_id` named is known to be gone."""
    namespace, pid = divmod(holder, 1 << 32)
    return namespace not in (0, _PID_NAMESPACE) or is_running(pid)


def _pid_namespace() -> int:
    try:
        return os.stat("/proc/self/ns/pid").st_ino % (1 << 31)
    except OSError:
        return 0


_PID_NAMESPACE = _pid_namespace()


def is_running(pid: int) -> bool:
    """False only for a process that is known to be gone."""
    if pid <= 0:
        return True
    if sys.platform == "win32":
        # There signal 0 is Ctrl+C.
        try:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError as error:
            return error.winerror != 87  # "Invalid parameter": there is no such process.
        try:
            return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(handle)
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except (OSError, OverflowError):
        pass
    return not _is_zombie(pid)


def _is_zombie(pid: int) -> bool:
    """A killed process takes signals until it is reaped, which in a container may be never."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.readall().rpartition(b") ")[2].startswith(b"Z")
    except OSError:
        return False


def calling_session() -> str | None:
    """The Claude Code session that ran this command, if one did."""
    return os.environ.get("CLAUDE_CODE_SESSION_ID") or os.environ.get("CLAUDE_SESSION_ID")
