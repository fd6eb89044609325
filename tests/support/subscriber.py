"""A subscriber's sessions under the mod, and the server that meters their plan."""

from datetime import UTC, datetime

from brake.base.clock import DAY, HOUR, SECOND
from support.transcripts import MODEL

BODY = {"max_tokens": 64_000, "input_tokens": 20_000}


class Account:
    """A dollar takes `rate` points of the 5-hour window, and a tenth of that of the week."""

    def __init__(self, claude, percent=10, week=30, rate=1):
        self.claude, self.clock = claude, claude.clock
        self.percent, self.week, self.rate = percent, week, rate
        self.resets_ms, self.week_resets_ms = (self.clock.now_ms() + n for n in (4 * HOUR, 4 * DAY))

    def session(self, **options):
        return Session(self, **options)

    def use(self, points):
        self.percent, self.week = self.percent + points, self.week + points / 10

    def reading(self):
        windows = [
            ("five_hour", self.percent, self.resets_ms),
            ("seven_day", self.week, self.week_resets_ms),
        ]
        return [
            {
                "kind": kind,
                "percentUsed": int(round(used, 6)),
                "resetsAt": datetime.fromtimestamp(resets_ms // 1000, UTC).isoformat(),
            }
            for kind, used, resets_ms in windows
        ]


class Session:
    def __init__(self, account, *, sees_headers=True, model=MODEL, attended=False):
        self.account, self.sees_headers, self.model = account, sees_headers, model
        self.main = account.claude.machine.transcript()
        self.id = self.main.session_id
        self.mod = account.claude.load_mod(self.main, attended=attended, can_cap=sees_headers)

    def prompt(self, env=None):
        return self.account.claude.hook("UserPromptSubmit", self.main, env)

    def ask(self, agent="", **body):
        """What the mod is told of the next request, once its body is known if it can be."""
        fields = {"model": self.model, "agent_id": agent}
        answer = self.mod.ask("ModRequest", self.main, **fields)
        if self.sees_headers and not answer.keys() & {"refusal", "wait"}:
            said, fields = answer["say"], fields | BODY | body
            answer = self.mod.ask("ModSend", self.main, **fields)
            if answer.get("ask_again"):
                answer = self.mod.ask("ModRequest", self.main, **fields)
            answer["say"] = said + answer["say"]
        return answer

    def send(self, usd, agent="", *, covered=True, **fields):
        """The server meters a request that would cost `usd` on the default model.

        Returns a function that reports its end.
        """
        account = self.account
        account.clock.sleep(SECOND)
        account.use(usd * account.rate * covered)
        response = {
            "model": self.model,
            "agent_id": agent,
            "sent_ms": account.clock.now_ms(),
            "usage": {"output_tokens": round(usd * 100_000)},
            "rateLimits": account.reading(),
            **({"model_windows": []} if self.sees_headers else {}),
        }

        def end():
            account.clock.sleep(SECOND)
            self.mod.ask("ModResponse", self.main, **response | fields)

        return end

    def spend(self, usd, times=1, agent="", **fields):
        for _ in range(times):
            self.send(usd, agent, **fields)()
