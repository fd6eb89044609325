import json

import jsonschema
import pytest

from brake.config.keys import KEYS, config_schema
from support.places import REPOSITORY


def test_every_key_has_its_default_in_an_empty_config(files):
    config = files.load()
    assert {name: getattr(config, name) for name in KEYS} == {n: k.default for n, k in KEYS.items()}


@pytest.mark.parametrize(
    ("changes", "valid"),
    [
        ({}, True),
        ({"session": None, "plan_5h": None, "warn_at": 0}, True),
        ({"session": -1}, False),
        ({"session": True}, False),
        ({"sesion": 4}, False),
        ({"warn_at": 0.8}, False),
        ({"prices": {"m": {"input": 1}}}, False),
    ],
)
def test_the_schema_judges_a_config_as_brake_does(changes, valid):
    sample = json.loads((REPOSITORY / "tests" / "formats" / "v1" / "config.json").read_bytes())
    assert jsonschema.Draft202012Validator(config_schema()).is_valid(sample | changes) is valid
