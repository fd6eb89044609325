"""The cache lifetime's replay, the advice over all sessions, and the week on the home screen."""

import json
import re
from collections import Counter

import pytest

from bench import traces
from brake._core import Ledger
from brake.base.clock import Clock
from brake.overview import home
from support.cases import lay_out
from support.in_process import as_json, at, printed
from support.pauses import work
from support.places import SHARED, needs_shared

OPUS = "claude-opus-5"


def words(text):
    return " ".join(text.split())


def proposed(*flags):
    savings = as_json("suggest", *flags)["savings"]
    return [(each["setting"], each["value"], round(each["saving_usd"], 4)) for each in savings]


def plainly(requests, lifetime):
    """By whether they are subagents, what a session's requests save under a lifetime."""
    saved, previous, lasts = Counter(), {}, {}
    for now in requests:
        before, agent = previous.get(now.agent_id), now.agent_id
        read, written = now.cache_read, now.cache_write_5m + now.cache_write_1h
        prompt = now.input + read + written
        cached = before and before.cache_read + before.cache_write_5m + before.cache_write_1h
        if cached and cached <= prompt and before.model == now.model:
            in_between = 5 <= (now.at_ms - before.at_ms) / 60_000 < 60
            if in_between and (lasts.get(agent, "5m"), lifetime) == ("5m", "1h"):
                read = max(read, min(cached, read + written))
            elif in_between and (lasts.get(agent, "5m"), lifetime) == ("1h", "5m"):
                read = 0
        rates = traces.PRICES.rates(now.model, now.at_ms, prompt=prompt, region=now.region)
        saved[bool(agent)] += (
            now.cache_write_5m * rates.cache_write_5m
            + now.cache_write_1h * rates.cache_write_1h
            + (now.cache_read - read) * rates.cache_read
            - (prompt - now.input - read) * getattr(rates, f"cache_write_{lifetime}")
        )
        previous[agent] = now
        if written:
            lasts[agent] = "5m" if now.cache_write_5m else "1h"
    return saved


def replayed(ledger, lifetime):
    saved = Counter()
    for row in ledger.repriced(traces.PRICES, 0, None, "sonnet"):
        saved[row.subagents] += row.cost - getattr(row, f"cost_{lifetime}")
    return saved


@needs_shared
def test_on_recorded_traces_the_saving_is_a_plain_replays_and_the_causes_add_up(machine):
    sessions = traces.load(SHARED / "design" / "request-traces.json")
    for rows in sessions:
        main = machine.transcript()
        for row in rows:
            agent = main.subagent(row.agent_id) if row.agent else main
            counts = [getattr(row, kind) for kind in traces.KINDS]
            row.at_ms += 1_700_000_000_000
            agent.request(*counts, model=row.model, at=(row.at_ms + 0.5) / 1000)
    ledger = Ledger(None)
    ledger.read_paths([str(machine.projects)])

    for lifetime in ("5m", "1h"):
        expected = Counter()
        for rows in sessions:
            expected.update(plainly(sorted(rows, key=lambda row: row.at_ms), lifetime))
        assert replayed(ledger, lifetime) == expected
        assert expected[False] != 0
    causes = [group["total_cost_usd"] for group in as_json("cost", "--by", "cause")["groups"]]
    assert sum(causes) == pytest.approx(as_json("cost")["total_cost_usd"])
    assert min(causes) > 0


@needs_shared
@pytest.mark.parametrize("name", ["compacted-session", "three-subagents"])
@pytest.mark.parametrize("lifetime", ["5m", "1h"])
def test_on_recorded_sessions_the_saving_is_a_plain_replays(machine, name, lifetime):
    lay_out(SHARED / "accounting" / "real" / name, machine.projects)
    ledger = Ledger(None)
    ledger.read_paths([str(machine.projects)])
    (session,) = ledger.sessions()

    assert replayed(ledger, lifetime) == plainly(
        ledger.requests(session.id, traces.PRICES), lifetime
    )


@pytest.mark.parametrize(
    ("lifetime", "minutes", "expected"),
    [
        # Ten writes of $0.25, against one of $0.40 and nine reads of $0.02.
        pytest.param("5m", 10, [("promptCacheTtl", "1h", 1.92)], id="pauses that an hour bridges"),
        pytest.param("5m", 1, [], id="no pauses"),
        pytest.param("5m", 90, [], id="pauses that nothing bridges"),
        pytest.param("1h", 10, [], id="an hour that pays"),
        pytest.param("1h", 90, [("promptCacheTtl", "5m", 1.5)], id="an hour that never pays"),
        pytest.param("1h", 1, [], id="a win of a few cents"),
    ],
)
def test_a_lifetime_is_proposed_only_where_it_wins_clearly(machine, lifetime, minutes, expected):
    work(machine.transcript(), lifetime, minutes)
    assert proposed() == expected


