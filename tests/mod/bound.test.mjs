import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { BODY, loadMod } from "./engine.mjs";

const DECIDED = { decided_for: [64000, 0], new_tokens: 1000 };
const ENGINE = { kind: "engine" };
const THINKING = { kind: "thinking", index: 0, text: "" };

const last = (mod, name) => mod.events.findLast((event) => event.hook_event_name === name);
const file = (type, data) => ({ type, source: { type: "base64", data: btoa(data) } });

for (const [name, content, least, most] of [
  ["prose", "Stay under the ceiling.  ".repeat(200), 2000, 2010],
  ["base64", randomBytes(3000).toString("base64"), 3900, 4010],
  ["another script", "予算".repeat(500), 3000, 3010],
  ["a PNG", [file("image", `\x89PNG${"\0".repeat(14)}\x07\0\0\0\x07\0`)], 4096, 4110],
  [
    "a JPEG",
    [file("image", "\xff\xd8\xff\xe0\0\x04ab\xff\xc0\0\x11\x08\x07\0\x03\x80")],
    2048,
    2060,
  ],
  ["an unknown image", [file("image", "GIF89a")], 4784, 4800],
  ["a PDF", [file("document", "/Type /Pages /Type /Page /Type/Page")], 15568, 15580],
]) {
  test(`more input than was decided for is asked about: ${name}`, async () => {
    const mod = await loadMod(() => DECIDED);
    await mod.step();
    const answer = { role: "assistant", content: "It was counted as output. ".repeat(99) };
    await mod.step({ ...BODY, messages: [{}, answer, { role: "user", content }] });
    const { new_tokens, input_tokens } = last(mod, "ModSend");
    assert.ok(least <= new_tokens && new_tokens <= most, `${new_tokens}`);
    assert.equal(input_tokens, undefined);
  });
}

test("an advisor gets the bounds that it is given", async () => {
  const advisor = { type: "advisor_20260301", model: "opus" };
  const mod = await loadMod(() => ({ ...DECIDED, advisor: { max_uses: 1, max_tokens: 8000 } }));
  await mod.step({ ...BODY, tools: [{}, advisor] });
  assert.deepEqual(last(mod, "ModSend").server_tools, [advisor]);
  assert.deepEqual(mod.sent[0].tools, [{}, { ...advisor, max_uses: 1, max_tokens: 8000 }]);
});

for (const capIsWhy of [true, false]) {
  test(`after a 400 the request goes as it was (the cap is why: ${capIsWhy})`, async () => {
    const mod = await loadMod((event) => (event.can_cap ? { max_tokens: 5001 } : {}));
    mod.status = (body) => (capIsWhy && body.max_tokens === 64000 ? 200 : 400);
    await mod.step();
    await mod.step();
    assert.deepEqual(
      mod.sent.slice(0, 3).map((body) => body.max_tokens),
      [5001, 64000, capIsWhy ? 64000 : 5001],
    );
  });
}

test("it knows of the guard from the start, and sets the output limit that it is given", async () => {
  const mod = await loadMod((event) => (event.first ? { output_limit: 20000 } : {}), {
    guard: true,
  });
  await mod.step(() => []);
  assert.equal(mod.events[0].can_cap, false);
  assert.equal(mod.env.CLAUDE_CODE_MAX_OUTPUT_TOKENS, "20000");
  assert.equal(last(mod, "ModRequest").output_limit, 20000);
});

for (const guard of [false, true]) {
  test(`an attempt that broke off is reported once (guard: ${guard})`, async () => {
    const mod = await loadMod(() => DECIDED, { guard });
    function* broken() {
      yield* [ENGINE, THINKING, ENGINE, THINKING];
      mod.usd = 0.25;
      yield* [ENGINE, ENGINE, ENGINE];
    }
    await (guard ? mod.step(broken) : mod.step(BODY, broken, BODY));
    const lost = mod.events.filter((event) => event.hook_event_name === "ModLost");
    assert.deepEqual(
      lost.map((event) => event.stream.counted_usd),
      [0.25],
    );
  });
}

test("a request that the server refuses is no lost attempt", async () => {
  const mod = await loadMod(() => DECIDED);
  mod.status = () => (mod.sent.length > 1 ? 200 : 529);
  await mod.step(BODY, BODY);
  assert.ok(!mod.names.includes("ModLost"));
});

test("it tells of an open request, and of one that ends with no count", async () => {
  const mod = await loadMod(() => DECIDED);
  await mod.step(BODY, (result) => {
    for (const tick of mod.timers) tick();
    result.stopReason = null;
    return [THINKING];
  });
  assert.deepEqual(mod.names.slice(2), ["ModProgress", "ModResponse"]);
  assert.deepEqual([last(mod, "ModResponse").unfinished, mod.timers.size], [true, 0]);
});
