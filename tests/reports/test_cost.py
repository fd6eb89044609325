import os
import shutil

import pytest

from brake import api
from brake.base.errors import BrakeError
from support.cases import CASES, EVERY_CASE, lay_out
from support.in_process import as_json, printed
from support.transcripts import Transcript


@pytest.mark.parametrize("case", EVERY_CASE)
def test_every_case_gives_its_expected_figures(machine, case):
    expected = lay_out(case, machine.projects)
    session = ["--session-id", expected["session_id"]] if expected.get("session_id") else []

    cost = as_json("cost", machine.projects, *session)

    assert cost["requests"] == expected["requests"]
    assert cost["total_cost_usd"] == pytest.approx(expected["total_cost_usd"], abs=1e-9)
    if "tokens" in expected:
        assert cost["tokens"] == expected["tokens"]


def test_a_fork_and_its_parent_each_pay_for_their_own_requests(machine):
    for run in lay_out(CASES / "claude-code" / "forked", machine.projects)["runs"]:
        cost = as_json("cost", "--session-id", run["session_id"])
        assert (cost["requests"], cost["total_cost_usd"]) == (run["requests"], run["cost_usd"])


def test_a_file_brings_its_subagents_and_counts_once_however_often_it_is_named(machine):
    main = machine.transcript()
    main.spend(1)
    main.subagent("a1").spend(0.5)
    machine.transcript().spend(4)

    assert as_json("cost", main.path)["total_cost_usd"] == 1.5
    assert as_json("cost", main.path, machine.projects, main.path)["total_cost_usd"] == 5.5


def test_with_no_path_it_totals_the_project_from_any_of_its_folders(machine):
    inner = machine.project / "api"
    inner.mkdir()
    machine.transcript().spend(1)
    machine.transcript(project=inner).spend(2)
    machine.transcript(project=machine.home / "other").spend(4)

    assert machine.json("cost", cwd=inner)["total_cost_usd"] == 3


def test_a_session_is_found_in_any_project_by_the_start_of_its_id(machine):
    machine.transcript("abc-1", machine.home / "other").spend(1)
    machine.transcript("abd-2").spend(2)

    cost = as_json("cost", "--session-id", "abc")

    assert (cost["session_id"], cost["total_cost_usd"]) == ("abc-1", 1)
    with pytest.raises(BrakeError, match="abc-1 and abd-2"):
        as_json("cost", "--session-id", "ab")


def test_broken_lines_and_estimated_and_overridden_models_are_reported(machine):
    rates = {"input": 1, "output": 100, "cache_read": 0, "cache_write": 0}
    machine.configure(prices={"claude-sonnet-5": rates})
    main = machine.transcript()
    main.request(output=10_000)
    with main.path.open("a") as file:
        file.write('{"type":"assistant","message":{"usage":\n')
    main.request(output=50_000, model="house-large")

    cost, text = as_json("cost"), printed("cost")

    assert cost["cost_by_model_usd"] == {"claude-sonnet-5": 1, "house-large": 1}
    assert cost["broken_lines"] == 1
    assert cost["estimated_models"] == ["house-large"]
    assert cost["overridden_models"] == ["claude-sonnet-5"]
    for words in ("~$2.00", "1 broken line", "for house-large", "config: claude-sonnet-5"):
        assert words in text


def test_a_project_with_no_transcripts_costs_nothing_and_says_so(machine):
    assert as_json("cost")["requests"] == 0
    assert printed("cost").startswith("No transcripts found")


@pytest.mark.parametrize(
    "resave",
    [
        pytest.param(lambda text: text.encode("utf-16"), id="UTF-16"),
        pytest.param(lambda text: f"[{text.strip()}]".encode(), id="a JSON array"),
    ],
)
def test_a_file_that_is_no_longer_a_transcript_is_not_silently_free(machine, resave):
    main = machine.transcript()
    main.request(output=1000)
    main.path.write_bytes(resave(main.path.read_text()))

    assert "one JSON object on each line" in machine.run("cost", main.path, "--json").stderr


