"""Write the plugin's hooks, mod and skills from the package: `python build/plugin.py`."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
# Without braces the shell expands the variable, so no character in the path needs quoting.
HOOK = '. "$CLAUDE_PLUGIN_ROOT/scripts/hook.sh"'
MOD = ["sh", "{root}/scripts/mod.sh"]


def generated_files() -> dict[Path, str]:
    from brake.claude.protocol import HOOK_TIMEOUTS
    from brake.install.entries import hook_group
    from brake.install.mod.folder import hook_files
    from brake.install.skills import SKILLS

    plugin = REPOSITORY / "plugin"
    hooks = {
        event: [hook_group(event, {"type": "command", "command": HOOK, "timeout": seconds})]
        for event, seconds in HOOK_TIMEOUTS.items()
    }
    files = {plugin / "skills" / name / "SKILL.md": text for name, text in SKILLS.items()}
    return files | {plugin / name: text for name, text in hook_files(MOD, hooks).items()}


if __name__ == "__main__":
    sys.path.insert(0, str(REPOSITORY / "python"))
    for path, text in generated_files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
