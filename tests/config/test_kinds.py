import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.config.keys import KEYS

RATES = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}


@pytest.mark.parametrize(
    ("key", "written", "meant"),
    [
        ("session", 0, 0),
        ("session", 0.002, 0.002),
        ("session", "$4", 4),
        ("session", " $ 4.50 ", 4.5),
        ("session", "4$", 4),
        ("session", "4 USD", 4),
        ("session", "4,50", 4.5),
        ("session", "0,002", 0.002),
        ("session", ".75", 0.75),
        ("session", "1e3", 1000),
        ("session", "$1,250.50", 1250.5),
        ("session", "1,000,000", 1_000_000),
        ("session", None, None),
        ("session", "None", None),
        ("session", "OFF", None),
        ("subagents_at_once", "5", 5),
        ("subagents_at_once", 5.0, 5),
        ("plan_5h", "80 %", 80),
        ("strict", "TRUE", True),
        ("strict", "off", False),
        ("lookahead", "Off", "off"),
        ("mode", "Warn", "warn"),
        ("prices", {"m": RATES | {"Cache_Write_1h": "$6"}}, {"m": RATES | {"cache_write_1h": 6}}),
    ],
)
def test_values_are_read_as_people_write_them(key, written, meant):
    assert KEYS[key].parse(written) == meant


@pytest.mark.parametrize(
    ("key", "written", "cause"),
    [
        ("session", -1, "negative"),
        ("session", "-0.01", "negative"),
        ("session", True, "not a number"),
        ("session", float("nan"), "not a number"),
        ("session", "nan", "not a number"),
        ("session", "inf", "not a number"),
        ("session", float("inf"), "too large"),
        ("session", 10**400, "too large"),
        ("session", "1,000", "could mean 1000 or 1.000"),
        ("session", "1.000,50", "not a number"),
        ("session", "1_0", "not a number"),
        ("session", "€4", "US dollars"),
        ("session", "", "a shell expands"),
        ("session", [4], "not a number"),
        ("subagents_at_once", 2.5, "whole number"),
        ("plan_5h", 101, "the most is 100"),
        ("warn_at", 0.8, "write 80"),
        ("strict", "maybe", "neither true nor false"),
        ("mode", "loud", "enforce or warn"),
        ("notify", ["say"], "shell command"),
        ("prices", {"m": 3}, "table of models"),
        ("prices", {"m": {"input": 3}}, "lacks output, cache_read, cache_write"),
        ("prices", {"m": RATES | {"input": -1}}, "input rate"),
        ("prices", {"m": RATES | {"ouptut": 1}}, 'did you mean "output"'),
    ],
)
def test_a_bad_value_names_its_cause(key, written, cause):
    with pytest.raises(ValueError, match=cause):
        KEYS[key].parse(written)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("$4,.e-%\x1bnoOf "),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@given(_JSON)
def test_any_value_is_clean_for_good_or_refused_in_plain_text(value):
    for key in KEYS.values():
        try:
            clean = key.parse(value)
        except ValueError as error:
            assert str(error).isprintable()
        else:
            assert key.parse(clean) == clean
