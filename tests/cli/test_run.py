import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from brake._core import Ledger, Prices
from brake.base.money import DOLLAR
from brake.runs.receipt import run_receipt
from brake.runs.run import Run
from support.places import FROM_SOURCE, REPOSITORY

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands need sh")
IN_A_RUN = {"BRAKE_RUN": f"0123456789abcdef-{4 * DOLLAR}"}


def hook_line(transcript, event, **fields):
    """A shell line that sends the event to the hook, as Claude Code would."""
    text = json.dumps(transcript.event(event, **fields))
    return f"printf %s {shlex.quote(text)} | {shlex.join(FROM_SOURCE)} hook"


def test_stdio_arguments_and_the_exit_code_pass_through(machine):
    script = 'cat; echo "$1"; echo oops >&2; exit 7'
    done = machine.run("run", "--budget", "$5", "sh", "-c", script, "sh", "--help", stdin="in\n")
    assert (done.returncode, done.stdout) == (7, "in\n--help\n")
    assert done.stderr.startswith("oops\nbrake: No Claude Code session")


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("--budget -1 -- touch ran", 2, "negative"),
        ("--budget 5 -- no-such-program", 127, "Cannot run no-such-program"),
        ("--budget 5 --receipt . -- touch ran", 1, "Cannot write ."),
        ("--budget 5 -- touch ran ./claude --bare", 1, "runs no hooks"),
        ("--budget 5 -- touch ran ./claude --bg", 1, "With --bg"),
        ("--budget 5 -- touch ran ./claude --background", 1, "its background service"),
        ("--budget 5 -- touch ran ./claude --cloud=work", 1, "With --cloud"),
    ],
)
def test_a_run_that_cannot_work_never_starts(machine, words, code, cause):
    done = machine.run("run", *words.split())
    assert (done.returncode, (machine.project / "ran").exists()) == (code, False)
    assert cause in done.stderr


