"""What SECURITY.md says that brake reads, stores and sends."""

import json
import os
import re
from pathlib import Path

import pytest

from brake.base import paths
from brake.base.clock import MINUTE
from support.in_process import printed
from support.places import REPOSITORY
from support.replies import stops
from support.transcripts import MODEL

SECRETS = {
    "ANTHROPIC_API_KEY": "secret-key",
    "ANTHROPIC_AUTH_TOKEN": "secret-token",
    "CLAUDE_CODE_OAUTH_TOKEN": "secret-login",
}


@pytest.fixture
def stored(machine, claude, monkeypatch):
    """Every file of brake's after a session that was stopped, raised and reported on."""
    claude.env |= SECRETS
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    (machine.home / ".claude.json").write_text(json.dumps({"primaryApiKey": "secret-saved-key"}))
    printed("set", "session", 2, "repeats", 10, "at_limit", "wrap_up")
    main = machine.transcript()
    claude.hook("SessionStart", main, source="startup")
    mod = claude.load_mod(main)
    main.prompt("secret-prompt")
    claude.hook("UserPromptSubmit", main, prompt="secret-prompt")
    for command in ("cat input-once", "cat input-again"):
        use_tool(claude, mod, main, command, 100)
    assert stops(use_tool(claude, mod, main, "cat input-again", 300_000))
    claude.status_line(main, cost={"total_cost_usd": 3})
    printed("raise", 2)
    mod.close()
    claude.clock.sleep(MINUTE)  # The backup that the session's start made is then out of date.
    claude.hook("SessionEnd", main)
    printed("cooldown")
    claude.close()
    folders = (Path(paths.state()), machine.project / ".brake")
    return [path for folder in folders for path in (folder, *folder.rglob("*"))]


def use_tool(claude, mod, main, command, output):
    mod.ask("ModRequest", main, model=MODEL)
    main.request(output=output, text="secret-answer", tool=("Bash", {"command": command}))
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    claude.hook("PreToolUse", main, **call)
    main.result("secret-result")
    call |= {"tool_use_id": main.tool_use_id, "tool_response": "secret-result"}
    return claude.hook("PostToolBatch", main, tool_calls=[call])


def holding(text, files):
    """SQLite's index holds no rows, and Windows refuses to read its locked bytes."""
    readable = (path for path in files if path.is_file() and not path.name.endswith("-shm"))
    return {path.name for path in readable if text in path.read_bytes()}


def sources_with(pattern):
    folders = {"python": ("py", "ts"), "rust/src": ("rs",), "rust/launcher": ("rs",)}
    return {
        path.relative_to(REPOSITORY).as_posix()
        for folder, suffixes in folders.items()
        for suffix in suffixes
        for path in (REPOSITORY / folder).rglob(f"*.{suffix}")
        if re.search(pattern, path.read_text("utf-8"), re.MULTILINE)
    }


def test_no_key_prompt_answer_or_result_is_stored(machine, stored):
    assert machine.receipts()
    assert "backup.db" in holding(MODEL.encode(), stored)
    assert holding(b"secret-", stored) == set()


def test_the_ledger_holds_a_tools_input_only_if_it_is_repeated(stored):
    ledger = [path for path in stored if ".db" in path.name]
    assert holding(b"input-again", ledger)
    assert holding(b"input-once", ledger) == set()


@pytest.mark.skipif(os.name == "nt", reason="needs modes")
def test_every_stored_file_is_private(stored):
    assert [path for path in stored if path.stat().st_mode & 0o077] == []


def test_no_code_names_claude_codes_credentials():
    assert sources_with(r"(?i)\.credentials|keychain|keyring|find-generic-password") == set()


def test_only_the_team_and_the_price_update_can_reach_the_network():
    libraries = r"socket|ssl|http|httpx2?|requests|urllib3|urllib\.request|webbrowser|uvicorn"
    assert sources_with(rf"^\s*(import|from) ({libraries})\b") == {
        "python/brake/process/listener.py"  # It takes over the launcher's Unix socket.
    }
    assert (
        sources_with(r"AF_INET|TcpListener|UdpSocket|\.bind\(\(|\$\.http\b|await fetch\(") == set()
    )
    assert sources_with(r"\bureq\b|TcpStream") == {
        f"rust/src/http/{name}.rs" for name in ("mod", "proxy", "tls")
    }
    assert {name for name in sources_with(r"\bhttp_request\b") if name.endswith(".py")} == {
        "python/brake/team/client.py",
        "python/brake/reports/published_prices.py",
    }
