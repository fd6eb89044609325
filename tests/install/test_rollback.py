"""An `init` that fails leaves nothing half installed."""

import errno
import os
from pathlib import Path

import pytest

from brake.install import bundle, self_test, setup
from brake.install.current import stable_link
from brake.install.editor import SettingsEditor


def files(machine):
    """All but the caches and the lock in the state folder."""
    ignored = {"install.lock", "last-good", "snapshots", "trust"}
    paths = (path for path in machine.home.rglob("*") if ignored.isdisjoint(path.parts))
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def break_runtime(brake, monkeypatch):
    def write_runtime(destination):
        Path(destination, "brake").touch(0o600)
        return [os.path.join(destination, "brake")]

    def run():
        monkeypatch.setattr(setup, "check_runtime", self_test.check_runtime)
        monkeypatch.setattr(bundle, "write_runtime", write_runtime)
        monkeypatch.setattr(bundle, "build_id", lambda: "cannot-start")

    return run


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_a_hook_that_cannot_start_is_not_installed(brake, machine, break_runtime, flags):
    break_runtime()
    assert "noexec" in brake("init", *flags, exit_code=1)
    assert files(machine) == {}
    assert os.listdir(machine.project) == [".git"]


def test_an_upgrade_that_cannot_start_keeps_the_runtime_before(brake, config, break_runtime):
    brake("init", "--session", 4)
    sound = os.path.realpath(stable_link())
    break_runtime()
    brake("init", "--session", 9, exit_code=1)
    assert (os.path.realpath(stable_link()), config.read()["session"]) == (sound, 4)


def test_a_failure_at_the_last_step_undoes_the_others(brake, machine, local, monkeypatch):
    def save(settings):
        raise OSError(errno.ENOSPC, "No space left on device")

    local.write({"model": "opus"})
    (machine.project / ".gitignore").write_text("dist\n")
    before = files(machine)
    monkeypatch.setattr(SettingsEditor, "save", save)
    with pytest.raises(OSError, match="No space"):
        brake("init")
    assert files(machine) == before


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
def test_settings_in_a_read_only_store_get_a_way_in(brake, machine, users, monkeypatch):
    store, can = machine.root / "store", os.access
    store.mkdir()
    (store / "settings.json").write_text("{}")
    users.path.parent.mkdir()
    users.path.symlink_to(store / "settings.json")
    # Permissions do not bind root, which CI may run as.
    monkeypatch.setattr(os, "access", lambda path, mode: path != store and can(path, mode))
    said = brake("init", "--user", exit_code=1)
    assert f"{users.path} is a link to {store}" in said
    assert "`brake init` in each project" in said
    assert list(files(machine)) == [users.path]
