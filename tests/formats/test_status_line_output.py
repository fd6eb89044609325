import shutil
from pathlib import Path

from brake.install.status_line import chain

SAMPLE = Path(__file__).with_name("v1") / "status-line-output.json"


def test_a_kept_output_is_shown_without_a_new_run(machine, monkeypatch):
    kept = shutil.copy(SAMPLE, machine.root)
    monkeypatch.setattr(chain, "_path", lambda *_: kept)
    shown = chain.start(["--with=false"], str(machine.project), b"{}", machine.env, "")
    assert shown() == "main | 3 files"
