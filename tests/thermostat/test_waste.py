import pytest

from brake._core import Ledger, Prices
from brake.base.money import DOLLAR, to_usd
from brake.config.model import Config
from brake.thermostat.settings import ThermostatSettings
from brake.thermostat.transcript import read_latest
from brake.thermostat.waste import worth_interrupting
from support.sessions import Talk, bash, edit, read

FETCH = ("WebFetch", {"url": "https://example.com/docs"})
GREPS = [("Grep", {"pattern": f"name{n}"}) for n in range(6)]


def mcp(server, count):
    return [(f"mcp__{server}__query", {})] * count


def found(talk, min_waste=0, reported=None):
    ledger, prices, path = Ledger(None), Prices(), str(talk.transcript.path)
    ledger.read_session(path, talk.id)
    settings = ThermostatSettings(Config(thermostat={"min_waste": min_waste}))
    latest = read_latest(ledger, prices, talk.id, path)
    findings = worth_interrupting(latest, prices, settings, {} if reported is None else reported)
    return {finding.kind: to_usd(finding.saving) for finding in findings}


@pytest.mark.parametrize(
    ("tools", "kind"),
    [
        pytest.param([read()] * 3, "reread", id="a file read three times"),
        pytest.param([read()] * 2, None, id="read twice"),
        pytest.param([read(offset=n) for n in range(3)], None, id="three ranges"),
        pytest.param([read()] * 3 + [edit("/p/notes.md")], None, id="read and edited"),
        pytest.param(
            [read("/n.ipynb")] * 3 + [("NotebookEdit", {"notebook_path": "/n.ipynb"})],
            None,
            id="notebook edited",
        ),
        pytest.param([bash(), bash(" make test\n"), bash()], "repeated_command", id="retries"),
        pytest.param([bash()] * 2, None, id="one retry"),
        pytest.param([bash(), edit()] * 3, None, id="tests after edits"),
        pytest.param([bash(), bash(), ("Agent", {}), bash()], None, id="after a subagent's work"),
        pytest.param([bash(), bash(), bash("sed -i s/a/b/ x"), bash()], None, id="after sed"),
        pytest.param([bash("make; sleep 60")], "long_sleep", id="a minute's sleep"),
        pytest.param([bash("sleep 2m")], "long_sleep", id="sleep in minutes"),
        pytest.param([bash("sleep 59")], None, id="short sleep"),
        pytest.param([bash("usleep 900; no_sleep 90")], None, id="other programs"),
        pytest.param([bash("sleep 90", run_in_background=True)], None, id="in the background"),
        pytest.param([("Agent", {})] * 2 + [("Task", {})], "over_spawn", id="three of a type"),
        pytest.param([("Agent", {"subagent_type": t}) for t in "aab"], None, id="two of a type"),
        pytest.param(GREPS, "exploration", id="six searches"),
        pytest.param([*GREPS[:4], bash("rg a"), bash("cd x && find .")], "exploration", id="shell"),
        pytest.param([*GREPS[:5], bash("make | grep a")], None, id="five searches"),
        pytest.param([FETCH] * 3, "refetch", id="a URL fetched three times"),
        pytest.param([FETCH] * 2, None, id="fetched twice"),
        pytest.param(mcp("db", 5), "mcp_pile_up", id="five to one server"),
        pytest.param(mcp("a", 4) + mcp("b", 4) + mcp("c", 2), "mcp_pile_up", id="ten in all"),
        pytest.param(mcp("a", 4) + mcp("b", 4) + mcp("c", 1), None, id="nine in all"),
        pytest.param([read()] * 3 + [edit()] * 27, "reread", id="at the window's edge"),
        pytest.param([read()] * 3 + [edit()] * 28, None, id="out of the window"),
    ],
)
def test_a_detector_fires_at_its_threshold_and_not_before(machine, tools, kind):
    assert list(found(Talk(machine).turn(*tools, tokens=1000))) == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("outputs", "tool", "expected"),
    [
        pytest.param([3000, 3000], None, {"inline_work": 0.06}, id="two long answers"),
        pytest.param([3000, 2999], None, {}, id="one"),
        pytest.param([3000, 3000], edit(), {}, id="long edits"),
    ],
)
def test_inline_work_is_priced_at_the_output_rate(machine, outputs, tool, expected):
    talk = Talk(machine).prompt()
    for output in outputs:
        talk.call(tool, output=output)
    assert found(talk) == pytest.approx(expected)


def test_a_needless_result_costs_one_write_and_a_read_in_each_later_call(machine):
    talk = Talk(machine).turn(read(), read(), read(), tokens=100_000).turns(2)
    assert found(talk) == {"reread": pytest.approx(2 * 0.25 + (3 + 2) * 0.02)}


def test_a_read_after_compaction_is_needed(machine):
    assert found(Talk(machine).turn(read(), read()).compact().turn(read())) == {}


def test_a_sleep_costs_the_cache_that_it_let_expire(machine):
    talk = Talk(machine, start=200_000).prompt().call(bash("sleep 600")).go_cold(600).call()
    assert found(talk) == {"long_sleep": pytest.approx(0.2 * (2.5 - 0.2))}


@pytest.mark.parametrize(
    ("model", "usd"),
    [pytest.param(None, 2 * 0.05, id="same model"), pytest.param("haiku", 0, id="cheaper model")],
)
def test_extra_subagents_cost_their_first_context(machine, model, usd):
    talk = Talk(machine).prompt().spawn(model=model).spawn(model=model).spawn(model=model).call()
    assert found(talk) == {"over_spawn": pytest.approx(usd)}


@pytest.mark.parametrize(("tokens", "kinds"), [(190_000, []), (200_000, ["reread"])])
def test_only_waste_worth_the_threshold_interrupts(machine, tokens, kinds):
    talk = Talk(machine).turn(read(), read(), read(), tokens=tokens)
    assert list(found(talk, min_waste=DOLLAR)) == kinds


def test_a_kind_interrupts_once_and_its_evidence_fires_no_other(machine):
    talk, reported = Talk(machine).turn(*[read()] * 8, tokens=100_000), {}
    assert list(found(talk, DOLLAR // 4, reported)) == ["reread"]
    talk.turn(*[read("/p/other.md")] * 3, tokens=1000)
    assert found(talk, DOLLAR // 4, reported) == {}


def test_subagents_requests_do_not_push_the_main_thread_out_of_view(machine):
    talk = Talk(machine).prompt().call(read(), 1000).call(read(), 1000)
    for _ in range(200):
        talk.transcript.subagent("busy").request(input=5, at=talk.at + 0.005)
    assert list(found(talk.call(read(), 1000).call())) == ["reread"]
