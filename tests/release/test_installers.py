"""The installers, against a release that build/publish.py gathered and loopback serves."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile

import pytest

from support.installed import decision, runtime_command
from support.places import OUTER_ENVIRONMENT, REPOSITORY

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the made-up builds are shell scripts")
POWERSHELL = shutil.which("pwsh", path=REPOSITORY / "target" / "conda-powershell" / "bin")
POWERSHELL = POWERSHELL or shutil.which("pwsh", path=OUTER_ENVIRONMENT["PATH"])
NAMES = ["linux-x86_64", "linux-arm64", "macos-arm64", "macos-x86_64", "windows-x86_64"]


def made_up_build(folder, name):
    """A dist/ whose program prints the name of its platform."""
    folder.mkdir(parents=True)
    program = folder / ("brake.exe" if "windows" in name else "brake")
    program.write_text(f"#!/bin/sh\necho brake {name}\n")
    program.chmod(0o755)
    if "windows" in name:
        with zipfile.ZipFile(folder / f"brake-{name}.zip", "w") as archive:
            archive.write(program, program.name)
            archive.writestr("_internal/BUILD", "")
    else:
        with tarfile.open(folder / f"brake-{name}.tgz", "w:gz") as archive:
            archive.add(program, program.name)
            archive.addfile(tarfile.TarInfo("_internal/BUILD"))
    (folder / "claude_brake-1.2.3.tar.gz").touch()
    return folder


class Release:
    def __init__(self, machine, url):
        self.machine, self.url = machine, url
        self.folder = machine.root / "served" / "release"

    def publish(self, names=NAMES, builds=None, tag="v1.2.3"):
        builds = builds or [made_up_build(self.machine.root / name, name) for name in names]
        script = [sys.executable, REPOSITORY / "build" / "publish.py"]
        return self.machine.run(tag, self.folder, *builds, command=script)

    def pretend(self, system="Linux", processor="x86_64", version="glibc 2.28", rosetta=False):
        lines = {
            "uname": f'[ "$1" = -m ] && echo {processor} || echo {system}',
            "getconf": f"echo {version}" if version else "exit 1",
            "sw_vers": f"echo {version}",
            "sysctl": f"echo {rosetta:d}",
        }
        for name, line in lines.items():
            (self.machine.bin / name).write_text(f"#!/bin/sh\n{line}\n")
            (self.machine.bin / name).chmod(0o700)

    def install(self, kind="sh", file=None, **variables):
        """Through a pipe, unless it is given the installer's file."""
        env = {"BRAKE_DOWNLOAD_URL": self.url} | variables
        if kind == "sh" and file:
            return self.machine.run(command=["sh", file], env=env)
        if kind == "sh":
            script = (self.folder / "install.sh").read_text()
            return self.machine.run(command=["sh"], stdin=script, env=env)
        if not POWERSHELL:
            pytest.skip("needs PowerShell: run build/check.py")
        windows = {"OS": "Windows_NT", "PROCESSOR_ARCHITECTURE": "AMD64", "NO_COLOR": "1"}
        windows |= {"LOCALAPPDATA": str(self.machine.home), "POWERSHELL_TELEMETRY_OPTOUT": "1"}
        windows |= {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        line = f"$ErrorView = 'NormalView'; irm {self.url}/install.ps1 | iex; brake.exe"
        script = ["-File", file] if file else ["-Command", line]
        command = [POWERSHELL, "-NoProfile", "-NonInteractive", *script]
        return self.machine.run(command=command, env=windows | env)

    def installed(self):
        return [
            path for path in self.machine.home.rglob("*brake*") if "powershell" not in path.parts
        ]


@pytest.fixture
def release(machine):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=machine.root / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Release(machine, f"http://127.0.0.1:{server.server_port}/release")
        server.shutdown()


def test_the_real_build_installs_and_stops_a_session(machine, release, dist):
    [sdist] = dist.glob("*.tar.gz")
    version = sdist.name.removeprefix("claude_brake-").removesuffix(".tar.gz")
    release.publish(builds=[dist], tag=f"v{version}")
    done = release.install()
    assert done.returncode == 0, done.stderr
    done = machine.run("-c", ". ~/.profile && brake init --session 4", command=["sh"])
    assert done.returncode == 0, done.stderr
    shutil.rmtree(machine.home / ".local" / "lib")
    assert decision(machine, runtime_command(machine), usd=5) == "deny"


def test_the_readmes_command_installs_the_real_build_from_a_clone(machine, dist):
    shutil.copytree(REPOSITORY / "installers", machine.project / "installers")
    (machine.project / "dist").symlink_to(dist)
    [command] = re.findall(r"sh \S*install\.sh", (REPOSITORY / "README.md").read_text("utf-8"))
    done = machine.run("-ec", f"{command}; . ~/.profile; brake --version", command=["sh"])
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("brake ")


@pytest.mark.parametrize("kind", ["sh", "ps1"])
@pytest.mark.parametrize("place", ["clone", "beside", "variable"])
def test_a_local_build_installs_with_no_server(machine, release, kind, place):
    release.publish()
    release.pretend()
    clone = machine.project / "it's [a] clone"
    shutil.copytree(REPOSITORY / "installers", clone / "installers")
    build = clone / {"clone": "dist", "beside": "installers", "variable": "other"}[place]
    shutil.copytree(release.folder, build, dirs_exist_ok=True)
    named = f"{clone.name}/other" if place == "variable" else ""
    done = release.install(kind, clone / "installers" / f"install.{kind}", BRAKE_DOWNLOAD_URL=named)
    assert (done.returncode, done.stdout[:16]) == (0, "Installed brake "), done.stderr


@pytest.mark.parametrize("kind", ["sh", "ps1"])
@pytest.mark.parametrize(("named", "reason"), [("", "release.py"), ("missing", "neither a URL")])
def test_a_piped_installer_takes_nothing_from_this_folder(machine, release, kind, named, reason):
    release.publish()
    release.pretend()
    shutil.copytree(release.folder, machine.project, dirs_exist_ok=True)
    before = release.installed()
    done = release.install(kind, BRAKE_DOWNLOAD_URL=named)
    assert (done.returncode, release.installed()) == (1, before)
    assert reason in done.stderr


@pytest.mark.parametrize(
    ("system", "name"),
    [
        (("Linux", "x86_64", "glibc 2.28"), "linux-x86_64"),
        (("Linux", "aarch64", "glibc 2.100"), "linux-arm64"),
        (("Darwin", "arm64", "26.1"), "macos-arm64"),
        (("Darwin", "x86_64", "13.0.1"), "macos-x86_64"),
        (("Darwin", "x86_64", "13.0", True), "macos-arm64"),
    ],
)
def test_each_system_gets_its_own_build(machine, release, system, name):
    release.publish()
    release.pretend(*system)
    assert f"Installed brake {name} " in release.install().stdout


@pytest.mark.parametrize(
    ("system", "reason"),
    [
        (("Linux", "x86_64", ""), "Alpine"),
        (("Linux", "x86_64", "glibc 2.9"), "2.28 and later"),
        (("Linux", "riscv64"), "riscv64"),
        (("Linux", "aarch64"), "linux-arm64 in this release"),
        (("Darwin", "arm64", "12.7.6"), "13.0 and later"),
        (("FreeBSD", "amd64"), "FreeBSD"),
        (("MINGW64_NT-10.0", "x86_64"), "install.ps1"),
    ],
)
def test_a_system_with_no_build_is_told_so(release, system, reason):
    release.publish(["linux-x86_64"])
    release.pretend(*system)
    done = release.install()
    assert (done.returncode, release.installed()) == (1, [])
    assert reason in done.stderr


def test_installing_twice_at_an_odd_path_adds_one_line_that_works(machine, release):
    release.publish()
    release.pretend()
    prefix = machine.home / "it's $HOME `here`"
    for _ in range(2):
        assert release.install(BRAKE_INSTALL_PREFIX=str(prefix), SHELL="/bin/zsh").returncode == 0
    assert (machine.home / ".zshrc").read_text().count("PATH=") == 1
    assert machine.run("-c", ". ~/.zshrc; brake", command=["sh"]).stdout == "brake linux-x86_64\n"
    assert os.listdir(prefix / "lib") == ["brake"]


def test_powershell_installs_twice_and_the_same_shell_finds_brake(machine, release):
    release.publish()
    prefix = machine.home / "it's [here]"
    for _ in range(2):
        done = release.install("ps1", BRAKE_INSTALL_PREFIX=str(prefix))
        assert done.stdout.splitlines()[-1:] == ["brake windows-x86_64"], done.stderr
    assert os.listdir(prefix) == ["brake"]


@pytest.mark.parametrize("kind", ["sh", "ps1"])
@pytest.mark.parametrize("fault", ["checksum", "Could not download"])
def test_a_bad_download_installs_nothing(release, kind, fault):
    release.publish()
    release.pretend()
    for archive in (*release.folder.glob("*.tgz"), *release.folder.glob("*.zip")):
        archive.write_bytes(b"cut short") if fault == "checksum" else archive.unlink()
    done = release.install(kind)
    assert (done.returncode, release.installed()) == (1, [])
    assert fault in done.stderr


def test_a_release_names_the_platforms_that_failed_and_holds_the_others(release):
    done = release.publish(["linux-arm64", "macos-arm64", "windows-x86_64"])
    assert done.stdout == "This release has no build for linux-x86_64, macos-x86_64.\n"
    listed = {line.split()[1] for line in (release.folder / "SHA256SUMS").read_text().splitlines()}
    assert listed == set(os.listdir(release.folder)) - {"SHA256SUMS"}
    assert {"brake-linux-arm64", "brake-windows-x86_64.exe", "install.ps1"} < listed


def test_a_tag_that_is_not_the_version_releases_nothing(release):
    assert "v2.0.0" in release.publish(tag="v2.0.0").stderr
    assert not release.folder.exists()


@pytest.mark.parametrize("script", ["release", "check", "lint", "bench", "wine", "arm64"])
def test_an_older_python_is_told_which_version_the_build_needs(script):
    older = "import runpy, sys; sys.version_info = (3, 9); sys.modules['tomllib'] = None; "
    older += f"runpy.run_path('{script}.py')"
    done = subprocess.run([sys.executable, "-c", older], cwd=REPOSITORY / "build", stderr=-1)
    assert done.stderr.startswith(b"Building brake needs Python 3.11 or later")
