import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from brake.base.clock import now_ms
from brake.config.model import Config
from brake.gate.check import preview
from brake.gate.holds import lapse_after_answer
from brake.state.ledger import open_ledger
from support.claude_code import SimulatedClock, call_for
from support.replies import SPAWN, context, denial, only_receipt, run_printed_command, stops
from support.transcripts import MODEL


def with_context(transcript, spent, tokens=200_000, at=None):
    """Spend that leaves a warm context, which costs $0.80 to write again and $0.04 to read."""
    transcript.spend(spent - tokens * 0.2e-6 - 0.005, at=at)
    transcript.request(output=100, cache_read=tokens, cache_write_1h=1000, at=at)
    return transcript


def holders():
    return sorted(hold.agent_id for hold in open_ledger().holds(now_ms()))


@pytest.mark.parametrize(
    ("lookahead", "idle_hours", "fields", "stopped"),
    [
        pytest.param("safe", 0, {}, True, id="safe allows for a miss"),
        pytest.param("tight", 0, {}, False, id="tight trusts a warm cache"),
        pytest.param("tight", 2, {}, True, id="but not an expired one"),
        pytest.param("tight", 0, {"model": "claude-opus-5"}, True, id="nor another model's"),
        pytest.param("off", 2, {}, False, id="off looks at spend alone"),
    ],
)
def test_a_request_that_might_not_fit_is_not_sent(machine, lookahead, idle_hours, fields, stopped):
    machine.configure(session=4, lookahead=lookahead)
    main = with_context(machine.transcript(), 3.3, at=time.time() - idle_hours * 3600)
    assert not stops(machine.hook("PreToolUse", main))
    assert stops(machine.hook("PostToolBatch", main, **fields)) is stopped


def test_an_early_stop_explains_itself_and_its_raise_is_enough(machine):
    machine.configure(session=4)
    main = with_context(machine.transcript(), 3.3)
    reason = machine.hook("PostToolBatch", main)["stopReason"]
    assert (
        "$3.30 of the $4.00 session ceiling is spent, and the next request could cost $0.85"
        in reason
    )
    refusal = only_receipt(machine)["refusal"]
    assert (refusal["spent_usd"], refusal["next_request_usd"]) == (3.3, 0.8484)
    run_printed_command(machine, reason)
    assert machine.hook("UserPromptSubmit", main) == {}


