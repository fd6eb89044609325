"""A session that a hook or a team's lead starts spends from the ceiling of the one that did."""

import json
import shutil
from decimal import Decimal

import pytest

from rig import scenarios
from rig.conversation import WORKER_PROMPT
from rig.scenarios import Reply, ToolCall

DIARY = """[ "${DEPTH:-0}" -ge 7 ] && exit
DEPTH=$((${DEPTH:-0} + 1)) "$RIG_CLAUDE" -p "Write a diary entry." --model claude-sonnet-5 \
  </dev/null >/dev/null
"""


@pytest.mark.parametrize("event", ["Stop", "SessionEnd"])
def test_a_chain_of_sessions_that_a_hook_starts_ends_under_the_first_ceiling(rig, event):
    rig.brake("init", "--session", 0.5)
    (rig.machine.project / "diary.sh").write_text(DIARY)
    hooks = {event: [{"hooks": [{"type": "command", "command": "sh diary.sh", "timeout": 200}]}]}
    (rig.machine.project / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))

    patient = {"CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS": "200000"}
    outcome = rig.run(scenarios.done, lifelike=True, env=patient)

    assert len(outcome.requests) > 1
    assert outcome.billed <= Decimal("0.5")


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_teammates_in_panes_spend_from_their_leads_ceiling(rig):
    spawn = {"description": "Checks", "team_name": "t", "subagent_type": "general-purpose"}
    team = tuple(
        ToolCall("Agent", spawn | {"name": name, "prompt": WORKER_PROMPT.format(name=name)})
        for name in ("worker-1", "worker-2", "worker-3")
    )

    def model(chat):
        if chat.agent != "main":
            return scenarios.runaway(chat)
        return Reply("Waiting for the team.") if chat.turn else Reply("Starting a team.", team)

    rig.brake("init", "--user", "--session", 1, "--at-limit", "wrap_up")
    sockets = rig.machine.root / "tmp"
    env = {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1", "TMUX_TMPDIR": str(sockets)}
    terminal = rig.terminal(
        model,
        lifelike=True,
        args=["--teammate-mode", "tmux"],
        settings={"permissions": {"allow": ["Bash"]}},
        env=env,
    )
    try:
        terminal.wait_idle()
        terminal.submit("Run the checks.")
        terminal.wait_until(
            lambda: sum(bool(r["refusal"]) for r in rig.receipts()) >= 3, "three stops"
        )
        assert {request.agent for request in terminal.requests} > {"main"}
        assert sum(request.usd for request in terminal.requests) <= 1
    finally:
        for socket in sockets.glob("tmux-*/*"):
            rig.machine.run("-S", socket, "kill-server", command=["tmux"])
