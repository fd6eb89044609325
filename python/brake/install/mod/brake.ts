// brake's mod. It tells the runtime of each request and does what the answer says.
// No credential and no word of a prompt is passed on, only sizes, counts and the plan's standing.

import type {
  Child,
  EngineInterface,
  HttpInit,
  Register,
  TurnStepChunk,
  TurnStepInput,
} from "claude-code";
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
  new_tokens?: number;
  advisor?: { max_uses: number; max_tokens: number };
  output_limit?: number;
  confirm?: string;
  ask_again?: boolean;
  wait?: string;
  status?: string;
  question?: Question;
  model?: string;
  resume?: string;
  parks?: boolean;
  idle?: boolean;
};
type Tool = { type?: string; name?: string; model?: string; defer_loading?: boolean };
type Body = {
  model?: string;
  system?: unknown;
  messages?: { role?: string }[];
  tools?: Tool[];
  max_tokens?: number;
  thinking?: { budget_tokens?: number };
  output_config?: { format?: unknown };
  speed?: string;
  metadata?: { user_id?: string };
};
/** What has passed of one attempt's answer. The times are those of `Date.now()`. */
type Stream = {
  usdBefore?: number;
  began?: number;
  /** The latest chunk with content, and the block that it belongs to. */
  last?: number;
  index?: number;
  /** Since then: how many other chunks have come, and when they last began after a pause. */
  others: number;
  burst: number;
  heard: number;
  thinkingMs: number;
  text: string;
};
type Step = {
  event: Event;
  admitted: Answer;
  stream: Stream;
  sends: number;
  shape?: string;
  sent?: Sent;
  askAgain?: Event;
  facts: Event;
};
/** How long a request was, so that the next one need measure only what it adds. */
type Sent = { messages: number; preamble: number };

const PATIENCE_MS = 20_000;
const LONGEST_TIMER_MS = "2147483647";
const OUR_COMMAND = /^(brake:)?(brake|thermostat|thermostat-week)$/;
const PLAN_HEADER = "anthropic-ratelimit-unified-";
const MODEL_WINDOW = /^anthropic-ratelimit-unified-7d_(\w+)-utilization$/;
const PROGRESS_MS = 5_000;
/** Claude Code waits longer than this before it tries again. */
const PAUSE_MS = 400;
const BILLED_TOOL = /^(advisor|web_search|web_fetch)/;
/** For an advisor that the guard keeps the mod from bounding. */
const USUAL_ADVISOR = { type: "advisor", max_uses: 1, max_tokens: 16_000 };
// See claude/tokens.py for these, and for the rules that use them.
const BYTES_PER_TOKEN = 2.5;
const MOST_IMAGE_TOKENS = 4_784;
const PAGE_TOKENS = 3_000 + MOST_IMAGE_TOKENS;
/** Claude Code's own estimate reckons with three bytes a token. */
const OWN_ESTIMATE_MARGIN = 3 / BYTES_PER_TOKEN;

let env: Record<string, string> = {};
let attended = false;
let idle = true;
let strict = false;
let parks = false;
let warned = false;
/** An organisation's guard hides bodies from a user's mod. */
let seesBodies = false;
/** Requests are signed, or the API has rejected a cap. */
let mustNotChange = false;
let hasCapped = false;
let outputLimit = 0;
let child: Child | undefined;
let unread = "";
let lastId = 0;
let inLine: Promise<unknown> = Promise.resolve();
/** The prompt to send once the turn has ended and the conversation is compacted. */
let resume: string | undefined;
const steps = new Map<string, Step>();
/** By session and agent, the last request that was answered. */
const answered = new Map<string, Sent | undefined>();
/** The reports on requests that Esc has ended, until they are sent. */
const interrupted: [Event, Event][] = [];
const compacting = new Set<string>();
/** The requests that have been, or may have been, found not to fit. No error lets one out. */
const keptBack = new Set<string>();

