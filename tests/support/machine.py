"""A scratch HOME with one git project, and ways to run brake in it."""

import json
import os
import subprocess
import uuid
from contextlib import closing, nullcontext
from pathlib import Path
from typing import ClassVar
from unittest.mock import patch

from brake.config.editing import update_config
from brake.receipts.store import state_folder
from support.claude_code import ClaudeCode
from support.places import FROM_SOURCE, OUTER_ENVIRONMENT
from support.transcripts import Transcript, folder_name

_KEPT_ON_WINDOWS = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP")

# What a process takes from its own environment, as rust/launcher/session.rs lists it.
_OF_A_PROCESS = (
    *("HOME", "TZ", "CLAUDE_CONFIG_DIR", "BRAKE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CLAUDE_CODE_CERT_STORE"),
    *("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"),
    *("ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"),
    *("all_proxy", "https_proxy", "http_proxy", "no_proxy"),
)
_TRACEBACK = "Traceback (most recent call last)"


class Machine:
    made: ClassVar[list["Machine"]] = []
    """Since the test began."""

    def __init__(self, root: Path):
        self.root = root.resolve()
        self.home = self.root / "home"
        self.project = self.home / "project"
        self.projects = self.home / ".claude" / "projects"
        (self.project / ".git").mkdir(parents=True, exist_ok=True)
        self._printed: list[str] = []
        Machine.made.append(self)
        self.bin = self.root / "bin"
        """First on PATH. Its `claude` hides any that this computer has."""
        self.bin.mkdir(exist_ok=True)
        self._claude = self.bin / ("claude.cmd" if os.name == "nt" else "claude")
        if not self._claude.is_symlink():
            self.pretend_claude(None)
        system = OUTER_ENVIRONMENT["PATH"] if os.name == "nt" else os.defpath
        path = f"{self.bin}{os.pathsep}{system}"
        self.env = {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8", "TZ": "UTC"}
        if os.name == "nt":
            self.env |= {name: OUTER_ENVIRONMENT[name] for name in _KEPT_ON_WINDOWS}
            self.env["USERPROFILE"] = str(self.home)

    def pretend_claude(self, version: str | None):
        """Put a `claude` on PATH that only gives this version; with None, one that only fails."""
        first = "@echo off" if os.name == "nt" else "#!/bin/sh"
        line = f'echo {version} "(Claude Code)"' if version else "exit 127"
        self._claude.unlink(missing_ok=True)
        self._claude.write_text(f"{first}\n{line}\n", encoding="utf-8")
        self._claude.chmod(0o700)

    def configure(self, **values):
        """Edit the project's config by hand, once brake has created it for this user."""
        path = self.project / ".brake" / "config.json"
        if not path.exists():
            with self._as_its_user():
                update_config(str(path), {})
        path.write_text(json.dumps(values))

    def receipts(self) -> list[Path]:
        """The project's, oldest first, wherever they are kept."""
        with self._as_its_user():
            folders = (self.project / ".brake" / "receipts", Path(state_folder(str(self.project))))
        return sorted((p for f in folders for p in f.glob("*.json")), key=os.path.getmtime)

    def _as_its_user(self):
        if os.environ.get("HOME") == self.env["HOME"]:
            return nullcontext()
        return patch.dict(os.environ, self.env, clear=True)

    def transcript(self, session_id=None, project=None) -> Transcript:
        session_id = session_id or str(uuid.uuid4())
        project = project or self.project
        path = self.projects / folder_name(project) / f"{session_id}.jsonl"
        return Transcript(path, session_id, project)

    def run(self, *arguments, stdin="", env=None, cwd=None, command=FROM_SOURCE):
        done = subprocess.run(
            [*command, *map(str, arguments)],
            input=stdin,
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            capture_output=True,
            encoding="utf-8",
            timeout=150,
            check=False,
        )
        self._printed.append(done.stderr)
        return done

    def json(self, *arguments, **options):
        done = self.run(*arguments, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def hook(self, event, transcript: Transcript, env=None, flags=(), **fields):
        """Send one event and return the reply, {} for silence. No process is kept for the next."""
        variables = self.env | (env or {})
        if all(variables.get(name) == os.environ.get(name) for name in _OF_A_PROCESS):
            with closing(ClaudeCode(self, {})) as claude:
                return claude.hook(event, transcript, env, flags, **fields)
        stdin = json.dumps(transcript.event(event, **fields))
        done = self.run("hook", *flags, stdin=stdin, env=env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "{}")

    def tracebacks(self) -> list[str]:
        """Those that brake has logged or printed on this machine."""
        logs = [path.read_text(errors="replace") for path in self.root.rglob("brake.log*")]
        return [text[-3000:] for text in (*logs, *self._printed) if _TRACEBACK in text]
