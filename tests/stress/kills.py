"""Kill `init`, the hook, the session's process and `off` at random points, and check what is left.

    python tests/stress/kills.py 500

Runs the binary in BRAKE_TEST_BINARY if that is set, else the source. POSIX only.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

if __name__ == "__main__":
    sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "python")]

from brake._core import Ledger, Prices
from brake.base.money import CENT
from brake.claude.protocol import HOOK_TIMEOUTS
from brake.install.entries import command_of, our_hooks
from brake.install.manifest import find_damage
from support.machine import Machine
from support.places import BRAKE
from support.processes import living_claude, session_processes

THEIRS = (
    b'{\r\n\t"statusLine": {"type": "command", "command": "echo mine"},\r\n'
    b'\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}\r\n}\r\n'
)
EVENTS = ("PreToolUse", "PostToolBatch", "Stop", "SessionEnd")


class Trial:
    def __init__(self, folder: Path, seed: int):
        self.machine = Machine(folder)
        self.random = random.Random(seed)
        self.state = self.machine.home / "state"
        self.machine.env |= {
            "BRAKE_HOME": str(self.state),
            "BRAKE_DESKTOP_NOTIFY": "false",
            "TMPDIR": tempfile.mkdtemp(dir=folder),
        }
        self.settings = self.machine.project / ".claude" / "settings.local.json"
        self.settings.parent.mkdir()
        self.settings.write_bytes(THEIRS)
        self.machine.configure(session=1000, fanout=7)
        self.transcript = self.machine.transcript()
        self.cents = 0
        self.kills = Counter()
        self.seconds = {}

    def cycle(self) -> None:
        session = 1000 + self.random.randrange(1000)
        init = [*BRAKE, "init", "--session", str(session)]
        self.kill("init", init)
        self.check_settings()
        self.finish("init", init)
        assert self.check_settings(), "init did not install"
        self.check_clean()
        config = json.loads((self.machine.project / ".brake" / "config.json").read_bytes())
        assert (config["session"], config["fanout"]) == (session, 7), config

        hook = command_of(our_hooks(json.loads(self.settings.read_bytes())["hooks"])["Stop"])
        self.hook_round(hook, self.random.choice(EVENTS))

        self.kill("off", [*BRAKE, "off"])
        self.check_settings()
        self.finish("off", [*BRAKE, "off"])
        assert self.settings.read_bytes() == THEIRS, "off did not restore the settings"
        assert os.listdir(self.settings.parent) == [self.settings.name]
        assert not (self.state / "runtime").exists(), "off left the runtime"
        self.check_clean()

    def hook_round(self, hook: list[str], event: str) -> None:
        for run in [self.kill] * 4 + [self.end_process] * 2 + [self.finish]:
            for _ in range(20):
                self.transcript.spend(0.01)
            self.cents += 20
            run(event, hook, json.dumps(self.transcript.event(event)))
        self.finish("start", hook, json.dumps(self.transcript.event("SessionStart")))
        self.check_clean()
        ledger = Ledger(str(self.state / "ledger.db"))
        assert ledger.problems() == []
        spent = sum(ledger.session_spend(self.transcript.session_id, Prices()).values())
        assert spent == self.cents * CENT, f"the ledger has {spent / CENT} of {self.cents} cents"
        for receipt in self.machine.project.glob(".brake/receipts/*.json"):
            json.loads(receipt.read_bytes())

    def kill(self, name: str, command: list[str], stdin: str = "") -> None:
        child = subprocess.Popen(
            command,
            cwd=self.machine.project,
            env=self.machine.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        child.stdin.write(stdin.encode())
        child.stdin.close()
        # Late moments are likelier: a process spends its first ones on imports.
        time.sleep(self.seconds.get(name, 0.02) * self.random.triangular(0, 1.1, 0.9))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        if child.wait() == -signal.SIGKILL:
            self.kills["hook" if name in EVENTS else name] += 1

    def end_process(self, name: str, command: list[str], stdin: str) -> None:
        """Kill or freeze the session's process. Its hook must answer all the same."""
        with living_claude() as claude, ThreadPoolExecutor() as pool:
            hook = pool.submit(self.machine.run, command=command, stdin=stdin, env=claude)
            time.sleep(self.seconds.get(name, 0.2) * self.random.triangular(0, 1.1, 0.9))
            for pid in session_processes(int(claude["CLAUDE_PID"])):
                os.kill(pid, self.random.choice([signal.SIGKILL, signal.SIGSTOP]))
                self.kills["process"] += not hook.done()
            done = hook.result()
        assert done.returncode == 0 and "cannot run" not in done.stderr, f"{name}: {done.stderr}"

    def finish(self, name: str, command: list[str], stdin: str = "") -> None:
        started = time.monotonic()
        done = self.machine.run(command=command, stdin=stdin)
        self.seconds[name] = time.monotonic() - started
        assert done.returncode == 0 and "Traceback" not in done.stderr, f"{name}: {done.stderr}"

    def check_settings(self) -> bool:
        """They are the user's own, or a whole install on a whole runtime. Returns which."""
        if self.settings.read_bytes() == THEIRS:
            return False
        hooks = json.loads(self.settings.read_bytes())["hooks"]
        assert our_hooks(hooks).keys() == HOOK_TIMEOUTS.keys()
        assert hooks["Stop"][0] == json.loads(THEIRS)["hooks"]["Stop"][0]
        assert find_damage(str(self.state / "runtime" / "current")) is None
        return True

    def check_clean(self) -> None:
        """A detached child of a hook may still be writing, so it gets a moment."""
        for _ in range(50):
            left = [
                p for end in ("brake-tmp", "staging") for p in self.machine.home.rglob(f"*.{end}")
            ]
            if not left:
                return
            time.sleep(0.1)
        raise AssertionError(f"left behind: {left}")


def run_kills(folder: Path, count: int, seed: int = 0) -> Counter:
    """Only a process that the signal really ended counts as a kill."""
    trial = Trial(folder, seed)
    for _ in range(2 * count):
        trial.cycle()
        print(dict(trial.kills), file=sys.stderr)
        if trial.kills.total() >= count:
            return trial.kills
    raise AssertionError(f"only {trial.kills.total()} of {count} kills came in time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int, nargs="?", default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="brake-kills-", ignore_cleanup_errors=True) as scratch:
        kills = run_kills(Path(scratch), options.count, options.seed)
    print(f"{kills.total()} kills survived: {dict(kills)}")
