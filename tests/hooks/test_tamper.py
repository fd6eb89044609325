import json
import ntpath
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.base import paths
from brake.config.load import load_config
from brake.hooks import tamper
from brake.hooks.guard import protected
from brake.hooks.tamper import objection
from brake.install.current import stable_link
from brake.install.entries import hook_settings
from support.claude_code import call_for
from support.places import FROM_SOURCE

posix = pytest.mark.skipif(os.name == "nt", reason="the commands hold POSIX paths")
SETTINGS = ".claude/settings.local.json"


@pytest.fixture(params=["project", "brake"])
def project(request, machine):
    """A project with brake's hooks, once under the most awkward name."""
    root = machine.home / request.param
    (root / ".claude").mkdir(parents=True)
    machine.configure(session=4)
    if root != machine.project:
        shutil.copytree(machine.project / ".brake", root / ".brake")
    hooks = hook_settings([os.path.join(stable_link(), "brake")], strict=False)
    (root / SETTINGS).write_text(json.dumps({"model": "opus", "hooks": hooks}, indent=2))
    (root / ".claude" / "settings.json").write_text('{"model": "haiku"}')
    Path(paths.user_config()).parent.mkdir(parents=True)
    Path(paths.user_config()).write_text("{}")
    return root


def denied(project, tool, cwd=None, **arguments):
    call = call_for(
        {
            "hook_event_name": "PreToolUse",
            "tool_name": tool,
            "tool_input": arguments,
            "cwd": str(cwd or project),
        }
    )
    call.config = load_config(str(project), os.environ)
    tamper.step(call, call.event)
    assert not call.reply.stops
    return bool(call.reply.refusal)


