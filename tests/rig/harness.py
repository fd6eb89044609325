"""Run brake and the real Claude Code CLI in one scratch HOME."""

import importlib.util
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from rig import scenarios
from rig.billing import MODEL
from rig.mock_api import MockApi
from rig.outcome import Outcome
from rig.plan import Plan
from rig.scenarios import SCENARIOS, Model
from rig.session import Launch, Session
from rig.terminal import Terminal
from support.machine import Machine
from support.places import BRAKE
from support.system import System

PROMPT = "Run the checks."
_API_KEY = "dummy-key-for-the-loopback-mock"
_STREAM = ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
_OFFLINE = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
}


def find_claude() -> Path | None:
    """The CLI in claude-agent-sdk's wheel. One on PATH is never used."""
    sdk = importlib.util.find_spec("claude_agent_sdk")
    name = "claude.exe" if os.name == "nt" else "claude"
    path = Path(sdk.origin).parent / "_bundled" / name if sdk else None
    return path if path and path.is_file() else None


class Rig:
    """Sessions started from one rig share its HOME; each has its own mock API and bill."""

    def __init__(self, machine: Machine, claude: Path | None = None) -> None:
        self.machine = machine
        self.bin = machine.bin
        """First on PATH. It holds `claude`, and `brake` only if a test puts it there."""
        self.env = machine.env | _OFFLINE
        self.env.pop("CLAUDE_CODE_MAX_OUTPUT_TOKENS", None)
        self.env |= {
            "RIG_CLAUDE": str(self.bin / "claude"),
            "TMPDIR": str(machine.root / "tmp"),
            # By default `-p` goes ahead without an MCP server that is slow to start.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",
            "MCP_TIMEOUT": "60000",
            "TERM": "xterm-256color",
            "ANTHROPIC_API_KEY": _API_KEY,
            "ANTHROPIC_BASE_URL": "http://127.0.0.1:0",  # until a session brings its mock
        }
        self.sessions: list[Session] = []
        if not (self.bin / "claude").is_symlink():
            self._furnish()
        self.use_claude(claude or find_claude())

    def use_claude(self, program: Path) -> None:
        """Make this the CLI that later sessions, and brake itself, find on PATH."""
        if os.name == "nt":  # Links need a privilege.
            self.env["RIG_CLAUDE"] = str(program)
            self.env["PATH"] = f"{program.parent};{self.machine.env['PATH']}"
            return
        (self.bin / "claude").unlink(missing_ok=True)
        (self.bin / "claude").symlink_to(program)

    def brake(self, *arguments, check=True, env=None, **options):
        """Run the frozen binary if there is one, else the source."""
        env = self.env | (env or {})
        done = self.machine.run(*arguments, command=BRAKE, env=env, **options)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.brake(*arguments, "--json", **options).stdout)

    def put_brake_on_path(self) -> None:
        script = self.bin / "brake"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(BRAKE)} "$@"\n', encoding="utf-8")
        script.chmod(0o700)

    def receipts(self) -> list[dict]:
        """The project's, oldest first."""
        return [json.loads(path.read_bytes()) for path in self.machine.receipts()]

    def claude(self, *arguments, env=None):
        """Run a subcommand that needs no model, such as `plugin validate`."""
        return self.machine.run(*arguments, command=["claude"], env=self.env | (env or {}))

    def run(self, model: str | Model = "runaway", **options) -> Outcome:
        """One `-p` run, to its end. Takes the options of `start`."""
        return self.start(model, **options).finish()

    def start(
        self, model: str | Model = "runaway", *, prompt=PROMPT, args=(), **options
    ) -> Session:
        """Start a `-p` run and return at once. Takes the options of `_launch`."""
        launch = self._launch(model, args=[prompt, "--print", *_STREAM, *args], **options)
        self.sessions.append(Session(launch))
        return self.sessions[-1]

    def interact(self, model: str | Model = "runaway", lines=(PROMPT,), **options) -> Outcome:
        """Type each line in the TUI once the last is dealt with, then leave."""
        terminal = self.terminal(model, **options)
        for line in lines:
            terminal.enter(line)
        return terminal.finish()

    def terminal(self, model: str | Model = "runaway", size=(), **options) -> Terminal:
        """Open the TUI, `size` in rows and columns. Takes the options of `_launch`."""
        terminal = Terminal(self._launch(model, **options), *size)
        self.sessions.append(terminal)
        return terminal

    def close(self) -> None:
        for session in self.sessions:
            session.close()

    def _launch(
        self,
        model: str | Model,  # a name in SCENARIOS, or a function
        *,
        lifelike: bool = False,  # token counts of real size
        resume: str | None = None,  # a session id
        fork: bool = False,  # with `resume`
        wrap: Sequence[str] = (),  # a command put before the CLI's
        args: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        max_requests: int | None = None,  # then the mock answers 400: 40, or 400 if lifelike
        response_seconds: float = 0.1,
        plan: Plan | None = None,  # play a subscription
        zero_usage: bool = False,  # play a gateway that bills tokens and reports none
        tokens_per_second: float = 0,  # answers take as long as their output, if this is given
        rejects_caps: bool = False,  # answer 400 to a `max_tokens` that is not round
        guard: bool = False,  # managed settings load the organisation's guard
        model_id: str = MODEL,
        fast: bool = False,  # with a `model_id` that has a fast mode
        advisor: str = "",  # its model
    ) -> Launch:
        model = SCENARIOS[model] if isinstance(model, str) else model
        api = MockApi(
            scenarios.lifelike(model) if lifelike else model,
            max_requests or (400 if lifelike else 40),
            response_seconds,
            plan,
            zero_usage,
            tokens_per_second,
            rejects_caps,
        )
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self.machine.root))
        (folder / "markers").mkdir()
        if guard:
            system = System(folder / "system")
            system.write("/etc/claude-code/managed-settings.json", '{"cleanupPeriodDays": 30}')
            wrap = [*system.wrap, *wrap]
        if fast:
            settings = {"fastMode": True, **(settings or {})}
            env = {"CLAUDE_CODE_SKIP_FAST_MODE_ORG_CHECK": "1", **(env or {})}
        if advisor:
            settings = {"advisorModel": advisor, **(settings or {})}
            env = {"CLAUDE_CODE_ENABLE_EXPERIMENTAL_ADVISOR_TOOL": "1", **(env or {})}
        # Windows would search our own PATH, not the child's.
        claude = self.env["RIG_CLAUDE"] if os.name == "nt" else "claude"
        argv = [*wrap, claude, *args, "--model", model_id, "--permission-mode", "default"]
        argv += ["--allowedTools", "Bash,Agent,Workflow"]
        argv += ["--resume", resume] if resume else []
        argv += ["--fork-session"] if fork else []
        argv += ["--settings", json.dumps(settings)] if settings else []
        own = {"ANTHROPIC_BASE_URL": api.url, "RIG_MARKERS": str(folder / "markers")}
        variables = self.env | own
        if plan:  # With an API key the CLI reads no plan usage.
            del variables["ANTHROPIC_API_KEY"]
            variables["CLAUDE_CODE_OAUTH_TOKEN"] = _API_KEY
        cwd = cwd or self.machine.project
        return Launch(list(map(str, argv)), cwd, {**variables, **(env or {})}, api, folder)

    def _furnish(self) -> None:
        (self.machine.root / "tmp").mkdir(exist_ok=True)
        if shutil.which("git"):  # Wine has none.
            init = ["git", "init", "-q"]
            subprocess.run(init, cwd=self.machine.project, env=self.env, check=True)
        accepted = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [_API_KEY[-20:]], "rejected": []},
            "projects": {self.machine.project.as_posix(): {"hasTrustDialogAccepted": True}},
        }
        (self.machine.home / ".claude.json").write_text(json.dumps(accepted), encoding="utf-8")
