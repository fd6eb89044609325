import pytest

from brake.reports.projects import short_names
from support.in_process import as_json
from support.transcripts import folder_name


@pytest.fixture
def projects(machine):
    for power, folder in enumerate(("project", "project/api", "project-two", "work/api")):
        machine.transcript(project=machine.home / folder).spend(2**power)


@pytest.mark.usefixtures("projects")
@pytest.mark.parametrize("command", ["daily", "session", "blocks"])
@pytest.mark.parametrize(
    ("wanted", "usd"),
    [
        (".", 3),
        ("Project", 3),
        ("~/project/", 3),
        ("../project-two", 4),
        ("work/api", 8),
        ("api", 10),
        ("proj", 0),
    ],
)
def test_a_project_is_chosen_by_name_or_path_with_its_subfolders(command, wanted, usd):
    assert as_json(command, "--project", wanted)["totals"]["total_cost_usd"] == usd


@pytest.mark.usefixtures("projects")
def test_claude_codes_name_for_a_project_works_too(machine):
    report = as_json("daily", "-p", folder_name(machine.home / "work" / "api"))

    assert report["totals"]["total_cost_usd"] == 8


@pytest.mark.usefixtures("projects")
def test_instances_gives_each_project_a_line(machine):
    lines = {e["project"]: e["total_cost_usd"] for e in as_json("monthly", "-i")["monthly"]}

    assert len(lines) == 4
    assert lines[str(machine.home / "project-two")] == 4


def test_short_names_grow_until_they_differ():
    assert short_names(["/a/shop", "/a/x/api", "/b/y/api", "/api", "C:\\w\\site", "/", ""]) == {
        "/a/shop": "shop",
        "/a/x/api": "x/api",
        "/b/y/api": "y/api",
        "/api": "api",
        "C:\\w\\site": "site",
        "/": "/",
        "": "unknown",
    }