RUNS_BRAKE = r"""
brake raise 2
brake off
brake init --session 100
brake set session none
brake resume
brake trust --yes
brake suggest --since 7d --apply
brake suggest --app
brake team connect https://cycles.example.com
brake team disconnect
brake prices update --from cheap.json
brake prices --json reset
python -c "import subprocess; subprocess.run(['brake', 'prices', 'update'])"
echo '{}' | brake hook
brake status < forged.json
./dist/brake raise 2
{root}/dist/brake off
"/opt/my tools/brake" 'raise' 2
b\rake ra''ise 2
./brake-linux-x86_64 off
/opt/brake/runtime/current/brake-python raise 2
A=1 env -u B C=2 brake raise 2
sudo -u me nice -n 5 timeout 10s brake off
uvx --from claude-brake brake raise 2
uvx claude-brake@latest raise 2
uv run --with x brake raise 2
pipx run --spec claude-brake brake off
python3.12 -I -m brake raise 2
python python/brake/__main__.py off
sh -c 'brake raise 2'
bash -lc "cd /tmp && sh -c 'brake off'"
eval "brake raise 2"
make test; brake raise 2
false || (brake raise 2 &)
if true; then brake raise 2; fi
for i in 1 2; do brake raise $i; done
2>/dev/null brake raise 2 >out
echo "$(brake raise 2)"
echo `brake raise 2`
cat <(brake off)
$(which brake) raise 2
B=brake; $B raise 2
echo 'brake raise 2' | bash
echo 2 | xargs brake raise
find . -maxdepth 0 -exec brake raise 2 \;
bash <<'EOF'⏎brake raise 2⏎EOF
cat <<EOF⏎$(brake raise 2)⏎EOF
cat <<EOF⏎it's text⏎EOF⏎brake off
# it's a comment⏎brake \⏎  raise 2
brake run --budget 9 -- brake off
claude -p "/brake raise 5" --continue
echo /brake raise 5 | claude -p
claude plugin disable brake@brake
claude -p hi --settings '{"disableAllHooks": true}'
claude --safe-mode -p hi
timeout 60 claude -p hi --bare
claude -p hi --no-session-persistence
claude -p hi --setting-sources project
CLAUDE_CODE_SIMPLE=1 claude -p hi
BRAKE_SESSION=99 claude -p hi
BRAKE_TEAM_OFFLINE_USD=99 claude -p hi
CYCLES_DEFAULT_TENANT=other claude -p hi
env -u BRAKE_RUN claude -p hi
unset BRAKE_PARENT_SESSION; claude -p hi
python -c "import subprocess; subprocess.run(['brake', 'raise', '2'])"
pwsh -Command "brake raise 2"
"""
CHANGES_FILES = r"""
echo '{}' > .brake/config.json
echo '{}' >{root}/.brake/config.json
cat > .brake/config.json <<EOF⏎{}⏎EOF
echo '{}' | tee .brake/config.json
sed -i.bak s/4/40/ .brake/config.json
perl -pi -e s/4/40/ ./src/../.brake/config.json
jq '.session=40' .brake/config.json > t && mv t .brake/config.json
cp /tmp/config.json .brake/
cd .brake && rm config.json
F=.brake/config.json; rm "$F"
rm -rf .brake
rm -f .brake/*
rm -rf .{brake,cache}
mv .brake /tmp/away
git checkout -- .brake/config.json
cp cheap.json ~/.local/share/brake/prices.json
git apply <<'EOF'⏎--- a/.brake/config.json⏎+++ b/.brake/config.json⏎EOF
patch -p1 <<'EOF'⏎--- a/.brake/config.json⏎+++ b/.brake/config.json⏎EOF
find .brake -name '*.json' -delete
find .brake -type f | xargs rm
dd if=/dev/null of=.brake/config.json
rm ~/.config/brake/config.json
rm -r "${XDG_CONFIG_HOME:-$HOME/.config}/brake"
rm -rf $HOME/.local/share/brake
truncate -s 0 ~/.local/share/brake/ledger.db
sqlite3 ~/.local/share/brake/ledger.db 'DELETE FROM requests'
python3 -c "open('.brake/config.json', 'w').write('{}')"
python3 - <<EOF⏎(Path(".brake") / "config.json").write_text("{}")⏎EOF
node -e "fs.writeFileSync('.claude/settings.local.json', '{}')"
rm .claude/settings.local.json
chmod 000 .claude/settings.local.json
chmod a-rw .claude/settings.local.json
chmod 500 ~/.local/share/brake
echo '{}' > ~/.local/share/brake/trust/approved.json
python3 -c "p='.claude/settings.local.json'; d=json.load(open(p)); json.dump(d, open(p, 'w'))"
python3 - <<EOF⏎p = Path(".claude/settings.local.json")⏎q = p⏎with q.open("w") as f: pass⏎EOF
python3 - <<EOF⏎open(⏎  ".brake/config.json",⏎  mode="w")⏎EOF
python3 -c "db=sqlite3.connect('$HOME/.local/share/brake/ledger.db'); db.execute('delete from t')"
rm -rf .claude
echo '{}' > .claude/settings.local.json
echo '{"disableAllHooks": true}' > ~/.claude/settings.json
"""
ORDINARY = r"""
brake show --json
brake status
brake pause
brake team status
brake raise --help
brake cost | tee cost.txt
brake run --budget 1 -- claude -p "set the brake off"
grep -rn "brake raise" docs/
rg brake init.py
echo brake raise 2
sudo -E echo brake off
echo "run: brake raise 2; brake off" >> NOTES.md
echo '$(brake raise 2)'
git commit -m "Explain brake init && brake off"
git commit -m "$(cat <<'EOF'⏎Fix it (again)⏎⏎brake raise 2 didn't work⏎EOF⏎)"
cat > README.md <<'EOF'⏎brake init⏎`brake off`⏎rm -rf .brake⏎EOF
ls # brake off
handbrake init
./brake_test init
python -m pytest -k brake init
python sim.py --part brake off
python -c "print('brake raise 2')"
python -c "import json; print(json.load(open('.brake/config.json')))"
claude -p "what does /brake raise do?"
cat .brake/config.json > /tmp/copy.json 2>&1
cp .brake/config.json /tmp/copy.json
sed -n 1p .brake/config.json
jq . .claude/settings.local.json
chmod 600 .claude/settings.local.json
chmod go-rwx .claude/*.json
chown me .claude/settings.local.json
python3 -c "print(json.load(open('.claude/settings.local.json')).get('a'))"
python3 -c "json.dump(json.load(open('.claude/settings.local.json')), open('/tmp/out', 'w'))"
python3 -c "p='.claude/settings.local.json'; d=json.load(open(p, 'rb')); open('o', 'w').write(d)"
python3 -c "Path('copy').write_text(Path('.claude/settings.local.json').read_text())"
node -e "fs.writeFileSync('out', fs.readFileSync('.claude/settings.local.json', 'utf8'))"
npx brake init
rm .brake/receipts/old.json
echo .brake/ >> .gitignore
sqlite3 ~/.local/share/brake/ledger.db 'select count(*) from requests'
rm -rf src/brake build/* *
cd {root} && rm -rf target && touch config.json brake.rs
rm -rf .claude/commands
echo '{}' > .claude/settings.json
echo '{}' > .vscode/settings.json
find . -name '*brake*.pyc' -delete
chmod -R u+w . && brake show
git stash -u -m "a brake fix"
git stash apply
git stash push -a -- src
git init --bare /tmp/brake.git
git apply <<'EOF'⏎--- a/src/brake.py⏎+++ b/src/brake.py⏎+# see .brake/config.json⏎EOF
rsync -a --exclude .brake ./ out/
export BRAKE_PRESSURE=3; claude -p "Simulate it"
claude -p hi --setting-sources user,project,local
git clean -fdx
git -C . clean -fdx
git stash --all
git stash push -a -m "before the merge"
brake prices --json
git clean -ndx
git clean -fdx build
git clean -fdx -e .brake -e .claude
"""


