// Draws brake's question above the prompt, and hands back the option that was pressed.
// Claude Code presses one only for a digit that stands alone in the prompt for a moment.

import type { EngineInterface, Register } from "claude-code";

export type Option = { key: string; label: string; note: string; field: string; choice: unknown };
export type Question = { lines: string[]; options: Option[]; hint: string };
/** What one parked agent shows. */
export type Parked = {
  status: string | undefined;
  question: Question | undefined;
  answer: (choice: unknown, text?: string) => Promise<unknown>;
  typed: (command: string) => Promise<unknown>;
};

const NAME = "brake · ";
const COMMAND = /^\/(brake:)?brake(\s|$)/;
const PANE = "brake-amount";
/** A digit so soon after the question came, or after other keys, was not meant for it. */
const SETTLE_MS = 700;
/** A digit that more typing follows so soon was the start of a prompt. */
const GRACE_MS = 1200;
/** The frame's border and padding, and the empty row above the options. */
const FRAME = { rows: 3, columns: 4 };
const GAP = 3;
const LONGEST_BESIDE_A_NOTE = 26;
const ROOMY_ROWS = 50;

const parked = new Map<object, Parked>();
let settledAt = 0;
/** The prompt box's text, which is followed only while it may be a slash command. */
let draft = "";
/** The option that was pressed, until it counts. */
let pressed: { option: Option; cancel: () => void } | undefined;
let typing: { option: Option; asker: Parked } | undefined;

/** Its note goes below it. */
const isLong = (option: Option) => option.label.length > LONGEST_BESIDE_A_NOTE;
const asker = () => [...parked.values()].find((each) => each.question);
const status = () => [...parked.values()].find((each) => each.status)?.status;

/** Of several agents' questions the oldest is shown. Returns the line for the status bar. */
export function setParked(agent: object, shown: Parked | undefined): string | undefined {
  if (!asker()) settledAt = Date.now() + SETTLE_MS;
  if (shown) parked.set(agent, shown);
  else parked.delete(agent);
  return asker() ? undefined : status();
}

export const isParked = (agent: object) => parked.has(agent);

/** How many rows the options take side by side. */
function rowsOf(options: Option[], width: number): number {
  let [rows, used] = [1, -GAP];
  for (const { key, label } of options) {
    const size = `${key}: ${label}`.length;
    [rows, used] = used + GAP + size > width ? [rows + 1, size] : [rows, used + GAP + size];
  }
  return rows;
}

function forget($: EngineInterface): void {
  pressed?.cancel();
  pressed = undefined;
  $.ui.invalidate("ui.render");
}

function press($: EngineInterface, by: Parked, option: Option): void {
  if (pressed || Date.now() < settledAt) return;
  const now = () => void take($, by, option).catch(() => {});
  // A narrow terminal draws a pane only straight after a key, and a field adds nothing by itself.
  if (option.field) {
    now();
    return;
  }
  const timer = $.clock.after(GRACE_MS, now);
  pressed = { option, cancel: () => timer.cancel() };
  $.ui.invalidate("ui.render");
}

async function take($: EngineInterface, by: Parked, option: Option): Promise<void> {
  forget($);
  settledAt = Date.now() + SETTLE_MS;
  if (!option.field) return void (await by.answer(option.choice));
  // In Claude Code's own dialog, the first digit of an amount would pick an option.
  typing = { option, asker: by };
  $.ui.invalidate("ui.render");
  try {
    const pane = { id: PANE, title: "brake", rows: 3 };
    await $.ui.open({ ...pane, focus: true, closeOnEscape: true, wait: true });
  } finally {
    typing = undefined;
    $.ui.invalidate("ui.render");
  }
}

