import json
import runpy

from brake._core import VERSION
from support.places import REPOSITORY

PLUGIN = REPOSITORY / "plugin"


def test_hooks_and_skills_are_those_of_the_package():
    wanted = runpy.run_path(str(REPOSITORY / "build" / "plugin.py"))["generated_files"]()
    found = [*PLUGIN.glob("skills/*/*"), *PLUGIN.glob("hooks/*")]
    assert {path: path.read_text("utf-8") for path in found} == wanted, "run build/plugin.py"


def test_the_version_is_brakes():
    # Claude Code updates a plugin only when this changes.
    manifest = json.loads((PLUGIN / ".claude-plugin" / "plugin.json").read_bytes())
    assert manifest["version"] == VERSION