async function withSession($: EngineInterface, name: string, fields: Event): Promise<Event> {
  const [session_id, info] = await Promise.all([$.session.id(), $.session.info()]);
  const known = { session_id, transcript_path: info.transcriptPath, prompt_id: info.promptId };
  const own = { cwd: env.CLAUDE_PROJECT_DIR, root: $.plugin.root, attended };
  return { hook_event_name: name, ...own, ...known, ...powers(), ...fields };
}

function powers(): Event {
  return { can_cap: seesBodies && !mustNotChange, output_limit: outputLimit };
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

async function start($: EngineInterface, first: Event = {}): Promise<Child> {
  const { token } = await $.process.open({ argv: command($.plugin.root), env });
  [child, unread] = [token, ""];
  const fields = { model: await $.session.model(), ...first };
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
  if (answer.output_limit) {
    const { deny } = await $.env.set("CLAUDE_CODE_MAX_OUTPUT_TOKENS", `${answer.output_limit}`);
    if (deny) $.ui.log(`brake could not lower that limit (${deny}), and reserves all of it.`);
    else outputLimit = answer.output_limit;
  }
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
  const typed = (text: string) =>
    ask($, { ...event, hook_event_name: "ModCommand", agent_id: "", text, queued: true });
  const shown = status || question ? { status, question, answer, typed } : undefined;
  $.ui.status(setParked(event, shown));
  $.ui.invalidate("ui.render");
}

/** If compacting fails or no longer fits, the prompt meets the limit and brings the question back. */
async function compactAndResume($: EngineInterface, text: string): Promise<void> {
  await $.session.compact().catch((error) => $.ui.log(`brake could not compact: ${error}`));
  resume = undefined;
  $.prompt.submit({ text }).catch(() => {});
}

async function report($: EngineInterface, event: Event, fields: Event): Promise<void> {
  const { cost, rateLimits } = await $.session.usage();
  await ask($, { ...event, ...powers(), ...fields, total_usd: cost?.usd, rateLimits });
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

function modelRequest(init: HttpInit | undefined): Body | undefined {
  if (typeof init?.body !== "string" || !init.body.startsWith("{")) return undefined;
  const body = JSON.parse(init.body) as Body;
  return body.messages && body.max_tokens ? body : undefined;
}

/** One that is made ahead of time goes out beside the agent's own request. */
function isCompaction(agent: string, body: Body): boolean {
  if (!compacting.has(agent)) return false;
  return !steps.has(agent) || JSON.stringify(body.messages?.slice(-2)).includes("<summary>");
}

function textTokens(text: string): number {
  const ascii = text.replace(/[\u0080-\uffff]+/g, "").length;
  const bytes = ascii === text.length ? ascii : new TextEncoder().encode(text).length;
  const length = (pattern: RegExp) => text.length - text.replace(pattern, "").length;
  const dense = Math.min(bytes, length(/[A-Za-z0-9+]{20}/g) + 3 * length(/\d+/g) + bytes - ascii);
  return dense + Math.floor((bytes - dense) / BYTES_PER_TOKEN);
}

function imageTokens(data: string): number {
  const at = (n: number) => data.charCodeAt(n) * 256 + data.charCodeAt(n + 1);
  let sides = data.startsWith("\x89PNG") ? [at(18), at(22)] : undefined;
  for (let n = 2; !sides && at(0) === 0xffd8 && n < data.length; n += 2 + at(n + 2)) {
    if (at(n) >= 0xffc0 && at(n) <= 0xffc2) sides = [at(n + 5), at(n + 7)];
  }
  const patches = sides?.reduce((all, side) => all * Math.ceil(side / 28), 1);
  return Math.min(patches || MOST_IMAGE_TOKENS, MOST_IMAGE_TOKENS);
}

function pdfTokens(data: string): number {
  const pages = data.match(/\/Type\s*\/Page\b/g)?.length;
  return (pages ?? Math.min(Math.floor(data.length / 2_000) + 1, 10)) * PAGE_TOKENS;
}

/** Of any part of a body. A reference to one of `tools` brings its whole definition in. */
function tokensOf(part: unknown, tools: Tool[] = []): number {
  if (typeof part === "string") return textTokens(part);
  if (typeof part !== "object" || !part) return 0;
  const { type, source, tool_name } = part as Record<string, unknown>;
  const data = (source as Event | undefined)?.type === "base64" && `${(source as Event).data}`;
  if (type === "image") return imageTokens(atob((data || "").slice(0, 1 << 17)));
  if (type === "document" && data) return pdfTokens(atob(data));
  if (type === "tool_reference") {
    return textTokens(JSON.stringify(tools.find((tool) => tool.name === tool_name) ?? ""));
  }
  // A signature stands for thinking, which takes fewer tokens than it has characters.
  const size = ([key, value]: [string, unknown]) =>
    key === "signature" ? `${value}`.length / BYTES_PER_TOKEN : tokensOf(value, tools);
  return Math.ceil(Object.entries(part).reduce((all, entry) => all + size(entry), 0));
}

/** What a body adds to the agent's last one. Only where there was none is all of it measured. */
function measure(body: Body, before: Sent | undefined): [Event & { new_tokens: number }, Sent] {
  const { messages = [], tools = [] } = body;
  const preamble = JSON.stringify([body.system, tools.filter((tool) => !tool.defer_loading)]);
  const known = before && before.messages < messages.length ? before : undefined;
  const replied = known?.messages ?? messages.findLastIndex(({ role }) => role === "assistant");
  const added = messages.slice(replied + Number(!known || messages[replied]?.role === "assistant"));
  const grown = known ? Math.max(preamble.length - known.preamble, 0) : 0;
  const size = {
    new_tokens: tokensOf(added, tools) + Math.ceil(grown / BYTES_PER_TOKEN),
    input_tokens: known ? undefined : textTokens(preamble) + tokensOf(messages, tools),
  };
  return [size, { messages: messages.length, preamble: preamble.length }];
}

function serverTools(body: Body): Event[] {
  const billed = (body.tools ?? []).filter((tool) => BILLED_TOOL.test(tool.type ?? ""));
  return billed.map(({ type, model, max_uses, max_tokens }: Event) => ({
    type,
    model,
    max_uses,
    max_tokens,
  }));
}

/** What the session tells of a request whose body the guard hides. */
async function withoutBody($: EngineInterface, agentId: string | undefined, isFirst: boolean) {
  const { fastMode, advisorModel: model } = await $.settings.read();
  const fields = {
    fast: fastMode === true,
    server_tools: model ? [{ ...USUAL_ADVISOR, model }] : [],
  };
  if (!isFirst) return fields;
  const { breakdown } = (await $.session.usage({ breakdown: "summary" })).context;
  const talk = breakdown?.categories.find(({ name }) => name === "Messages")?.tokens ?? 0;
  const preamble = Math.ceil(((breakdown?.totalTokens ?? 0) - talk) * OWN_ESTIMATE_MARGIN);
  const messages = await $.session.messages({ as: "api", agentId });
  return { ...fields, input_tokens: preamble + tokensOf(messages) };
}

function changed(body: Body, { max_tokens, advisor }: Answer): string | undefined {
  if (!max_tokens && !advisor) return undefined;
  const bounded = (tool: Tool) =>
    tool.type?.startsWith("advisor") ? { ...tool, ...advisor } : tool;
  const tools = body.tools?.map(bounded);
  return JSON.stringify({ ...body, tools, max_tokens: max_tokens ?? body.max_tokens });
}

function newStream(usdBefore: number | undefined): Stream {
  const now = Date.now();
  return { usdBefore, others: 0, burst: now, heard: 0, thinkingMs: 0, text: "" };
}

function follow(stream: Stream, chunk: TurnStepChunk): void {
  const now = Date.now();
  if (chunk.kind === "engine" || chunk.kind === "stop") {
    stream.others++;
    if (now - stream.heard > PAUSE_MS) stream.burst = now;
  } else {
    stream.began ??= stream.burst;
    if (chunk.kind === "thinking") stream.thinkingMs += now - (stream.last ?? stream.began);
    else
      stream.text += chunk.kind === "text" ? chunk.text : chunk.kind === "input" ? chunk.json : "";
    Object.assign(stream, { last: now, index: chunk.index, others: 0 });
  }
  stream.heard = now;
}

/** Under the guard no retry is seen to be sent. But its answer begins again with the first block. */
function startsOver(stream: Stream, chunk: TurnStepChunk): boolean {
  return "index" in chunk && stream.others > 2 && chunk.index <= (stream.index ?? -1);
}

/** `until` is when the answer was last known to be coming. `usd` is Claude Code's total now. */
function told(stream: Stream, until: number | undefined, usd?: number): Event | undefined {
  const { began, text, usdBefore } = stream;
  if (began === undefined) return undefined;
  return {
    ms: (until ?? began) - began,
    thinking_ms: stream.thinkingMs,
    tokens: textTokens(text),
    characters: text.length,
    counted_usd: usd === undefined || usdBefore === undefined ? undefined : usd - usdBefore,
  };
}

/** Before a retry: have the attempt before it charged, if that one began to stream. */
async function beginAgain($: EngineInterface, step: Step): Promise<void> {
  const total_usd = (await $.session.usage()).cost?.usd;
  const stream = told(step.stream, step.stream.last, total_usd);
  step.stream = { ...newStream(total_usd), burst: step.stream.burst };
  if (stream) await ask($, { ...step.event, hook_event_name: "ModLost", stream, total_usd });
}

/** Keeps a request's hold alive, and leaves word of it in case this process is killed. */
function whileOpen($: EngineInterface, event: Event, stream: () => Event | undefined) {
  return $.clock.every(PROGRESS_MS, () => {
    const progress = { hook_event_name: "ModProgress", stream: stream() };
    if (child) ask($, { ...event, ...powers(), ...progress }).catch(() => {});
  });
}

/** For a request that ended with no final count: by Esc, or by an error. */
async function reportUnfinished($: EngineInterface, step: Step, signal: AbortSignal) {
  const ended = { hook_event_name: "ModResponse", unfinished: true, ...step.facts };
  if (signal.aborted) return keepForLater(step.event, ended, step.stream);
  const stream = told(step.stream, step.stream.last, (await $.session.usage()).cost?.usd);
  await report($, step.event, { ...ended, stream });
}

/** A handler that was interrupted can reach nothing any more, so a later one reports for it. */
function keepForLater(event: Event, ended: Event, stream: Stream): void {
  interrupted.push([event, { ...ended, stream: told(stream, Date.now()) }]);
}

async function reportInterrupted($: EngineInterface): Promise<void> {
  for (const [event, fields] of interrupted.splice(0))
    await report($, event, fields).catch(() => {});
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
  // The guard hides this event too, which tells of it before the first request is sent.
  on("settings.read", { source: "flag" }, (_, e, next) => {
    seesBodies = true;
    return next(e);
  });

  on("session.start", async ($, e, next) => {
    attended = e.isInteractive;
    // A settings hook can answer a command only by stopping it, which the terminal calls a failure.
    // Elsewhere this would only take `/brake` out of the transcript's queue, where it is looked for.
    if (attended) {
      on("command.run", { command: OUR_COMMAND }, async ($, e, next) => {
        if (idle) return next(e);
        const fields = { text: `/${e.command} ${e.args}`, prompt_id: `command ${Date.now()}` };
        const { refusal } = await ask($, await withSession($, "ModCommand", fields), next.signal);
        return refusal ? { text: refusal, isTextDisplayOnly: true } : next(e);
      }).catch((_, e, next) => next(e));
    }
    try {
      env = await $.process.hookEnv();
      // Claude Code reads this once, so it can be lowered now or never.
      outputLimit = Number(await $.env.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS")) || 0;
      await $.settings.read({ source: "flag" });
      const { fastMode } = await $.settings.read();
      await start($, { first: true, fast: fastMode === true });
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
    await reportInterrupted($);
    let event = await withSession($, "ModRequest", { agent_id, model: e.model });
    const thread = `${event.session_id} ${agent_id}`;
    if (!seesBodies) Object.assign(event, await withoutBody($, e.agentId, !answered.has(thread)));
    for (;;) {
      const total_usd = (await $.session.usage()).cost?.usd;
      const admitted = await decide($, request, { ...event, total_usd }, next.signal);
      if (admitted.resume) {
        resume = admitted.resume;
        await $.turn.abort({ turnId: e.turnId });
        return yield* answerWith(e, "");
      }
      if (admitted.refusal) return yield* answerWith(e, admitted.refusal);
      const stream = newStream((await $.session.usage()).cost?.usd);
      // A chosen model goes by an alias, so its response has to name it.
      const facts = {
        model: admitted.model ? undefined : e.model,
        sent_ms: Date.now(),
        fast: false,
      };
      const step: Step = { event, admitted, stream, sends: 0, facts };
      steps.set(agent_id, step);
      const timer = whileOpen($, event, () => told(step.stream, step.stream.last));
      let isReported = false;
      try {
        const response = next(admitted.model ? { ...e, model: admitted.model } : e);
        for await (const chunk of response) {
          if (step.askAgain) continue;
          if (!step.sends && startsOver(step.stream, chunk))
            await beginAgain($, step).catch(() => {});
          follow(step.stream, chunk);
          if (chunk.kind === "stop") step.facts.usage = chunk.usage;
          yield chunk;
        }
        if (step.askAgain) {
          keptBack.add(request);
          event = { ...event, ...step.askAgain, ...powers() };
          continue;
        }
        const result = await response.result;
        step.facts.usage = result.usage;
        if (!result.stopReason) return result;
        isReported = true;
        answered.set(thread, step.sent);
        if (!step.sends) seesBodies = false;
        const ended = {
          hook_event_name: "ModResponse",
          stream: told(step.stream, step.stream.heard),
        };
        await report($, event, { ...ended, ...step.facts });
        return result;
      } finally {
        timer.cancel();
        steps.delete(agent_id);
        // If this fails too, the end of the turn settles it.
        if (!isReported && !step.askAgain)
          await reportUnfinished($, step, next.signal).catch(() => {});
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
    seesBodies = true;
    // A signed request would no longer verify if it were changed.
    const headers = Object.keys(e.init?.headers ?? {});
    const isSigned = headers.some((name) => /^x-amz-date$/i.test(name));
    mustNotChange ||= isSigned;
    let answer = step && step.sends++ === 0 ? step.admitted : {};
    if (step && step.sends > 1) await beginAgain($, step);

    const before = step && answered.get(`${step.event.session_id} ${agent_id}`);
    const [size, sent] = measure(body, before);
    const fields = {
      agent_id,
      model: body.model ?? step?.facts.model,
      // On a plan a fast request is paid, and only its body tells that it is one.
      fast: body.speed === "fast",
      max_tokens: body.max_tokens,
      thinking_budget: body.thinking?.budget_tokens ?? 0,
      server_tools: serverTools(body),
      ...size,
    };
    const decideWith = async (more: Event) => {
      const event = await withSession($, step ? "ModSend" : "ModSideRequest", {
        ...fields,
        ...more,
      });
      return decide($, request, event, next.signal);
    };
    const isDecided =
      `${answer.decided_for}` === `${fields.max_tokens},${fields.thinking_budget}` &&
      size.new_tokens <= (answer.new_tokens ?? 0) &&
      !(fields.fast || fields.server_tools.length || mustNotChange);
    if (!isDecided) {
      if (step?.admitted.max_tokens) keptBack.add(request);
      answer = await decideWith({});
    }
    const keepBack = ({ refusal }: Answer) => {
      if (step && !refusal) step.askAgain = fields;
      return { deny: refusal ?? "brake has to decide again." };
    };
    if (answer.refusal || answer.ask_again) return keepBack(answer);

    const capped = changed(body, answer);
    let response = await next(capped ? { ...e, init: { ...e.init, body: capped } } : e);
    if (capped && response.value?.status === 400) {
      // The error's text cannot be read, so only the request as it was can tell if the cap is why.
      const whole = await decideWith({ can_cap: false });
      const fits = !whole.refusal && !whole.ask_again;
      if (fits) response = await next(e);
      if (fits ? response.value?.ok : !hasCapped) {
        mustNotChange = true;
        await ask($, await withSession($, "ModProgress", { agent_id, cap_was: "rejected" }));
        if (!fits) return keepBack(whole);
      }
    } else if (capped && response.value?.ok) {
      hasCapped = true;
      if (step) step.facts.cap_was = "accepted";
    }
    if (step && response.value?.ok) {
      Object.assign(step, { shape, sent });
      step.stream.began = Date.now();
      step.facts.request_id = response.value.headers["request-id"];
      step.facts.fast = fields.fast;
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
    const manual = e.trigger === "manual";
    const event = await withSession($, "ModCompaction", { agent_id, ahead, manual });
    // The person may have changed the model or the speed since the last request.
    const model = agent_id ? undefined : await $.session.model();
    await reportInterrupted($);
    const priced = { ...event, model, fast: (await $.settings.read()).fastMode === true };
    const { refusal, confirm } = await decide($, `compact ${agent_id}`, priced, next.signal);
    if (refusal && !manual) return { skip: refusal };
    if (confirm) {
      const options = { options: ["Cancel", "Compact"], header: "brake" };
      const chosen = await $.ui.ask(confirm, options).catch(() => {});
      if (chosen !== "Compact") return { skip: "brake: nothing was compacted." };
      await ask($, { ...event, confirmed: true });
    }
    compacting.add(agent_id);
    const stream = { ...newStream((await $.session.usage()).cost?.usd), began: Date.now() };
    const timer = whileOpen($, event, () => told(stream, Date.now()));
    const ended = { hook_event_name: "ModResponse", sent_ms: stream.began, aside: true };
    try {
      const result = await next(e).catch(async (error) => {
        const broken = { ...ended, unfinished: true };
        if (next.signal.aborted) keepForLater(event, broken, stream);
        else {
          const until = told(stream, Date.now(), (await $.session.usage()).cost?.usd);
          await report($, event, { ...broken, stream: until }).catch(() => {});
        }
        throw error;
      });
      if (!ahead && result.skip === undefined) answered.delete(`${event.session_id} ${agent_id}`);
      await report($, event, { ...ended, usage: "usage" in result ? result.usage : undefined });
      return result;
    } finally {
      timer.cancel();
      compacting.delete(agent_id);
    }
  }).catch(async ($, e, next) => {
    const refusal = await afterError($, `compact ${e.agentId ?? ""}`, next.error.message);
    return refusal && !next.called && e.trigger !== "manual" ? { skip: refusal } : next(e);
  });

  on("turn.complete", async ($, e, next) => {
    await reportInterrupted($);
    if (!idle)
      await report($, await withSession($, "ModTurnEnd", {}), { agent_id: e.agentId ?? "" });
    const result = await next(e);
    if (resume && !e.agentId) await compactAndResume($, resume);
    return result;
  }).catch((_, e, next) => {
    // Left set, it would compact after some later turn, unasked.
    if (!e.agentId) resume = undefined;
    return next(e);
  });

  registerQuestion(on);
};
