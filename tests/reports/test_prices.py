import http.server
import json
import threading
from pathlib import Path

import pytest

from brake.base.errors import BrakeError
from brake.base.files import write_atomic
from brake.config.model import Config
from brake.config.prices import built_in_table, downloaded_table, load_prices
from support.in_process import as_json, at, printed
from support.places import REPOSITORY


def prices(input, **more):
    """Rates in Anthropic's usual proportions."""
    multiples = {"input": 1, "output": 5, "cache_read": 0.1, "cache_write": 1.25}
    return {f"{kind}_mtok": round(input * m, 6) for kind, m in multiples.items()} | more


def tiered(input, start):
    low, high = prices(input), prices(input * 2)
    return {key: {"base": low[key], "tiers": [{"start": start, "price": high[key]}]} for key in low}


def dated(*steps):
    return [{"prices": p, **({"constraint": {"start_date": d}} if d else {})} for d, p in steps]


def published(models, **more):
    listed = [{"id": key, "prices": value, **more} for key, value in models.items()]
    return [{"id": "other", "models": [{"id": "x"}]}, {"id": "anthropic", "models": listed}]


def update(document):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    Path("data.json").write_bytes(data)
    return printed("prices", "update", "--from", "data.json")


def input_rate(model, day="2026-06-01", **request):
    rates = load_prices(Config()).rates(model, int(at(f"{day} 00:00")) * 1000, **request)
    return rates.input / 10**6


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            self.send_response({"/prices": 200, "/moved": 302}.get(path, 503))
            self.send_header("Location", "/prices")
            self.end_headers()
            self.wfile.write(json.dumps(published({"claude-opus-9": prices(7)})).encode())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_the_table_is_shown_with_its_source_date_and_overrides(machine):
    machine.configure(
        prices={"house": {"input": 1, "output": 2, "cache_read": 3, "cache_write": 4}}
    )
    built_in = built_in_table()

    text = printed("prices")

    lines = [line.split() for line in text.splitlines()]
    assert ["claude-sonnet-5", "2", "10", "0.2", "2.5", "4"] in lines
    assert ["config:", "house", "1", "2", "3", "4", "4"] in lines
    assert f"As of {built_in['as_of']}. Source: {built_in['source']}" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80
    assert as_json("prices")["models"] == built_in["models"]


def test_an_update_prices_a_model_that_was_estimated_until_it_is_reset(machine, server):
    machine.transcript().request(input=1_000_000, model="claude-opus-9-20290101")
    assert as_json("daily")["totals"]["estimated_models"]

    assert "Added claude-opus-9." in printed(
        "prices", "update", "--from", f"{server}/moved?k=secret"
    )

    totals = as_json("daily")["totals"]
    assert (totals["total_cost_usd"], totals["estimated_models"]) == (7, [])
    assert "127.0.0.1" in as_json("prices")["source"]
    assert "secret" not in as_json("prices")["source"]
    printed("prices", "reset")
    assert as_json("daily")["totals"]["estimated_models"]


def test_other_makers_models_are_priced_if_they_are_in_use(machine):
    for model in ("GLM-4.6", "deep/seek-chat-0324", "house-1"):
        machine.transcript().request(output=1_000_000, cache_read=1_000_000, model=model)
    glm = {"id": "glm-4.6", "prices": {"input_mtok": 0.6, "output_mtok": 2.2}}
    peak = {"constraint": {"start_time": "00:30:00Z", "end_time": "16:30:00Z"}, "prices": prices(2)}
    seek = {"id": "seek-chat", "match": {"or": [{"starts_with": "seek-chat"}]}}
    providers = [
        {"id": "reseller", "models": [glm | {"prices": prices(9)}, glm | {"id": "unused"}]},
        {"id": "zhipu", "model_match": {"starts_with": "GLM"}, "models": [glm]},
        {"id": "deep", "models": [seek | {"prices": [{"prices": prices(1)}, peak]}]},
    ]

    text = update(providers)

    totals = as_json("daily")["totals"]
    costs = totals["cost_by_model_usd"]
    assert (costs["glm-4.6"], costs["deep/seek-chat-0324"]) == (2.8, 10.2)
    assert totals["estimated_models"] == ["house-1"]
    assert "Left out house-1: the data does not have it; set `prices`" in text
    assert "unused" not in as_json("prices")["models"]


def test_data_that_knows_less_than_the_built_in_table_changes_nothing():
    text = update(
        published(
            {
                "claude-3-5-haiku-latest": prices(0.8),
                "claude-opus-4-7": prices(5),
                "claude-haiku-5-5": prices(0.1),
                "claude-sonnet-4-5": tiered(3, 200_000),
                "claude-opus-4-6": dated((None, tiered(5, 200_000)), ("2026-03-13", prices(5))),
                "claude-sonnet-5": dated((None, prices(2)), ("2026-09-01", prices(3))),
                "claude-2": {"input_mtok": 8, "output_mtok": 24},
            }
        )
    )

    assert as_json("prices")["models"] == built_in_table()["models"]
    assert text == "Left out claude-2: it has no cache prices.\nNo price has changed.\n"


