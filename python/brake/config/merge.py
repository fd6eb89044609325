"""The system's config, the user's, the project's and the environment, as one `Config`'s fields."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from brake.base import paths
from brake.base.money import from_usd
from brake.base.repository import home_folder
from brake.base.text import printable
from brake.config import layers, team, thermostat
from brake.config.approvals import by_dotted_name, nested
from brake.config.arrived import Arrived, as_text
from brake.config.keys import DEFAULT_CEILINGS, KEYS, LIMITS
from brake.config.kinds import USD
from brake.config.launch import restore
from brake.config.layers import Layer, environment_layer, file_layer, user_layer
from brake.config.spelling import shown

Values = dict[str, Any]
_MOST_LISTED = 12
# What each gauge has of its own, in its `Policy`.
_POLICY = ("mode", "lookahead", "prices")


def merged_values(
    root: str | None, env: Mapping[str, str] = os.environ, launch_dir: str | None = None
) -> tuple[Values, list[str]]:
    """The fields, and those of their warnings that are about unknown keys.

    With no `root`, they are those of a project that has no config.
    """
    system, user = file_layer(layers.system_config()), user_layer()
    arrived = Arrived(root, launch_dir or root, env) if root else None
    project = arrived.project if arrived else Layer("")
    unapproved, displaced = (arrived.values, arrived.displaced) if arrived else ({}, {})
    env = _own_environment(env, displaced)
    environment = environment_layer(env)
    approved = nested(
        {n: v for n, v in by_dotted_name(project.values).items() if n not in unapproved}
    )
    approved |= arrived.kept if arrived else {}
    read = [system, user, project, environment]
    warnings: list[str] = []

    def bounded(values: Values, source: str, *, of_user: bool = False) -> Values:
        refused = _loosening_system(values, system.values, of_user=of_user)
        if refused:
            cause = f"{system.source} does not allow a looser value"
            warnings.append(f"Ignoring {_listed(refused)} in {source}: {cause}.")
        return _without(values, refused)

    machine = system.values | bounded(user.values, user.source, of_user=True)
    own = [bounded(approved, project.source), bounded(environment.values, environment.source)]
    trusted = _config_fields(machine, *own)
    trusted["team"], team_warnings = team.resolve(user.values, approved, env, system.values)

    # A project's own periods and caps hold beside the user's, so they cannot loosen those.
    floor = _layered({n: v for n, v in machine.items() if _is_default(n)}, *own)
    has_limits = bool(_has_limits(floor) or trusted["team"] or env.get("BRAKE_RUN"))
    opted_out = _opted_out(machine, *own)
    has_plan = any(n.startswith("plan_") and v is not None for n, v in machine.items())
    ignored = [_gone(layer, of_user=layer is user) for layer in (user, project) if layer.is_gone]
    shapes: Values = {}

    def admitted(values: Values, source: str, names: Mapping[str, str]) -> Values:
        """`names` has the key for each name in the source."""
        refused = _loosening(values, floor, has_limits=has_limits)
        if has_plan:
            refused += [
                n for n in _opted_out(values) if n in DEFAULT_CEILINGS and n not in opted_out
            ]
        looser = {name: values[name] for name in _POLICY if name in refused}
        looser = _without(looser, _loosening_system(looser, system.values, of_user=False))
        shapes.update(looser)
        if waiting := [written for written, name in names.items() if name in (*refused, "")]:
            but = f"Only its own limits follow {_listed(looser)}. " if looser else ""
            ignored.append(
                f"Ignoring {_listed(waiting)} in {source}, which came with this project. {but}"
                "To review and approve, run `brake trust`."
            )
        return bounded(_without(values, refused), source)

    in_file = nested(unapproved)
    closer = [own[0], admitted(in_file, project.source, {n: n for n in in_file}), own[1]]
    by_variable = {key.variable: name for name, key in KEYS.items()}
    for path, variables in arrived.variables.items() if arrived else ():
        read.append(layer := environment_layer({n: as_text(v) for n, v in variables.items()}, path))
        names = {variable: by_variable.get(variable, "") for variable in variables}
        closer.append(admitted(layer.values, layer.source, names))
    for path in arrived.unreadable if arrived else ():
        ignored.append(
            f"Ignoring variables in {printable(path)}, which brake cannot read. Shorten it."
        )

    values = _config_fields(machine, *closer) | {"team": trusted["team"]}
    values["thermostat"], more = thermostat.resolve(
        system.values | user.values, project.values, env
    )
    shaped = _config_fields(machine, *closer, shapes, _without(own[1], list(LIMITS)))
    unknown = [message for layer in read for message in layer.unknown]
    return values | {
        "when_trusted": {n: v for n, v in trusted.items() if v != values[n]},
        "arrived_shapes": {n: shaped[n] for n in shapes if shaped[n] != values[n]},
        "root": root or "",
        "opted_out": opted_out,
        "user": _fields(machine) | {"opted_out": _opted_out(machine)},
        "system": _fields(system.values),
        "displaced": displaced,
        "problems": [message for layer in read for message in layer.problems],
        "ignored": ignored,
        "warnings": [*unknown, *warnings, *more, *team_warnings, *ignored],
    }, unknown


def _opted_out(*sources: Values) -> list[str]:
    return [name for name in LIMITS if any(values.get(name, 0) is None for values in sources)]


def _gone(layer: Layer, *, of_user: bool) -> str:
    words = " ".join(f"{name} none" for name, value in layer.values.items() if value is not None)
    scope = " --user" if of_user else ""
    in_home = layer.source == printable(paths.project_config(home_folder()))
    return (
        f"{layer.source} is gone, and what you set there still holds. To remove that, run "
        f"`brake set {words}{' --project ~' if in_home else scope}`; "
        f"`brake init{scope}` writes the file again."
    )


def _own_environment(env: Mapping[str, str], displaced: Values) -> Mapping[str, str]:
    """Outside Claude Code, this process's own variables are the user's."""
    own = dict(env)
    restore(own, displaced)
    if "CLAUDE_PID" not in os.environ:
        return {name: os.environ[name] for name in displaced if name in os.environ} | own
    return own


def _loosening(values: Values, floor: Values, *, has_limits: bool) -> list[str]:
    """The keys that a source which may only tighten `floor` cannot have."""
    return [
        name
        for name, value in values.items()
        if not (key := KEYS.get(name))
        # Prices also decide what is recorded, which every limit on the machine reads.
        or (
            key.is_loosened(value, floor.get(name))
            and (has_limits or not key.shapes or name == "prices")
        )
    ]


def _loosening_system(values: Values, system: Values, *, of_user: bool) -> list[str]:
    """What the system's config leaves open is free, unless it shapes the system's limits."""
    has_limits = _has_limits(system) or bool(system.get("team"))
    bound = {
        name: value
        for name, value in values.items()
        if name in KEYS
        and (of_user or _is_default(name))
        and (name in system or (has_limits and KEYS[name].shapes))
    }
    return _loosening(bound, system, has_limits=True)


def _has_limits(values: Values) -> bool:
    return any(values.get(name) is not None for name in LIMITS) or bool(values.get("strict"))


def _is_default(name: str) -> bool:
    return name in KEYS and KEYS[name].in_user_config == "default"


def _without(values: Values, names: list[str]) -> Values:
    return {name: value for name, value in values.items() if name not in names}


def _listed(names: Iterable[str]) -> str:
    *others, last = [shown(name) for name in names]
    if len(others) >= _MOST_LISTED:
        others, last = others[:_MOST_LISTED], "others"
    return f"{', '.join(others)} and {last}" if others else last


def _config_fields(machine: Values, *closer: Values) -> Values:
    own = _fields(_layered({}, *closer))
    caps = {name: own[name] for name in own if KEYS[name].in_user_config == "cap"}
    defaults = {name: key.default for name, key in KEYS.items()}
    return defaults | _fields(_layered(machine, *closer)) | {"own_caps": caps}


def _layered(user: Values, *closer: Values) -> Values:
    values = {}
    for name, key in KEYS.items():
        layers = closer if key.in_user_config == "machine" else (user, *closer)
        given = [layer[name] for layer in layers if name in layer]
        if not given:
            continue
        values[name] = given[-1]
        if key.in_user_config == "cap" and user.get(name) is not None:
            values[name] = min(cap for cap in (user[name], given[-1]) if cap is not None)
        elif name == "prices":
            values[name] = {model: r for table in given for model, r in (table or {}).items()}
    return values


def _fields(values: Values) -> Values:
    return {
        name: from_usd(value) if KEYS[name].kind is USD else value
        for name, value in values.items()
        if name in KEYS and value is not None
    }
