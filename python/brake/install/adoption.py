"""Taking over the budgets of antelier-stop, whose config has the same keys."""

import os
from typing import Any

from brake.base.errors import BrakeError
from brake.config.editing import current_document
from brake.config.keys import KEYS
from brake.config.layers import Layer, user_layer
from brake.config.trust import Approvals

_KEYS = ("session", "fanout", "per_subagent", "strict", "prices", "transcript_wait_ms")


def antelier_config(root: str) -> str:
    return os.path.join(root, ".antelier", "stop.json")


def adopted_values(root: str) -> tuple[dict[str, Any], list[str]]:
    """The values, and the keys left out since they came with the project and would loosen."""
    path = antelier_config(root)
    layer = Layer(path).take(current_document(path), {})
    if layer.problems:
        raise BrakeError("\n".join([*layer.problems, "Nothing was changed."]))
    values = {name: layer.values[name] for name in _KEYS if layer.values.get(name) is not None}
    if not values or Approvals(root).is_own(path):
        return values, []
    users = user_layer().values
    left_out = [name for name in values if KEYS[name].is_loosened(values[name], users.get(name))]
    return {name: values[name] for name in values if name not in left_out}, left_out
