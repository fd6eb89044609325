"""The manual's GitHub Action on a stand-in for the runner, and its Dockerfile's steps."""

import functools
import hashlib
import http.server
import json
import platform
import shlex
import shutil
import subprocess
import sys
import tarfile
import threading
from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from brake._core import VERSION
from rig.harness import BRAKE
from rig.scenarios import script
from support.manual import recipe
from support.places import BINARY, OUTER_ENVIRONMENT, REPOSITORY

NODE = shutil.which("node", path=OUTER_ENVIRONMENT["PATH"])
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text(encoding="utf-8"))
WORKFLOW = recipe("guides/ci.md", "yaml", "OWNER/REPO")
AT_THE_CEILING = {"BRAKE_LOOKAHEAD": "off"}
# What claude-code-action does to the settings and the environment, and how it starts the SDK.
CLAUDE_CODE_ACTION = """
import asyncio, json, os, pathlib, sys
from claude_agent_sdk import ClaudeAgentOptions, query

path = pathlib.Path.home() / ".claude" / "settings.json"
path.parent.mkdir(exist_ok=True)
settings = json.loads(path.read_text()) if path.exists() else {}
path.write_text(json.dumps(settings | {"enableAllProjectMcpServers": True}))
options = ClaudeAgentOptions(
    cli_path=os.environ["RIG_CLAUDE"],
    env={"CLAUDE_CODE_ENTRYPOINT": "claude-code-github-action"},
    setting_sources=["user", "project", "local"],
    model="claude-sonnet-5",
    allowed_tools=["Bash"],
)
async def main():
    async for message in query(prompt="Review this change", options=options):
        pass
    sys.exit(message.is_error)
asyncio.run(main())
"""


@pytest.fixture
def release(machine):
    """A server laid out like GitHub: its address, and the release's folder and address."""
    folder = machine.root / "served" / "OWNER/REPO/releases/download" / f"v{VERSION}"
    folder.mkdir(parents=True)
    system = "macos" if sys.platform == "darwin" else "linux"
    processor = "x86_64" if platform.machine() == "x86_64" else "arm64"
    archive = folder / f"brake-{system}-{processor}.tgz"
    if BINARY and (built := Path(BINARY).with_name(archive.name)).exists():
        shutil.copy(built, archive)
    else:
        program = machine.root / "brake"
        program.write_text(f'#!/bin/sh\nexec {shlex.join(BRAKE)} "$@"\n')
        program.chmod(0o755)
        with tarfile.open(archive, "w:gz") as packed:
            packed.add(program, "brake")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    (folder / "SHA256SUMS").write_text(f"{digest}  {archive.name}\n")

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=machine.root / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield url, archive, f"{url}/{folder.relative_to(machine.root / 'served')}"
        server.shutdown()


class Job:
    """Carries variables from step to step, as GitHub's runner does."""

    def __init__(self, rig, server_url):
        self.rig, self.state = rig, {}
        names = ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
        self.files = {name: rig.machine.root / name for name in names}
        self.env = {name: str(path) for name, path in self.files.items()} | AT_THE_CEILING
        self.env |= {"GITHUB_SERVER_URL": server_url, "RUNNER_TEMP": rig.env["TMPDIR"]}
        self.env |= {"CI": "true", "GITHUB_ACTIONS": "true", "RUNNER_ENVIRONMENT": "self-hosted"}

    def begin(self, **changed):
        steps = yaml.safe_load(WORKFLOW)["jobs"]["review"]["steps"]
        (step,) = (step for step in steps if step["uses"].startswith("OWNER/REPO@"))
        inputs = dict.fromkeys(ACTION["inputs"], "") | step["with"] | changed
        assert inputs.keys() == ACTION["inputs"].keys()
        for path in self.files.values():
            path.write_text("")
        done = self._node("main", {f"INPUT_{k.upper()}": str(v) for k, v in inputs.items()})
        self.env |= dict(line.split("=", 1) for line in self._lines("GITHUB_ENV"))
        self.env["PATH"] = ":".join([*self._lines("GITHUB_PATH"), self.rig.env["PATH"]])
        self.state = dict(f"STATE_{line}".split("=", 1) for line in self._lines("GITHUB_STATE"))
        return done

    def claude_code_action(self, model, **options):
        wrap = [sys.executable, "-c", CLAUDE_CODE_ACTION]
        return self.rig.run(model, wrap=wrap, env=self.env, **options)

    def end(self):
        done, self.state = self._node("post", self.state), {}
        return done.returncode, self.files["GITHUB_STEP_SUMMARY"].read_text()

    def _node(self, part, own):
        env = self.rig.env | self.env | own | {"GITHUB_ACTION_REPOSITORY": "OWNER/REPO"}
        return self.rig.machine.run(REPOSITORY / ACTION["runs"][part], command=[NODE], env=env)

    def _lines(self, name):
        return self.files[name].read_text().splitlines()


@pytest.fixture
def job(rig, release):
    if not NODE:
        pytest.skip("needs Node.js")
    made = Job(rig, release[0])
    yield made
    made.end()


def test_one_budget_covers_later_steps_and_a_stop_fails_the_job(rig, job):
    job.env["RUNNER_ENVIRONMENT"] = "github-hosted"
    begun = job.begin(budget=0.02)
    assert begun.returncode == 0, begun.stderr
    assert rig.json("show")["budgets"] == {}
    first, second = (job.claude_code_action(model) for model in ("answer", "runaway"))
    assert (first.exit_code, second.exit_code) == (0, 0), second.stderr
    assert first.billed + second.billed == Decimal("0.02")

    (step,) = yaml.safe_load(recipe("guides/ci.md", "yaml", "--end"))
    early = rig.machine.run("-c", step["run"], command=["sh"], env=rig.env | job.env)
    receipt = json.loads((rig.machine.project / "receipt.json").read_bytes())
    assert (early.returncode, receipt["total_cost_usd"]) == (3, 0.02)
    code, summary = job.end()
    assert code == 3
    assert "### brake stopped this run" in summary


