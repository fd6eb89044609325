"""Seeded sizes, ids and text that look like a coding session's."""

import math
import random
import uuid

WORDS = (
    "account", "buffer", "client", "config", "cursor", "error", "handler", "index", "invoice",
    "limit", "order", "parse", "queue", "record", "request", "retry", "schema", "session",
    "status", "stream", "the", "to", "token", "total", "update", "usage", "value", "with",
)  # fmt: skip
CODE = (
    "def {0}_{1}(self, {2}: int, {3}: str | None = None) -> list[str]:",
    "    {0}_{1} = self.{2}.{3}(timeout=30, attempts=3, on_failure=report_{0})",
    '        raise ValueError(f"unknown {0} {1} in the {2} for this {3}")',
    "\tif err := {0}.{1}(ctx, {2}); err != nil {{ return nil, wrap(err, {3}) }}",
    "    # The {0} keeps its {1} until the next {2} has seen the whole {3}.",
    "src/{0}/{1}.ts:142:  export const {2} = await load({3}, options);",
    "    return [{0} for {0} in self.{1} if {0}.{2} is not None and {0}.{3}]",
    "",
)
ESCAPES = (
    "\x1b[32mPASS\x1b[0m tests\\{0}\\{1}.py::test_{2}_{3}\r",
    '{{"type":"assistant","message":{{"id":"msg_{0}","usage":{{"output_tokens":999}}}}}}',
)
NON_ASCII = (
    "├── {0} → {1} ✓ — größer, déjà vu, {2} … {3}",
    "// {0}: 请求已完成 / 予算を超えました / готово 🚀 {1}\u2028{2}",
)


class Dice(random.Random):
    """Seeded sizes, ids and text. Text is sliced from ready-made pools, for speed."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.plain = self._pool(CODE * 20 + ESCAPES)
        self.mixed = self._pool(CODE * 4 + ESCAPES + NON_ASCII * 2)

    def _pool(self, templates: tuple[str, ...]) -> str:
        lines = self.choices(templates, k=6000)
        return "\n".join(line.format(*self.choices(WORDS, k=4)) for line in lines)

    def size(self, median: int, spread: float = 1.0, most: int = 80_000) -> int:
        return min(most, 1 + int(self.lognormvariate(math.log(median), spread)))

    def text(self, median: int, spread: float = 1.0) -> str:
        pool = self.mixed if self.random() < 0.25 else self.plain
        length = self.size(median, spread)
        start = self.randrange(len(pool) - length)
        return pool[start : start + length]

    def hex(self, digits: int) -> str:
        return f"{self.getrandbits(4 * digits):0{digits}x}"

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.getrandbits(128), version=4))
