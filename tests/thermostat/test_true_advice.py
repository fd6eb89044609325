"""Work that looks like waste and is not, and costs that advice must not miss."""

import time

import pytest

from brake.thermostat.report import as_text
from brake.thermostat.waste import HEADINGS, KINDS
from support.sessions import OPUS, Talk, bash, edit, read

STATUS = bash("git status")
A, B = read("/p/a.md"), read("/p/b.md")


def advice(talk, kind):
    return next(item for item in talk.report()["suggestions"] if item["kind"] == kind)


def test_a_compaction_does_not_hide_the_large_context_before_it(machine):
    talk = Talk(machine, start=20_000, model=OPUS).prompt().call(edit(), 130_000, output=0)
    for _ in range(41):
        talk.call(edit(), output=0)
    report = talk.compact().turn(output=0).report()

    # 40 calls read 40K in place of 150K, for one compaction: a read, a summary and a rewrite.
    saved = 40 * 110_000 * 0.5 - 150_000 * 0.5 - 5000 * 25 - 20_000 * (6.25 - 0.5)
    [first] = report["suggestions"]
    assert (first["kind"], first["saving_usd"]) == (
        "large_context",
        pytest.approx(saved / 1e6, 0.01),
    )
    assert report["cost_by_part_usd"] == pytest.approx({"cache_reads": 3.01, "cache_writes": 1})
    assert as_text(report).splitlines()[2].startswith("$3.01 (75%) went on cache reads: 43 calls")


def test_results_that_a_compaction_would_drop_are_not_saved_again(machine):
    reads = [read(f"/p/{n}.md") for n in range(20)]
    short = Talk(machine).turn(*reads, tokens=6000).turns(15).savings()
    long = Talk(machine).turn(*reads, tokens=6000).turns(60).savings()
    assert long["large_context"] > 3 * short["large_context"]
    # Only the few results after the compaction are still carried by the 45 further calls.
    assert long["exploration"] - short["exploration"] == pytest.approx(45 * 5 * 0.006 * 0.2)


def test_subagents_on_a_costly_model_lead_when_they_cost_most(machine):
    talk = Talk(machine).turn()
    agent = talk.transcript.subagent("a1")
    for _ in range(3):
        agent.request(output=20_000, model=OPUS)
    report = talk.report()
    assert report["largest_cost"].startswith("$1.50 (98%) went on subagents")
    assert sum(report["cost_by_part_usd"].values()) == pytest.approx(report["total_cost_usd"])
    assert talk.savings() == {"subagent_model": pytest.approx(2 * 0.02 * (25 - 10))}


@pytest.mark.parametrize(
    ("between", "loops"),
    [
        pytest.param(lambda n: bash(f"git commit -m {n}"), False, id="commits"),
        pytest.param(lambda n: bash("git add . && git commit -m wip"), False, id="one message"),
        pytest.param(lambda n: bash("date > stamp"), False, id="a redirection"),
        pytest.param(lambda n: bash(f"python fix{n}.py"), False, id="an unknown program"),
        pytest.param(lambda n: (f"mcp__fs__write{n}", {}), False, id="an unknown tool"),
        pytest.param(lambda n: bash(f"cd x; git log -{n} 2>&1 | head"), True, id="only looking"),
        pytest.param(lambda n: bash("./poll"), True, id="another command of the loop"),
    ],
)
def test_a_command_is_repeated_only_if_nothing_changed_in_between(machine, between, loops):
    tools = [tool for n in range(3) for tool in (STATUS, between(n))]
    assert ("repeated_command" in Talk(machine).turn(*tools, tokens=5000).savings()) is loops


def test_a_command_with_a_new_result_in_each_turn_is_no_loop(machine):
    talk = Talk(machine)
    for n in range(4):
        talk.turn(STATUS, tokens=5000, says=f"{n} files changed")
    assert talk.savings() == {}


@pytest.mark.parametrize("tool", [read("/p/server.log"), ("Grep", {"pattern": "TODO"})])
def test_looking_again_at_what_has_changed_is_no_repeat(machine, tool):
    talk = Talk(machine).prompt()
    for n in range(4):
        talk.call(tool, 5000, says=str(n))
    assert talk.call().savings() == {}


def test_a_new_question_to_a_page_is_no_refetch(machine):
    fetches = [("WebFetch", {"url": "https://example.com", "prompt": p}) for p in "abc"]
    assert Talk(machine).turn(*fetches, tokens=5000).savings() == {}


