import csv
import json
import os
import subprocess
import sys

import pytest
from rich.cells import cell_len

from brake.cli import brake, output
from brake.reports.figures import compact
from support.in_process import as_json, printed
from support.places import FROM_SOURCE
from support.terminal import on_terminal
from support.transcripts import Transcript

SPEND_REPORTS = [
    ["daily", "-i"],
    ["weekly"],
    ["monthly"],
    ["session"],
    ["session", "-i", "="],
    ["blocks"],
]
TABLES = [
    *SPEND_REPORTS,
    *([*report, "-b"] for report in SPEND_REPORTS),
    ["cost", "~"],
    ["top"],
    ["suggest"],
]
NAME = "=1+1<script>[bold]\x1b[2J\x9b\r\n‮"


def named(machine, name, **request):
    """A session in which the id, the project, the model and the subagent all go by `name`."""
    main = Transcript(machine.projects / "p" / "s.jsonl", name, name)
    main.request(model=name, **request)
    main.request(**request)
    agent = main.subagent("a1")
    agent.request(model=name, **request)
    about = {"agentType": name, "description": name}
    agent.path.with_suffix(".meta.json").write_text(json.dumps(about))


def table(machine, arguments):
    return printed(*(machine.projects if word == "~" else word for word in arguments))


@pytest.mark.parametrize("arguments", TABLES, ids=" ".join)
def test_in_a_table_names_stay_text_and_estimates_are_flagged(machine, arguments):
    named(machine, NAME, output=1000)

    text = table(machine, arguments)

    assert all(line.isprintable() for line in text.split("\n"))
    assert "~$" in text
    assert "Estimated: no price is known for =1+1<script>[bold]" in text


@pytest.mark.parametrize("arguments", TABLES, ids=" ".join)
def test_tables_fit_80_columns_with_long_wide_names_and_large_amounts(machine, arguments):
    counts = dict.fromkeys(("input", "output", "cache_read", "cache_write_5m"), 987_654_321)
    named(machine, "=" + "很长的名字" * 30, **counts)

    assert max(map(cell_len, table(machine, arguments).splitlines())) <= 80


@pytest.mark.parametrize("arguments", SPEND_REPORTS, ids=" ".join)
def test_in_csv_no_name_is_a_formula_and_json_keeps_names_as_they_are(machine, arguments):
    named(machine, NAME, output=1000)

    lines = list(csv.DictReader(printed(*arguments, "--csv").splitlines()))

    assert all(c.isprintable() and c[:1] != "=" for line in lines for c in line.values())
    assert all(line["estimated_models"].startswith("'=1+1<script>") for line in lines)
    assert lines
    assert as_json(*arguments)["totals"]["estimated_models"] == [NAME]


def test_a_breakdown_puts_each_model_under_its_day(machine):
    main = machine.transcript()
    main.request(input=500, output=100_000, cache_read=1_000_000, at=0.5 + 86_400 * 20_000)
    main.request(output=20_000, cache_write_1h=2000, model="claude-haiku-4-5", at=86_400 * 20_000)

    assert printed("daily", "-b", "-z", "UTC").splitlines() == [
        "Date        Models     Requests  Input  Output  Cache write  Cache read   Cost",
        "------------------------------------------------------------------------------",
        "2024-10-04                    2    500  120.0K        2,000        1.0M  $1.30",
        "            sonnet-5          1    500  100.0K            0        1.0M  $1.20",
        "            haiku-4-5         1      0   20.0K        2,000           0  $0.10",
        "------------------------------------------------------------------------------",
        "Total                         2    500  120.0K        2,000        1.0M  $1.30",
    ]


@pytest.mark.parametrize(
    ("count", "text"),
    [
        (9_999, "9,999"),
        (10_000, "10.0K"),
        (999_949, "999.9K"),
        (999_999, "1.0M"),
        (2 * 10**9, "2.0B"),
    ],
)
def test_counts_take_six_characters_at_most(count, text):
    assert compact(count) == text


@pytest.mark.parametrize(("env", "styled"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_styles_unless_no_color_is_set(machine, env, styled):
    machine.transcript().spend(1)

    code, screen = on_terminal([*FROM_SOURCE, "daily"], machine.env | env)

    assert (code, "\x1b[" in screen, "$1.00" in screen) == (0, styled, True)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_first_read_shows_progress_on_a_terminal_only(
    machine, monkeypatch, capsys, is_terminal
):
    machine.transcript().spend(1)
    monkeypatch.setattr(output, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)

    brake.main(["daily", "--json"], standalone_mode=False)

    shown = capsys.readouterr()
    assert ("Reading transcripts: 100%" in shown.err) is is_terminal
    assert json.loads(shown.out)["totals"]["total_cost_usd"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no EPIPE")
@pytest.mark.parametrize("words", ["", "show", "daily", "daily --json", "daily --csv"])
def test_everyday_commands_load_no_slow_library(machine, words):
    machine.configure(day=5)
    machine.transcript().spend(1)

    done = machine.run(*words.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})

    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "brake.reports.table" in loaded) == (0, True)
    assert not loaded & {"rich", "jinja2", "dotenv", "ssl", "pydantic", "importlib.metadata"}


def test_what_hooks_show_needs_no_library_of_the_commands():
    script = """
import importlib, pkgutil, sys
import brake.overview, brake.thermostat
for package in (brake.overview, brake.thermostat):
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*sys.modules)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    loaded = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    assert {"brake.overview.status_line", "brake.thermostat.alert"} <= set(loaded.split())
    assert not {"click", "rich", "pydantic", "jinja2"} & set(loaded.split())
