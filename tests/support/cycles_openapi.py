"""Check requests and replies against the protocol's OpenAPI file, where that file is present."""

import functools
import re

from support.places import SHARED

OPENAPI = SHARED / "cycles" / "cycles-protocol-v0.yaml"


@functools.cache
def _document():
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load(OPENAPI.read_text(encoding="utf-8"), loader) if OPENAPI.exists() else None


def _follow(node):
    if "$ref" not in node:
        return node
    _, _, group, name = node["$ref"].split("/")
    return _document()["components"][group][name]


def _operation(method, path):
    for template, methods in _document()["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
            return methods.get(method.lower())
    return None


def _faults(holder, value):
    from jsonschema import Draft202012Validator

    schema = _follow(holder)["content"]["application/json"]["schema"]
    validator = Draft202012Validator({**schema, "components": _document()["components"]})
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


def request_faults(method, path, query, body):
    if not _document():
        return []
    operation = _operation(method, path)
    if not operation:
        return [f"{method} {path} is not in the protocol"]
    known = {_follow(parameter)["name"] for parameter in operation.get("parameters", [])}
    unknown = [f"{path} has no parameter {name}" for name in query.keys() - known]
    return unknown + (_faults(operation["requestBody"], body) if method == "POST" else [])


def reply_faults(method, path, status, body):
    operation = _document() and _operation(method, path)
    if not operation:
        return []
    if str(status) not in operation["responses"]:
        return [f"{method} {path} cannot answer {status}"]
    return _faults(operation["responses"][str(status)], body)
