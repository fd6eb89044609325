"""What differs between systems: processes, command lines and text."""

import json
import os
import subprocess
import sys

import pytest

from brake.base import paths
from brake.base.files import read_json
from brake.base.processes import is_running
from brake.claude.models import launch_model
from brake.claude.protocol import hook_event

WAIT = [sys.executable, "-c", "print(flush=True); input()"]
SHOW = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
PROMPTS = ["Explain $HOME", "%PATH% or ${HOME}", "*", "~", 'a "b" & c', "C:\\a b\\", "", "Łódź"]


def waiting(*arguments):
    child = subprocess.Popen([*WAIT, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    child.stdout.readline()
    return child


def test_a_process_runs_until_it_ends():
    with waiting() as child:
        assert is_running(child.pid)
        child.kill()
    assert not is_running(child.pid)
    assert not is_running(999_999_996)


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        (["-p", "Say --model opus", "--model", "haiku"], "haiku"),
        (["--model=opus", "--model=haiku"], "haiku"),
        (["--", "--model", "haiku"], "sonnet"),
        (["--model"], "sonnet"),
    ],
)
def test_the_model_is_read_from_claude_codes_arguments(machine, monkeypatch, arguments, model):
    monkeypatch.setenv("ANTHROPIC_MODEL", "sonnet")
    with waiting(*arguments) as child:
        monkeypatch.setenv("CLAUDE_PID", str(child.pid))
        event = hook_event({"hook_event_name": "SessionStart"}, os.environ, str(machine.project))
        assert launch_model(event) == model
        child.kill()


def test_run_hands_over_arguments_as_they_are(machine):
    done = machine.run("run", "--budget", "1", "--", *SHOW, *PROMPTS)
    assert json.loads(done.stdout) == PROMPTS


@pytest.mark.skipif(os.name != "nt", reason="only Windows has batch files")
def test_so_it_does_through_a_batch_file_such_as_npms(machine):
    (machine.bin / "show.py").write_text(SHOW[-1])
    (machine.bin / "show.cmd").write_text(f'@"{sys.executable}" "%~dp0show.py" %*\n')
    done = machine.run("run", "--budget", "1", "--", "show", *PROMPTS)
    assert json.loads(done.stdout) == PROMPTS
    done = machine.run("run", "--budget", "1", "--", "show", "two\nlines")
    assert (done.returncode, done.stdout) == (1, "")
    assert "standard input" in done.stderr


def test_set_keeps_a_command_as_it_was_typed(machine):
    assert machine.run("set", "notify", "echo $HOME %PATH%", "--user").returncode == 0
    assert read_json(paths.user_config())["notify"] == "echo $HOME %PATH%"


def test_output_is_utf8_whatever_the_system_would_choose(machine):
    project = machine.home / "Łódź"
    (project / ".git").mkdir(parents=True)
    env = {"PYTHONIOENCODING": "cp1252"}
    done = machine.run("set", "session", "4", cwd=project, env=env)
    assert done.returncode == 0, done.stderr
    assert "Łódź" in done.stdout