@pytest.mark.parametrize(
    "edits", [[edit("/p/a.md"), edit("/p/b.md")], [bash("sed -i s/x/y/ a.md 'b.md'")]]
)
def test_files_read_after_a_compaction_in_order_to_be_edited_are_no_waste(machine, edits):
    talk = Talk(machine).turn(A, B, tokens=9000).compact().turn(A, B, tokens=9000).turn(*edits)
    assert talk.savings() == {}


@pytest.mark.parametrize(
    ("tool", "error"),
    [
        pytest.param(edit(), "<tool_use_error>String to replace not found in file.", id="a slip"),
        pytest.param(A, "<tool_use_error>Sibling tool call errored", id="fell with another"),
    ],
)
def test_errors_that_the_user_cannot_prevent_are_left_out(machine, tool, error):
    assert Talk(machine).turn(*[tool] * 6, tokens=5000, error=error).savings() == {}


def test_failing_tests_in_an_older_version_are_no_tool_errors(machine):
    runs = [bash(f"pytest test_{n}.py") for n in range(9)]
    talk = Talk(machine).turn(*runs, tokens=5000, error="=== test session starts ===")
    assert list(talk.savings()) == ["tool_errors"]
    path = talk.transcript.path
    path.write_text(path.read_text().replace('{"type"', '{"version": "1.0.55", "type"'))
    assert talk.savings() == {}


@pytest.mark.parametrize(
    ("folder", "rule"),
    [("{project}/web/node_modules/x", "./web/node_modules"), ("/opt/vendor", "//opt/vendor")],
)
def test_a_deny_rule_names_the_folder_that_was_read(machine, folder, rule):
    reads = [read(f"{folder.format(project=machine.project)}/{n}.md") for n in range(5)]
    talk = Talk(machine).turn(*reads, tokens=5000)
    assert f'["Read({rule}/**)"]' in advice(talk, "generated_folders")["advice"]


def test_a_build_folder_that_claude_edits_is_source(machine):
    reads = [read(f"/p/build/{n}.py") for n in range(6)]
    assert Talk(machine).turn(*reads, edit("/p/build/new.py"), tokens=5000).savings() == {}


@pytest.mark.parametrize("tool", [("Agent", {}), ("ExitPlanMode", {})])
def test_a_long_brief_or_plan_is_no_inline_work(machine, tool):
    assert Talk(machine).turn(tool, output=5000).turn(tool, output=5000).savings() == {}


def test_what_the_user_sent_first_is_no_overhead(machine):
    talk = Talk(machine, start=60_000).prompt("<command-name>/review</command-name>")
    talk.transcript.append("user", message={"content": "x" * 160_000}, isMeta=True)
    assert talk.call().turns(5).savings() == {}
    assert Talk(machine, start=60_000).call().turns(5).report()["overhead_tokens"] is None


@pytest.mark.parametrize(("pause", "offered"), [(600, True), (7200, False)])
def test_one_costly_expiry_counts_and_the_longer_cache_is_offered_if_it_pays(
    machine, pause, offered
):
    talk = (
        Talk(machine, began=time.time() - 9000).turn(edit(), tokens=100_000).go_cold(pause).turn()
    )
    assert ("promptCacheTtl" in advice(talk, "cache_expiry")["advice"]) is offered


def test_an_expiry_while_claude_waits_is_not_blamed_on_a_break(machine):
    talk = Talk(machine, start=120_000, began=time.time() - 9000).prompt().call(bash())
    assert "waiting" in advice(talk.go_cold(900).call(), "cache_expiry")["advice"]


@pytest.mark.parametrize(("later_turns", "blamed"), [(1, True), (30, False)])
def test_a_switch_to_a_cheaper_model_that_paid_off_is_no_waste(machine, later_turns, blamed):
    talk = Talk(machine, start=25_000, model=OPUS).turns(2, output=600).go_cold()
    talk.model = "claude-sonnet-5"
    assert ("model_switch" in talk.turns(later_turns).savings()) is blamed


def test_with_caching_off_the_advice_says_so(machine):
    talk = Talk(machine)
    for _ in range(5):
        talk.prompt().transcript.request(input=25_000, output=10, tool=None)
    assert "Caching is off" in advice(talk, "low_cache_hit")["advice"]


def test_every_kind_has_a_heading():
    assert {kind.category for kind in KINDS.values()} == HEADINGS.keys()
