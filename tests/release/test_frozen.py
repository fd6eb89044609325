"""What only freezing can break: modules and data left out, and PyInstaller's environment."""

import json
import os
import subprocess

import pytest

from brake.cli import COMMANDS
from support.installed import decision, runtime_command, wait_for
from support.places import FROM_SOURCE


@pytest.fixture
def runtime(bare, binary):
    done = bare.run("init", "--session", "4", command=[binary])
    assert done.returncode == 0, done.stderr
    return runtime_command(bare)


def test_every_command_is_in_the_runtime(bare, runtime):
    listing = bare.run("--help", command=runtime)
    assert listing.returncode == 0, listing.stderr
    listed = {line.split()[0] for line in listing.stdout.splitlines() if line.startswith("  ")}
    assert listed >= {name for group in COMMANDS.values() for name in group}


@pytest.mark.parametrize(
    "arguments",
    ["cost", "daily", "prices", "cooldown", "trend", "suggest", "doctor", "completion zsh"],
)
def test_commands_find_their_libraries_and_data(bare, runtime, arguments):
    bare.transcript().spend(1)
    done = bare.run(*arguments.split(), command=runtime)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout


def test_the_page_template_is_in_the_runtime(bare, runtime):
    bare.transcript().spend(1.25)
    assert bare.run("report", "--html", "page.html", command=runtime).returncode == 0
    assert "$1.25" in (bare.project / "page.html").read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_hook_finds_other_codecs_than_utf_8(bare, runtime, encoding):
    (bare.project / ".brake" / "config.json").write_text('{"session": 1}', encoding)
    assert decision(bare, runtime, 2) == "deny"


def mcp_tools(machine, command):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "mcp"], env=machine.env, encoding="utf-8", **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=params)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        return json.loads(server.stdout.readline())["result"]["tools"]


def test_the_runtime_serves_the_same_mcp_tools_as_the_source(bare, runtime):
    assert mcp_tools(bare, runtime) == mcp_tools(bare, FROM_SOURCE) != []


def test_the_demo_runs_from_the_one_file_binary(bare, binary):
    done = bare.run("demo", command=[binary])
    assert done.returncode == 0, done.stderr
    assert "receipt" in done.stdout.lower()


@pytest.mark.parametrize("locale", ["C", "POSIX", "de_DE.ISO-8859-1"])
def test_any_locale_gives_the_same_refusal(bare, runtime, locale):
    bare.env["LANG"] = bare.env["LC_ALL"] = locale
    assert decision(bare, runtime, usd=5) == "deny"


def test_the_users_python_variables_do_not_reach_the_runtime(bare, runtime):
    (bare.project / "click.py").write_text("raise SystemExit(9)")
    bare.env |= {"PYTHONHOME": str(bare.project), "PYTHONPATH": str(bare.project)}
    assert bare.run("show", command=runtime).returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="runs a line in sh")
@pytest.mark.parametrize("libraries", [None, "/opt/their/libraries"])
def test_a_detached_child_outlives_a_one_file_run_with_the_users_environment(
    bare, binary, libraries
):
    bare.env |= {"PATH": f"{bare.bin}:{os.defpath}"} | (
        {"LD_LIBRARY_PATH": libraries} if libraries else {}
    )
    bare.env["AGAIN"] = str(binary)
    line = 'sleep 1; { env; "$AGAIN" --version; } > seen.tmp; mv seen.tmp seen'
    bare.env["BRAKE_NOTIFY"] = line
    bare.configure(session=4)
    assert decision(bare, [binary], usd=5) == "deny"
    *variables, version = wait_for(bare.project / "seen").read_text().splitlines()
    assert version.startswith("brake ")
    changed = [line for line in variables if line.startswith(("_PYI", "LD_LIBRARY_PATH"))]
    assert changed == ([f"LD_LIBRARY_PATH={libraries}"] if libraries else [])
