// Stands in for Claude Code around brake.ts, and for the process that answers it.
let loads = 0;

export const BODY = { model: "sonnet", messages: [{}], tools: [{}], max_tokens: 64000 };

/** `answer` gets each event. It throws to play a process that has died. */
export async function loadMod(answer = () => ({}), { guard = false } = {}) {
  const { register } = await import(`../../plugin/hooks/brake.ts?${++loads}`);
  const engine = Object.assign(new Engine(answer), { guard });
  register((name, ...rest) => {
    const entry = { handler: rest.at(-1) };
    const matcher = rest.length > 1 ? Object.values(rest[0]) : [];
    engine.handlers.set([name, ...matcher].join(" "), entry);
    return { catch: (recover) => Object.assign(entry, { recover }) };
  });
  await engine.fire("session.start", { isInteractive: true }, async () => ({}));
  return engine;
}

class Engine {
  handlers = new Map();
  events = [];
  /** The bodies that reached the API. */
  sent = [];
  /** The model of each step that went on. */
  stepped = [];
  logged = [];
  openPipes = 0;
  env = {};
  timers = new Set();
  alarms = new Set();
  /** Claude Code's own total. */
  usd = 0;
  /** The API's status for a body. */
  status = () => 200;
  interruption = new AbortController();

  constructor(answer) {
    this.answer = answer;
    const engine = this;
    const output = [];
    const reply = (line) => {
      const event = JSON.parse(line);
      this.events.push(event);
      const text = `${JSON.stringify({ id: event.id, ...this.answer(event) })}\n`;
      return { stream: "stdout", text };
    };
    this.$ = {
      plugin: { root: "/mod", name: "brake-mod" },
      clock: {
        after: (_, ring) => this.alarms.add(ring) && { cancel: () => this.alarms.delete(ring) },
        every: (_, tick) => this.timers.add(tick) && { cancel: () => this.timers.delete(tick) },
      },
      env: {
        get: async (name) => this.env[name],
        set: async (name, value) => Object.assign(this.env, { [name]: value }) && {},
      },
      settings: {
        read: async ({ source } = {}) =>
          this.guard || !source ? {} : this.fire(`settings.read ${source}`, {}, async () => ({})),
      },
      ui: {
        log: (text) => this.logged.push(text),
        status() {},
        invalidate() {},
      },
      session: {
        id: async () => "session",
        info: async () => ({ transcriptPath: "/t.jsonl", promptId: "prompt" }),
        model: async () => "sonnet",
        usage: async () => ({ cost: { usd: this.usd }, rateLimits: [], context: {} }),
        messages: async () => [],
      },
      process: {
        hookEnv: async () => ({ CLAUDE_PROJECT_DIR: "/project" }),
        open: async () => ({ token: ++this.openPipes }),
        close: async () => void this.openPipes--,
        send: async ({ text }) => void output.push(reply(text)),
        read: async () => output.shift(),
        async *spawn({ input }) {
          await engine.whileWaiting?.();
          yield reply(input);
        },
      },
    };
  }

  get names() {
    return this.events.map((event) => event.hook_event_name);
  }

  #next(work) {
    const next = (e) => {
      next.called = true;
      return work(e);
    };
    const origin = { plugin: "engine" };
    return Object.assign(next, { signal: this.interruption.signal, origin, called: false });
  }

  async fire(name, e, work) {
    const [{ handler, recover }, next] = [this.handlers.get(name), this.#next(work)];
    try {
      return await handler(this.$, e, next);
    } catch (error) {
      return recover(this.$, e, Object.assign(next, { error }));
    }
  }

  fetch(body = BODY) {
    const init = { body: JSON.stringify(body), headers: { authorization: "secret" } };
    return this.fire("http.fetch", { init }, async (e) => {
      this.sent.push(JSON.parse(e.init.body));
      const status = this.status(this.sent.at(-1));
      return { value: { ok: status === 200, status, headers: { "request-id": "req_1" } } };
    });
  }

  /** One request of the main agent, with a body for each attempt, or a function that gives chunks.
   * Returns the agent's answer. */
  async step(...bodies) {
    const result = { answer: "The model's answer.", usage: { output_tokens: 9 } };
    result.stopReason = "end_turn";
    const engine = this;
    async function* stream(isRepeat) {
      for (const each of isRepeat ? [] : bodies.length ? bodies : [BODY]) {
        if (typeof each === "function") yield* each(result);
        else await engine.fetch(each);
      }
      yield { kind: "text", index: 0, text: result.answer };
      return result;
    }
    let isRecovering = false;
    let streams = 0;
    const next = this.#next(({ model }) => {
      this.stepped.push(model);
      return Object.assign(stream(isRecovering && streams > 0), { result, number: streams++ });
    });
    const { handler, recover } = this.handlers.get("turn.step");
    const e = { model: "sonnet", turnId: "turn", index: 0 };
    try {
      return (await drain(handler(this.$, e, next))).answer;
    } catch (error) {
      isRecovering = true;
      return (await drain(recover(this.$, e, Object.assign(next, { error })))).answer;
    }
  }
}

async function drain(chunks) {
  for (;;) {
    const { done, value } = await chunks.next();
    if (done) return value;
  }
}