@pytest.mark.parametrize(
    "settings", [{"disableAllHooks": True}, {"env": {"CLAUDE_CODE_PLUGIN_DIRS": "mine"}}]
)
def test_settings_that_would_shut_the_hooks_out_are_refused(machine, settings):
    (machine.project / ".claude").mkdir()
    (machine.project / ".claude" / "settings.json").write_text(json.dumps(settings))
    done = machine.run("run", "--budget", 5, "true")
    assert done.returncode == 1
    assert "settings.json" in done.stderr


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_reaches_the_command_and_the_receipt_is_still_written(machine, name):
    number = getattr(signal, name)
    waits = f"import signal as s; s.signal({number}, s.SIG_DFL); print(flush=True); s.pause()"
    options = ["--budget", "5", "--receipt", "out/r.json"]
    with subprocess.Popen(
        [*FROM_SOURCE, "run", *options, sys.executable, "-c", waits],
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as running:
        running.stdout.readline()
        running.send_signal(number)
        assert running.wait(60) == 128 + number
    assert json.loads((machine.project / "out/r.json").read_bytes())["exit_code"] == 128 + number


def test_a_stop_gives_exit_3_a_receipt_and_a_step_summary(machine):
    summary = machine.home / "summary.md"
    summary.write_text("earlier step")
    prompt = hook_line(machine.transcript("<b>|odd"), "UserPromptSubmit")
    env = {"GITHUB_STEP_SUMMARY": str(summary)}
    done = machine.run("run", "--budget", 0, "--receipt", "r.json", "sh", "-c", prompt, env=env)
    assert done.returncode == 3
    assert summary.read_text().startswith("earlier step\n### brake stopped this run")
    assert r"| \<b\>\|odd | $0.00 | yes |" in summary.read_text()
    first = json.loads((REPOSITORY / "tests/formats/v1/run/receipt.json").read_bytes())
    assert first.keys() <= json.loads((machine.project / "r.json").read_bytes()).keys()


def test_an_endless_loop_is_ended_once_its_sessions_are_only_refused(machine):
    prompt = hook_line(machine.transcript(), "UserPromptSubmit", prompt_id="NUMBER")
    loop = f"""i=0; while :; do i=$((i+1)); {prompt.replace("NUMBER", "'$i'")}; done"""
    done = machine.run("run", "--budget", 0, "sh", "-c", loop)
    assert done.returncode == 3
    assert "The command was ended" in done.stderr


def test_a_run_inside_a_run_cannot_outspend_it(machine):
    prompt = hook_line(machine.transcript(), "UserPromptSubmit")
    inner = [*FROM_SOURCE, "run", "--budget", 100, "sh", "-c", prompt]
    done = machine.run("run", "--budget", 0, "--", *inner)
    assert done.returncode == 3
    assert "$0.00 run budget" in done.stdout


def test_only_what_its_own_sessions_spend_during_the_run_counts(machine):
    machine.configure(mode="warn")
    resumed, later, outsider = (machine.transcript() for _ in range(3))
    resumed.spend(50)
    machine.hook("SessionStart", resumed, IN_A_RUN, source="resume")
    outsider.spend(50)
    machine.hook("PostToolBatch", outsider)
    resumed.spend(1)
    assert "stopReason" not in machine.hook("PostToolBatch", resumed, IN_A_RUN)
    machine.hook("SessionEnd", resumed, IN_A_RUN)
    resumed.spend(2)
    resumed.append("cost-state", totalCostUSD=54.5)
    reason = machine.hook("UserPromptSubmit", later, IN_A_RUN)["stopReason"]
    assert "$4.50 of the $4.00 run budget" in reason


def test_version_1_of_a_runs_files_opens():
    run = Run(IN_A_RUN["BRAKE_RUN"])
    run.folder = str(REPOSITORY / "tests/formats/v1/run")
    ledger = Ledger(None)
    receipt = run_receipt(run, 0, ledger, Prices())
    assert receipt["sessions"] == [{"session_id": "first", "cost_usd": 0, "stopped": True}]


@pytest.mark.parametrize("text", ["", "[]", '{"session_id": 7}'])
@pytest.mark.parametrize("whose", ["another's", "its own"])
def test_a_damaged_member_file_loses_only_itself(machine, text, whose):
    main, run = machine.transcript(), Run(IN_A_RUN["BRAKE_RUN"])
    machine.hook("SessionStart", main, IN_A_RUN)
    name = main.session_id if whose == "its own" else "other"
    with open(os.path.join(run.folder, "sessions", f"{name}.json"), "w") as file:
        file.write(text)
    main.spend(9)
    reply = machine.hook("PostToolBatch", main, IN_A_RUN)
    assert "$9.00 of the $4.00 run budget" in reply["stopReason"]
    assert ("other.json is damaged" in reply.get("systemMessage", "")) is (name == "other")


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ({}, 2),
        ({"fanout": 5}, 2),
        ({"session": 0, "mode": "warn"}, 2),
        ({"session": 0}, 3),
        ({"day": 0}, 3),
        ({"plan_5h": 80}, 0),
    ],
)
def test_the_budget_is_optional_where_another_limit_holds(machine, config, code):
    machine.configure(**config)
    transcript = machine.transcript()
    transcript.spend(0)
    prompt = hook_line(transcript, "UserPromptSubmit")
    done = machine.run("run", "--receipt", "r.json", "sh", "-c", prompt)
    assert done.returncode == code, done.stderr
    if code == 2:
        assert "Missing option '--budget'" in done.stderr
    else:
        assert json.loads((machine.project / "r.json").read_bytes())["budget_usd"] is None


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("--budget 5", 2, "Give one of these"),
        ("--budget 5 --begin true", 2, "Give one of these"),
        ("--budget 5 --end", 2, "--budget goes with --begin"),
        ("--end", 1, "No run has begun"),
    ],
)
def test_begin_and_end_say_how_they_are_used(machine, words, code, cause):
    done = machine.run("run", *words.split())
    assert (done.returncode, done.stdout) == (code, "")
    assert cause in done.stderr


def test_a_run_begun_in_one_step_reports_a_stop_at_each_end(machine):
    begun = machine.run("run", "--budget", 0, "--begin")
    env = dict(line.split("=", 1) for line in begun.stdout.splitlines())
    try:
        assert env.keys() == {"BRAKE_RUN", "CLAUDE_CODE_PLUGIN_DIRS"}
        machine.hook("UserPromptSubmit", machine.transcript(), env)
        machine.configure(session="a mistake")
    finally:
        ends = [machine.run("run", "--end", env=env) for _ in range(2)]
    assert [end.returncode for end in ends] == [3, 3]
    assert "warning" not in ends[0].stderr + ends[1].stderr


def test_version_1_of_a_watched_runs_files_opens(machine):
    run = Run(IN_A_RUN["BRAKE_RUN"])
    shutil.copytree(REPOSITORY / "tests/formats/v1/run-watched", run.folder)
    done = machine.run("run", "--end", env=IN_A_RUN)
    assert (done.returncode, run.hooked()) == (4, [("first", 4194306)])
    assert "Session bare in /srv/shop escaped the brake: with --bare" in done.stderr


@pytest.mark.parametrize(("version", "code"), [("2.1.333", 1), ("2.1.358", 0)])
def test_a_session_with_no_transcript_needs_the_mod(machine, version, code):
    machine.pretend_claude(version)
    done = machine.run("run", "--budget", 5, "claude", "--no-session-persistence")
    assert (done.returncode, "writes no transcript" in done.stderr) == (code, code == 1)
