import hashlib
import os
import shutil

import pytest

from brake.base.money import DOLLAR
from brake.config.team import resolve, save_key, units_file
from brake.team.tool_charges import is_exempt
from support.places import REPOSITORY

URL = "https://cycles.example.com"
ENV = {"CYCLES_BASE_URL": URL, "CYCLES_DEFAULT_TENANT": "acme"}
OWN = {"team": {"url": URL, "tenant": "acme", "workspace": "web", "mode": "dollars"}}


@pytest.mark.parametrize(
    "env",
    [
        pytest.param({}, id="nothing"),
        pytest.param({"CYCLES_BASE_URL": "nonsense", "CYCLES_CC_COST": "x"}, id="no subject"),
        pytest.param(ENV | {"CYCLES_BASE_URL": ""}, id="empty URL"),
    ],
)
def test_it_is_dormant_without_a_server_and_a_subject(env):
    assert resolve({}, {}, env) == (None, [])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("CYCLES_BASE_URL", url)
            for url in (
                "cycles.example.com",
                "http://cycles.example.com",
                "http://127.0.0.1.example.com",
                "http://127.0.0.256",
                "https://ana:secret@example.com",
                "https://example.com?x",
                "https://example.com#",
                "https://example.com:port",
                f" {URL}",
                "/",
            )
        ),
        ("CYCLES_DEFAULT_TENANT", "a b"),
        ("CYCLES_DEFAULT_TOOLSET", "x" * 129),
        ("CYCLES_CC_UNIT", "EUR"),
        ("CYCLES_CC_COST", "0"),
        ("CYCLES_CC_COST", str(2**53)),
        ("CYCLES_CC_SKIP_TOOLS", "("),
        ("CYCLES_CC_FAIL_CLOSED", "yes"),
        ("CYCLES_CC_TTL_MS", "999"),
        ("BRAKE_TEAM_MODE", "euros"),
        ("BRAKE_TEAM_SLICE", "1,000"),
    ],
)
def test_an_invalid_variable_is_named(name, value):
    team, _ = resolve({}, {}, ENV | {name: value})
    assert team["problem"].startswith(name)
    assert "secret" not in team["problem"]


@pytest.mark.parametrize("amount", ["4,50", "$4.50", "4.5 USD", 4.5])
def test_amounts_and_switches_are_read_as_for_any_other_key(amount):
    fields = {"slice": amount, "offlineUsd": amount, "fail_closed": "yes"}
    team, warnings = resolve({"team": OWN["team"] | fields}, {}, {})
    assert (team["slice"], team["offline_usd"]) == (4.5 * DOLLAR, 4.5 * DOLLAR)
    assert (team["fail_closed"], warnings) == (True, [])


@pytest.mark.parametrize("url", ["http://localhost:1", "http://127.9.9.9/x", "http://[::1]:7878"])
def test_plain_http_is_for_this_machine(url):
    team, _ = resolve({}, {}, ENV | {"CYCLES_BASE_URL": url + "//"})
    assert (team["url"], team["loopback"]) == (url, True)


def test_the_routing_identity_is_of_server_subject_and_unit_and_holds_no_key():
    team, _ = resolve({}, {}, ENV | {"CYCLES_DEFAULT_AGENT": "ana", "CYCLES_API_KEY": "secret"})
    text = f'["{URL}",[["agent","ana"],["tenant","acme"]],"CREDITS"]'
    assert team["routing"] == hashlib.sha256(text.encode()).hexdigest()[:16]
    assert team["mode"] == "flat"
    assert "secret" not in repr(team)


def test_a_project_can_narrow_the_users_team_but_not_loosen_it():
    project = {"team": {"workspace": "other", "app": "shop", "skip_tools": ".*", "mode": "flat"}}
    team, warnings = resolve(OWN, project, {})
    assert team["subject"] == {"tenant": "acme", "workspace": "web", "app": "shop"}
    assert (team["mode"], is_exempt(team, "Bash"), len(warnings)) == ("dollars", False, 3)


def test_a_projects_server_counts_once_the_user_has_connected_to_it():
    project = {"team": {"url": "https://other.example.com", "tenant": "other"}}
    assert resolve(OWN, project, {})[0]["url"] == URL
    save_key("https://other.example.com", "key")
    assert resolve(OWN, project, {})[0]["subject"] == {"tenant": "other"}


def test_variables_override_the_config_and_drop_it_for_another_server():
    assert resolve(OWN, {}, {"CYCLES_DEFAULT_WORKSPACE": "ci"})[0]["subject"]["workspace"] == "ci"
    team, _ = resolve(OWN, {}, ENV | {"CYCLES_BASE_URL": "https://other.example.com"})
    assert (team["mode"], team["subject"]) == ("flat", {"tenant": "acme"})


@pytest.mark.parametrize(
    ("fields", "bound"),
    [
        pytest.param({"mode": "dollars"}, 5 * DOLLAR, id="dollars"),
        pytest.param({}, 5 * DOLLAR, id="the unit is not known yet"),
        pytest.param({"mode": "dollars", "offline_usd": 0}, 0, id="chosen"),
        pytest.param({"mode": "flat"}, None, id="flat"),
    ],
)
@pytest.mark.parametrize("source", ["variables", "the user's config", "the system's config"])
def test_the_offline_bound_has_its_default_however_the_team_was_set(source, fields, bound):
    config = {"team": {"url": URL, "tenant": "acme", **fields}}
    env = ENV | {f"BRAKE_TEAM_{name.upper()}": str(value) for name, value in fields.items()}
    layers = {
        "variables": ({}, {}, env),
        "the user's config": (config, {}, {}),
        "the system's config": ({}, {}, {}, config),
    }
    assert resolve(*layers[source])[0]["offline_usd"] == bound


@pytest.mark.parametrize("looser", [{"offline_usd": 9}, {"mode": "flat"}, {"unit": "CREDITS"}])
def test_a_user_cannot_lift_the_default_bound_of_the_systems_team(looser):
    team, _ = resolve({"team": looser}, {}, {}, {"team": {"url": URL, "tenant": "acme"}})
    assert (team["offline_usd"], team["follows_budget"]) == (5 * DOLLAR, True)


def test_version_1_of_the_known_units_opens():
    os.makedirs(os.path.dirname(units_file()))
    shutil.copy(REPOSITORY / "tests/formats/v1/team/units.json", units_file())
    assert resolve({}, {}, ENV)[0]["mode"] == "dollars"
    assert resolve({}, {}, ENV | {"BRAKE_TEAM_MODE": "flat"})[0]["mode"] == "flat"