def test_a_job_that_fits_is_green_whatever_else_runs_on_the_machine(rig, job):
    job.begin()
    job.claude_code_action(script())
    rig.run(script(), args=["--bare"])
    code, summary = job.end()
    assert code == 0
    assert "of $5.00 in 1 session." in summary


@pytest.mark.parametrize(("allowed", "code"), [("", 5), ("true", 0)])
def test_unfinished_work_fails_the_job_unless_it_is_allowed(rig, job, allowed, code):
    del job.env["BRAKE_LOOKAHEAD"]
    job.begin(budget=1.5, **{"allow-unfinished": allowed})
    rig.run("cooperative", lifelike=True, env=job.env)
    ended, summary = job.end()
    assert (ended, "unfinished" in summary) == (code, True)


def test_a_bare_runaway_in_a_step_is_ended(rig, job):
    job.begin(budget=1)
    outcome = rig.run("runaway", lifelike=True, args=["--bare"], env=job.env)
    assert (job.end()[0], outcome.hit_cap) == (4, False)
    assert 1 <= outcome.billed < 2


def test_a_bare_step_fails_the_job(rig, job):
    job.begin()
    outcome = rig.run(script(), args=["--bare"], env=job.env)
    code, summary = job.end()
    assert code == 4
    assert f"Session {outcome.session_id}" in summary


def test_an_older_claude_code_is_stopped_on_a_hosted_runner(job, older_claude):
    job.env |= {"RUNNER_ENVIRONMENT": "github-hosted", "RIG_CLAUDE": str(older_claude("2.1.247"))}
    job.begin(budget=0.008)
    outcome = job.claude_code_action("five-commands")
    assert (job.end()[0], len(outcome.requests)) == (3, 2)


def test_on_another_runner_it_is_ended_and_reported(job, older_claude):
    job.env |= {"RUNNER_ENVIRONMENT": "self-hosted", "RIG_CLAUDE": str(older_claude("2.1.247"))}
    job.begin(budget=1)
    outcome = job.claude_code_action("runaway", lifelike=True)
    assert (job.end()[0], outcome.hit_cap) == (4, False)
    assert 1 <= outcome.billed < 2


def test_a_damaged_download_or_a_missing_limit_fails_at_once(job, release):
    without_limit = job.begin(budget="")
    assert without_limit.returncode == 1
    assert "--budget" in without_limit.stderr
    shutil.rmtree(Path(job.env["RUNNER_TEMP"]) / "brake")
    release[1].write_bytes(release[1].read_bytes() + b"\0")
    damaged = job.begin()
    assert (damaged.returncode, job.state) == (1, {})
    assert "checksum" in damaged.stderr


def test_actionlint_accepts_the_workflow_with_the_action(machine):
    actionlint = shutil.which("actionlint", path=REPOSITORY / "target" / "conda-actionlint" / "bin")
    if not actionlint:
        pytest.skip("needs actionlint: run build/lint.py")
    shutil.copy(REPOSITORY / "action.yml", machine.project)
    shutil.copytree(REPOSITORY / "action", machine.project / "action")
    workflow = machine.project / ".github" / "workflows" / "review.yml"
    workflow.parent.mkdir(parents=True)
    workflow.write_text(WORKFLOW.replace(f"OWNER/REPO@v{VERSION}", "./"))
    assert "uses: ./" in workflow.read_text()
    done = machine.run(command=[actionlint])
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_dockerfiles_steps_stop_a_runaway(rig, release):
    """No engine runs them: /usr/local is a fresh mount in namespaces of their own."""
    private = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("needs private mount and pid namespaces")
    lines = [f"mount -t tmpfs image /usr/local/{folder}" for folder in ("bin", "lib")]
    if sys.base_prefix.startswith("/usr/local") and not BINARY:
        pytest.skip("the mount would hide the Python that runs brake")
    dockerfile = recipe("guides/ci.md", "dockerfile", "FROM").replace(
        "/tmp/", f"{rig.env['TMPDIR']}/"
    )
    for instruction, _, rest in (line.partition(" ") for line in dockerfile.splitlines()[1:]):
        if instruction == "ENTRYPOINT":
            given = (
                recipe("guides/ci.md", "sh", "docker run")
                .partition("my-agent")[2]
                .partition("claude")
            )
            lines += [f"mount -o remount,ro /usr/local/{folder}" for folder in ("bin", "lib")]
            options = given[0].replace("--budget 5", "--budget 0.012")
            lines.append(f'exec {shlex.join(json.loads(rest))} {options} "$@"')
        else:
            lines.append({"COPY": f"cp {rest}", "RUN": f"({rest}) >&2"}[instruction])
    shutil.copy(REPOSITORY / "installers" / "install.sh", rig.machine.project)
    env = {"BRAKE_DOWNLOAD_URL": release[2], "PATH": f"{rig.env['PATH']}:/usr/local/bin"}
    wrap = [*private, "sh", "-ec", "\n".join(lines), "sh"]
    outcome = rig.run("runaway", wrap=wrap, env=env | AT_THE_CEILING)
    assert (outcome.exit_code, outcome.billed) == (3, Decimal("0.012")), outcome.stderr
