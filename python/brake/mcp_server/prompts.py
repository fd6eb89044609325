"""Prompts for working with a Cycles budget."""

from collections.abc import Mapping
from dataclasses import dataclass

from mcp import MCPError, types


@dataclass(frozen=True)
class McpPrompt:
    description: str
    text: str
    arguments: Mapping[str, str]
    required: tuple[str, ...] = ()


PROMPTS = {
    "integrate_cycles": McpPrompt(
        "Put a costly operation in your own code under a Cycles budget.",
        "Put the costly operations of this code under a Cycles budget. Read "
        "cycles://docs/quickstart first. Reserve an estimate before each operation and skip it if "
        "that is refused; obey any caps; commit the actual amount once it has run, and release "
        "only if it has not. Derive idempotency keys from the operation, so that a retry repeats "
        "them. Keep the API key out of the source, and test the refused path.",
        {"language": "The programming language", "use_case": "What is to be budgeted"},
    ),
    "diagnose_overrun": McpPrompt(
        "Find out why a budget ran out or a reservation was refused.",
        "Find out why this Cycles budget ran out. Call cycles_check_balance and find the scope "
        "with the least remaining, with debt, or over its limit. Call cycles_list_reservations "
        "for ACTIVE holds that nobody settles and for EXPIRED ones, and cycles_get_reservation "
        "on any that stands out. Compare reserved with committed amounts. brake_spend shows what "
        "this machine spent. Change nothing: report the cause, the evidence and the fix.",
        {"reservation_id": "A reservation to start from", "scope": "The scope that ran out"},
    ),
    "design_budget_strategy": McpPrompt(
        "Plan scopes, units and amounts for a team or a product.",
        "Design Cycles budgets for what is described below. Read cycles://docs/patterns first. "
        "Propose which of tenant, workspace, app, workflow, agent and toolset to use, a unit and "
        "an amount for each scope, reservation lifetimes, an overage policy, and what agents "
        "should do when a budget runs low. State your assumptions about usage.",
        {"description": "The system or team to budget", "tenant_model": "How tenants are divided"},
        required=("description",),
    ),
}


def list_prompts() -> types.ListPromptsResult:
    return types.ListPromptsResult(prompts=[_listed(*entry) for entry in PROMPTS.items()])


def get_prompt(name: str, given: Mapping[str, str]) -> types.GetPromptResult:
    prompt = PROMPTS.get(name)
    if not prompt:
        raise MCPError(types.INVALID_PARAMS, f"No prompt {name!r}. Use {', '.join(PROMPTS)}.")
    if missing := [argument for argument in prompt.required if not given.get(argument)]:
        raise MCPError(types.INVALID_PARAMS, f"{name} needs {', '.join(missing)}.")
    facts = [f"{label}: {given[key]}" for key, label in prompt.arguments.items() if given.get(key)]
    content = types.TextContent(text="\n\n".join([prompt.text, *facts]))
    message = types.PromptMessage(role="user", content=content)
    return types.GetPromptResult(description=prompt.description, messages=[message])


def _listed(name: str, prompt: McpPrompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=key, description=label, required=key in prompt.required)
        for key, label in prompt.arguments.items()
    ]
    return types.Prompt(name=name, description=prompt.description, arguments=arguments)