def test_a_large_result_that_a_stop_held_back_keeps_a_notification_from_waking_it(machine):
    machine.configure(session=1)
    main = with_context(machine.transcript(), 0.7, tokens=20_000)
    results = [{"tool_use_id": main.tool_use_id, "tool_response": "x" * 120_000}]
    assert stops(machine.hook("PostToolBatch", main, tool_calls=results))
    assert stops(machine.hook("UserPromptSubmit", main, prompt="<task-notification>"))


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize(
    ("name", "file", "size", "tokens"),
    [
        ("audit", "project/skills/audit/SKILL.md", 100_000, 40_000),
        ("audit", "home/skills/audit/SKILL.md", 50_000, 20_000),
        ("ops:audit", "project/commands/ops/audit.md", 12_500, 5_000),
        ("plugin:audit", "project/skills/other/SKILL.md", 100_000, 10_000),
        ("../audit", "project/audit/SKILL.md", 100_000, 0),
    ],
)
def test_a_skill_counts_before_it_is_loaded(machine, typed, name, file, size, tokens):
    top, _, rest = file.partition("/")
    path = getattr(machine, top) / ".claude" / rest
    path.parent.mkdir(parents=True)
    path.write_text("word " * (size // 5))
    machine.configure(session=4)
    main = with_context(machine.transcript(), 3.3)

    def estimate(mark, tool):
        if typed:
            machine.hook("UserPromptSubmit", main, prompt=f"{mark}{name} now")
        else:
            load = {"tool_name": tool, "tool_input": {"skill": name}}
            machine.hook("PostToolBatch", main, tool_calls=[load])
        return only_receipt(machine)["refusal"]["next_request_usd"]

    without = estimate("+", "Other")
    assert estimate("/", "Skill") - without == pytest.approx(tokens * 4e-6)


@pytest.mark.parametrize(
    ("mention", "size", "tokens"),
    [
        ("@notes.md", 50_000, 20_000),
        ("@notes.md, then @notes.md.", 50_000, 20_000),
        ('@"my notes.md" and @~/notes.md', 50_000, 40_000),
        ("@notes.md", 200_000, 25_000),
        ("@notes.md", 300_000, 0),
        ("me@notes.md @missing.md @. @ @a\0b", 50_000, 0),
    ],
)
def test_an_attached_file_counts_before_it_is_sent(machine, mention, size, tokens):
    for path in ("notes.md", "my notes.md", machine.home / "notes.md"):
        (machine.project / path).write_text("word " * (size // 5))
    machine.configure(session=4)
    main = with_context(machine.transcript(), 3.3)

    def estimate(prompt):
        machine.hook("UserPromptSubmit", main, prompt=f"Read {prompt}")
        return only_receipt(machine)["refusal"]["next_request_usd"]

    without = estimate(mention.replace("@", "+"))
    assert estimate(mention) - without == pytest.approx(tokens * 4e-6)


def test_compaction_makes_room(machine):
    machine.configure(session=4)
    main = with_context(machine.transcript(), 3.3)
    assert stops(machine.hook("UserPromptSubmit", main))
    assert machine.hook("UserPromptSubmit", main, prompt="/compact keep the plan") == {}
    machine.hook("SessionStart", main, source="compact")
    assert not stops(machine.hook("UserPromptSubmit", main))


@pytest.mark.parametrize("share", ["fanout", "per_subagent"])
@pytest.mark.parametrize(("lookahead", "stopped"), [("safe", True), ("tight", False)])
def test_a_share_follows_lookahead(machine, share, lookahead, stopped):
    machine.configure(**{share: 1}, lookahead=lookahead)
    agent = with_context(machine.transcript().subagent("a1"), 0.5)
    assert stops(machine.hook("PostToolBatch", agent)) is stopped


@pytest.mark.parametrize(("cost", "stopped"), [(0.05, False), (0.8, True)])
def test_an_agent_waits_behind_a_hold_and_then_estimates_again(machine, cost, stopped):
    machine.configure(session=4)
    main = machine.transcript()
    first, second = (with_context(main.subagent(name), 1.3) for name in ("a1", "a2"))
    assert not stops(machine.hook("PostToolBatch", first))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(machine.hook, "PostToolBatch", second)
        assert not wait([waiting], timeout=1.5).done
        first.request(output=round(cost * 100_000))
        assert stops(waiting.result()) is stopped


def test_a_hold_ends_with_its_agent_or_its_process(machine):
    machine.configure(session=4)
    main = machine.transcript()
    first, second = (with_context(main.subagent(name), 1.3) for name in ("a1", "a2"))
    machine.hook("PostToolBatch", first)
    machine.hook("PostToolBatch", first)
    assert holders() == ["a1"]
    machine.hook("StopFailure", first)
    assert holders() == []
    machine.hook("PostToolBatch", first, env={"CLAUDE_PID": "999999999"})
    assert not stops(machine.hook("PostToolBatch", second))


def test_parallel_spawns_cannot_share_the_last_dollar(machine):
    machine.configure(session=1, transcript_wait_ms=0)
    main = machine.transcript()
    main.spend(0.6)

    def spawn(number):
        return machine.hook("PreToolUse", main, tool_use_id=f"toolu_{number}", **SPAWN)

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(spawn, range(6)))
    assert sum(not denial(reply) for reply in replies) == 2  # $0.155 each
    assert not any(map(stops, replies))
    machine.hook("SubagentStart", main.subagent("a1"))
    machine.hook("SubagentStart", main.subagent("a1"))
    assert [holder[:6] for holder in holders()] == ["a1", "spawn:"]


def test_the_user_is_warned_once_and_the_agent_asked_once_before_the_stop(machine):
    machine.configure(session=4)
    main = with_context(machine.transcript(), 2.0)
    seen = []
    while not stops(reply := machine.hook("PostToolBatch", main)):
        seen += ["warning"] * ("systemMessage" in reply) + ["wrap up"] * (
            "wrap up" in context(reply)
        )
        main.request(output=1000, cache_read=200_000, cache_write_1h=1000)
    assert seen == ["warning", "wrap up"]


def test_a_subagent_that_carries_on_leaves_its_parent_room_to_answer(machine):
    machine.configure(session=2)
    main = with_context(machine.transcript(), 0.3)
    agent = with_context(main.subagent("a1"), 0.2, tokens=20_000)
    while not stops(machine.hook("PostToolBatch", agent)):
        agent.request(output=5000, cache_read=20_000)
    reply = machine.hook("PostToolBatch", main)
    assert not stops(reply)
    assert "cut short" in context(reply)


def test_a_prompt_on_the_heels_of_an_unwritten_answer_reckons_with_it(machine, monkeypatch):
    machine.configure(session=4)
    main = with_context(machine.transcript(), 2.6)
    machine.hook("PostToolBatch", main)
    ledger = open_ledger()
    (hold,) = ledger.holds(now_ms())
    stopped_ms = now_ms()
    lapse_after_answer(ledger, main.session_id, "", stopped_ms)

    event = main.event("UserPromptSubmit", prompt_id="next")
    outcome = preview(call_for(event, ledger, Config(), clock=SimulatedClock(stopped_ms + 50)))
    assert outcome.hold.amount > 2 * hold.amount


@pytest.mark.parametrize("event", ["Stop", "SubagentStop"])
@pytest.mark.parametrize(
    ("spent", "continued", "stopped"),
    [
        pytest.param(3.3, True, True, id="another hook asks for what would not fit"),
        pytest.param(1, True, False, id="or for what would"),
        pytest.param(5, False, False, id="an agent that ends by itself is left to"),
    ],
)
def test_an_agent_that_another_hook_keeps_going_is_gated(machine, event, spent, continued, stopped):
    machine.configure(session=4)
    agent = machine.transcript() if event == "Stop" else machine.transcript().subagent("a1")
    reply = machine.hook(event, with_context(agent, spent), stop_hook_active=continued)
    assert stops(reply) is stopped
    assert holders() == []


@pytest.mark.parametrize(
    ("command", "stopped"), [(["pause"], True), (["set", "session", "9"], False)]
)
def test_an_agent_that_waits_its_turn_follows_what_changes_meanwhile(machine, command, stopped):
    machine.configure(session=4)
    main = machine.transcript()
    first, second = (with_context(main.subagent(name), 1.3) for name in ("a1", "a2"))
    machine.hook("PostToolBatch", first)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(machine.hook, "PostToolBatch", second)
        assert not wait([waiting], timeout=1.5).done
        machine.run(*command)
        answered = wait([waiting], timeout=20).done
        machine.hook("StopFailure", first)
    assert answered
    assert stops(waiting.result()) is stopped


def test_an_agent_that_waits_its_turn_follows_a_price_that_changes_meanwhile(machine):
    machine.configure(session=4)
    main = machine.transcript()
    first, second = (with_context(main.subagent(name), 1.3) for name in ("a1", "a2"))
    machine.hook("PostToolBatch", first)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(machine.hook, "PostToolBatch", second)
        assert not wait([waiting], timeout=1.5).done
        halved = {"input": 1, "output": 5, "cache_read": 0.1, "cache_write": 1.25}
        machine.configure(session=4, prices={MODEL: halved})
        answered = wait([waiting], timeout=20).done
        machine.hook("StopFailure", first)
    assert answered
    assert not stops(waiting.result())


def test_an_agent_that_has_done_nothing_yet_is_not_asked_to_wrap_up(machine):
    machine.configure(session=0.45)
    reply = machine.hook("UserPromptSubmit", machine.transcript())
    assert "nearing" in reply["systemMessage"]
    assert not context(reply)


@pytest.mark.parametrize("file_name", ["agent-a1.jsonl", "agent-tester-a1.jsonl"])
def test_a_hold_ends_with_its_request(machine, file_name):
    machine.configure(session=4)
    main = machine.transcript()
    agent = with_context(main.subagent("a1", file_name), 1)
    machine.hook("PostToolBatch", agent)
    assert holders() == ["a1"]
    agent.request(output=100)
    machine.hook("PreToolUse", main)
    assert holders() == []


@pytest.mark.parametrize(
    ("definition", "asked", "refused"),
    [
        pytest.param(None, {}, False, id="a built-in agent inherits"),
        pytest.param("model: opus", {"subagent_type": "judge"}, True, id="its file names a model"),
        pytest.param('model: "opus"  # dear', {"subagent_type": "judge"}, True, id="as YAML may"),
        pytest.param("model: inherit", {"subagent_type": "judge"}, False, id="or inherits"),
        pytest.param("tools: Read", {"subagent_type": "judge"}, False, id="or names none"),
        pytest.param(
            "model: opus", {"subagent_type": "judge", "model": "sonnet"}, False, id="call"
        ),
        pytest.param(None, {"subagent_type": "plugin:judge"}, True, id="unknown may be dear"),
    ],
)
@pytest.mark.parametrize("level", ["project", "home"])
def test_a_spawn_is_estimated_on_the_model_that_it_will_run_on(
    machine, level, definition, asked, refused
):
    if definition:
        path = getattr(machine, level) / ".claude" / "agents" / "review" / "any-name.md"
        path.parent.mkdir(parents=True)
        path.write_bytes(f"\ufeff---\r\nname: judge\r\n{definition}\r\n---\r\nJudge.".encode())
    machine.configure(session=1)
    main = machine.transcript()
    main.spend(0.8)
    reply = machine.hook("PreToolUse", main, tool_name="Agent", tool_input=asked)
    assert bool(denial(reply)) is refused


def test_an_agent_is_never_asked_to_wrap_up_behind_the_users_back(machine):
    machine.configure(session=4, warn_at=100)
    main = with_context(machine.transcript(), 3.1)
    reply = machine.hook("PostToolBatch", main)
    assert "wrap up" in context(reply)
    assert "asked for its last answer" in reply["systemMessage"]
    machine.hook("SessionEnd", main)
    assert only_receipt(machine)["told_to_wrap_up"] == ["main"]
    assert "work may remain" in machine.run("show").stdout


def test_subagents_at_work_together_are_asked_to_wrap_up_together(machine):
    machine.configure(fanout=2, lookahead="tight")
    main = machine.transcript()
    large, small, later = (main.subagent(name) for name in ("a1", "a2", "a3"))
    machine.hook("SubagentStart", large)
    machine.hook("SubagentStart", small)
    with_context(small, 0.1, tokens=1000)
    with_context(large, 1.4, tokens=800_000)
    assert "wrap up" in context(machine.hook("PostToolBatch", large))
    machine.hook("SubagentStop", large)
    assert "wrap up" in context(machine.hook("PostToolBatch", small))
    machine.hook("SubagentStop", small)
    machine.hook("SubagentStart", later)
    assert not context(machine.hook("PostToolBatch", with_context(later, 0.01, tokens=1000)))


def test_a_bedrock_profile_is_estimated_as_the_model_that_answers(machine):
    machine.configure(session=4)
    main = with_context(machine.transcript(), 3.3)
    profile = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123"
    assert "could cost $0.85" in machine.hook("PostToolBatch", main, model=profile)["stopReason"]
