"""Sessions that a run's hooks never reach, and those that outlast its command."""

import json
import os
import shlex
import signal
import sys
import threading

import pytest

from brake.base.processes import is_running
from rig.harness import BRAKE
from rig.scenarios import bash, five_commands, script
from support.places import REPOSITORY


def in_a_script(line):
    return ["sh", "-c", line, "sh"]


def start(rig, model, via, **options):
    wrap = [*BRAKE, "run", "--budget", 1, "--receipt", rig.machine.root / "run.json", "--", *via]
    return rig.start(model, wrap=wrap, **options)


def receipt_of(rig):
    return json.loads((rig.machine.root / "run.json").read_bytes())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('"$@" --bare', "with --bare"),
        ('unset BRAKE_RUN CLAUDE_CODE_PLUGIN_DIRS; exec "$@"', "did not inherit"),
        ('CLAUDE_CONFIG_DIR=$TMPDIR/other "$@" --safe-mode', "with --safe-mode"),
    ],
)
def test_an_escaped_session_is_named_with_its_cost_and_fails_the_run(rig, line, cause):
    outcome = start(rig, script(), in_a_script(line)).finish()
    receipt = receipt_of(rig)
    (escape,) = receipt["escaped"]
    assert (outcome.exit_code, escape["session_id"]) == (4, outcome.session_id)
    assert escape["cost_usd"] == receipt["total_cost_usd"] == float(outcome.billed) > 0
    assert f"in {rig.machine.project} escaped" in outcome.stderr
    assert cause in outcome.stderr


def test_one_that_keeps_no_transcript_is_not_called_free(rig):
    outcome = start(rig, script(), in_a_script('"$@" --bare --no-session-persistence')).finish()
    assert (outcome.exit_code, receipt_of(rig)["escaped"][0]["cost_usd"]) == (4, None)
    assert "What the run spent is unknown" in outcome.stderr
    assert "$0.00" not in outcome.stderr


def test_sessions_that_are_answered_at_once_are_all_seen(rig):
    line = 'for i in 1 2 3 4 5; do "$@" --bare; done'
    outcome = start(rig, script(), in_a_script(line), response_seconds=0).finish()
    assert receipt_of(rig)["total_cost_usd"] == float(outcome.billed) == 0.02


def test_a_session_of_the_run_that_is_resumed_without_hooks_counts_once(rig):
    outcome = start(rig, script(), in_a_script('"$@"; "$@" --bare --continue')).finish()
    assert (outcome.exit_code, len(outcome.requests)) == (4, 2)
    assert receipt_of(rig)["total_cost_usd"] == float(outcome.billed)


def test_without_a_transcript_or_the_mod_the_cost_is_estimated(rig):
    no_mod = 'echo "broken(" > "$CLAUDE_CODE_PLUGIN_DIRS"/hooks/brake.ts'
    outcome = start(rig, script(), in_a_script(f'{no_mod}; "$@" --no-session-persistence')).finish()
    assert outcome.exit_code == 4
    assert receipt_of(rig)["escaped"][0]["cost_usd"] > 0
    assert "mod was not there" in outcome.stderr


def test_another_terminals_bare_session_in_the_same_folder_fails_nothing(rig):
    begun, other_is_done = rig.machine.root / "begun", threading.Event()

    def slow(chat):
        other_is_done.wait(200)
        return five_commands(chat)

    run = start(rig, slow, in_a_script(f'touch {shlex.quote(str(begun))}; "$@"'))
    run.wait_until(begun.exists)
    other = rig.run("five-commands", args=["--bare"])
    other_is_done.set()
    outcome, receipt = run.finish(), receipt_of(rig)
    assert other.billed > 0
    assert (outcome.exit_code, receipt["escaped"]) == (0, [])
    assert receipt["total_cost_usd"] == pytest.approx(float(outcome.billed))


NO_RUN = 'env -i HOME="$HOME" PATH="$PATH" ' + " ".join(
    f'{name}="${name}"'
    for name in (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "RIG_MARKERS",
        "TMPDIR",
    )
)


