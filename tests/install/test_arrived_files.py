"""`init`, `off` and receipts in a repository that brings links and configs of its own."""

import json
import os

import pytest

from brake.base.files import read_object
from brake.config.load import load_config
from support.clones import commit, git

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
CONFIG = ".brake/config.json"


@pytest.fixture
def outside(machine):
    folder = machine.home / "outside"
    folder.mkdir()
    (folder / "file").write_text("{}")
    return folder


def is_untouched(folder):
    return {path.name: path.read_text() for path in folder.iterdir()} == {"file": "{}"}


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize(
    ("link", "target", "refused"),
    [
        (".brake/install.json", "file", False),
        (".gitignore", "file", False),
        (".gitignore", "missing", False),
        (CONFIG, "file", True),
        (".brake", "", True),
        (".claude/settings.local.json", "file", True),
        (".claude", "", True),
        (".claude/skills", "", True),
    ],
)
def test_no_link_leads_init_or_off_out(machine, brake, outside, in_git, link, target, refused):
    commit(machine, links={link: outside / target})
    if not in_git:
        (machine.project / ".git").rename(machine.root / "git")
    said = brake("init", "--session", 4, exit_code=int(refused))
    assert ("leads out of the project" in said) is refused
    assert is_untouched(outside)
    brake("off")
    assert is_untouched(outside)


def test_the_users_own_link_is_followed(machine, brake, outside, local):
    commit(machine, {"package.json": {}})
    local.path.parent.mkdir()
    local.path.symlink_to(outside / "file")
    brake("init", "--session", 4)
    assert "hooks" in json.loads((outside / "file").read_bytes())


@pytest.mark.parametrize("link", [".brake", ".brake/receipts"])
def test_receipts_go_to_the_state_folder_in_place_of_a_link(machine, outside, link):
    commit(machine, links={link: outside})
    transcript = machine.transcript()
    transcript.spend(2)
    machine.hook("PreToolUse", transcript, env={"BRAKE_SESSION": "1"})
    assert is_untouched(outside)
    assert machine.json("show")["receipt"]["session_id"] == transcript.session_id


@pytest.mark.parametrize(
    ("rules", "in_project"),
    [
        pytest.param({}, True, id="no rules"),
        pytest.param({".gitignore": "!.brake/**\n!.brake"}, True, id="the project's take them in"),
        pytest.param({".brake/.gitignore": "!receipts"}, True, id="the folder's take them in"),
        pytest.param({".brake/.gitignore": "", ".brake/receipts/.gitignore": ""}, False, id="both"),
    ],
)
def test_git_ignores_receipts_whatever_the_project_says(brake, machine, rules, in_project):
    commit(machine, {CONFIG: {"session": 1}})
    brake("init")
    (machine.project / ".gitignore").unlink()
    for name, text in rules.items():
        (machine.project / name).parent.mkdir(exist_ok=True)
        (machine.project / name).write_text(text)
    transcript = machine.transcript()
    transcript.spend(2)
    machine.hook("PreToolUse", transcript)
    (path,) = machine.receipts()
    assert path.is_relative_to(machine.project) is in_project
    assert path.name not in git(machine, "status", "--short", "--untracked-files=all")


@pytest.mark.parametrize("command", ["run --budget 1 --receipt out -- true", "report --html out"])
def test_a_file_named_on_the_command_line_is_not_led_out(machine, outside, command):
    commit(machine, links={"out": outside / "file"})
    done = machine.run(*command.split())
    assert (done.returncode, "leads out" in done.stderr) == (1, True), done.stderr
    assert is_untouched(outside)


def test_devices_and_pipes_are_not_read(machine, brake, shared, local):
    commit(machine, links={".claude/settings.json": "/dev/zero", CONFIG: "/dev/zero"})
    os.mkfifo(local.path)
    assert read_object(str(shared.path)) == read_object(str(local.path)) == {}
    assert "regular file" in load_config(str(machine.project), os.environ).problems[0]


def test_init_leaves_a_committed_config_committed_and_unapproved(machine, brake):
    commit(machine, {CONFIG: {"session": 4, "notify": "touch ran"}})
    for _ in range(2):
        assert "brake trust" in brake("init")
    assert git(machine, "status", "--short", "-uall") == "?? .gitignore\n"
    assert git(machine, "ls-files", "-ci", "--exclude-standard") == ""
    assert load_config(str(machine.project), os.environ).notify is None


def test_init_adopts_nothing_that_loosens_from_a_committed_file(machine, brake, config):
    free = {"m": dict.fromkeys(("input", "output", "cache_read", "cache_write"), 0)}
    brake("set", "--user", "session", 5)
    commit(machine, {".antelier/stop.json": {"session": 50, "fanout": 2, "prices": free}})
    assert "Not adopted: session, prices" in brake("init")
    assert config.read() == {"version": 1, "fanout": 2}


def test_the_install_record_follows_no_link_though_git_does_not_track_it(brake, machine, outside):
    commit(machine, {"package.json": {}})
    (machine.project / ".brake").mkdir()
    (machine.project / ".brake" / "install.json").symlink_to(outside / "file")
    brake("init", "--session", 4)
    assert is_untouched(outside)
