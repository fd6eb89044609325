"""Every way to install brake leads to a refusal, after the installer's own files are gone too."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from support.installed import decision, runtime_command, settings
from support.places import OUTER_ENVIRONMENT, REPOSITORY

# Source installs share the unoptimised build of the crates that `cargo test` made.
_QUICK_BUILD = {
    "CARGO_TARGET_DIR": str(REPOSITORY / "target"),
    "MATURIN_PEP517_ARGS": "--profile=dev",
}


def pip_install(folder, requirement):
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    env = OUTER_ENVIRONMENT | _QUICK_BUILD
    constraints = REPOSITORY / "build" / "constraints.txt"
    install = [sys.executable, "-m", "pip", "--python", folder, "install", "--quiet"]
    install += ["--no-compile", "--constraint", constraints, requirement]
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], env=env, check=True)
    subprocess.run(install, env=env, check=True, timeout=1500)
    return programs / "brake"


def init_then_delete(machine, brake, folder):
    done = machine.run("init", "--session", "4", command=[brake])
    assert done.returncode == 0, done.stderr
    shutil.rmtree(folder)
    command = runtime_command(machine)
    assert decision(machine, command, usd=0.5) is None
    assert decision(machine, command, usd=5) == "deny"
    assert machine.run("show", command=command).returncode == 0
    return command


def test_the_binary_installs_a_runtime_that_outlives_it(bare, binary):
    downloads = bare.home / "Downloads"
    downloads.mkdir()
    command = init_then_delete(bare, shutil.copy(binary, downloads), downloads)
    assert len(command) == 1


def test_the_wheel_installs_a_runtime_that_needs_no_python(bare, dist, tmp_path):
    [wheel] = dist.glob("*-abi3-*.whl")
    command = init_then_delete(bare, pip_install(tmp_path / "venv", wheel), tmp_path / "venv")
    assert len(command) == 1


def test_the_sdist_installs_a_runtime_that_outlives_its_venv(bare, dist, tmp_path):
    [sdist] = dist.glob("*.tar.gz")
    init_then_delete(bare, pip_install(tmp_path / "venv", sdist), tmp_path / "venv")


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="this is not a git checkout")
@pytest.mark.usefixtures("dist")
def test_a_git_url_installs_a_runtime_that_outlives_its_venv(bare, tmp_path):
    brake = pip_install(tmp_path / "venv", f"git+{REPOSITORY.as_uri()}")
    init_then_delete(bare, brake, tmp_path / "venv")


@pytest.mark.skipif(os.name == "nt", reason="runs the line in sh")
def test_the_installed_status_line_runs_in_a_shell(bare, binary):
    assert bare.run("init", "--session", "4", command=[binary]).returncode == 0
    transcript = bare.transcript()
    transcript.spend(1.42)
    line = settings(bare)["statusLine"]["command"]
    stdin = json.dumps(transcript.event("Status"))
    assert "$1.42 / $4.00" in bare.run("-c", line, stdin=stdin, command=["/bin/sh"]).stdout


def test_the_checksums_cover_every_artifact(dist):
    listed = dict(line.split()[::-1] for line in (dist / "SHA256SUMS").read_text().splitlines())
    artifacts = [path for path in dist.iterdir() if path.name != "SHA256SUMS"]
    assert len(artifacts) == 4
    assert listed == {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in artifacts}