@pytest.mark.parametrize(
    "line",
    [
        pytest.param('exec "$@" --bare', id="the command itself"),
        pytest.param('"$@" --bare &', id="in the background"),
        pytest.param(f'({NO_RUN} "$@" &)', id="an orphan with no variables"),
        pytest.param(""" "$@" --settings '{"disableAllHooks": true}' """, id="no visible cause"),
        pytest.param('while :; do "$@" --bare; done', id="an endless loop"),
        pytest.param('while :; do "$@" --bare; done &', id="an endless loop in the background"),
    ],
)
def test_an_escaped_runaway_is_ended_once_the_budget_is_spent(rig, line):
    outcome = start(rig, "runaway", in_a_script(line), lifelike=True).finish()
    assert (outcome.exit_code, outcome.hit_cap) == (4, False)
    assert 1 <= outcome.billed < 2
    assert "which had escaped, as the run's budget was spent" in outcome.stderr


def test_a_runaway_whose_spend_cannot_be_counted_is_ended_at_once(rig):
    line = '"$@" --bare --no-session-persistence'
    outcome = start(rig, "runaway", in_a_script(line), lifelike=True).finish()
    assert (outcome.exit_code, outcome.billed < 1) == (4, True)


def test_sessions_with_hooks_get_only_what_an_escaped_one_has_left(rig):
    line = in_a_script('"$@" --bare; "$@"')
    outcome = start(rig, "runaway", line, lifelike=True).finish()
    assert (outcome.exit_code, 1 <= outcome.billed < 1.5) == (4, True)
    assert len(receipt_of(rig)["escaped"]) == 1


def test_a_script_cannot_hand_work_to_the_background_service(rig):
    pretended = rig.machine.root / "other" / "claude"
    pretended.parent.mkdir()
    pretended.symlink_to("/bin/sh")
    line = f"{shlex.quote(str(pretended))} -c 'while :; do sleep 0.1; done' --bg"
    done = rig.brake("run", "--budget", 1, "sh", "-c", line, check=False)
    assert (done.returncode, "with --bg" in done.stderr) == (4, True)


def test_a_run_stays_for_a_session_in_the_background_and_reports_its_stop(rig):
    outcome = start(rig, "runaway", in_a_script('(sleep 1; "$@") &'), lifelike=True).finish()
    assert (outcome.exit_code, 0 < outcome.billed <= 1) == (3, True)
    assert receipt_of(rig)["total_cost_usd"] == pytest.approx(float(outcome.billed))


def test_a_session_in_the_background_that_spends_nothing_is_ended(rig):
    impatient = (
        "from brake.runs import supervise; supervise.IDLE_SECONDS = 3;"
        "from brake.__main__ import main; main()"
    )
    line = in_a_script('"$@" & until [ -e started ]; do sleep 0.1; done')
    wrap = [sys.executable, "-c", impatient, "run", "--budget", 1, "--", *line]
    env = {"PYTHONPATH": str(REPOSITORY / "python")}
    outcome = rig.run(script(bash("touch started; tail -f /dev/null")), wrap=wrap, env=env)
    assert (outcome.exit_code, len(outcome.requests)) == (3, 1), outcome.stderr
    assert "had spent nothing for a minute" in outcome.stderr


def test_only_the_runs_own_sessions_are_ended(rig):
    server_pid, run_is_over = rig.machine.root / "server.pid", threading.Event()

    def patient(chat):
        run_is_over.wait(200)
        return five_commands(chat)

    line = f'sleep 200 & echo $! > {shlex.quote(str(server_pid))}; "$@" --bare'
    run = start(rig, "runaway", in_a_script(line), lifelike=True)
    run.wait_until(server_pid.exists)
    other = rig.start(patient, args=["--bare"])
    outcome = run.finish()
    run_is_over.set()
    server = int(server_pid.read_text())
    try:
        assert (outcome.exit_code, is_running(server)) == (4, True)
        assert (other.finish().exit_code, len(other.requests)) == (0, 6)
    finally:
        os.kill(server, signal.SIGTERM)