export const registerQuestion = (on: Parameters<Register>[0]) => {
  on("ui.render", { component: "AbovePrompt" }, ($, e, next) => {
    const by = asker();
    if (!by?.question || typing || e.props.hasSurvey) return next(e);
    const { Box, Text, Button } = $.ui.resolve(e);
    const { lines, options } = by.question;
    const button = (option: Option) => {
      const { key, label } = option;
      if (pressed) {
        const isIt = key === pressed.option.key;
        return Text({ inverse: isIt, dimColor: !isIt, children: `${key}: ${label}` });
      }
      return Button({ key, hotkey: key, label, plain: true, onPress: () => press($, by, option) });
    };
    const [title = "", ...rest] = lines;
    const name = Text({ color: "warning", children: NAME });
    const text = [
      Text({ bold: true, children: [name, title] }),
      ...rest.map((line) => Text({ children: line })),
    ];
    const heights = (width: number) =>
      [NAME + title, ...rest].map((line) => Math.ceil(line.length / width));
    const framed = heights(e.props.bodyColumns - FRAME.columns).reduce((a, b) => a + b, FRAME.rows);
    // Only the keys of options that are in view work, so a low terminal gets them side by side.
    if (framed + options.length + options.filter(isLong).length > e.props.maxRows) {
      const keys = Box({ flexWrap: "wrap", columnGap: GAP, children: options.map(button) });
      const width = e.props.bodyColumns;
      let left = e.props.maxRows - rowsOf(options, width);
      const kept = text.filter((_, n) => {
        left -= heights(width)[n] ?? 0;
        return left >= 0 || !n;
      });
      return Box({ flexDirection: "column", children: [...kept, keys] });
    }
    const minWidth = Math.max(
      0,
      ...options.map((each) => (isLong(each) ? 0 : each.label.length + 5)),
    );
    const rows = options.map((option) => {
      const note = Text({ dimColor: true, wrap: "truncate", children: option.note });
      if (!isLong(option))
        return Box({
          children: [Box({ minWidth, flexShrink: 0, children: button(option) }), note],
        });
      const below = Box({ paddingLeft: GAP, children: option.note ? note : [] });
      return Box({ flexDirection: "column", children: [button(option), below] });
    });
    const frame = { borderStyle: "round", borderColor: "warning", paddingX: 1 } as const;
    const list = Box({ flexDirection: "column", marginTop: 1, children: rows });
    return Box({ flexDirection: "column", ...frame, children: [...text, list] });
  });

  on("ui.render", { component: "Pane", requestId: PANE }, ($, e, next) => {
    if (!typing || e.surface === "mobile") return next(e);
    const { option, asker: by } = typing;
    const onSubmit = (text: string) => {
      void by.answer(option.choice, text).finally(() => $.ui.close({ id: PANE }));
    };
    const field = { key: "amount", label: option.field, submitLabel: "review" };
    return $.ui.resolve(e).Input({ ...field, autoFocus: true, onSubmit });
  });

  // The list of agents takes its rows from the question's.
  on("ui.render", { component: "AgentRow" }, (_, e, next) => {
    const isInTheWay = asker() && (e.viewport?.rows ?? 0) < ROOMY_ROWS;
    return next(isInTheWay ? { ...e, props: { ...e.props, isHidden: true } } : e);
  });

  on("ui.render", { component: "Spinner" }, ($, e, next) => {
    const text = status();
    return text ? $.ui.resolve(e).Text({ dimColor: true, children: text }) : next(e);
  });

  // Esc would end the turn, and the parked subagents with it.
  on("ui.key", { component: "Prompt", key: "escape" }, ($, e, next) => {
    const hint = asker()?.question?.hint;
    if (!hint) return next(e);
    forget($);
    $.ui.toast(hint);
    return {};
  });

  on("prompt.edit", { text: "" }, ($, e, next) => {
    if (!pressed || !e.inputText) return next(e);
    const inputText = pressed.option.key + e.inputText;
    forget($);
    return next({ ...e, inputText });
  });

  on("prompt.edit", { text: /^(\/|$)/ }, async (_, e, next) => {
    const box = await next(e);
    draft = box.text;
    return box;
  });

  on("prompt.change", (_, e, next) => {
    draft = e.text;
    return next(e);
  });

  // `/brake` would wait behind the parked turn. The transcript's queue leaves out a command that a
  // mod answers, and no event tells of it.
  on("ui.key", { component: "Prompt", key: "return" }, (_, e, next) => {
    const [first] = parked.values();
    if (e.action === "chat:submit" && COMMAND.test(draft)) first?.typed(draft).catch(() => {});
    return next(e);
  });

  // Erasing a prompt can leave its first digit alone in the box.
  on("ui.key", { component: "Prompt", key: "backspace" }, (_, e, next) => {
    settledAt = Date.now() + SETTLE_MS;
    return next(e);
  });
};
