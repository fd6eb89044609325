"""Lint the mod, and check its types against those that the tests' Claude Code declares."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import conda
from toolchain import ROOT, development_tools, enter_release_tools, run

BIOME = "2.4.10"
TYPESCRIPT = "5.9.3"
_SOURCE = ROOT / "python" / "brake" / "install" / "mod"
_TESTS = ROOT / "tests" / "mod"


def lint_mod(*, mend: bool = False) -> None:
    biome = conda.install("biome", BIOME) / "bin" / "biome"
    run(biome, "check", "--error-on-warnings", *(["--write"] if mend else []), _SOURCE, _TESTS)
    prefix = conda.install("typescript", TYPESCRIPT)
    with tempfile.TemporaryDirectory() as home:
        plugin = _plugin_with_types(Path(home))
        tsc = prefix / "lib" / "node_modules" / "typescript" / "bin" / "tsc"
        run(prefix / "bin" / "node", tsc, "--project", plugin, "--allowImportingTsExtensions")


def _plugin_with_types(home: Path) -> Path:
    """Claude Code writes its declarations, and a tsconfig.json, into a plugin that it is given."""
    plugin = home / "plugin"
    shutil.copytree(ROOT / "plugin" / "hooks", plugin / "hooks")
    for module in _SOURCE.glob("*.ts"):
        shutil.copy(module, plugin / "hooks")
    (plugin / "hooks" / "hooks.json").write_text('{"modules": ["./brake.ts"]}')
    (plugin / ".claude-plugin").mkdir()
    (plugin / ".claude-plugin" / "plugin.json").write_text('{"name": "brake-mod"}')
    claude = next(development_tools().parent.glob("lib/*/*/claude_agent_sdk/_bundled/claude"))
    env = {
        "HOME": str(home),
        "PATH": os.defpath,
        "ANTHROPIC_API_KEY": "none",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:0",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_PLUGIN_DIR_WATCH": "1",  # Under --print it writes none otherwise.
    }
    # This command sends no request.
    command = [str(claude), f"--plugin-dir={plugin}", "--print", "/cost"]
    done = subprocess.run(command, cwd=home, env=env, input=b"", capture_output=True, timeout=120)
    if not (plugin / "tsconfig.json").exists():
        sys.exit(f"Claude Code wrote no declarations: {(done.stdout + done.stderr).decode()}")
    return plugin


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mend", action="store_true", help="format it, and apply safe fixes")
    mend = parser.parse_args().mend
    enter_release_tools()
    lint_mod(mend=mend)
