"""`init` then `off` gives the settings back, byte for byte."""

import json
import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from brake.base import paths
from brake.claude.protocol import HOOK_TIMEOUTS
from brake.install.current import runtimes_folder
from brake.install.entries import our_hooks

THEIR_GROUP = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
posix = pytest.mark.skipif(os.name == "nt", reason="needs symlinks and modes")

SPACE = st.sampled_from(["", " ", "\n", "\r\n", "\t", "\n    ", "\r\n\t", " \n\n  "])
SCALARS = st.sampled_from(["null", "true", "1.0", "1e999", "-0", '"\\ud800"', '"é\\n"', '"}]"'])


def container(brackets, members):
    spaced = st.lists(st.tuples(SPACE, members, SPACE).map("".join), max_size=3).map(",".join)
    return st.tuples(spaced, SPACE).map(lambda parts: brackets[0] + "".join(parts) + brackets[1])


def member(keys, values):
    quoted = st.sampled_from(keys).map('"{}"'.format)
    return st.tuples(quoted, SPACE, st.just(":"), SPACE, values).map("".join)


ANY = st.recursive(
    SCALARS,
    lambda inner: container("[]", inner) | container("{}", member(["a", "hooks", ""], inner)),
    max_leaves=4,
)
GROUPS = container("[]", st.just(json.dumps(THEIR_GROUP)) | st.just('{"hooks": []}'))
HOOKS = container("{}", member(["Stop", "PreToolUse", "Notification"], GROUPS | st.just("null")))
STATUS_LINE = container("{}", member(["command", "padding", "refreshInterval"], SCALARS))
TOP = container(
    "{}",
    member(["hooks", "\\u0068ooks"], HOOKS | st.just("null"))
    | member(["statusLine"], STATUS_LINE | SCALARS)
    | member(["other", "\\udc00"], ANY),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.tuples(st.sampled_from(["", "\ufeff"]), SPACE, TOP, SPACE).map("".join))
def test_init_then_off_is_the_identity(brake, local, text):
    local.write(text.encode())
    brake("init", "--no-strict")
    brake("init", "--strict")
    assert our_hooks(local.read()["hooks"]).keys() == HOOK_TIMEOUTS.keys()
    brake("off")
    assert local.path.read_bytes() == text.encode()


@pytest.mark.parametrize("text", [b"", b"\r\n", b"\xef\xbb\xbf", b"{}", b"{\n}\n"])
def test_a_file_with_no_settings_comes_back_too(brake, local, text):
    local.write(text)
    brake("init")
    brake("off")
    assert local.path.read_bytes() == text


def test_our_entries_follow_the_files_line_ends_and_indentation(brake, local):
    local.write(b'\xef\xbb\xbf{\r\n\t"model": "opus"\r\n}\r\n')
    brake("init")
    expected = json.dumps(local.read(), indent="\t").replace("\n", "\r\n") + "\r\n"
    assert local.path.read_bytes() == b"\xef\xbb\xbf" + expected.encode()


def test_what_init_made_goes_away_but_config_and_receipts(brake, machine, config):
    brake("init")
    (config.path.parent / "receipts").mkdir()
    brake("off")
    assert sorted(os.listdir(machine.project)) == [".brake", ".git", ".gitignore"]
    kept = [".gitignore", "config.json", "owner", "receipts"]
    assert sorted(os.listdir(config.path.parent)) == kept


def test_edits_made_meanwhile_survive(brake, local):
    brake("init")
    edited = local.read() | {"model": "opus", "statusLine": {"type": "command", "command": "mine"}}
    edited["hooks"]["Stop"].append(THEIR_GROUP)
    edited["hooks"]["PreToolUse"][0]["hooks"] += THEIR_GROUP["hooks"]
    local.write(edited)
    brake("off")
    assert local.read() == {
        "hooks": {"PreToolUse": [{"hooks": THEIR_GROUP["hooks"]}], "Stop": [THEIR_GROUP]},
        "statusLine": {"type": "command", "command": "mine"},
        "model": "opus",
    }


def test_off_needs_no_record_to_remove_our_entries(brake, machine, local):
    local.write({"model": "opus"})
    brake("init")
    shutil.rmtree(machine.project / ".brake")
    brake("off")
    assert local.read() == {"model": "opus"}


