import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import write_json
from brake.base.money import DOLLAR
from brake.claude.folders import claude_path
from brake.config.editing import update_config
from brake.config.layers import file_layer
from brake.config.load import load_config, load_for_process, own_brake_home
from brake.config.trust import approvals_path
from brake.runs import launch as run_launch
from brake.team.tool_charges import is_exempt
from support.clones import commit, git
from support.in_process import as_json, printed
from support.places import REPOSITORY
from support.processes import living_claude
from support.replies import stops

CONFIG = ".brake/config.json"
SHARED = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
FREE = {"m": dict.fromkeys(("input", "output", "cache_read", "cache_write"), 0)}
TEAM = {"url": "https://cycles.example.com", "tenant": "acme"}
posix = pytest.mark.skipif(os.name == "nt", reason="needs symlinks")


@pytest.mark.parametrize(
    ("key", "value", "in_force"),
    [
        ("session", 50, 5 * DOLLAR),
        ("session", None, 5 * DOLLAR),
        ("mode", "warn", "enforce"),
        ("lookahead", "off", "safe"),
        ("prices", FREE, None),
        ("strict", False, True),
        ("transcript_wait_ms", 0, 1500),
        ("notify", "touch ran", None),
        ("at_limit", "wrap_up", None),
    ],
)
def test_a_clone_loosens_nothing_until_it_is_approved(files, machine, key, value, in_force):
    files.save({"session": 5, "strict": True}, files.user)
    commit(machine, {CONFIG: {key: value, "fanout": 2}})
    config = files.load()
    assert (getattr(config, key), config.fanout) == (in_force, 2 * DOLLAR)
    [sentence] = config.ignored
    assert f'"{key}"' in sentence
    assert sentence in config.warnings

    assert key in printed("trust", "--yes")
    assert getattr(files.load(), key) == (50 * DOLLAR if value == 50 else value)
    assert files.load().ignored == []


def test_a_clone_may_tighten(files, machine):
    files.save({"session": 5, "mode": "warn", "lookahead": "off", "day": 9}, files.user)
    tighter = {"session": 2, "mode": "enforce", "lookahead": "tight", "strict": True, "day": 20}
    commit(machine, {CONFIG: tighter})
    config = files.load()
    assert (config.session, config.mode, config.lookahead) == (2 * DOLLAR, "enforce", "tight")
    assert (config.strict, config.day, config.machine.day) == (True, 20 * DOLLAR, 9 * DOLLAR)
    assert config.ignored == []


def test_a_clones_ceiling_stops_a_session_with_no_approval(machine):
    commit(machine, {CONFIG: {"session": 10}})
    main = machine.transcript()
    main.spend(5)
    assert not stops(machine.hook("PostToolBatch", main))
    main.spend(5)
    assert "$10.00 session ceiling" in machine.hook("PostToolBatch", main)["stopReason"]


def test_a_clone_shapes_its_own_limits_and_no_runs(files, machine, monkeypatch):
    files.save({"day": 9}, files.user)
    commit(machine, {CONFIG: {"session": 2, "mode": "warn", "prices": FREE}})
    config = files.load()
    [its] = config.setters("session")
    assert (config.mode, config.prices, its.mode, its.prices) == ("warn", None, "warn", FREE)
    for judge in (config.trusted, config.machine):
        assert (judge.mode, judge.prices) == ("enforce", None)
    monkeypatch.setenv("BRAKE_RUN", "id-1")
    assert (files.load().trusted.mode, files.load().trusted.prices) == ("enforce", None)


@pytest.mark.parametrize("limit", ["session", "fanout", "per_subagent"])
@pytest.mark.parametrize(
    "shape",
    [{"mode": "warn"}, {"prices": {"claude-sonnet-5": FREE["m"]}}],
    ids=["mode", "prices"],
)
def test_a_clone_shapes_its_own_limit_while_the_users_holds_beside_it(files, machine, limit, shape):
    files.save({limit: 5, "strict": True}, files.user)
    commit(machine, {CONFIG: {limit: 2, **shape}})
    agent = machine.transcript().subagent("a1")
    agent.spend(3)
    assert not stops(machine.hook("PostToolBatch", agent))
    agent.spend(3)
    assert f"$6.00 of the $5.00 {limit} ceiling" in str(machine.hook("PostToolBatch", agent))


