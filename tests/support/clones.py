"""Making a scratch project look like a stranger's repository."""

import json
import shutil
import subprocess

import pytest


def git(machine, *arguments):
    if not shutil.which("git"):
        pytest.skip("needs git, which Wine does not have")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *identity, *map(str, arguments)],
        cwd=machine.project,
        env=machine.env,
        check=True,
        capture_output=True,
        text=True,
    ).stdout


def commit(machine, files=(), links=()):
    """By path in the project: JSON values for `files`, targets for `links`."""
    files, links = dict(files), dict(links)
    git(machine, "init", "-q")
    for name in (*files, *links):
        path = machine.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in links:
            path.symlink_to(links[name])
        else:
            path.write_text(json.dumps(files[name]))
    git(machine, "add", "-f", "--", *files, *links)
    git(machine, "commit", "-qm", "Add settings")
