"""Faults that brake has had, each put back by a patch, to show that the simulator finds them."""

from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

from brake._core import Ledger
from brake.budget.outcome import Refusal
from brake.claude import input_size
from brake.config.trust import Approvals
from brake.events.event import Compaction
from brake.events.reply import Reply
from brake.gate import announce, attempts
from brake.gate.gather import Gatherer
from brake.hooks import mod as hooks
from brake.limits.session import SessionCeilings
from simulator import mod


def _around(owner, name, wrapper):
    """`wrapper` is given the original, and then its arguments."""
    original = getattr(owner, name)
    return patch.object(owner, name, lambda *args, **named: wrapper(original, *args, **named))


def _two_limits_undo_a_stop():
    def explain(original, call, facts, refusal: Refusal, *rest):
        if len(refusal.causes) > 1:
            call.reply = Reply()
        else:
            original(call, facts, refusal, *rest)

    yield _around(announce, "_explain_refusal", explain)


def _a_vanished_config_stops_binding():
    yield patch.object(Approvals, "outlasting", lambda *args: {})
    yield patch.object(Approvals, "overwritten", lambda *args: {})


def _a_pdf_counts_as_one_image():
    yield patch.object(input_size, "pdf_tokens", lambda data: 1600)
    yield _around(mod, "_measured", lambda original, r: 1600 if r.kind == "pdf" else original(r))


def _dense_text_counts_as_prose():
    def measured(original, result):
        return original(replace(result, kind="prose") if result.kind == "dense" else result)

    yield patch.object(input_size, "text_tokens", lambda data: int(len(data) / 2.5))
    yield _around(mod, "_measured", measured)


def _speed_is_that_of_the_last_request():
    yield _around(Gatherer, "_request", lambda original, *a: replace(original(*a), fast=None))


def _without_reserving_output(applies):
    def look(original, gatherer, *rest):
        facts, point = original(gatherer, *rest)
        return replace(facts, fixed_output=0) if applies(gatherer.call.event) else facts, point

    return _around(Gatherer, "_look", look)


def _uncapped_output_is_not_reserved():
    yield _without_reserving_output(lambda event: not isinstance(event, Compaction))


def _a_summary_is_not_reserved():
    yield _without_reserving_output(lambda event: isinstance(event, Compaction))


def _shares_reserve_for_no_miss():
    def gauges(original, *rest):
        for gauge in original(*rest):
            if gauge.subagents_only:
                gauge.policy = replace(gauge.policy, lookahead="tight")
            yield gauge

    yield _around(SessionCeilings, "gauges", gauges)


def _a_broken_attempt_is_forgotten():
    yield patch.object(attempts, "charge_broken", lambda *args, **named: False)


def _a_hold_lapses_in_mid_answer():
    yield patch.object(hooks, "renew_hold", lambda *args: None)


# brake has never had these two. They show that the other promises are checked too.


def _everything_is_refused():
    def gather(original, *rest, **named):
        facts, gauges = original(*rest, **named)
        return facts, [replace(gauge, spent=gauge.ceiling) for gauge in gauges]

    yield _around(Gatherer, "gather", gather)


def _a_hold_outlives_its_turn():
    yield patch.object(Ledger, "release_holds", lambda *args: None)


FAULTS = {
    fault.__name__.strip("_").replace("_", "-"): fault
    for fault in (
        _two_limits_undo_a_stop,
        _a_vanished_config_stops_binding,
        _a_pdf_counts_as_one_image,
        _dense_text_counts_as_prose,
        _speed_is_that_of_the_last_request,
        _uncapped_output_is_not_reserved,
        _a_summary_is_not_reserved,
        _shares_reserve_for_no_miss,
        _a_broken_attempt_is_forgotten,
        _a_hold_lapses_in_mid_answer,
        _everything_is_refused,
        _a_hold_outlives_its_turn,
    )
}


def put_back(name: str) -> ExitStack:
    with ExitStack() as patches:
        for each in FAULTS[name]():
            patches.enter_context(each)
        return patches.pop_all()
