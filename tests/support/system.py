"""System folders that only the commands of one test can see."""

import shlex
import shutil
import subprocess

import pytest

OTHER_USER = 65534
_FOLDERS = ("etc", "opt", "usr/local/bin")


class System:
    """What is written to system folders lands in `root`, through a private mount namespace."""

    def __init__(self, root):
        self.root = root
        if not shutil.which("unshare"):
            pytest.skip("needs a private mount namespace")
        mounts = []
        for name in _FOLDERS:
            upper, work = root / name, root / f"{name}-work"
            upper.mkdir(parents=True)
            work.mkdir()
            layers = f"lowerdir=/{name},upperdir={upper},workdir={work}"
            mounts.append(f"mount -t overlay overlay -o {shlex.quote(layers)} /{name}")
        script = ["sh", "-c", f'{" && ".join(mounts)} && exec "$@"', "sh"]
        for mapping in ([], ["--map-root-user"]):
            self.wrap = ["unshare", *mapping, "--mount", *script]
            """Put before a command."""
            if self.can("test", "-w", "/etc"):
                return
        pytest.skip("needs a private mount namespace with overlays")

    def can(self, *command):
        return not subprocess.run([*self.wrap, *command], capture_output=True).returncode

    def write(self, path, text):
        (file := self.root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def files(self):
        found = (path for name in _FOLDERS for path in (self.root / name).rglob("*"))
        return {str(p.relative_to(self.root)): p.is_file() and p.read_bytes() for p in found}
