"""Telling the user outside the session: their `notify` command, and the desktop."""

import getpass
import html
import os
import platform
import shutil
import sys
from collections.abc import Mapping

import orjson

from brake.base.diagnostics import to_stderr
from brake.base.processes import powershell, start_detached
from brake.base.text import printable
from brake.context import Call

SAMPLE = "sample-"
"""Begins the id of a made-up session, of which not even a system config's `notify` should hear."""

_MOST_CHARACTERS = 400
_APPLESCRIPT = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms, System.Drawing",
    "$in = New-Object IO.StreamReader([Console]::OpenStandardInput())",
    "$icon = New-Object Windows.Forms.NotifyIcon",
    "$icon.Icon = [Drawing.SystemIcons]::Warning",
    "$icon.Visible = $true",
    "$icon.ShowBalloonTip(10000, $in.ReadLine(), $in.ReadLine(), 'Warning')",
    "Start-Sleep 10",
    "$icon.Dispose()",
)


def notify(call: Call, kind: str, message: str, details: Mapping[str, object]) -> None:
    """Start both and wait for neither. The caller sees to it that one event notifies once."""
    if call.session_id.startswith(SAMPLE):
        return
    config = call.config
    if config.notify:
        payload = {
            **details,
            "version": 1,
            "event": kind,
            "message": message,
            "session_id": call.session_id,
            "agent_id": call.event.agent_id or None,
            "project": config.root,
            "user": _user(config.env),
            "host": platform.node(),
        }
        _start(config.notify, orjson.dumps(payload) + b"\n", config.root or None, config.env)
    if config.desktop_notify:
        title = f"brake {kind}: {os.path.basename(config.root)}"
        if shown := desktop_command(title, message, sys.platform, config.env):
            _start(*shown, None, config.env)


def desktop_command(
    title: str, message: str, platform: str, env: Mapping[str, str]
) -> tuple[list[str], bytes] | None:
    """The command and its input; None where there is none. The text never becomes code."""
    title, message = (printable(text[:_MOST_CHARACTERS]) for text in (title, message))
    if platform == "darwin":
        script = [word for line in _APPLESCRIPT for word in ("-e", line)]
        return ["/usr/bin/osascript", *script, "--", title, message], b""
    if platform == "win32":
        options = ["-NoProfile", "-NonInteractive", "-Command", "; ".join(_POWERSHELL)]
        return [powershell(env), *options], f"{title}\n{message}\n".encode()
    if sender := shutil.which("notify-send", path=env.get("PATH")):
        # notify-send reads backslash escapes in the body, and the desktop reads markup.
        body = html.escape(message, quote=False).replace("\\", "\\\\")
        return [sender, "--app-name=brake", "--", title, body], b""
    return None


def _user(env: Mapping[str, str]) -> str:
    try:
        return env.get("LOGNAME") or env.get("USER") or getpass.getuser()
    except (KeyError, ImportError, OSError):
        return "unknown"  # A container may run as a number that has no name.


def _start(
    command: list[str] | str, stdin: bytes, folder: str | None, env: Mapping[str, str]
) -> None:
    try:
        start_detached(command, stdin, folder, env)
    except (OSError, ValueError) as error:
        to_stderr(f"brake: could not notify: {error}")
