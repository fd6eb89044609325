"""The native binaries of ccusage and tokscale, from npm."""

import platform
import subprocess
import sys

from bench.data import WORK

VERSIONS = {"ccusage": "20.0.24", "tokscale": "4.17.0"}


def peer(name: str) -> str:
    system = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
    package = {
        "ccusage": f"@ccusage/ccusage-{system}",
        "tokscale": f"@tokscale/cli-{system}{'-gnu' if sys.platform == 'linux' else ''}",
    }[name]
    folder = WORK / "peers" / f"{name}-{VERSIONS[name]}"
    binary = folder / "node_modules" / package / "bin" / name
    if not binary.exists():
        folder.mkdir(parents=True, exist_ok=True)
        options = ["--silent", "--ignore-scripts", "--prefix", folder]
        subprocess.run(["npm", "install", *options, f"{package}@{VERSIONS[name]}"], check=True)
        binary.chmod(0o755)
    return str(binary)