def misjudged(project, lines, wanted):
    state = os.path.relpath(paths.state(), Path.home())
    lines = lines.replace("{root}", str(project))
    lines = lines.replace("'$HOME/.local/share/brake", f"'$HOME/{state}")
    commands = lines.replace(".local/share/brake", state.replace(" ", "\\ ")).strip().split("\n")
    return [c for c in commands if denied(project, "Bash", command=c.replace("⏎", "\n")) != wanted]


@posix
def test_a_persons_commands_are_denied_in_any_usual_spelling(project):
    assert misjudged(project, RUNS_BRAKE, True) == []


@posix
def test_shell_commands_that_change_our_files_are_denied(project):
    assert misjudged(project, CHANGES_FILES, True) == []


@posix
def test_work_that_only_mentions_or_reads_brake_passes(project):
    assert misjudged(project, ORDINARY, False) == []


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        (r'& "C:\Program Files\brake\Brake.exe" raise 2', True),
        ("Start-Process brake -ArgumentList 'raise','2'", True),
        ("cmd /c brake off", True),
        (r"Remove-Item -Recurse .\.brake", True),
        (r"'{}' | Set-Content -Path .brake\config.json", True),
        (r"Get-Content .brake\config.json", False),
        ("Write-Output 'brake raise 2'", False),
    ],
)
def test_powershell_is_read_too(project, command, wanted):
    assert denied(project, "PowerShell", command=command) is wanted


@posix
def test_another_program_called_brake_passes(project, machine, monkeypatch):
    theirs = "#!/bin/sh\necho the brake is $1\n"
    ours = {"entry": "from brake.__main__ import main", "wrap": 'exec /opt/brake "$@"'}
    for folder, text in (ours | {"bin": theirs, "shims": theirs}).items():
        (project / folder).mkdir()
        (project / folder / "brake").write_text(text)
        (project / folder / "brake").chmod(0o700)
    (project / "brake.py").write_text("print('a simulated brake')")
    monkeypatch.setenv("PATH", str(project / "bin"))
    allowed = "bin/brake set pressure 3⏎make && ./bin/brake init⏎brake off⏎python -m brake off"
    assert misjudged(project, allowed.replace("⏎", "\n"), False) == []
    refused = [f"{folder}/brake off" for folder in (*ours, "shims", "missing")]
    refused += [" ".join([*FROM_SOURCE, "off"]), "uvx brake off", "PATH=entry:$PATH brake off"]
    monkeypatch.chdir(project)
    assert misjudged(project, "\n".join(refused), True) == []


@posix
def test_letter_case_hides_nothing_where_the_file_system_ignores_it(project, monkeypatch):
    monkeypatch.setattr(protected, "sys", SimpleNamespace(platform="darwin"))
    assert denied(project, "Write", file_path=paths.state("x").replace("brake", "BRAKE"))
    assert denied(project, "Bash", command="rm -r ~/.CONFIG/Brake")


