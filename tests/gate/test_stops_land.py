"""Nothing that follows a verdict undoes it."""

import itertools
import subprocess
import sys
import time

import pytest

from brake._core import LedgerError
from brake.base import paths
from brake.gate import announce
from brake.hooks import parking
from brake.limits import session
from brake.state import controls
from support import clones
from support.claude_code import ClaudeCode
from support.in_process import as_json, printed
from support.replies import SPAWN, denial, stops
from support.transcripts import MODEL

RUN = f"0123456789abcdef-{10 * 10**12}"
CEILINGS = ("session", "fanout", "per_subagent", "branch", "hour", "day", "week", "month")
# How each limit is set so that a subagent which has spent $9.70 with a large context meets it.
LIMITS = {
    **{name: [name, 10] for name in CEILINGS},
    **{f"the user's {name}": [name, 10, "--user"] for name in ("session", "day", "month")},
    "subagents_at_once": ["subagents_at_once", 0],
    "subagents_per_session": ["subagents_per_session", 0],
    "plan_5h": ["plan_5h", 50],
    "plan_7d": ["plan_7d", 50, "--user"],
    "plan_pace": ["plan_pace", 5],
    "extra_usage": ["extra_usage", 0, "--user"],
    "repeats": ["repeats", 2],
    "pause": None,
    "run": None,
}


@pytest.mark.parametrize("pair", list(itertools.combinations(LIMITS, 2)), ids=" and ".join)
def test_any_two_limits_that_refuse_together_stop_the_agent(machine, claude, pair):
    (machine.project / ".git" / "HEAD").write_text("ref: refs/heads/work\n")
    main, env = machine.transcript(), {"BRAKE_RUN": RUN} if "run" in pair else {}
    claude.hook("SessionStart", main, env)
    worker = main.subagent("a1")
    worker.spend(9.92, gitBranch="work")
    worker.request(cache_read=150_000, cache_write_5m=1, gitBranch="work")
    window = {"used_percentage": 100, "resets_at": int(time.time()) + 3600}
    week = window | {"resets_at": window["resets_at"] + 6 * 86_400}
    claude.status_line(main, rate_limits={"five_hour": window, "seven_day": week})
    for name in pair:
        if LIMITS[name]:
            printed("set", *LIMITS[name])
    if "pause" in pair:
        printed("pause")
    claude.hook("PostToolBatch", worker, env)
    worker.request(cache_read=150_000, gitBranch="work")

    reply = claude.hook("PostToolBatch", worker, env)

    assert "To go on" in reply["stopReason"]
    assert "Receipt: " in reply["stopReason"]
    assert "failed" not in reply.get("systemMessage", "")


def test_two_ceilings_from_two_configs_name_each_way_to_a_smaller_reserve(machine, claude):
    printed("set", "session", 100, "--user")
    printed("set", "day", 100, "--user")
    main = machine.transcript()
    main.spend(98.5)
    main.request(cache_read=400_000, cache_write_1h=1)

    reason = claude.hook("PostToolBatch", main)["stopReason"]

    assert "`brake set lookahead tight` and `brake set lookahead tight --user`" in reason


def fail_with(error):
    def fail(*_, **__):
        raise error

    return fail


FAULTS = [ZeroDivisionError(), LedgerError("the disk is full"), OSError(5, "I/O error")]
FOLLOWERS = ["messages.standings", "write_receipt", "notify", "_count_refusal"]


@pytest.mark.expects_traceback
@pytest.mark.parametrize("error", FAULTS, ids=repr)
@pytest.mark.parametrize("follower", FOLLOWERS)
def test_a_fault_after_a_refusal_leaves_it_standing(machine, claude, monkeypatch, follower, error):
    machine.configure(session=1, subagents_at_once=0)
    main = machine.transcript()
    monkeypatch.setattr(f"{announce.__name__}.{follower}", fail_with(error))
    assert denial(claude.hook("PreToolUse", main, **SPAWN))
    main.spend(2)

    assert stops(claude.hook("PostToolBatch", main))
    assert claude.load_mod(main, attended=False).ask("ModRequest", main, model=MODEL)["refusal"]


@pytest.mark.expects_traceback
@pytest.mark.parametrize("error", FAULTS, ids=repr)
def test_a_fault_in_the_question_leaves_the_agent_parked(machine, claude, monkeypatch, error):
    machine.configure(session=1)
    (main := machine.transcript()).spend(2)
    monkeypatch.setattr(parking, "_question", fail_with(error))

    assert claude.load_mod(main).ask("ModRequest", main, model=MODEL)["wait"]


