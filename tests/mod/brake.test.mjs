import assert from "node:assert/strict";
import { test } from "node:test";
import { BODY, loadMod } from "./engine.mjs";

const DECIDED = { decided_for: [64000, 0], new_tokens: 1000 };

function on(answers) {
  return (event) => answers[event.hook_event_name]?.(event) ?? {};
}

function die() {
  throw new Error("killed");
}

test("far from a limit it asks once, reports once, and changes nothing", async () => {
  const mod = await loadMod(on({ ModRequest: () => DECIDED }));
  await mod.step();
  assert.deepEqual(mod.names, ["ModStart", "ModRequest", "ModResponse"]);
  assert.deepEqual(mod.sent, [BODY]);
});

test("a cap changes max_tokens alone", async () => {
  const mod = await loadMod(on({ ModRequest: () => ({ ...DECIDED, max_tokens: 5000 }) }));
  await mod.step();
  assert.deepEqual(mod.sent, [{ ...BODY, max_tokens: 5000 }]);
});

test("a retry, and a body that was not decided for, are asked about", async () => {
  const mod = await loadMod(on({ ModRequest: () => DECIDED, ModSend: () => ({ max_tokens: 7 }) }));
  await mod.step(BODY, BODY);
  await mod.step({ ...BODY, max_tokens: 128000 });
  assert.deepEqual(
    mod.sent.map((body) => body.max_tokens),
    [64000, 7, 7],
  );
});

test("a refusal is the agent's answer, and nothing is sent", async () => {
  const mod = await loadMod(on({ ModRequest: () => ({ refusal: "No." }) }));
  assert.equal(await mod.step(), "No.");
  assert.deepEqual(mod.sent, []);
});

test("a body that turns out not to fit is decided again, with its size", async () => {
  const mod = await loadMod(
    on({
      ModRequest: (event) => (event.max_tokens ? { refusal: "Too large." } : {}),
      ModSend: () => ({ ask_again: true }),
    }),
  );
  assert.equal(await mod.step(), "Too large.");
  assert.deepEqual(mod.sent, []);
});

test("a request waits until it is told to go", async () => {
  const answers = [{ wait: "a" }, { wait: "b" }, DECIDED];
  const mod = await loadMod(on({ ModRequest: () => answers.shift() }));
  await mod.step();
  assert.deepEqual(
    mod.events.slice(1, 4).map((event) => event.waiting),
    [undefined, "a", "b"],
  );
  assert.equal(mod.sent.length, 1);
});

for (const isInterrupted of [false, true]) {
  test(`no error lets a waiting request out (interrupted: ${isInterrupted})`, async () => {
    const mod = await loadMod();
    mod.answer = (event) => {
      if (!event.waiting) return { wait: "a" };
      if (isInterrupted) mod.interruption.abort();
      mod.answer = die;
      return die();
    };
    await mod.step();
    assert.deepEqual(mod.sent, []);
  });
}

test("no error lets out a request that a hook may have left to it", async () => {
  const mod = await loadMod(on({ ModStart: () => ({ parks: true }) }));
  mod.answer = die;
  assert.match(await mod.step(), /^brake's mod failed \(/);
  assert.deepEqual(mod.sent, []);
});

test("no error lifts a cap", async () => {
  const mod = await loadMod(on({ ModRequest: () => ({ max_tokens: 5000 }), ModSend: die }));
  await mod.step();
  assert.deepEqual(mod.sent, []);
});

test("after an error it closes its pipe, says so once, and leaves the work to the hooks", async () => {
  const mod = await loadMod();
  mod.answer = die;
  await mod.step();
  await mod.step();
  assert.deepEqual([mod.sent.length, mod.logged.length, mod.openPipes], [2, 1, 0]);
});

test("under strict an error refuses", async () => {
  const mod = await loadMod(() => ({ strict: true }));
  mod.answer = die;
  assert.match(await mod.step(), /Strict mode refuses/);
  assert.deepEqual(mod.sent, []);
});

test("a process that has died is started again, and asked again", async () => {
  const deaths = [die];
  const mod = await loadMod(on({ ModRequest: () => deaths.pop()?.() ?? { refusal: "No." } }));
  assert.equal(await mod.step(), "No.");
  assert.deepEqual(mod.names, ["ModStart", "ModRequest", "ModStart", "ModRequest"]);
});

test("a side request is asked about, and can be refused", async () => {
  const mod = await loadMod(on({ ModSideRequest: () => ({ refusal: "No." }) }));
  assert.deepEqual(await mod.fetch(), { deny: "No." });
});

test("a second copy does nothing", async () => {
  const mod = await loadMod(() => ({ idle: true }));
  await mod.step();
  assert.deepEqual([mod.names, mod.sent, mod.openPipes], [["ModStart"], [BODY], 0]);
});

test("no credential and no word of a prompt is passed on", async () => {
  const mod = await loadMod();
  await mod.step({ ...BODY, messages: [{ content: "secret" }] });
  assert.ok(mod.names.includes("ModSend"));
  assert.doesNotMatch(JSON.stringify(mod.events), /secret/);
});

for (const then of ["turn.complete", "turn.step"]) {
  test(`a request that Esc has ended is reported at the next ${then}`, async () => {
    const mod = await loadMod(on({ ModRequest: () => DECIDED }));
    const { usage } = mod.$.session;
    await mod.step(BODY, function* (result) {
      yield { kind: "text", index: 0, text: "Half" };
      mod.interruption.abort();
      mod.$.session.usage = die;
      Object.assign(result, { stopReason: null, usage: { input_tokens: 7 } });
    });
    [mod.$.session.usage, mod.interruption] = [usage, new AbortController()];
    await (then === "turn.step" ? mod.step() : mod.fire(then, {}, async () => ({})));
    const { hook_event_name, unfinished, usage: tokens, stream } = mod.events[2];
    assert.deepEqual([hook_event_name, unfinished], ["ModResponse", true]);
    assert.deepEqual([tokens, stream.characters > 0], [{ input_tokens: 7 }, true]);
    assert.equal(mod.events.filter((event) => event.unfinished).length, 1);
  });
}
