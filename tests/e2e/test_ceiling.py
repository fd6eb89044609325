"""With look-ahead and token counts of real size, the bill stays inside the ceiling."""

from dataclasses import replace
from decimal import Decimal

import pytest

from rig.billing import Usage
from rig.scenarios import Reply, ToolCall, done, fanout, runaway, script

WORKERS = ("worker-1", "worker-2", "worker-3")


@pytest.mark.parametrize(
    ("scenario", "interactive", "ceiling"),
    [
        ("runaway", False, "1.50"),
        ("runaway", False, "2.60"),
        ("runaway", True, "1.90"),
        ("runaway-fanout", False, "1.50"),
        ("runaway-fanout", False, "4"),
        ("runaway-background", False, "3.10"),
        ("runaway-background", True, "2.30"),
    ],
)
def test_a_runaway_uses_most_of_its_ceiling_and_no_more(rig, scenario, interactive, ceiling):
    rig.brake("init", "--session", ceiling, *["--at-limit", "wrap_up"] * interactive)
    outcome = (rig.interact if interactive else rig.run)(scenario, lifelike=True)
    assert Decimal("0.7") <= outcome.billed / Decimal(ceiling) <= 1
    assert rig.receipts()[-1]["total_cost_usd"] == pytest.approx(float(outcome.billed))


def test_subagents_keep_to_their_shares(rig):
    rig.brake("init", "--session", "20", "--fanout", "1.20", "--per-subagent", "0.50")
    outcome = rig.run(fanout(runaway, done), lifelike=True)
    assert Decimal("0.84") <= outcome.billed_to(*WORKERS) <= Decimal("1.20")
    assert max(map(outcome.billed_to, WORKERS)) <= Decimal("0.50")
    assert outcome.final_text == "All checks are done."


def test_work_under_a_roomy_ceiling_is_untouched(rig, new_rig):
    rig.brake("init", "--session", "25", "--fanout", "10", "--per-subagent", "5")
    braked, free = (each.run("five-commands", lifelike=True) for each in (rig, new_rig()))
    assert (len(braked.requests), braked.billed) == (len(free.requests), free.billed)
    assert (braked.tools_run, braked.final_text) == (5, free.final_text)
    assert braked.hook_replies() == []


def test_four_sessions_at_once_share_one_day(rig):
    rig.brake("init", "--session", "100", "--day", "3")
    sessions = [rig.start("runaway", lifelike=True) for _ in range(4)]
    outcomes = [session.finish() for session in sessions]
    assert Decimal("2.10") <= sum(outcome.billed for outcome in outcomes) <= 3
    assert all("day" in outcome.said("stopReason")[-1] for outcome in outcomes)


@pytest.mark.parametrize("event", ["Stop", "SubagentStop"])
def test_a_stop_hook_that_never_lets_go_stays_inside_the_ceiling(rig, event):
    def long_answer(chat):
        return Reply("Done.", usage=Usage(output=7000, cache_read=30_000, cache_write_1h=7000))

    ceiling, model = ("0.60", long_answer) if event == "Stop" else ("2", fanout(long_answer, done))
    again = [{"hooks": [{"type": "command", "command": "echo Keep going. >&2; exit 2"}]}]
    rig.brake("init", "--session", ceiling)
    outcome = rig.run(model, settings={"hooks": {event: again}})
    assert Decimal("0.5") <= outcome.billed / Decimal(ceiling) <= 1


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize(("ceiling", "loaded"), [("0.50", False), ("1.50", True)])
def test_a_long_skill_is_loaded_only_if_it_fits(rig, typed, ceiling, loaded):
    skill = rig.machine.project / ".claude" / "skills" / "audit" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\ndescription: Audit\n---\n" + "Check the ledger again.\n" * 15_000)
    rig.brake("init", "--session", ceiling)
    if typed:
        outcome = rig.run(done, prompt="/audit")
    else:
        outcome = rig.run(script(ToolCall("Skill", {"skill": "audit"})))
    assert bool(outcome.heard("Check the ledger again.")) is loaded
    assert len(outcome.requests) == (not typed) + loaded


@pytest.mark.parametrize(("ceiling", "sent"), [("0.25", False), ("0.50", True)])
def test_a_prompt_with_an_attached_file_is_sent_only_if_it_fits(rig, ceiling, sent):
    (rig.machine.project / "notes.md").write_text("Check the ledger again, line by line.\n" * 1800)
    rig.brake("init", "--session", ceiling)
    assert len(rig.run(done, prompt="Read notes.md").requests) == 1
    outcome = rig.run(done, prompt="Read @notes.md")
    assert (len(outcome.requests), len(outcome.heard("line by line"))) == (sent, sent)


def test_a_session_and_a_day_ceiling_that_refuse_together_hold(rig):
    rig.brake("init", "--user", "--session", 10, "--day", 10)

    def large(chat):
        return replace(runaway(chat), usage=Usage(input=400_000, output=100))

    outcome = rig.run(large)

    assert 5 < outcome.billed <= 10
    assert "day ceiling" in rig.receipts()[0]["refusal"]["reason"]