def test_a_win_that_is_a_sliver_of_the_spend_is_not_clear(machine):
    work(machine.transcript(), "5m", 10)
    machine.transcript().spend(100)
    assert proposed() == []


def test_subagents_have_their_own_setting(machine):
    main = machine.transcript()
    work(main, "5m", 1)
    work(main.subagent("a1"), "5m", 10)
    assert proposed() == [("subagentPromptCacheTtl", "1h", 1.92)]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".claude/settings.json", {"promptCacheTtl": "1h"}),
        (".claude/settings.json", {"env": {"CLAUDE_CODE_PROMPT_CACHE_TTL": "5m"}}),
        (".claude/settings.json", {"env": {"FORCE_PROMPT_CACHING_5M": "1"}}),
        (".claude.json", {"oauthAccount": {"billingType": "stripe_subscription"}}),
    ],
)
def test_nothing_is_proposed_that_is_set_overruled_or_not_paid_for(machine, file, content):
    work(machine.transcript(), "5m", 10)
    (machine.home / file).write_text(json.dumps(content))
    assert proposed() == []


def test_advice_is_ranked_by_money_over_all_sessions_and_given_once(machine):
    for _ in range(8):
        main = machine.transcript()
        work(main, "5m", 90)
        main.subagent("a1").request(output=200_000, model=OPUS)
    machine.transcript().subagent("a1").request(output=100_000, model="claude-haiku-4-5")

    advice = as_json("suggest")["advice"]

    assert [(a["kind"], a["sessions"], a["changes_answers"]) for a in advice] == [
        ("subagent_model", 8, True),
        ("cache_expiry", 8, False),
    ]
    assert advice[0]["saving_usd"] == 8 * (5 - 2)
    assert advice[1]["saving_usd"] == pytest.approx(8 * 9 * 0.23)
    for shown in (printed("suggest"), printed("report", "--html", "-")):
        assert words(shown).count("The cache expired") == 1
        assert words(shown).count("This changes answers.") == 1
    assert max(map(len, printed("suggest").splitlines())) <= 80


@pytest.mark.parametrize(
    ("ceiling", "outlook"),
    [
        (100, "the month fits the $100.00 month ceiling"),
        (30, "does not fit: the $30.00 month ceiling of this machine is reached on Mar 25"),
        (20, "has reached the $20.00 month ceiling"),
    ],
)
def test_the_home_screen_answers_the_week(machine, monkeypatch, ceiling, outlook):
    now = at("2026-03-22 12:00")
    monkeypatch.setattr(home, "now_ms", lambda: int(now * 1000))
    monkeypatch.setattr(Clock, "now_ms", lambda _: int(now * 1000))
    printed("set", "month", ceiling, "--user")
    machine.transcript("before").spend(10, now - 9 * 86_400)
    for name, usd in (("small", 1), ("large", 7), ("middle", 4), ("third", 2)):
        main = machine.transcript(name)
        main.append("custom-title", customTitle=f"The {name} task")
        main.spend(usd, now - 3600)

    screen = words(printed())

    assert "The last 7 days cost $14.00, against $10.00 in the 7 before (+40%)." in screen
    assert "$7.00 50% large project: The large task $4.00 29% middle" in screen
    assert "The small task" not in screen
    assert outlook in screen


def test_a_saving_from_only_the_dearest_sessions_says_that_it_may_be_more(machine):
    def large_session():
        main = machine.transcript()
        for turn in range(40):
            main.request(cache_read=20_000 + 10_000 * turn, cache_write_5m=10_000, tool=None)

    for _ in range(3):
        large_session()
    assert re.search(r"Most to save, \$[\d.]+\. Large context", words(printed()))
    large_session()
    assert re.search(r"Most to save, \$[\d.]+ or more\. Large context", words(printed()))


def test_the_home_screen_gives_the_change_that_is_worth_most_and_its_command_works(machine):
    main = machine.transcript()
    work(main, "5m", 10)
    main.subagent("a1").request(output=50_000, model=OPUS)

    screen = printed()

    assert 'save, $1.92. The cache\'s lifetime: Set `"promptCacheTtl": "1h"`' in words(screen)
    assert "Sonnet" not in screen
    assert "suggest --since 7d --apply`" in screen
    assert printed("suggest", "--since", "7d", "--apply").startswith("Set")
    assert "save, $0.75. Costly subagents: Where Sonnet would do" in words(printed())