def test_a_moved_project_gets_its_status_line_back(brake, machine, local, monkeypatch):
    before = {"statusLine": {"type": "command", "command": "mine"}}
    local.write(before)
    brake("init")
    monkeypatch.chdir(machine.home)
    moved = machine.project.rename(machine.home / "moved")
    monkeypatch.chdir(moved)
    brake("off")
    assert json.loads((moved / ".claude" / "settings.local.json").read_text()) == before


@posix
def test_a_symlink_and_a_mode_are_kept(brake, machine, users):
    real = machine.home / "dotfiles.json"
    real.write_text('{"model": "opus"}')
    real.chmod(0o664)
    users.path.parent.mkdir()
    users.path.symlink_to(real)
    for command in ("init", "off"):
        brake(command, "--user")
        assert users.path.is_symlink()
        assert real.stat().st_mode & 0o777 == 0o664
        assert ("hooks" in users.read()) is (command == "init")


@pytest.mark.parametrize("command", ["init", "off"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(b'{\n  // mine\n  "a": 1\n}', "line 2 column 3", id="comment"),
        pytest.param(b'{\n  "a": 1,\n}', "line 3 column 1", id="trailing comma"),
        pytest.param(b'{"a": NaN}', "line 1 column 7", id="NaN"),
        pytest.param(b'{"a": 1', "line 1 column 7", id="cut short"),
        pytest.param(b"[]", "one JSON object", id="a list"),
        pytest.param("{}".encode("utf-16"), "UTF-8", id="UTF-16"),
        pytest.param(b'{\n"a": "\xe9"}', "UTF-8 (line 2 column 7)", id="Latin-1"),
        pytest.param(b'{"a":' + b"[" * 10**5 + b"]" * 10**5 + b"}", "recursion", id="too deep"),
    ],
)
def test_a_file_that_does_not_parse_is_left_alone(brake, local, config, command, text, cause):
    local.write(text)
    assert cause in brake(command, exit_code=1)
    assert local.path.read_bytes() == text
    assert not config.path.exists()


def test_hooks_of_the_wrong_shape_are_not_overwritten(brake, local):
    local.write({"hooks": {"Stop": {"command": "mine"}}})
    assert "must have a list at hooks.Stop" in brake("init", exit_code=1)
    assert local.read() == {"hooks": {"Stop": {"command": "mine"}}}


@pytest.mark.skipif(os.name == "nt", reason="there the command cannot carry the line")
@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_a_status_line_outlives_the_folder_that_recorded_it(brake, machine, local, users, flags):
    file, before = users if flags else local, {"statusLine": {"type": "command", "command": "mine"}}
    file.write(before)
    brake("init", *flags)
    shutil.rmtree(paths.state() if flags else machine.project / ".brake")
    brake("init", *flags)
    brake("off", *flags)
    assert file.read() == before


def test_edits_inside_the_status_line_survive(brake, local):
    own = {"type": "command", "command": "mine"}
    local.write({"statusLine": own | {"padding": 0, "hideVimModeIndicator": True}})
    brake("init")
    line = local.read()["statusLine"] | {"padding": 3, "refreshInterval": 10}
    del line["hideVimModeIndicator"]
    local.write({**local.read(), "statusLine": line})
    brake("off")
    assert local.read() == {"statusLine": own | {"padding": 3, "refreshInterval": 10}}


def test_the_runtime_stays_for_a_moved_project_until_it_is_off_there(brake, machine, monkeypatch):
    brake("init")
    monkeypatch.chdir(machine.home)
    moved = machine.project.rename(machine.home / "moved")
    assert "may have moved" in brake("off")
    assert os.path.exists(runtimes_folder())
    monkeypatch.chdir(moved)
    brake("off")
    assert not os.path.exists(runtimes_folder())


@posix
def test_hooks_never_reach_the_shared_settings_through_a_link(brake, local, shared):
    shared.write({"model": "opus"})
    local.path.symlink_to("settings.json")
    assert "Remove the link" in brake("init", exit_code=1)
    assert shared.read() == {"model": "opus"}
