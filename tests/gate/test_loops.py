"""`repeats` sees short cycles and results that differ only in a time or an id, but not progress."""

import pytest

from support.questions import Person
from support.replies import context, stops

BACKGROUND = "with ID: b{n}x. Output is being written to: /tmp/s/tasks/b{n}x.output. You will"
TIMED_OUT = (
    "Command did not complete within its 1s timeout and was moved to the background (ID: b{n}x). "
    "Output is being written to: /tmp/s/tasks/b{n}x.output."
)


def step(claude, agent, command="make", result="Exit code 1", took_ms=0, tool="Bash"):
    agent.request(output=10)
    call = {"tool_name": tool, "tool_input": {"command": command}}
    call["tool_use_id"] = agent.tool_use_id
    claude.hook("PreToolUse", agent, **call)
    claude.clock.sleep(took_ms)
    return claude.hook("PostToolBatch", agent, tool_calls=[call | {"tool_response": result}])


def stopped_at(machine, claude, each, most=5):
    """The number of the step that is stopped, with `repeats` at 3."""
    machine.configure(repeats=3)
    main = machine.transcript()
    return next((n + 1 for n in range(most) if stops(step(claude, main, **each(n)))), None)


@pytest.mark.parametrize(("length", "stop"), [(1, 3), (2, 6), (3, 9), (4, 12), (5, None)])
def test_a_cycle_is_stopped_after_as_many_rounds(machine, claude, length, stop):
    assert stopped_at(machine, claude, lambda n: {"command": f"ls {n % length}"}, 16) == stop


@pytest.mark.parametrize(
    ("tool", "result", "is_loop"),
    [
        ("Bash", "1 failed in 0.{n}5s", True),
        ("Bash", "real\t0m{n}.003s\nTime: 1{n} ms", True),
        ("Bash", "[12:0{n}:07] refused at 2026-01-02T03:04:0{n}.12Z", True),
        ("Bash", '{{"duration_ms": 3{n}}}', True),
        ("Bash", f"Command running in background {BACKGROUND}", True),
        ("Bash", "Full output saved to: /h/s/tool-results/b{n}q.txt\n\nPreview", True),
        ("Agent", "No luck.\nagentId: a{n}f (to: 'a{n}f')\n<usage>tokens: {n}</usage>", True),
        ("SendMessage", '{{"success":true,"msg_id":"28{n}f-81c2"}}', True),
        ("Bash", "markers/main.sm{n}qkXok", False),
        ("Bash", "{n} failed in 0.5s", False),
        ("Bash", "cart.py:1{n}:30: error", False),
        ("Bash", "Created job ID: {n}, agentId: {n}", False),
        ("Agent", "Fixed case {n}.\nagentId: a{n}f", False),
    ],
)
def test_what_may_differ_in_a_loops_results(machine, claude, tool, result, is_loop):
    def each(n):
        text = result.format(n=n)
        return {
            "tool": tool,
            "result": text if tool == "Bash" else [{"type": "text", "text": text}],
        }

    assert stopped_at(machine, claude, each) == (3 if is_loop else None)


@pytest.mark.parametrize(
    ("tool", "command", "result", "is_loop"),
    [
        ("Bash", "gh run watch", "pending", False),
        ("Bash", "timeout 1.5 tail -f /dev/null", "Exit code 124", False),
        ("mcp__ci__wait", "", "pending", False),
        ("Bash", "timeout 6 npm test", "Exit code 124", True),
        ("Bash", "npm test", "Exit code 1\nFAILED", True),
        ("Bash", "sh install.sh", TIMED_OUT, True),
        ("Bash", "sleep 999; make", TIMED_OUT, True),
        ("Agent", "", "No luck.", True),
    ],
)
def test_a_slow_call_is_polling_if_it_succeeds(machine, claude, tool, command, result, is_loop):
    def each(n):
        return {"tool": tool, "command": command, "result": result.format(n=n), "took_ms": 6000}

    assert stopped_at(machine, claude, each) == (3 if is_loop else None)


def test_a_wait_and_a_check_in_turn_are_polling(machine, claude):
    commands = ("sleep 30", "curl localhost")
    assert stopped_at(machine, claude, lambda n: {"command": commands[n % 2]}, 10) is None


def test_one_slow_call_does_not_end_a_loop(machine, claude):
    assert stopped_at(machine, claude, lambda n: {"result": "", "took_ms": 2000 * (n == 2)}) == 4


@pytest.mark.parametrize(("report", "is_loop"), [("No luck.", True), ("Did task {n}.", False)])
def test_a_background_tasks_new_report_is_progress(machine, claude, report, is_loop):
    machine.configure(repeats=3)
    main, replies = machine.transcript(), []
    for n in range(4):
        replies.append(step(claude, main, result=f"agentId: a{n}", tool="Agent"))
        prompt = f"<task-notification><task-id>a{n}</task-id>{report.format(n=n)}"
        claude.hook("UserPromptSubmit", main, prompt=prompt)
    assert any(map(stops, replies)) is is_loop


def test_the_notice_says_how_to_show_progress(machine, claude):
    machine.configure(repeats=4)
    main = machine.transcript()
    assert "have it print something" in [context(step(claude, main)) for _ in range(2)][1]


def test_in_the_terminal_it_asks_and_go_on_lasts_for_that_loop(machine, claude):
    machine.configure(repeats=2)
    person = Person(claude, main := machine.transcript())
    assert not any(stops(step(claude, main)) for _ in range(2))
    assert person.question()["lines"][1:] == [
        "Same tool call, with the same result, 2 times.",
        "The latest: Bash make",
    ]
    person.answer("go_on")
    for _ in range(6):
        assert not stops(step(claude, main))
        assert person.goes_on()

    assert not any(stops(step(claude, main, "ls")) for _ in range(2))
    person.answer("stop")
    assert "You chose to stop" in person.request()["refusal"]
    claude.hook("UserPromptSubmit", main)
    assert person.goes_on()
    person.mod.close()
