"""The system's config, the user's, the project's and the environment, as one `Config`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, cast

from brake.base import paths
from brake.base.money import from_usd
from brake.base.repository import home_folder
from brake.base.text import printable
from brake.config import layers, team, thermostat
from brake.config.keys import DEFAULT_CEILINGS, KEYS, LIMITS
from brake.config.kinds import USD, shown
from brake.config.layers import Layer, environment_layer, file_layer, user_layer
from brake.config.model import Config, Team
from brake.config.trust import Unapproved, as_text, by_dotted_name, nested

Values = dict[str, Any]
_MOST_LISTED = 12
# The settings that each limit can have of its own.
_POLICY = ("mode", "lookahead", "prices")
# Prices decide what is recorded, and the billing day what the machine's months count.
_NEVER_FREE = ("prices", "billing_day")
_BY_VARIABLE = {key.variable: name for name, key in KEYS.items()}


def merge(unapproved: Unapproved | None, env: Mapping[str, str]) -> Config:
    """`env` holds only the user's own variables. With no `unapproved`, there is no project."""
    return _Merge(unapproved, env).config()


class _Merge:
    """The trusted layers make a floor, which the repository's values may only tighten."""

    def __init__(self, unapproved: Unapproved | None, env: Mapping[str, str]) -> None:
        self.unapproved, self.env = unapproved, env
        self.system = system = file_layer(layers.system_config())
        self.user = user = user_layer()
        self.project = project = unapproved.project if unapproved else Layer("")
        environment = environment_layer(env)
        self.read = [system, user, project, environment]
        self.warnings: list[str] = []
        self.ignored = [_gone(layer, of_user=layer is user) for layer in self.read if layer.is_gone]
        self.repository_policy: Values = {}

        approved = by_dotted_name(project.values)
        if unapproved:
            approved = nested(_without(approved, unapproved.values)) | unapproved.kept
        self.machine = system.values | self._bounded(user.values, user.source, of_user=True)
        self.approved = self._bounded(approved, project.source)
        self.variables = self._bounded(environment.values, environment.source)
        self.team, self.team_warnings = team.resolve(user.values, approved, env, system.values)
        self.opted_out = _opted_out(self.machine, self.approved, self.variables)
        # A project's own periods and caps hold beside the user's, so they cannot loosen those.
        defaults = {name: value for name, value in self.machine.items() if _is_default(name)}
        self.floor = _layered(defaults, self.approved, self.variables)

    def config(self) -> Config:
        machine, unapproved = self.machine, self.unapproved
        closer = [self.approved, self.variables]
        trusted = _config_fields(machine, *closer)
        if unapproved:
            closer = [self.approved, self._admit_config(unapproved), self.variables]
            closer += self._admit_variables(unapproved)
        values = _config_fields(machine, *closer)
        policy = self.repository_policy
        with_policy = _config_fields(machine, *closer, policy, _without(self.variables, LIMITS))
        thermostat_values, thermostat_warnings = thermostat.resolve(
            self.system.values | self.user.values, self.project.values, self.env
        )
        unknown = [message for layer in self.read for message in layer.unknown]
        warnings = [*self.warnings, *thermostat_warnings, *self.team_warnings]
        return Config(
            **values,
            team=cast(Team | None, self.team),
            thermostat=thermostat_values,
            root=unapproved.approvals.root if unapproved else "",
            env=self.env,
            opted_out=self.opted_out,
            unapproved_variables=list(unapproved.overrides) if unapproved else [],
            problems=[message for layer in self.read for message in layer.problems],
            warnings=[*unknown, *warnings, *self.ignored],
            unknown_keys=unknown,
            ignored=self.ignored,
            system_values=_fields(self.system.values),
            machine_values=_fields(machine) | {"opted_out": _opted_out(machine)},
            trusted_values={n: value for n, value in trusted.items() if value != values[n]},
            repository_policy={n: with_policy[n] for n in policy if with_policy[n] != values[n]},
        )

    def _bounded(self, values: Values, source: str, *, of_user: bool = False) -> Values:
        """Without what would loosen the system's config."""
        refused = _loosening_system(values, self.system.values, of_user=of_user)
        if refused:
            cause = f"{self.system.source} does not allow a looser value"
            self.warnings.append(f"Ignoring {_listed(refused)} in {source}: {cause}.")
        return _without(values, refused)

    def _admit_config(self, unapproved: Unapproved) -> Values:
        values = nested(unapproved.values)
        return self._admit(values, self.project.source, {name: name for name in values})

    def _admit_variables(self, unapproved: Unapproved) -> list[Values]:
        admitted = []
        for path, variables in unapproved.variables.items():
            layer = environment_layer({n: as_text(v) for n, v in variables.items()}, path)
            self.read.append(layer)
            names = {variable: _BY_VARIABLE.get(variable, "") for variable in variables}
            admitted.append(self._admit(layer.values, layer.source, names))
        self.ignored += [
            f"Ignoring variables in {printable(path)}, which brake cannot read. Shorten it."
            for path in unapproved.unreadable
        ]
        return admitted

    def _admit(self, values: Values, source: str, names: Mapping[str, str]) -> Values:
        """The unapproved values that only tighten. `names` has the key for each written name."""
        has_limits = bool(_has_limits(self.floor) or self.team or self.env.get("BRAKE_RUN"))
        refused = _loosening(values, self.floor, has_limits=has_limits)
        if any(n.startswith("plan_") and value is not None for n, value in self.machine.items()):
            declined = set(_opted_out(values)) - set(self.opted_out)
            refused += [name for name in DEFAULT_CEILINGS if name in declined]
        looser = {name: values[name] for name in _POLICY if name in refused}
        looser = _without(looser, _loosening_system(looser, self.system.values, of_user=False))
        self.repository_policy |= looser
        if waiting := [written for written, name in names.items() if name in (*refused, "")]:
            but = f"Only its own limits follow {_listed(looser)}. " if looser else ""
            self.ignored.append(
                f"Ignoring {_listed(waiting)} in {source}, which came with this project. {but}"
                "To review and approve, run `brake trust`."
            )
        return self._bounded(_without(values, refused), source)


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


def _loosening(values: Values, floor: Values, *, has_limits: bool) -> list[str]:
    """The keys that a source which may only tighten `floor` cannot have."""
    return [
        name
        for name, value in values.items()
        if not (key := KEYS.get(name))
        or (
            key.is_loosened(value, floor.get(name))
            and (has_limits or not key.judges_limits or name in _NEVER_FREE)
        )
    ]


def _loosening_system(values: Values, system: Values, *, of_user: bool) -> list[str]:
    """What the system's config leaves open is free, unless it judges the system's limits."""
    has_limits = _has_limits(system) or bool(system.get("team"))
    bound = {
        name: value
        for name, value in values.items()
        if name in KEYS
        and (of_user or _is_default(name))
        and (name in system or (has_limits and KEYS[name].judges_limits))
    }
    return _loosening(bound, system, has_limits=True)


def _has_limits(values: Values) -> bool:
    return any(values.get(name) is not None for name in LIMITS) or bool(values.get("strict"))


def _is_default(name: str) -> bool:
    return name in KEYS and KEYS[name].in_user_config == "default"


def _without(values: Values, names: Collection[str]) -> Values:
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
