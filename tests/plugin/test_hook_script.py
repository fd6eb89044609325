"""When the plugin's hook runs brake, and when it steps aside."""

import json

import pytest

from support.places import REPOSITORY, needs_shell

pytestmark = needs_shell
PROCESS = {"CLAUDE_PID": "4242"}


@pytest.fixture
def session(machine):
    transcript = machine.transcript()
    transcript.spend(2)
    return transcript


@pytest.fixture
def plugin_hook(machine, session):
    def run(event="PreToolUse", env=(), **fields):
        own = {
            "CLAUDE_PLUGIN_ROOT": str(REPOSITORY / "plugin"),
            "CLAUDE_CODE_SESSION_ID": session.session_id,
        }
        done = machine.run(
            command=["sh", "-c", '. "$CLAUDE_PLUGIN_ROOT/scripts/hook.sh"'],
            stdin=json.dumps(session.event(event, **fields)),
            env=PROCESS | own | dict(env),
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    return run


def refuses(reply):
    return reply.get("continue") is False


@pytest.mark.parametrize("variable", ["BRAKE_HOME", "XDG_DATA_HOME"])
def test_finds_the_runtime_where_brake_puts_it(machine, plugin_hook, variable):
    env = {variable: str(machine.root / "a $strange 'place'")}
    machine.run("init", "--session", 1, env=env)
    assert refuses(plugin_hook(env=env))
    assert refuses(plugin_hook())


def test_finds_the_runtime_where_only_claude_code_has_the_variable(machine, plugin_hook):
    machine.run("init", "--session", 1)
    assert refuses(plugin_hook(env={"XDG_DATA_HOME": str(machine.root / "editor")}))


def test_a_source_runtime_that_cannot_start_itself_blocks_nothing(machine, plugin_hook):
    runtime = machine.root / "runtime" / "current"
    (runtime / "lib").mkdir(parents=True)
    (runtime / "brake").write_text("main()\n")
    (runtime / "brake").chmod(0o700)
    assert plugin_hook(env={"BRAKE_HOME": str(machine.root)}) == {}


def test_steps_aside_only_while_the_installed_hook_is_known_to_run(machine, session, plugin_hook):
    machine.run("init", "--session", 1)
    assert refuses(plugin_hook())
    plugin_hook("SessionStart", source="startup")
    assert refuses(plugin_hook())

    machine.hook("SessionStart", session, env=PROCESS, source="startup")
    assert plugin_hook() == {}
    assert refuses(plugin_hook(env={"CLAUDE_PID": "4243"}))
    assert refuses(plugin_hook(env={"CLAUDE_CODE_SESSION_ID": "another"}))

    settings = machine.project / ".claude" / "settings.local.json"
    settings.write_text(settings.read_text() + "\n")
    assert refuses(plugin_hook())
    machine.hook("UserPromptSubmit", session, env=PROCESS)
    assert plugin_hook() == {}

    settings.write_text("{}")
    machine.hook("UserPromptSubmit", session, env=PROCESS)
    assert refuses(plugin_hook())


@pytest.mark.parametrize(
    ("event", "fields", "says"),
    [
        ("SessionStart", {"source": "startup"}, True),
        ("SessionStart", {"source": "resume"}, True),
        ("SessionStart", {"source": "compact"}, False),
        ("SessionStart", {"source": "clear"}, False),
        ("PreToolUse", {"tool_input": {"source": "startup"}}, False),
        ("UserPromptSubmit", {"prompt": "x" * 1_000_000}, False),
    ],
)
def test_without_brake_only_a_launch_gets_a_message(plugin_hook, event, fields, says):
    assert list(plugin_hook(event, **fields)) == ["systemMessage"] * says
