import assert from "node:assert/strict";
import { test } from "node:test";
import { loadMod } from "./engine.mjs";

const option = (key, label) => ({ key, label, note: "", field: "", choice: { action: label } });
const QUESTION = {
  lines: ["Title", "Why", "Waiting"],
  options: [option("1", "add"), option("0", "stop")],
  hint: "Press a number.",
};
const element = (props) => props;
const ELEMENTS = { Box: element, Text: element, Button: element };

function leaves(node) {
  return typeof node === "object" && node.children
    ? [node.children].flat().flatMap(leaves)
    : [node];
}

/** Runs `act` while the main agent is parked, and then lets it go on. */
async function parked(t, act) {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  const mod = await loadMod((event) =>
    event.hook_event_name === "ModRequest" && !event.waiting
      ? { wait: "w", question: QUESTION }
      : {},
  );
  Object.assign(mod.$.ui, { resolve: () => ELEMENTS, toast: (text) => mod.logged.push(text) });
  const fire = (name, e = {}) => mod.fire(name, e, async () => "passed on");
  const draw = async (maxRows = 20) =>
    leaves(await fire("ui.render AbovePrompt", { props: { maxRows, bodyColumns: 75 } }));
  const press = async (key, meanwhile) => {
    (await draw()).find((each) => each.hotkey === key).onPress();
    await meanwhile?.();
    for (const ring of [...mod.alarms]) ring();
    await new Promise(setImmediate);
    return mod.events.flatMap((event) => event.choice?.action ?? []);
  };
  let failure;
  mod.whileWaiting = () =>
    act({ mod, fire, draw, press }).catch((error) => {
      failure = error;
    });
  await mod.step();
  if (failure) throw failure;
  assert.equal(mod.sent.length, 1);
  return { fire, draw };
}

test("a key counts only once the question has stood for a moment", (t) =>
  parked(t, async ({ press }) => {
    assert.deepEqual(await press("1"), []);
    t.mock.timers.tick(1000);
    assert.deepEqual(await press("1"), ["add"]);
    assert.deepEqual(await press("1"), ["add"]);
  }));

test("a digit that erasing has left answers nothing", (t) =>
  parked(t, async ({ fire, press }) => {
    t.mock.timers.tick(1000);
    assert.equal(await fire("ui.key Prompt backspace"), "passed on");
    assert.deepEqual(await press("1"), []);
  }));

test("a digit that more typing follows answers nothing, and returns to the prompt", (t) =>
  parked(t, async ({ mod, press }) => {
    const type = (inputText) => mod.fire("prompt.edit ", { inputText }, async (e) => e.inputText);
    t.mock.timers.tick(1000);
    assert.deepEqual(await press("1", async () => assert.equal(await type("."), "1.")), []);
    assert.equal(await type("a"), "a");
    assert.deepEqual(await press("0"), ["stop"]);
  }));

test("Esc takes a key back", (t) =>
  parked(t, async ({ fire, press }) => {
    t.mock.timers.tick(1000);
    assert.deepEqual(await press("1", () => fire("ui.key Prompt escape")), []);
  }));

test("a low terminal loses lines, and no key", (t) =>
  parked(t, async ({ draw }) => {
    const shown = (await draw(3)).map((each) => each.hotkey ?? each);
    assert.deepEqual(shown, ["brake · ", "Title", "Why", "1", "0"]);
  }));

test("Esc is taken, and the question drawn, only while an agent is parked", async (t) => {
  const { fire, draw } = await parked(t, async ({ mod, fire }) => {
    assert.deepEqual(await fire("ui.key Prompt escape"), {});
    assert.deepEqual(mod.logged, [QUESTION.hint]);
  });
  assert.equal(await fire("ui.key Prompt escape"), "passed on");
  assert.deepEqual(await draw(), ["passed on"]);
});

test("a model changes only when the answer names one", async () => {
  for (const [answer, reported] of [
    [{}, "sonnet"],
    [{ model: "haiku" }, undefined],
  ]) {
    const mod = await loadMod(() => answer);
    await mod.step();
    assert.deepEqual(mod.stepped, [answer.model ?? "sonnet"]);
    assert.equal(mod.events.at(-1).model, reported);
  }
});

test("`/brake` is sent at Enter while an agent is parked, and no other prompt is", (t) =>
  parked(t, async ({ mod, fire }) => {
    const enter = () => fire("ui.key Prompt return", { action: "chat:submit" });
    for (const text of ["/brake raise 2", "/brakes", "/compact"]) {
      await mod.fire("prompt.edit /^(\\/|$)/", {}, async () => ({ text }));
      assert.equal(await enter(), "passed on");
    }
    await fire("prompt.change", { text: "/brake pause" });
    await enter();
    await fire("prompt.change", { text: "" });
    await enter();
    await new Promise(setImmediate);
    const sent = mod.events.filter((event) => event.queued).map((event) => event.text);
    assert.deepEqual(sent, ["/brake raise 2", "/brake pause"]);
  }));
