import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from brake.install.bundle import write_runtime
from support.places import BRAKE, FROM_SOURCE
from support.processes import all_processes, eventually, session_processes

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    """A runtime's folder: the frozen one if that was built."""
    if sys.platform != "linux":
        pytest.skip("finds processes through /proc")
    if BRAKE is not FROM_SOURCE and Path(BRAKE[0]).with_name("_internal").is_dir():
        return Path(BRAKE[0]).parent
    folder = tmp_path_factory.mktemp("runtime")
    write_runtime(str(folder))
    return folder


@pytest.fixture
def own_runtime(runtime, claude, machine):
    """A copy that the test may take apart, though not write into, and that `claude` then calls."""
    copy = shutil.copytree(runtime, machine.root / "copy", symlinks=True, copy_function=_link)
    claude.launcher = copy / "brake"
    return copy


@pytest.fixture
def claude(machine, runtime):
    """Whatever a test does, nothing of brake's may outlive Claude Code."""
    machine.configure(session=4)
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        pretend = PretendClaude(machine, runtime / "brake", Path(short))
        yield pretend
        pretend.end()


class PretendClaude:
    """A process that only stays alive, and launchers that are started as if by it."""

    def __init__(self, machine, launcher, temporary):
        self.machine, self.launcher = machine, launcher
        self.alive = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        self.pid = self.alive.pid
        self.env = machine.env | {"CLAUDE_PID": str(self.pid), "TMPDIR": str(temporary)}
        self.folder = temporary / f"brake-{os.geteuid()}"

    @property
    def processes(self):
        return session_processes(self.pid)

    @property
    def sockets(self):
        return [path for path in self.folder.glob("*") if path.is_socket()]

    def start(self, *arguments, env=None, **options):
        env, cwd = self.env | (env or {}), self.machine.project
        return subprocess.Popen([self.launcher, *arguments], env=env, cwd=cwd, **PIPES | options)

    def run(self, *arguments, stdin="", env=None):
        env = self.env | (env or {})
        return self.machine.run(*arguments, stdin=stdin, env=env, command=[self.launcher])

    def event(self, usd, name="PreToolUse", **fields):
        """In a new session that has spent this much of $4."""
        transcript = self.machine.transcript()
        transcript.spend(usd)
        return json.dumps(transcript.event(name, **fields))

    def refuses(self, usd, env=None, **fields):
        done = self.run("hook", stdin=self.event(usd, **fields), env=env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}").get("continue") is False

    def end(self):
        self.alive.kill()
        self.alive.communicate()
        eventually(lambda: not all_processes(self.pid), "brake's processes to end")


def _link(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
