"""What brake does on Windows, as far as another system can show it."""

import ctypes
import os
import sys
from types import SimpleNamespace

import pytest

from brake.base import processes
from brake.install import path_command
from brake.install.current import stable_link

PROMPT = 'Is %PATH% "set"?\nSay $HOME & stop.'


@pytest.fixture
def folder(machine, runtime, monkeypatch):
    """For the command on PATH. The runtime that it runs prints its arguments."""
    program = machine.root / "runtime's brake"
    program.write_text('#!/bin/sh\nprintf "%s|" "$@"\nexit 7\n')
    program.chmod(0o700)
    os.makedirs(stable_link())
    os.symlink(program, command := os.path.join(stable_link(), "brake"))
    monkeypatch.setattr(path_command, "runtime_command", lambda: [command])
    monkeypatch.setattr(path_command, "_IS_WINDOWS", True)
    (folder := machine.home / ".local" / "bin").mkdir()
    return folder


def test_the_command_on_path_passes_its_arguments_on_as_they_are(machine, folder):
    path_command.write_path_command(place := path_command.place_on_path())
    assert path_command.path_commands() == [place] == [str(folder / "brake.exe")]
    done = machine.run("run", PROMPT, command=[place])
    assert (done.returncode, done.stdout) == (7, f"run|{PROMPT}|")


def test_the_batch_file_of_an_earlier_install_is_replaced(folder):
    mark = "@rem Written by `brake init`; `brake off --all` removes it."
    (folder / "brake.cmd").write_text(f"{mark}\r\n@{stable_link()}\\brake.exe %*\r\n")
    path_command.replace_batch_files()
    assert path_command.path_commands() == [str(folder / "brake.exe")]


def test_the_batch_file_of_somebody_else_stays(folder):
    (folder / "brake.cmd").write_text("@echo theirs")
    path_command.replace_batch_files()
    assert os.listdir(folder) == ["brake.cmd"]


def test_the_frozen_program_finds_its_libraries_and_its_children_do_not(monkeypatch):
    search = {"inherited": "bundle", "own": []}
    kernel32 = SimpleNamespace(SetDllDirectoryW=lambda folder: search.update(inherited=folder))
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
        patch.setattr(os, "add_dll_directory", search["own"].append, raising=False)
        patch.setattr(sys, "_MEIPASS", "bundle", raising=False)
        patch.setattr(sys, "platform", "win32")
        processes.keep_libraries_from_children()
    assert search == {"inherited": None, "own": ["bundle"]}
