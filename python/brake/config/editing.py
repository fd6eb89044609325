"""Changing some keys of a config file, as typed on a command line, and keeping the rest."""

import json
import os
from collections.abc import Collection, Mapping
from typing import Any

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import write_atomic
from brake.base.repository import repository_of, stray_link
from brake.base.text import printable
from brake.config import team, thermostat
from brake.config.keys import ALERT, DEFAULT_CEILINGS, FORMAT_VERSION, KEYS, SECTIONS
from brake.config.kinds import did_you_mean, shown, spelled_as, usd
from brake.config.layers import (
    Layer,
    Unreadable,
    file_layer,
    last_good_path,
    read_document,
    remembered,
    stamp,
    user_layer,
)
from brake.config.trust import (
    Approvals,
    approvals_path,
    by_dotted_name,
    has_local_variables,
    owner_path,
)


def update_config(path: str, changes: Mapping[str, Any]) -> None:
    """Values are as the file holds them, so amounts are in dollars.

    None removes a key, or leaves `null` where that declines a default ceiling. An object is merged
    into the one that is there. Raises BrakeError, and writes nothing, if the file does not parse
    or would be invalid.
    """
    approvals = Approvals(root) if (root := _project_of(path)) else None
    if root:
        check_link(root, path)
    seen, before = stamp(path), current_document(path)
    versioned, after = {"version": FORMAT_VERSION} | before, changed_document(path, changes)
    if approvals:
        old, new = (Layer(path).take(document, {}).values for document in (before, after))
        _approve_changes(approvals, seen, old, new, changes)
    if not (seen and before) or json.dumps(after) != json.dumps(versioned):
        text = json.dumps(after, indent=2, ensure_ascii=False) + "\n"
        write_atomic(path, text.encode(errors="backslashreplace"))
    file_layer(path)  # These are now the last good values.


def changed_document(path: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """What `update_config` would write."""
    before = current_document(path)
    after = _changed({"version": FORMAT_VERSION} | before, changes)
    after |= {name: None for name in changes if changes[name] is None and _opts_out(path, name)}
    layer = Layer(path).take(after, {})
    if mistakes := layer.problems + layer.unknown + _new_section_mistakes(before, after):
        raise BrakeError("\n".join([*mistakes, "Nothing was changed."]))
    return after | {name: value for name, value in layer.values.items() if name in changes}


def files_written(path: str) -> list[str]:
    """All that `update_config` changes, for a caller that may have to undo it."""
    files = [path, last_good_path(path)]
    if root := _project_of(path):
        files += [
            approvals_path(root),
            owner_path(root),
            os.path.join(root, ".brake", ".gitignore"),
        ]
    return files


def _project_of(path: str) -> str | None:
    root = os.path.dirname(os.path.dirname(path))
    return root if path == paths.project_config(root) != paths.user_config() else None


def _opts_out(path: str, name: str) -> bool:
    """In a project, `null` would also lift the user's own value, to which `none` goes back."""
    if name not in DEFAULT_CEILINGS:
        return False
    replaces_users = _project_of(path) and KEYS[name].in_user_config == "default"
    return not replaces_users or user_layer().values.get(name) is None


def check_link(root: str, path: str) -> None:
    """Raises BrakeError if writing `path` would follow a link that came with the project."""
    if (link := stray_link(root, path)) and (
        repository_of(root) or not Approvals(root).predates_trust
    ):
        raise BrakeError(
            f"{printable(link)} is a link that leads out of the project, and may have come with "
            "it, so nothing was written. Remove the link, or use --user."
        )


def current_document(path: str) -> dict[str, Any]:
    """For a file that is gone, what still holds of it."""
    if not os.path.exists(path):
        if root := _project_of(path):
            return Approvals(root).outlasting()
        return remembered(path) if path == paths.user_config() else {}
    try:
        return read_document(path) or {}
    except Unreadable as error:
        raise BrakeError(f"{Layer(path).message(str(error))}\nNothing was changed.") from None


def _approve_changes(
    approvals: Approvals,
    seen: str,
    before: dict[str, Any],
    after: dict[str, Any],
    changes: Mapping[str, Any],
) -> None:
    """What the user gives now is theirs. One rate does not approve the rest of a model's."""
    waiting = approvals.unapproved(
        paths.project_config(approvals.root), seen, by_dotted_name(before)
    )
    given = by_dotted_name(changes)
    for name, value in by_dotted_name(after).items():
        if name in given and not (
            name in waiting and isinstance(value, dict) and value.keys() - given[name].keys()
        ):
            approvals.approve({name: value}, by_user=True)
    approvals.approve({name: None for name, value in given.items() if value is None})
    if not seen:
        approvals.claim(with_settings=not has_local_variables(approvals.root))
    approvals.save()


def _changed(document: object, changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(document) if isinstance(document, dict) else {}
    for name, value in changes.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, Mapping):
            result[name] = _changed(result.get(name), value)
        else:
            result[name] = value
    return result


def _new_section_mistakes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    def mistakes(document: dict[str, Any]) -> list[str]:
        resolved, found = team.resolve(document, {}, {})
        found += [resolved["problem"] if resolved else "", *thermostat.resolve(document, {}, {})[1]]
        # The sections word these for a file that is in use.
        return [
            m.replace(" in the user's config", "").replace(" is ignored", "") for m in found if m
        ]

    known = mistakes(before)
    return [mistake for mistake in mistakes(after) if mistake not in known]


def parse_assignment(dotted: str, text: str, present: Collection[str]) -> tuple[list[str], Any]:
    """The path to the value, and the value; None removes it. Raises ValueError.

    An unknown key can be removed if it is `present` in the file.
    """
    removes = text.strip().lower() == "none"
    if removes and dotted in present:
        return [dotted], None
    first, *rest = dotted.split(".")
    name = _known(first, (*KEYS, *SECTIONS, ALERT.name))
    if name == "prices" and rest:
        # A model's id may hold dots.
        if removes:
            return [name, ".".join(rest)], None
        if len(rest) < 2:
            raise ValueError("name a model and a rate, as in prices.MODEL.input")
        return [name, ".".join(rest[:-1]), rest[-1].lower()], usd(text)
    if name in SECTIONS and not rest:
        return [name], None if removes else _object(text, SECTIONS[name])
    path = [name, _known(rest.pop(0), SECTIONS[name])] if name in SECTIONS else [name]
    if rest:
        raise ValueError(f"{'.'.join(path)} has no parts; give it a value directly")
    if name in KEYS:
        return path, KEYS[name].parse(text)
    kind = SECTIONS[name][path[1]].kind if name in SECTIONS else ALERT.kind
    is_off = text.lower() == "off" and "minimum" in kind.schema
    return path, None if removes else kind.parse(0 if is_off else text)


def _known(written: str, names: Collection[str]) -> str:
    if name := spelled_as(written, names):
        return name
    raise ValueError(f"unknown key; {did_you_mean(written, names)}")


def _object(text: str, parts: Collection[str]) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        listed = ", ".join(parts)
        raise ValueError(f"{shown(text)} is not a JSON object; its parts are {listed}") from None