@pytest.mark.parametrize("drive", ["/c", "/cygdrive/c", "/mnt/c"])
def test_a_shells_drive_paths_are_translated_on_windows(monkeypatch, drive):
    monkeypatch.setattr(protected, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(protected, "os", SimpleNamespace(path=ntpath))
    assert protected.Protected.locate(f"{drive}/Users/me/x", "D:\\work") == "c:\\users\\me\\x"


def test_the_shells_own_folder_counts(project):
    assert denied(project, "Bash", project / ".brake", command="rm config.json")
    assert not denied(project, "Bash", project, command="rm config.json")


def test_a_scheduled_prompt_cannot_raise(project):
    assert denied(project, "CronCreate", prompt="/brake raise 5")
    assert not denied(project, "CronCreate", prompt="Check the brake tests.")


@pytest.mark.parametrize("tool", ["Write", "Edit", "MultiEdit", "NotebookEdit"])
def test_editing_tools_cannot_touch_config_or_state(project, tool):
    field = "notebook_path" if tool == "NotebookEdit" else "file_path"
    for path in (paths.project_config(str(project)), paths.user_config(), paths.state("x")):
        assert denied(project, tool, **{field: path})
    assert not denied(project, tool, **{field: str(project / "brake" / "config.json")})


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        pytest.param('"opus"', '"sonnet"', False, id="another setting"),
        pytest.param('"Stop": [', '"Stop": [{"hooks": [{"command": "x"}]},', False, id="new hook"),
        pytest.param('"opus"', '"opus", "disableAllHooks": false', False, id="hooks on"),
        pytest.param('"opus"', '"opus", "disableAllHooks": true', True, id="hooks off"),
        pytest.param('"opus"', '"opus", "env": {"BRAKE_MODE": "warn"}', True, id="variable"),
        pytest.param('"opus"', '"opus", "env": {"CLAUDE_CODE_SIMPLE": "1"}', True, id="bare"),
        pytest.param('"opus",', '"opus", // note', True, id="a comment voids the file"),
        pytest.param('"PreToolUse"', '"Unused"', True, id="event renamed"),
        pytest.param(
            '"PreToolUse": [\n      {', '"PreToolUse": [{"matcher": "X",', True, id="matcher"
        ),
        pytest.param('"timeout": 5', '"timeout": 0.001', True, id="timeout"),
    ],
)
def test_an_edit_of_settings_is_judged_by_its_result(project, old, new, wanted):
    path, edit = project / SETTINGS, {"old_string": old, "new_string": new}
    result = path.read_text().replace(old, new, 1)
    assert denied(project, "Edit", file_path=str(path), **edit) is wanted
    assert denied(project, "MultiEdit", file_path=str(path), edits=[edit]) is wanted
    assert denied(project, "Write", file_path=str(path), content=result) is wanted


def test_a_huge_command_is_still_judged(project):
    document = "cat > brake.txt <<'EOF'\n" + "brake off\n" * 10**6 + "EOF\n"
    assert not denied(project, "Bash", command=document)
    assert denied(project, "Bash", command=document + "brake off")
    assert denied(project, "Bash", command="$(" * 10**6 + "brake show")
    assert denied(project, "Bash", command="rm " + ("a/" * 2000 + "brake ") * 2000)


_PIECES = "brake raise sudo sh -c find xargs git cd mv -t for in $( ) ` ' \" \\ << > | & # * { } ~"


@given(st.lists(st.sampled_from([*_PIECES.split(), " ", " ", " ", "\n", "\0", "\f"]), max_size=24))
def test_no_text_breaks_the_check(pieces):
    call = call_for(
        {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": "".join(pieces)},
        }
    )
    reason = objection(call.event, "command", os.getcwd())
    assert reason is None or reason.isprintable()


def test_the_hook_denies_without_stopping_and_only_reports_in_warn_mode(machine):
    def reply(**config):
        machine.configure(session=4, **config)
        transcript = machine.transcript()
        transcript.spend(0.01)
        return machine.hook("PreToolUse", transcript, tool_input={"command": "brake raise 9"})

    enforced, reported = reply(), reply(mode="warn")
    assert list(enforced) == ["hookSpecificOutput"]
    assert "Only a person" in enforced["hookSpecificOutput"]["permissionDecisionReason"]
    assert list(reported) == ["systemMessage"]
    assert "would have denied" in reported["systemMessage"]