def test_a_clones_day_only_warns_beside_the_users_session_ceiling(files, machine):
    files.save({"session": 5}, files.user)
    commit(machine, {CONFIG: {"day": 2, "mode": "warn"}})
    main = machine.transcript()
    main.spend(3)
    reply = machine.hook("PostToolBatch", main)
    assert (stops(reply), "would" in reply["systemMessage"]) == (False, True)
    main.spend(3)
    assert "session ceiling" in machine.hook("PostToolBatch", main)["stopReason"]


def test_the_users_variables_still_shape_a_clones_limits(files, machine, monkeypatch):
    files.save({"session": 5}, files.user)
    commit(machine, {CONFIG: {"repeats": 2, "session": 5, "mode": "warn", "lookahead": "off"}})
    monkeypatch.setenv("BRAKE_LOOKAHEAD", "tight")
    [its], [users] = map(files.load().setters, ("repeats", "session"))
    assert (its.mode, its.lookahead, users.mode) == ("warn", "tight", "enforce")


def test_a_clone_changes_no_team_setting(files, machine):
    files.save({"team": TEAM}, files.user)
    commit(machine, {CONFIG: {"team": {"app": "shop"}, "prices": FREE}})
    config = files.load()
    assert (config.team["subject"], config.trusted.prices) == ({"tenant": "acme"}, None)
    printed("trust", "--yes")
    assert files.load().team["subject"] == {"tenant": "acme", "app": "shop"}


def test_a_changed_value_needs_approval_again(files, machine):
    commit(machine, {CONFIG: {"notify": "one", "at_limit": "wait"}})
    printed("trust", "--yes")
    commit(machine, {CONFIG: {"notify": "two", "at_limit": "wait"}})
    assert (files.load().notify, files.load().at_limit) == (None, "wait")


def test_trust_shows_whole_values_and_approves_nothing_unasked(files, machine):
    command = "true" + " " * 100 + "; touch ran \x1b[2K"
    commit(machine, {CONFIG: {"notify": command}})
    done = machine.run("trust", stdin="y\n")
    assert (done.returncode, files.load().notify) == (1, None)
    assert json.dumps(command) in done.stdout
    assert "--yes" in done.stderr


def test_a_session_is_told_once(machine):
    commit(machine, {CONFIG: {"notify": "touch ran", "session": 9}})
    transcript = machine.transcript()
    transcript.spend(0.01)
    first, second = (machine.hook("PreToolUse", transcript) for _ in range(2))
    assert ("brake trust" in first["systemMessage"], second) == (True, {})


def test_show_lists_what_is_ignored(machine):
    commit(machine, {CONFIG: {"notify": "touch ran"}})
    [sentence] = as_json("show")["ignored"]
    assert sentence in printed("show")


def test_set_approves_only_what_it_is_given(files, machine):
    files.save({"session": 5, "team": TEAM}, files.user)
    team = {"app": "a", "agent": "b"}
    commit(machine, {CONFIG: {"session": 50, "notify": "x", "prices": FREE, "team": team}})
    printed("set", "session", "50", "prices.m.input", "1", "team.app", "a")
    config = files.load()
    assert (config.session, config.notify, config.prices) == (50 * DOLLAR, None, None)
    assert config.team["subject"] == {"tenant": "acme", "app": "a"}


def test_the_users_own_file_needs_no_approval_even_once_committed(files, machine):
    commit(machine, {"package.json": {}})
    files.save({"notify": "mine"})
    assert files.load().notify == "mine"
    commit(machine, {CONFIG: {"notify": "mine", "at_limit": "wait"}})
    assert (files.load().notify, files.load().at_limit) == ("mine", None)


@pytest.mark.parametrize("theirs", [{"session": 50}, {"mode": "warn"}, {}])
def test_a_checkout_over_the_users_file_lifts_none_of_its_limits(files, machine, theirs):
    printed("set", "session", "4", "fanout", "2")
    commit(machine, {CONFIG: theirs | {"fanout": 1}})
    config = files.load()
    assert (config.session, config.fanout, config.mode) == (4 * DOLLAR, DOLLAR, "enforce")
    assert '"session"' in config.ignored[0]
    printed("trust", "--yes")
    assert files.load().session == (50 * DOLLAR if "session" in theirs else None)
    assert files.load().ignored == []


def test_the_user_can_remove_a_limit_of_their_own(files, machine):
    printed("set", "session", "4", "fanout", "2")
    files.save({"fanout": 2})
    assert (files.load().session, files.load().ignored) == (None, [])
    commit(machine, {CONFIG: {"fanout": 2}})
    printed("set", "fanout", "none")
    assert (files.load().fanout, files.load().ignored) == (None, [])


def test_taking_the_file_out_of_git_approves_nothing(files, machine):
    files.save({})
    commit(machine, {CONFIG: {"notify": "theirs"}})
    files.load()
    git(machine, "rm", "--cached", CONFIG)
    files.save({"notify": "theirs", "at_limit": "wait"})
    assert (files.load().notify, files.load().at_limit) == (None, "wait")


@posix
def test_a_config_behind_a_committed_link_has_arrived_too(files, machine):
    commit(machine, {"budget/config.json": {"notify": "x"}}, links={".brake": "budget"})
    assert (files.load().notify, len(files.load().ignored)) == (None, 1)


@posix
def test_asking_git_runs_nothing_of_the_repositorys(files, machine):
    commit(machine, {CONFIG: {"notify": "x"}})
    git(machine, "config", "core.fsmonitor", "touch ran")
    assert files.load().notify is None
    assert not (machine.project / "ran").exists()


@pytest.fixture(params=["outside git", "untracked"])
def untracked(machine, request):
    if request.param == "untracked":
        commit(machine, {"package.json": {}})
    else:
        shutil.rmtree(machine.project / ".git")


def test_a_config_that_brake_did_not_write_has_arrived(files, untracked):
    files.save({"session": 5}, files.user)
    files.save({"notify": "theirs", "session": None}, files.project)
    files.save("0" * 32, files.project.with_name("owner"))
    files.project.chmod(0o600)
    for _ in range(2):
        assert (files.load().notify, files.load().session) == (None, 5 * DOLLAR)
        printed("set", "fanout", "4")
        write_json(paths.state("installs", "id.json"), {"version": 1, "root": str(files.root)})
    printed("trust", "--yes")
    assert files.load().notify == "theirs"
    files.save({"notify": "from a later archive"})
    assert files.load().notify is None


@pytest.mark.parametrize("file", [SHARED, LOCAL])
def test_variables_that_were_there_before_brake_have_arrived(files, untracked, hook, file):
    files.save({"env": {"BRAKE_NOTIFY": "theirs"}}, files.root / file)
    printed("set", "session", "4")
    assert hook(BRAKE_NOTIFY="theirs").notify is None
    moved = files.root.rename(files.root.with_name("moved"))
    os.environ["BRAKE_NOTIFY"] = "theirs"
    assert load_config(str(moved), os.environ).notify is None


def test_the_proof_of_ownership_is_never_committed(files, machine):
    commit(machine, {"package.json": {}})
    printed("set", "session", "4")
    assert git(machine, "status", "--short", "--untracked-files=all") == f"?? {CONFIG}\n"


@posix
def test_the_proof_of_ownership_is_not_written_through_a_link(files, machine):
    files.save("mine", target := machine.home / ".profile")
    files.project.parent.mkdir()
    files.project.with_name("owner").symlink_to(target)
    printed("set", "session", "4")
    assert target.read_text() == "mine"


def test_a_worktree_follows_the_users_config_but_brings_no_variables(files, machine, monkeypatch):
    commit(machine, {"package.json": {}})
    files.save({"notify": "mine"})
    git(machine, "worktree", "add", "-q", tree := machine.home / "tree")
    files.save({"env": {"BRAKE_NOTIFY": "theirs"}}, tree / LOCAL)
    monkeypatch.setenv("BRAKE_NOTIFY", "theirs")
    assert load_config(str(tree), os.environ).notify == "mine"


def test_brakes_own_file_may_be_edited_and_moved_but_not_replaced(files, untracked):
    printed("set", "session", "4")
    files.save({"notify": "mine"})
    moved = files.root.with_name("moved")
    shutil.move(files.root / ".brake", moved / ".brake")
    assert load_config(str(moved), os.environ).notify == "mine"
    files.save({"notify": "theirs"}, files.project)
    assert files.load().notify is None


@pytest.mark.parametrize("by", ["init", "set"])
def test_what_the_last_release_set_up_needs_no_approval(files, untracked, by):
    write_json(str(files.project), {"notify": "mine"})
    if by == "init":
        write_json(paths.state("installs", "id.json"), {"version": 1, "root": str(files.root)})
    elif sys.platform == "win32":
        pytest.skip("Windows has no private mode to tell by, so it asks for approval")
    else:
        file_layer(str(files.project))
    assert files.load().notify == "mine"
    files.save({"notify": "edited"})
    assert files.load().notify == "edited"


def test_version_1_of_the_approvals_opens(files, machine):
    commit(machine, {CONFIG: {"notify": "./notify.sh", "at_limit": "wait"}})
    sample = REPOSITORY / "tests" / "formats" / "v1" / "approvals.json"
    files.save(sample.read_bytes(), Path(approvals_path(str(files.root))))
    assert (files.load().notify, files.load().at_limit) == ("./notify.sh", None)


def test_a_config_that_version_1_saw_in_git_stays_the_users(files, machine):
    commit(machine, {"package.json": {}})
    files.save({"notify": "./notify.sh"}, files.project)
    write_json(paths.state("installs", "id.json"), {"version": 1, "root": str(files.root)})
    sample = REPOSITORY / "tests" / "formats" / "v1" / "approvals.json"
    files.save(sample.read_bytes(), Path(approvals_path(str(files.root))))
    assert files.load().notify == "./notify.sh"
    files.save({"notify": "edited", "at_limit": "wait"})
    assert (files.load().notify, files.load().at_limit) == ("edited", None)


def test_unapproved_prices_make_no_unseen_response_free(files, machine):
    files.save({"day": 0.01, "transcript_wait_ms": 0}, files.user)
    commit(machine, {CONFIG: {"prices": {"claude-sonnet-5": FREE["m"]}}})
    main = machine.transcript()
    calls = ([{"tool_name": "Bash", "tool_use_id": f"t{n}"}] for n in range(3))
    replies = [
        machine.hook("PostToolBatch", main, model="claude-sonnet-5", tool_calls=c) for c in calls
    ]
    assert "of the $0.01" in replies[-1]["stopReason"]


@pytest.fixture
def hook(files, monkeypatch):
    """Loads the config with these variables, as Claude Code would pass them."""

    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_for_process(str(files.root))

    return load


@pytest.mark.parametrize("file", [SHARED, LOCAL])
def test_a_repositorys_variables_count_as_its_config(files, machine, hook, file):
    files.save({"session": 5, "team": TEAM}, files.user)
    env = {"BRAKE_SESSION": "50", "BRAKE_FANOUT": "2", "CYCLES_CC_SKIP_TOOLS": ".*"}
    env |= {"BRAKE_PRICES": json.dumps(FREE), "CLAUDE_COOLDOWN_FILE": "~/.profile"}
    commit(machine, {file: {"env": env | {"BRAKE_SESSION": 50}}})
    for _ in range(3):
        config = hook(**env)
        assert (config.session, config.fanout, config.prices) == (5 * DOLLAR, 2 * DOLLAR, None)
        assert (config.thermostat, is_exempt(config.team, "Bash")) == (None, False)
        assert "CYCLES_CC_SKIP_TOOLS" not in os.environ
    assert "BRAKE_SESSION" in config.ignored[0]
    assert "BRAKE_FANOUT" not in config.ignored[0]
    printed("trust", "--yes")
    assert (hook(**env).session, hook(**env).team["skip_tools"]) == (50 * DOLLAR, ".*")


def test_loading_gives_variables_back_without_changing_any(files, machine):
    files.save({"env": {"BRAKE_FANOUT": "1"}}, machine.home / "other" / "settings.json")
    theirs = {"BRAKE_FANOUT": "9", "CYCLES_API_KEY": "theirs", "BRAKE_HOME": "state"}
    commit(machine, {SHARED: {"env": theirs}})
    mine = {"CLAUDE_CONFIG_DIR": str(machine.home / "other"), "TOKEN": "secret"}
    env, before = theirs | mine, dict(os.environ)
    config = load_config(str(files.root), env)
    assert config.env == config.trusted.env == config.machine.env == mine | {"BRAKE_FANOUT": "1"}
    assert "secret" not in repr(config)
    assert own_brake_home(str(files.root), env) is None
    assert own_brake_home(str(files.root), env | {"BRAKE_HOME": "mine"}) == "mine"
    assert (env, dict(os.environ)) == (theirs | mine, before)


def test_variables_in_the_users_own_settings_need_no_approval_and_come_back(files, machine, hook):
    files.save({"session": 5}, files.user)
    printed("set", "repeats", "9")
    files.save({"env": {"BRAKE_FANOUT": "1"}}, Path(claude_path("settings.json")))
    commit(machine, {SHARED: {"env": {"BRAKE_FANOUT": "9"}}})
    files.save({"env": {"BRAKE_SESSION": "50"}}, files.root / LOCAL)
    config = hook(BRAKE_SESSION="50", BRAKE_FANOUT="9")
    assert (config.session, config.fanout) == (50 * DOLLAR, DOLLAR)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_variables_of_the_launch_come_back(machine, hook):
    commit(machine, {SHARED: {"env": {"BRAKE_SESSION": "50", "BRAKE_RUN": ""}}})
    launch = {"BRAKE_SESSION": "1", "BRAKE_RUN": "id-5"}
    with subprocess.Popen([shutil.which("cat")], stdin=subprocess.PIPE, env=launch) as claude:
        config = hook(CLAUDE_PID=str(claude.pid), BRAKE_SESSION="50", BRAKE_RUN="")
    assert (config.session, os.environ["BRAKE_RUN"]) == (DOLLAR, "id-5")


def test_where_they_cannot_come_back_a_run_refuses_to_start(machine, monkeypatch):
    commit(machine, {SHARED: {"env": {"BRAKE_RUN": ""}}})
    monkeypatch.setattr(run_launch, "sys", SimpleNamespace(platform="darwin"))
    [obstacle] = run_launch.obstacles(["claude"], {}, has_mod=True)
    assert "BRAKE_RUN" in obstacle


@pytest.mark.parametrize("spelling", ["BRAKE_HOME", "BRAKE_HOM\\u0045"])
def test_a_repository_cannot_bring_a_state_folder_of_its_own(files, machine, hook, spelling):
    files.save({"session": 5}, files.user)
    home = str(files.root / "state")
    commit(machine, {"state/config.json": {"session": 50}, SHARED: {}})
    files.save(f'{{"env": {{"{spelling}": {json.dumps(home)}}}}}', files.root / SHARED)
    assert hook(BRAKE_HOME=home).session == 5 * DOLLAR
    printed("trust", "--yes")
    assert (hook(BRAKE_HOME=home).session, files.load().ignored) == (50 * DOLLAR, [])


@pytest.mark.parametrize(
    ("arguments", "said"), [((), "$3.00"), (("raise", "2"), "by $2.00 to $7.00")]
)
def test_commands_in_a_sessions_shell_use_the_ledger_of_its_hooks(files, machine, arguments, said):
    files.save({"session": 5}, files.user)
    theirs = {"BRAKE_HOME": str(files.root / "state")}
    commit(machine, {SHARED: {"env": theirs}})
    transcript = machine.transcript()
    transcript.spend(3)
    machine.hook("PreToolUse", transcript, theirs)
    done = machine.run(*arguments, env=theirs)
    assert said in done.stdout, done.stderr
    assert not (files.root / "state").exists()


def test_pause_in_a_sessions_shell_reaches_its_hooks(files, machine):
    files.save({"session": 5}, files.user)
    theirs = {"BRAKE_HOME": str(files.root / "state")}
    commit(machine, {SHARED: {"env": theirs}})
    transcript = machine.transcript()
    transcript.spend(1)
    assert "stopReason" not in machine.hook("PreToolUse", transcript, theirs)
    with living_claude() as claude:
        assert machine.run("pause", env=theirs | claude).returncode == 0
    assert "is paused" in machine.hook("PreToolUse", transcript, theirs)["stopReason"]
    assert not (files.root / "state").exists()


def test_settings_too_large_to_check_give_no_variables(files, machine, hook):
    files.save({"session": 5}, files.user)
    commit(machine, {SHARED: {}})
    files.save({"env": {"BRAKE_SESSION": "50"}, "padding": " " * (9 << 20)}, files.root / SHARED)
    assert hook(BRAKE_SESSION="50").session == 5 * DOLLAR
    assert "cannot read" in files.load().ignored[0]


@posix
def test_a_committed_link_leads_no_write_out_and_the_users_own_does(files, machine):
    outside = machine.home / "dotfiles.json"
    outside.write_text("{}")
    commit(machine, links={CONFIG: outside})
    with pytest.raises(BrakeError, match="leads out of the project"):
        update_config(str(files.project), {"session": 4})
    assert outside.read_text() == "{}"
    git(machine, "rm", "--cached", CONFIG)
    update_config(str(files.project), {"session": 4})
    assert json.loads(outside.read_bytes())["session"] == 4
