"""What was spent where hooks did not load is told once, with its cause."""

import os
import time

import pytest

from brake.install.scope import Scope
from brake.state.ledger import open_ledger


@pytest.fixture
def install(brake):
    def run(*flags):
        brake("init", "--session", 4, *flags)
        scope = Scope.of_user() if flags else Scope.of_project(os.getcwd())
        os.utime(scope.registration, (time.time() - 3600,) * 2)

    return run


@pytest.fixture
def home_screen(brake):
    return lambda: " ".join(brake().split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"disableAllHooks": true}', "turns every hook off"),
        ("// mine\n{}", "is not valid JSON"),
        ("{}", "the launch left the hooks out"),
    ],
)
def test_each_audience_hears_once(install, home_screen, machine, shared, text, cause):
    install("--user")
    shared.write(text.encode())
    machine.transcript().spend(7)
    said = machine.hook("SessionStart", machine.transcript())["systemMessage"]
    for news in (said, home_screen()):
        assert "$7.00 was spent with no brake" in news
        assert cause in news.partition("no brake")[2]
    assert "no brake" not in home_screen() + str(machine.hook("SessionStart", machine.transcript()))


def test_a_session_that_goes_on_is_told_of_for_its_new_part(install, home_screen, machine):
    install()
    transcript = machine.transcript()
    transcript.spend(7, at=time.time() - 30)
    assert "$7.00 was spent with no brake" in home_screen()
    transcript.spend(2)
    assert "$2.00 was spent with no brake" in home_screen()


def test_a_second_config_folder_is_named(install, home_screen, machine):
    install("--user")
    machine.projects = machine.home / ".claude-work" / "projects"
    machine.transcript().spend(7)
    assert f"the config folder {machine.projects.parent} has them" in home_screen()


def test_a_subfolder_outside_git_is_named(install, home_screen, machine):
    (machine.project / ".git").rmdir()
    install()
    (machine.project / "src").mkdir()
    machine.transcript(project=machine.project / "src").spend(7)
    assert "because it is outside git" in home_screen()


def test_many_places_are_summed_up(install, home_screen, machine):
    install("--user")
    for usd in range(1, 6):
        machine.transcript(project=machine.home / f"gone-{usd}").spend(usd)
    said = home_screen()
    assert "$15.00 was spent with no brake" in said
    assert said.endswith("$3.00 elsewhere.")


@pytest.mark.parametrize("case", ["before init", "another project", "seen", "after off"])
def test_other_spend_is_no_news(install, brake, home_screen, machine, case):
    install()
    transcript = machine.transcript(project=machine.home if case == "another project" else None)
    transcript.spend(7, at=time.time() - (7200 if case == "before init" else 30))
    if case == "seen":
        open_ledger().see_session(transcript.session_id, "", "", int(time.time() * 1000))
    if case == "after off":
        brake("off")
        brake("init")
    assert "no brake" not in home_screen()