@pytest.mark.parametrize("case", EVERY_CASE)
def test_every_figure_outlives_the_transcripts(machine, case):
    expected = lay_out(case, machine.projects)

    def figures():
        found = [
            api.cost(machine.projects, session_id=session_id, by=by)
            for session_id in (None, expected.get("session_id"))
            for by in (None, "branch", "agent", "model")
        ]
        return [cost | {"files": 0, "broken_lines": 0} for cost in found]

    before = figures()
    monthly = as_json("monthly")["totals"]
    shutil.rmtree(machine.projects)
    machine.projects.mkdir()

    assert figures() == before
    assert {field: before[0][field] for field in monthly} == monthly


@pytest.fixture
def partly_deleted(machine):
    """$7 of this project whose transcripts are gone, $8 that is left, and $16 elsewhere."""
    gone = machine.transcript("gone")
    gone.spend(1, gitBranch="main")
    gone.subagent("a").spend(2, gitBranch="fix", attributionAgent="Explore")
    described = gone.subagent("b")
    described.spend(4, gitBranch="fix")
    described.path.with_suffix(".meta.json").write_text('{"agentType": "Plan"}')
    machine.transcript(project=machine.home / "other").spend(16, gitBranch="main")
    printed("daily")
    shutil.rmtree(machine.projects)
    machine.transcript().spend(8, gitBranch="main", attributionSkill="review")
    return gone


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("branch", {"main": 9, "fix": 6}),
        ("agent", {"main agent": 9, "Plan": 4, "Explore": 2}),
        ("model", {"claude-sonnet-5": 15}),
        ("skill", {"review": 8}),
        ("tool", {"(the rest)": 8}),
    ],
)
def test_a_project_costs_what_monthly_says_and_a_split_says_what_it_covers(
    partly_deleted, by, groups
):
    cost, text = as_json("cost", "--by", by), " ".join(printed("cost", "--by", by).split())

    assert cost == api.cost(by=by)
    assert cost["total_cost_usd"] == as_json("monthly", "-p", ".")["totals"]["total_cost_usd"] == 15
    assert {group["name"]: group["total_cost_usd"] for group in cost["groups"]} == groups
    assert cost["covered_cost_usd"] == sum(groups.values())
    assert ("cover $8.00 of $15.00" in text) == (by in ("skill", "tool"))


def test_a_deleted_session_file_or_folder_can_still_be_named(machine, partly_deleted):
    def total(*arguments):
        return as_json("cost", *arguments)["total_cost_usd"]

    assert total("--session-id", "go") == total(partly_deleted.path) == 7
    assert (total(), total(partly_deleted.path.parent), total(machine.projects)) == (15, 15, 31)
    branches = as_json("cost", machine.projects, "--by", "branch")["groups"]
    assert [group["name"] for group in branches] == ["main (other)", "main (project)", "fix"]


def test_transcripts_from_elsewhere_never_enter_the_history(machine):
    Transcript(machine.home / "sent" / "s.jsonl", "s", machine.project).spend(1)

    assert as_json("cost", machine.home / "sent", "--by", "agent")["total_cost_usd"] == 1
    assert as_json("cost")["total_cost_usd"] == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        pytest.param(["missing.jsonl"], "no file or folder missing.jsonl", id="missing path"),
        pytest.param(["--session-id", "zzz"], "no transcript of session zzz", id="unknown session"),
        pytest.param(["--session-id", ""], "id is empty", id="an unset shell variable"),
        pytest.param(["--session-id", "\udcff"], "no transcript of", id="an id that is not UTF-8"),
        pytest.param([os.devnull], "Cannot read", id="nothing readable"),
    ],
)
def test_a_mistake_is_an_error_and_not_zero_dollars(machine, arguments, words):
    machine.transcript().spend(1)

    done = machine.run("cost", *arguments, "--json")

    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr
