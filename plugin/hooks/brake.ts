// brake's mod. It tells the runtime of each request and does what the answer says.
// No credential and no word of a prompt is passed on, only sizes, counts and the plan's standing.

import type { Child, EngineInterface, HttpInit, Register, TurnStepInput } from "claude-code";
import { command } from "./command.ts";
import { isParked, type Question, registerQuestion, setParked } from "./question.ts";

type Event = Record<string, unknown>;
type Answer = {
  id?: number;
  strict?: boolean;
  say?: string[];
  refusal?: string;
  max_tokens?: number | null;
  decided_for?: [number, number];
  ask_again?: boolean;
  wait?: string;
  status?: string;
  question?: Question;
  model?: string;
  resume?: string;
  parks?: boolean;
  idle?: boolean;
};
type Body = {
  model?: string;
  messages?: unknown[];
  tools?: unknown[];
  max_tokens?: number;
  thinking?: { budget_tokens?: number };
  output_config?: { format?: unknown };
  speed?: string;
  metadata?: { user_id?: string };
};
type Step = { admitted: Answer; sends: number; shape?: string; askAgain?: Event; facts: Event };

const PATIENCE_MS = 20_000;
const LONGEST_TIMER_MS = "2147483647";
const PLAN_HEADER = "anthropic-ratelimit-unified-";
const MODEL_WINDOW = /^anthropic-ratelimit-unified-7d_(\w+)-utilization$/;
const IMAGE = /"data":"[A-Za-z0-9+/=]{200,}"/g;

let env: Record<string, string> = {};
let version = "";
let attended = false;
let idle = true;
let strict = false;
let parks = false;
let warned = false;
let child: Child | undefined;
let unread = "";
let lastId = 0;
let inLine: Promise<unknown> = Promise.resolve();
/** The prompt to send once the turn has ended and the conversation is compacted. */
let resume: string | undefined;
const steps = new Map<string, Step>();
const compacting = new Set<string>();
/** The requests that have been, or may have been, found not to fit. No error lets one out. */
const keptBack = new Set<string>();

async function withSession($: EngineInterface, name: string, fields: Event): Promise<Event> {
  const [session_id, info] = await Promise.all([$.session.id(), $.session.info()]);
  const known = { session_id, transcript_path: info.transcriptPath, prompt_id: info.promptId };
  const own = { cwd: env.CLAUDE_PROJECT_DIR, root: $.plugin.root, version, attended };
  return { hook_event_name: name, ...own, ...known, ...fields };
}

async function exchange($: EngineInterface, token: Child, event: Event): Promise<Answer> {
  const id = ++lastId;
  const timer = $.clock.after(PATIENCE_MS, () => void $.process.close({ token }).catch(() => {}));
  try {
    await $.process.send({ token, text: `${JSON.stringify({ ...event, id })}\n` });
    for (;;) {
      const piece = await $.process.read({ token });
      if ("exit" in piece) throw new Error("its runtime has ended");
      if ("text" in piece && piece.stream === "stdout") unread += piece.text;
      const lines = unread.split("\n");
      unread = lines.pop() ?? "";
      // An interrupted handler leaves its answer behind.
      const answer = lines.map((line) => JSON.parse(line) as Answer).find((a) => a.id === id);
      if (answer) return answer;
    }
  } finally {
    timer.cancel();
  }
}

async function start($: EngineInterface): Promise<Child> {
  const { token } = await $.process.open({ argv: command($.plugin.root), env });
  [child, unread] = [token, ""];
  const fields = { model: await $.session.model() };
  const answer = await obey($, await exchange($, token, await withSession($, "ModStart", fields)));
  idle = answer.idle === true;
  return token;
}

/** The hooks leave requests to the mod for as long as its pipe is open. */
async function hangUp($: EngineInterface): Promise<void> {
  const token = child;
  child = undefined;
  if (token) await $.process.close({ token }).catch(() => {});
}

/** Ask the child that is held for the session, and start another if it has gone. */
async function ask($: EngineInterface, event: Event, signal?: AbortSignal): Promise<Answer> {
  const mine = inLine.then(async () => {
    try {
      return await exchange($, child ?? (await start($)), event);
    } catch (error) {
      if (signal?.aborted) throw error;
    }
    try {
      await hangUp($);
      return await exchange($, await start($), event);
    } catch (error) {
      await hangUp($);
      throw error;
    }
  });
  inLine = mine.catch(() => {});
  return obey($, await mine);
}

async function obey($: EngineInterface, answer: Answer): Promise<Answer> {
  strict = answer.strict ?? strict;
  for (const text of answer.say ?? []) $.ui.log(text);
  if (answer.parks && !parks) {
    parks = true;
    // Claude Code would give up on a parked subagent after ten minutes.
    await $.env.set("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS", LONGEST_TIMER_MS);
    await $.env.set("CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS", LONGEST_TIMER_MS);
  }
  return answer;
}

/** Ask until the answer is not to wait. Time in a child of its own costs a handler nothing. */
async function decide($: EngineInterface, request: string, event: Event, signal: AbortSignal) {
  let answer = await ask($, event, signal);
  try {
    while (answer.wait) {
      keptBack.add(request);
      showParked($, event, answer);
      const input = `${JSON.stringify({ ...event, waiting: answer.wait })}\n`;
      let output = "";
      for await (const piece of $.process.spawn({ argv: command($.plugin.root), env, input })) {
        if (piece.stream === "stdout") output += piece.text;
      }
      // One that was killed has said nothing.
      answer = output ? await obey($, JSON.parse(output) as Answer) : await ask($, event, signal);
    }
    keptBack.delete(request);
    return answer;
  } finally {
    showParked($, event, {});
  }
}

/** An agent that only waits its turn shows nothing. */
function showParked($: EngineInterface, event: Event, { status, question }: Answer): void {
  if (!status && !question && !isParked(event)) return;
  const answer = (choice: unknown, text?: string) =>
    ask($, { ...event, hook_event_name: "ModChoice", choice, text });
  $.ui.status(setParked(event, status || question ? { status, question, answer } : undefined));
  $.ui.invalidate("ui.render");
}

/** If compacting fails, the prompt meets the limit and brings the question back. */
async function compactAndResume($: EngineInterface, text: string): Promise<void> {
  await $.session.compact().catch((error) => $.ui.log(`brake could not compact: ${error}`));
  resume = undefined;
  $.prompt.submit({ text }).catch(() => {});
}

async function report($: EngineInterface, event: Event, fields: Event): Promise<void> {
  const { cost, rateLimits } = await $.session.usage();
  await ask($, { ...event, ...fields, total_usd: cost?.usd, rateLimits });
}

/** The refusal that an error of the mod's own calls for, if any. */
async function afterError($: EngineInterface, request: string, message = "it took too long") {
  const text = `brake's mod failed (${message}).`;
  const wasKeptBack = keptBack.delete(request);
  await hangUp($);
  if (wasKeptBack)
    return `${text} The request may not fit, so it is not sent. Run \`brake doctor\`.`;
  if (strict) return `${text} Strict mode refuses the request. Run \`brake doctor\`.`;
  if (!warned) $.ui.log(`${text} Its settings hooks still stop the agent. Run \`brake doctor\`.`);
  warned = true;
  return undefined;
}

async function* answerWith(e: TurnStepInput, text: string) {
  yield { kind: "text", index: 0, text } as const;
  const ended = { stopReason: "end_turn", usage: null } as const;
  yield { kind: "stop", ...ended } as const;
  return { turnId: e.turnId, index: e.index, answer: text, toolUses: [], ...ended };
}

/** A request to a model that can be changed: a signed one would no longer verify. */
function modelRequest(init: HttpInit | undefined): Body | undefined {
  if (typeof init?.body !== "string" || !init.body.startsWith("{")) return undefined;
  if (Object.keys(init.headers ?? {}).some((name) => /^x-amz-date$/i.test(name))) return undefined;
  const body = JSON.parse(init.body) as Body;
  return body.messages && body.max_tokens ? body : undefined;
}

/** One that is made ahead of time goes out beside the agent's own request. */
function isCompaction(agent: string, body: Body): boolean {
  if (!compacting.has(agent)) return false;
  return !steps.has(agent) || JSON.stringify(body.messages?.slice(-2)).includes("<summary>");
}

function sizeOf(text: string): Event {
  const images = text.match(IMAGE) ?? [];
  const bytes = new TextEncoder().encode(text).length;
  return { images: images.length, bytes: bytes - images.reduce((n, each) => n + each.length, 0) };
}

/** Whose plan a request was on, and whether the server says that it is past that plan. */
function planOf(body: Body, headers: Record<string, string>): Event {
  const names = Object.keys(headers).flatMap((header) => MODEL_WINDOW.exec(header)?.[1] ?? []);
  return {
    model_windows: names.map((name) => ({
      name,
      percent: Math.round(Number(headers[`${PLAN_HEADER}7d_${name}-utilization`]) * 1000) / 10,
      resets_at: Number(headers[`${PLAN_HEADER}7d_${name}-reset`]),
    })),
    account_id: /"account_uuid":"([^"]*)"/.exec(body.metadata?.user_id ?? "")?.[1],
    plan_status: headers[`${PLAN_HEADER}status`],
    overage_in_use: headers[`${PLAN_HEADER}overage-in-use`] === "true",
  };
}

export const register: Register = (on) => {
  on("session.start", async ($, e, next) => {
    attended = e.isInteractive;
    try {
      env = await $.process.hookEnv();
      version = (await $.session.version()).version;
      await start($);
    } catch {
      // An older Claude Code, or no runtime: the settings hooks are the brake, and say so.
    }
    if (idle) await hangUp($);
    return next(e);
  });

  on("turn.step", async function* ($, e, next) {
    if (idle) return yield* next(e);
    const agent_id = e.agentId ?? "";
    const request = `step ${agent_id}`;
    // A hook that found it not to fit has left it to be parked here.
    if (parks && child) keptBack.add(request);
    let event = await withSession($, "ModRequest", { agent_id, model: e.model });
    for (;;) {
      const total_usd = (await $.session.usage()).cost?.usd;
      const admitted = await decide($, request, { ...event, total_usd }, next.signal);
      if (admitted.resume) {
        resume = admitted.resume;
        await $.turn.abort({ turnId: e.turnId });
        return yield* answerWith(e, "");
      }
      if (admitted.refusal) return yield* answerWith(e, admitted.refusal);
      // A chosen model goes by an alias, so its response has to name it.
      const facts = { model: admitted.model ? undefined : e.model, sent_ms: Date.now() };
      const step: Step = { admitted, sends: 0, facts };
      steps.set(agent_id, step);
      try {
        const response = next(admitted.model ? { ...e, model: admitted.model } : e);
        for await (const chunk of response) if (!step.askAgain) yield chunk;
        if (step.askAgain) {
          keptBack.add(request);
          event = { ...event, ...step.askAgain };
          continue;
        }
        const result = await response.result;
        const ended = { hook_event_name: "ModResponse", ...step.facts, usage: result.usage };
        await report($, event, ended);
        return result;
      } finally {
        steps.delete(agent_id);
      }
    }
  }).catch(async function* ($, e, next) {
    const request = `step ${e.agentId ?? ""}`;
    const isUnsent = !next.called || keptBack.has(request);
    if (next.signal.aborted) {
      keptBack.delete(request);
      return yield* isUnsent ? answerWith(e, "") : next(e);
    }
    const refusal = await afterError($, request, next.error.message);
    return yield* refusal && isUnsent ? answerWith(e, refusal) : next(e);
  });

  on("http.fetch", async ($, e, next) => {
    const body = idle || next.origin.plugin !== "engine" ? undefined : modelRequest(e.init);
    const agent_id = e.init?.headers?.["x-claude-code-agent-id"] ?? "";
    if (!body || isCompaction(agent_id, body)) return next(e);
    // Titles and the like go out beside an agent's request, under the same header.
    const shape = `${body.model} ${body.messages?.length} ${body.tools?.length}`;
    const looksAside = !body.tools?.length && body.output_config?.format !== undefined;
    const open = steps.get(agent_id);
    const step = open && (open.shape ? open.shape === shape : !looksAside) ? open : undefined;
    const request = `send ${agent_id}`;
    const output = { max_tokens: body.max_tokens, thinking_budget: body.thinking?.budget_tokens };
    let answer = step && step.sends++ === 0 ? step.admitted : {};
    // On a plan a fast request is paid, and only its body tells that it is one.
    const fast = body.speed === "fast";
    if (fast || `${answer.decided_for}` !== `${output.max_tokens},${output.thinking_budget ?? 0}`) {
      if (step?.admitted.max_tokens) keptBack.add(request);
      const model = body.model ?? step?.facts.model;
      const fields = { agent_id, model, fast, ...output, ...sizeOf(String(e.init?.body)) };
      const event = await withSession($, step ? "ModSend" : "ModSideRequest", fields);
      answer = await decide($, request, event, next.signal);
      if (step && answer.ask_again) step.askAgain = fields;
    }
    const { refusal, ask_again, max_tokens } = answer;
    if (refusal || ask_again) return { deny: refusal ?? "brake has to decide again." };

    const init = max_tokens ? { ...e.init, body: JSON.stringify({ ...body, max_tokens }) } : null;
    const response = await next(init ? { ...e, init } : e);
    if (step && response.value?.ok) {
      step.shape = shape;
      step.facts.request_id = response.value.headers["request-id"];
      step.facts.fast = fast;
      Object.assign(step.facts, planOf(body, response.value.headers));
    }
    return response;
  }).catch(async ($, e, next) => {
    const request = `send ${e.init?.headers?.["x-claude-code-agent-id"] ?? ""}`;
    if (next.signal.aborted) keptBack.delete(request);
    const refusal = next.signal.aborted || (await afterError($, request, next.error.message));
    if (!refusal || next.called) return next(e);
    return { deny: refusal === true ? "It was interrupted." : refusal };
  });

  on("session.compact", async ($, e, next) => {
    if (idle) return next(e);
    const agent_id = e.agentId ?? "";
    const ahead = e.trigger === "precompute";
    if (e.trigger !== "manual" && !resume) {
      const event = await withSession($, "ModCompaction", { agent_id, ahead });
      const { refusal } = await decide($, `compact ${agent_id}`, event, next.signal);
      if (refusal) return { skip: refusal };
    }
    compacting.add(agent_id);
    try {
      const [sent_ms, result] = [Date.now(), await next(e)];
      const usage = "usage" in result ? result.usage : undefined;
      const event = await withSession($, "ModResponse", { agent_id });
      await report($, event, { usage, sent_ms, ahead, aside: true });
      return result;
    } finally {
      compacting.delete(agent_id);
    }
  }).catch(async ($, e, next) => {
    const refusal = await afterError($, `compact ${e.agentId ?? ""}`, next.error.message);
    return refusal && !next.called && e.trigger !== "manual" ? { skip: refusal } : next(e);
  });

  on("turn.complete", async ($, e, next) => {
    if (!idle)
      await report($, await withSession($, "ModTurnEnd", {}), { agent_id: e.agentId ?? "" });
    const result = await next(e);
    if (resume && !e.agentId) await compactAndResume($, resume);
    return result;
  }).catch((_, e, next) => next(e));

  registerQuestion(on);
};
