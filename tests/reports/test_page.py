import json
import re
from datetime import UTC
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake._core import Prices
from brake.base.money import DOLLAR, dollars, from_usd
from brake.budget.gauge import Policy, Tally
from brake.overview.page.build import meters
from brake.overview.page.charts import axis_for
from brake.reports.span import Span
from support.in_process import as_json, at, printed
from support.sessions import Talk, read
from support.transcripts import Transcript


class Page(HTMLParser):
    def __init__(self, *flags):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        printed("report", "--html", "spend.html", "-z", "UTC", *flags)
        self.source = Path("spend.html").read_text(encoding="utf-8")
        self.feed(re.sub("(?s)<style>.*</style>", "", self.source))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += f" {data}"


def test_the_page_has_spend_by_time_project_model_and_agent_and_a_sessions_curve(machine):
    machine.configure(session=8)
    main = machine.transcript("dearest-session")
    main.spend(3, at("2026-06-01 12:00"))
    agent = main.subagent("a1")
    agent.request(output=200_000, model="claude-haiku-4-5", at=at("2026-06-01 12:05"))
    agent.path.with_suffix(".meta.json").write_text('{"agentType":"Explore"}')
    machine.transcript("other", machine.home / "site").spend(2, at("2026-06-03 12:00"))

    page = Page()

    for words in (
        "Spend $6.00 Sessions 2",
        "By project project $4.00 site $2.00",
        "By model sonnet-5 $5.00 haiku-4-5 $1.00",
        "By agent main agent $5.00 Explore $1.00",
        "Session dearest- in project $4.00",
        "Ceiling now: $8.00",
    ):
        assert words in page.text
    days = [value for name, value in page.attributes if name == "title" and value[:4] == "2026"]
    assert days == ["2026-06-01: $4.00", "2026-06-02: $0.00", "2026-06-03: $2.00"]
    assert dict(page.attributes)["points"].endswith(" 100.00,50.00"), "half way to the ceiling"
    assert "Session other in site $2.00" in Page("--session-id", "oth").text


def test_the_page_has_branches_and_tools_of_the_chosen_project(machine):
    Talk(machine).turn(read(), tokens=100_000).turn()
    machine.transcript().spend(3, gitBranch="fix/login")
    other = machine.transcript(project=machine.home / "site")
    other.spend(2, gitBranch="redesign")

    assert "By branch fix/login $3.00 redesign $2.00 (no branch) $0.30" in Page().text
    assert "By tool Read $0.27" in Page().text
    assert "By branch redesign $2.00 By tool No transcript" in Page("--project", "site").text
    other.path.unlink()
    assert "Without $2.00 that no remaining transcript shows" in Page().text
    assert "By branch fix/login $3.00 redesign $2.00" in Page().text


def test_each_repository_has_its_own_main(machine):
    (machine.project / "api").mkdir()
    machine.transcript().spend(1, gitBranch="main")
    machine.transcript(project=machine.project / "api").spend(2, gitBranch="main")
    machine.transcript(project=machine.project / "removed").spend(4, gitBranch="main")
    machine.transcript(project=machine.home / "site").spend(8, gitBranch="main")

    assert "By branch main (site) $8.00 main (project) $7.00 By tool" in Page().text


def test_the_page_has_progress_against_the_limits_the_fullest_first(machine):
    machine.configure(session=50, month=100, day=4)
    machine.transcript().spend(3)

    page = Page()

    assert re.search(r"Limits now .*day.* \$3.00 of \$4.00 .*month.* \$3.00 of \$100.00", page.text)
    assert ("style", "width:75.0%") in page.attributes
    assert "of $50.00" not in page.text


def test_a_plan_window_is_drawn_in_percent_with_its_reset():
    gauge = Tally(
        name="plan_5h",
        state="",
        policy=Policy(Prices()),
        ceiling=9000,
        spent=9550,
        lift=str,
        unit="percent",
        resets_ms=round(at("2026-06-01 17:00") * 1000),
    )
    [meter] = meters([gauge], Span(zone=UTC), 80)
    assert tuple(meter.values()) == ("plan_5h", "95.5% of 90%", 100, "full", "2026-06-01 17:00")


def test_the_page_lists_stops_and_passes_over_an_edited_receipt(machine):
    machine.configure(session=2)
    main = machine.transcript("stopped-session")
    main.spend(3)
    assert "No receipt records one" in Page().text
    machine.hook("PreToolUse", main)
    edited = {"session_id": "x", "total_cost_usd": 1, "refusal": {"at": 5}}
    machine.receipts()[0].with_name("edited.json").write_text(json.dumps(edited))

    assert "stopped- in project $3.00 of the $2.00 session ceiling is spent" in Page().text


def test_the_page_has_the_cooldown_reports_advice(machine):
    main = machine.transcript("s1")
    for turn in range(6):
        main.prompt(at=at(f"2026-06-01 1{turn}:00"))
        moment = at(f"2026-06-01 1{turn}:01")
        main.request(
            output=100, cache_write_5m=150_000, model="claude-opus-5", tool=None, at=moment
        )

    best = as_json("cooldown", "--session-id", "s1")["suggestions"][0]
    text = Page().text

    assert best["saving_usd"] > 1
    assert f"{dollars(from_usd(best['saving_usd']))} Session s1: {best['evidence'][:12]}" in text
    assert best["advice"][:12] in text


def test_names_stay_text_and_nothing_is_loaded_or_run(machine):
    name = '"><img src=x onerror=go()><script>go()\x1b[2J`<b>`{{ 7*7 }}'
    main = Transcript(machine.projects / "p" / "s.jsonl", name, name)
    agent = main.subagent("a1")
    agent.request(output=1000, model=name)
    agent.path.with_suffix(".meta.json").write_text(json.dumps({"agentType": name}))

    page = Page("--project", name)

    assert not page.tags & {"script", "img", "link", "a", "iframe"}
    assert not {name for name, _ in page.attributes} & {"src", "href", "onerror"}
    assert not re.search(r"url\(|@import|https?:|\x1b", page.source)
    assert page.text.count("<script>go()") >= 5
    assert "{{ 7*7 }}" in page.text
    assert "Spend ~$0.02" in page.text
    assert "Estimated: no price is known" in page.text


@pytest.mark.parametrize(
    ("last", "unit"), [("2023-03-01", "day"), ("2023-09-01", "week"), ("2026-01-01", "month")]
)
def test_a_long_history_is_drawn_in_wider_steps(machine, last, unit):
    main = machine.transcript()
    main.spend(1, at("2023-01-01 12:00"))
    main.spend(1, at(f"{last} 12:00"))

    assert f"Spend by {unit}" in Page().text


def test_with_no_history_the_page_says_so():
    assert "No spend found." in Page().text


def test_a_file_that_cannot_be_written_is_named(machine):
    (machine.project / "file").touch()

    done = machine.run("report", "--html", "file/spend.html")

    assert done.returncode == 1
    assert "Cannot write file/spend.html" in done.stderr


@given(st.integers(0, 10**7 * DOLLAR))
def test_an_axis_holds_its_highest_value_in_a_few_distinct_steps(highest):
    axis = axis_for(highest)

    assert axis.top >= highest
    assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 6