def test_a_corrected_rate_applies_to_history_and_moves_the_other_rows_with_it():
    text = update(published({"claude-opus-4-7": prices(10), "claude-haiku-5-5": prices(0.2)}))

    assert "Changed claude-opus-4-7." in text
    assert input_rate("claude-opus-4-7") == 10
    assert input_rate("claude-opus-4-7", fast=True) == 60
    assert input_rate("claude-haiku-5-5", prompt=100_001) == 1
    assert as_json("prices")["models"]["claude-opus-4-7"]["cache_write_1h"] == 20


def test_a_dated_change_applies_from_its_date():
    update(published({"claude-opus-5": dated((None, prices(5)), ("2090-02-01", prices(6)))}))

    assert input_rate("claude-opus-5", "2090-01-31") == 5
    assert input_rate("claude-opus-5", "2090-02-01") == 6
    assert input_rate("claude-opus-5", "2090-02-01", fast=True) == 12
    assert "from 2090-02-01" in printed("prices")


def test_a_new_model_brings_its_fast_and_long_context_rows_and_outlasts_later_updates():
    variants = [
        {"when": {"processing": "batch"}, "prices": prices(1)},
        {"when": {"speed": "fast"}, "prices": prices(30)},
    ]
    providers = published({"claude-opus-9": tiered(7, 200_000)}, price_variants=variants)
    update({"units": {}, "providers": providers})
    update(published({"claude-sonnet-5": prices(2)}))

    assert input_rate("claude-opus-9", prompt=200_000) == 7
    assert input_rate("claude-opus-9", prompt=200_001) == 14
    assert input_rate("claude-opus-9", fast=True) == 30


@pytest.mark.parametrize(
    ("document", "words"),
    [
        pytest.param(b"", "Cannot take prices", id="empty"),
        pytest.param(b"<html>Sign in</html>", "Cannot take prices", id="a web page"),
        pytest.param({"models": {}}, "not in the format", id="other JSON"),
        pytest.param([7], "not in the format", id="another list"),
        pytest.param(published({}), "prices no Anthropic model", id="no models"),
        pytest.param(published({"claude-x": []}), "has no prices", id="no prices"),
        pytest.param(published({"claude-x": prices(0)}), "claude-x: its input", id="free"),
        pytest.param(published({"claude-x": prices(-1)}), "not a positive", id="negative"),
        pytest.param(published({"claude-x": prices(1, output_mtok="5")}), "output", id="text"),
        pytest.param(published({"claude-x": prices(1e12)}), "too large", id="absurd"),
        pytest.param(published({"claude-x": dated(("soon", prices(1)))}), "soon", id="bad date"),
    ],
)
def test_unusable_data_leaves_the_old_table(document, words):
    update(published({"claude-opus-9": prices(7)}))

    with pytest.raises(BrakeError, match=words):
        update(document)

    assert input_rate("claude-opus-9") == 7


def test_a_failed_download_says_why(machine, server):
    done = machine.run("prices", "update", "--from", f"{server}/down")

    assert done.returncode == 1
    assert "answered 503. The prices in use are unchanged." in done.stderr
    assert not Path(downloaded_table()).exists()


def test_a_table_in_the_first_format_still_opens():
    fixture = (REPOSITORY / "tests" / "formats" / "v1" / "prices.json").read_bytes()
    write_atomic(downloaded_table(), fixture)

    assert input_rate("claude-opus-9", fast=True) == 14
    assert input_rate("claude-opus-9", "2999-01-01") == 8
    assert "over 200,000 tokens" in printed("prices")


def test_a_download_hides_nothing_that_only_a_later_release_knows(monkeypatch):
    update(published({"claude-opus-9": prices(7), "claude-opus-5": prices(5)}))
    later = built_in_table()
    models = later["models"]
    models["claude-new-1"] = models["claude-opus-5"] = models["claude-sonnet-5"]
    later["aliases"]["opus"] = "claude-new-1"
    monkeypatch.setattr("brake.config.prices.BUILT_IN_PRICES", json.dumps(later))

    rates = [input_rate(m) for m in ("claude-opus-9", "claude-new-1", "claude-opus-5", "opus")]

    assert rates == [7, 2, 2, 2]
    assert "claude-new-1" in as_json("prices")["models"]


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(b'{"version":1,', id="cut short"),
        pytest.param(b"[]", id="other JSON"),
        pytest.param(b'{"version":2,"as_of":"2998","source":"x","models":{}}', id="newer format"),
        pytest.param(b'{"version":1,"as_of":"2998","source":"x","models":{"m":1}}', id="no rates"),
    ],
)
def test_a_damaged_download_gives_way_to_the_built_in_table(saved):
    write_atomic(downloaded_table(), saved)

    assert as_json("prices")["source"] == built_in_table()["source"]


def test_doctor_names_a_download_with_no_date(machine):
    write_atomic(downloaded_table(), b'{"version":1,"as_of":"soon","source":"x","models":{}}')

    assert "Run `brake prices reset`" in machine.run("doctor").stdout
