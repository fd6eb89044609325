"""How Claude Code seems to be paid for here. No login token is read."""

from typing import Literal

from brake.claude.files import read_claude_state
from brake.claude.settings import hook_environment, settings_sources
from brake.state.plan import KEY_VARIABLES

Billing = Literal["api", "subscription", "both"]

# A Console login and an enterprise contract sign in too, and may pay by the token.
_FLAT_RATES = ("stripe_subscription", "apple_subscription", "google_play_subscription")


def likely_billing(launch_dir: str) -> Billing:
    """`subscription` only with no sign of paying by the token, as it gets no dollar ceiling."""
    env, state = hook_environment(launch_dir), read_claude_state()
    account, answers = state.get("oauthAccount"), state.get("customApiKeyResponses")
    account = account if isinstance(account, dict) else {}
    if not (account or env.get("CLAUDE_CODE_OAUTH_TOKEN")):
        return "api"
    signs = [
        *map(env.get, KEY_VARIABLES),
        *(source.read().get("apiKeyHelper") for source in settings_sources(launch_dir)),
        state.get("primaryApiKey"),
        isinstance(answers, dict) and answers.get("approved"),  # A key from another shell.
        account.get("billingType") not in (None, *_FLAT_RATES),
        account.get("organizationType") == "claude_enterprise",
    ]
    return "both" if any(signs) else "subscription"