@pytest.mark.expects_traceback
@pytest.mark.parametrize("told_by", ["a hook", "the mod"])
def test_a_limit_that_breaks_does_not_let_a_parked_request_go(
    machine, claude, monkeypatch, told_by
):
    machine.configure(session=1)
    (main := machine.transcript()).spend(2)
    mod, waiting = claude.load_mod(main), {}
    if told_by == "a hook":
        assert not stops(claude.hook("PostToolBatch", main))
    else:
        waiting = {"waiting": mod.ask("ModRequest", main, model=MODEL)["wait"]}
    monkeypatch.setattr(session, "spent", fail_with(ZeroDivisionError()))

    assert "keeps back" in mod.ask("ModRequest", main, model=MODEL, **waiting)["refusal"]


def test_with_no_state_folder_each_warning_still_comes_once(machine, monkeypatch, clock):
    machine.configure(session=10)
    (machine.home / "file").touch()
    monkeypatch.setenv("BRAKE_HOME", str(machine.home / "file" / "x"))
    claude = ClaudeCode(machine, {"BRAKE_HOME": paths.state(), "BRAKE_SESSION": "10"}, clock)
    main, said = machine.transcript(), ""
    main.spend(8)
    for _ in range(6):
        main.spend(0.01)
        for event in ("PreToolUse", "PostToolBatch"):
            said += claude.hook(event, main).get("systemMessage", "")

    assert (said.count("cannot be written"), said.count("nearing")) == (1, 1)


def test_a_parked_session_whose_claude_code_was_killed_is_not_parked(machine, clock):
    machine.configure(session=1)
    (main := machine.transcript()).spend(2)
    process = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    mod = ClaudeCode(machine, {"CLAUDE_PID": str(process.pid)}, clock).load_mod(main)
    waiting, seen = mod.ask("ModRequest", main, model=MODEL)["wait"], []

    def kill_and_look():
        seen.append(list(as_json("show", "--session-id", main.session_id)["waiting"]))
        process.kill()
        process.communicate()
        seen.append(list(as_json("show", "--session-id", main.session_id)["waiting"]))
        controls.pause(clock.now_ms())

    clock.later(1000, kill_and_look)
    mod.ask("ModRequest", main, model=MODEL, waiting=waiting)

    assert seen == [["main"], []]


def test_a_detached_head_is_bound_by_its_commit_through_later_commits(machine, claude):
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "Begin"]):
        clones.git(machine, *words)
    clones.git(machine, "checkout", "-q", "--detach")
    commit = (machine.project / ".git" / "HEAD").read_text()[:12]
    machine.configure(branch=1, lookahead="off")
    main = machine.transcript()
    assert claude.hook("UserPromptSubmit", main) == {}
    main.spend(2, gitBranch="HEAD")
    clones.git(machine, "commit", "-q", "--allow-empty", "-m", "Work")

    assert f"$1.00 ceiling of branch {commit}" in denial(claude.hook("PreToolUse", main))


@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({"GITHUB_HEAD_REF": "fix", "GITHUB_REF_NAME": "7/merge"}, "fix"),
        ({"GITHUB_HEAD_REF": "main", "GITHUB_REF_NAME": "7/merge"}, "0123456789ab"),
        ({"CI_COMMIT_REF_NAME": "fix"}, "fix"),
        ({"SYSTEM_PULLREQUEST_SOURCEBRANCH": "refs/heads/fix"}, "fix"),
        ({"CI_COMMIT_REF_NAME": "main"}, None),
    ],
    ids=["pull request", "from a fork's main", "GitLab", "Azure", "the default branch"],
)
def test_in_ci_a_detached_head_is_the_branch_that_ci_names(machine, claude, env, name):
    (machine.project / ".git" / "HEAD").write_text("0123456789abcdef" * 2 + "01234567\n")
    machine.configure(branch=1, lookahead="off")
    first, second = machine.transcript(), machine.transcript()
    for job in (first, second):
        assert not stops(claude.hook("UserPromptSubmit", job, env))
        job.spend(0.6, gitBranch="HEAD")
        reply = claude.hook("PreToolUse", job, env)

    assert f"$1.20 of the $1.00 ceiling of branch {name} " in denial(reply) if name else not reply
