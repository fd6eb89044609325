"""The whole boundary to Rust. Money is in picodollars; times are Unix milliseconds."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import TracebackType
from typing import Any, final

VERSION: str
BUILT_IN_PRICES: str
"""The price table that ships with brake, as JSON."""

class LedgerError(Exception):
    """The ledger cannot be used now: busy, read-only, or the disk is full."""

class LedgerDamaged(LedgerError):
    """The file is not a sound ledger."""

class LedgerTooNew(LedgerError):
    """A newer brake wrote the ledger and does not let this one write to it."""

def parse_json(data: bytes) -> Any:
    """Parse one JSON value. A BOM is skipped; bad UTF-8 and lone surrogates become U+FFFD.

    Raises ValueError.
    """

def launcher() -> bytes:
    """The executable that a runtime has as `brake`: see rust/launcher/."""

def read_input(data: bytes | None = None) -> tuple[bytes, bool]:
    """Read a JSON object, by default from stdin, in bounded memory. Also says whether a member
    was left out.

    A member that is too long, deep or crowded becomes null. Raises ValueError past 1 GiB.
    """

def dump_json(value: object, *, indent: bool = False) -> bytes:
    """JSON of dicts, lists, tuples, strings, numbers, booleans and None."""

def digest(text: str) -> str:
    """Sixteen hex digits that stand for `text` for good. Not cryptographic."""

def sha256(data: bytes) -> str:
    """In hex."""

def http_request(
    url: str,
    headers: Sequence[tuple[str, str]],
    json: bytes | None,
    within_ms: int,
    *,
    direct: bool,
) -> tuple[int, dict[str, str], bytes]:
    """POST `json`, or GET. Returns the status, the headers by lower-case name, and the body.

    No redirect is followed; `direct` ignores proxy variables. Raises OSError if no whole reply
    came in time, PermissionError if a certificate or the proxy bars the way, and ValueError for a
    reply that is not HTTP or is over 4 MiB.
    """

@final
class Rates:
    """What one token of each kind costs."""

    model: str
    """The price table's key, or the id as written when the table lacks it."""
    estimated: bool
    overridden: bool
    contracted: bool
    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int

@final
class Prices:
    source: str
    as_of: str
    def __new__(
        cls,
        table: bytes | None = None,
        overrides: bytes | None = None,
        contract: bytes | None = None,
    ) -> Prices:
        """All are JSON: a table like BUILT_IN_PRICES, the config's `prices`, and `modelPricing`.

        Raises ValueError, naming the cause, if one is unusable.
        """
    def as_reported(self) -> Prices:
        """Without what Claude Code's own total leaves out: overrides, and Bedrock's premium."""
    def rates(
        self, model: str, at_ms: int, *, fast: bool = False, region: str = "", prompt: int = 0
    ) -> Rates:
        """`model` is any id or alias; `prompt` is the request's context in tokens."""

@final
class Usage:
    """Requests added up. A field that the query does not group by is "" or 0."""

    model: str
    """The price table's key, or the id as written when the table lacks it."""
    estimated: bool
    """The table lacks the model, so the cost is a guess. Say so wherever it shows."""
    overridden: bool
    """Priced by the config's `prices`."""
    contracted: bool
    """Priced by the managed `modelPricing`."""
    unfinished: int
    """Old requests with no final output count. Only usage by session and by period has all."""
    project: str
    """The folder that the session was launched in, at its place in the main worktree today."""
    session_id: str
    agent_id: str
    """Empty for the main agent."""
    branch: str
    start_ms: int
    first_ms: int
    last_ms: int
    requests: int
    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int
    web_searches: int
    cost: int
    cache_read_cost: int
    """The part of `cost` that paid for cache reads."""
    unseen_cost: int
    """The part of `cost` that is estimated, for requests whose tokens nobody reported."""
    side_cost: int
    """Beside `cost`: what Claude Code's own total has beyond the usage lines. A row may hold
    nothing else. `session_usage` has none."""

@final
class Request:
    at_ms: int
    agent_id: str
    model: str
    model_id: str
    """As it was written, which may name a region."""
    context: int
    """The tokens of the conversation. With an advisor, the counts add up several readings of it."""
    fast: bool
    region: str
    aside: bool
    """Outside the agent's conversation, as compaction is."""
    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int
    cost: int

@final
class Repriced:
    """A session's main agent, or all its subagents, priced as it was and as it might have been."""

    project: str
    session_id: str
    subagents: bool
    last_ms: int
    cache_write_5m: int
    cache_write_1h: int
    estimated: bool
    cost: int
    cost_5m: int
    """Had the cache lasted 5 minutes."""
    cost_1h: int
    cost_on_cheaper: int
    """Had subagents on a dearer model run on the cheaper one."""

@final
class Thread:
    """One agent's conversation, as far as the ledger has read it."""

    agent_id: str
    path: str
    requests: int
    latest: Request
    settled: bool
    """The latest request has its final output count."""
    wrote_1h: bool
    cache_ttl_ms: int
    """The lifetime of its latest cache write; 0 before any."""
    previous_ms: int
    """When the request before the latest was answered; 0 if there was none."""
    has_missed: bool
    """Its cache has missed before with no visible cause."""
    hour_cache: bool
    """Its next cache write is taken to last an hour."""
    estimates: int
    """How many of `requests` are estimated."""
    def called(self, tool_use_id: str) -> bool:
        """Whether this is among its latest tool calls."""

@final
class Session:
    id: str
    project: str
    root: str
    """The project root that its hooks ran under; "" if no hook has seen it."""
    transcript: str
    """The main transcript, which may be gone."""
    seen_ms: int
    """When a hook last saw it; 0 if none has."""
    ended: bool
    reported: int
    """The highest total that the status line gave for the session's own requests."""
    recorded: int
    """The total in the transcript's last `cost-state` line, parents included; 0 if none."""
    inherited: int
    """The part of Claude Code's totals that belongs to a fork's parent; -1 if not yet known."""
    branch: str
    """The git branch of its main agent's latest request; "" if it was on none."""
    title: str
    """The one that the user gave, else Claude Code's, else "". It may hold any character."""

@final
class Agent:
    """A subagent, as hooks have seen it."""

    id: str
    kind: str
    started_ms: int
    seen_ms: int
    state: str
    """`running`, `finished` or `stopped` (by brake)."""

@final
class Hold:
    session_id: str
    agent_id: str
    root: str
    checkpoint: str
    amount: int
    share: int
    """What it holds of `fanout`. Only a hold that 0.2 took has less than `amount`."""
    until_requests: int
    taken_ms: int
    expires_ms: int
    pid: int

@final
class Scan:
    files: int
    """How many files had to be opened."""
    bytes: int
    broken_lines: int
    complete: bool
    """False if the time ran out first; a later call goes on from there."""
    unreadable: list[str]
    """One message for each file that exists but could not be read."""

def total(
    paths: Sequence[str], prices: Prices, session_id: str | None = None
) -> tuple[list[Usage], Scan]:
    """Total transcript files, each with its subagents, or folders, with no ledger.

    Rows are by model, and by agent too when `session_id` is given.
    """

def breakdown(
    paths: Sequence[str],
    prices: Prices,
    kind: str,
    session_id: str | None,
    since_ms: int,
    until_ms: int | None,
) -> tuple[list[tuple[str, list[Usage], list[Usage], int]], Scan]:
    """Like `total`, in groups by `kind`: `skill` or `tool`.

    A group is its name ("" for the rest), its rows by model and, for a tool, the rows for carrying
    its results and their number.
    """

def subagent_files(transcript: str) -> list[tuple[str, str, int]]:
    """The agent that each subagent file is named after, its path, and when it was created."""

@final
class Ledger:
    """Every method may raise LedgerError, and lets other threads run meanwhile.

    Any thread may use a ledger, one at a time: a `with` block belongs to the ledger, not to the
    thread. Outside such a block it holds no lock that keeps a reader or a writer waiting.
    """

    def __new__(cls, path: str | None, wait_ms: int = 30_000) -> Ledger:
        """Open or create the ledger; None keeps it in memory. `wait_ms` bounds lock waits."""
    def is_stale(self) -> bool:
        """Whether to `close` this one, and only then open the ledger again. Cheap.

        True once its file or log was replaced, emptied or deleted, a newer brake migrated it, or
        a call failed; and for a snapshot and a closed ledger. Ask before each piece of work.
        """
    def give_up_after(self, ms: int) -> None:
        """Wait for no lock once this long has passed, until `finish` or the next such call."""
    def reading(self) -> AbstractContextManager[None, None]:
        """For a `with` block whose reads see one state, with no lock. A write ends it."""
    def transaction(self) -> Ledger:
        """Hold the write lock for a `with` block. Blocks may nest."""
    def __enter__(self) -> None: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None: ...
    def finish(self) -> None:
        """Shorten the write-ahead log, and drop the deadline and the caches.

        Call it after each piece of work, once that is answered.
        """
    def close(self) -> None:
        """Let go of the file, so that it can be moved. An empty ledger in memory is left."""
    def problems(self) -> list[str]:
        """What SQLite's integrity check finds."""
    def back_up(self, backup: str, fresh_ms: int, now_ms: int) -> bool:
        """Bring a second copy up to date, unless that was done since `fresh_ms`.

        False, with nothing done, if it has history that this ledger has lost.
        """
    @staticmethod
    def restore(backup: str, target: str) -> int:
        """Fill an empty file from a backup, and return the backup's time."""
    def salvage(self, damaged: str, backup: str) -> tuple[int | None, bool]:
        """Fill this new ledger with every row that the two files still have, in agreement.

        Returns the backup's time if there is one, and whether `damaged` had all its requests.
        """
    @staticmethod
    def snapshot(path: str) -> Ledger:
        """A copy in memory of a ledger that can only be read."""
    def prune(self, before_ms: int) -> None:
        """Forget deleted files, and the working state of idle sessions whose files are gone."""

    # Projects.
    def see_project(self, root: str, worktrees: Sequence[str]) -> None:
        """Note a project's folders. If its root was renamed, its history follows."""
    def move_project(self, former: str, root: str) -> None: ...
    def project_folders(self, root: str) -> list[str]:
        """Its former names and its worktrees, also those that are gone."""
    def launch_folders(self) -> list[tuple[str, str]]:
        """Where sessions were launched, each with the root that hooks ran under, or ""."""

    # Catching up with transcripts.
    def read_session(self, transcript: str, session_id: str, within_ms: int | None = None) -> Scan:
        """Read what a session's files have gained."""
    def read_paths(
        self,
        paths: Sequence[str],
        *,
        since_ms: int = 0,
        within_ms: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Scan:
        """Read what was gained by files, or by those under folders, modified since `since_ms`.

        `progress` is told the bytes done and the bytes to do.
        """
    def read_recent(
        self,
        folders: Sequence[str],
        since_ms: int,
        now_ms: int,
        within_ms: int,
        *,
        whole: bool = False,
    ) -> Scan:
        """Like `read_paths` on Claude Code's `projects` folders, but cheap enough for every call.

        It looks at new files and those that changed lately. Every minute it starts a round over
        all the others, which takes several calls in a long history, unless `whole`.
        """

    def observe_request(
        self,
        session_id: str,
        agent_id: str,
        *,
        directory: str,
        at_ms: int,
        model: str,
        input: int = 0,
        output: int = 0,
        cache_read: int = 0,
        cache_write: int = 0,
        cache_write_1h: int | None = None,
        sent_ms: int | None = None,
        fast: bool = False,
        aside: bool = False,
        estimated: bool = False,
        request_id: str = "",
        tool_use_id: str = "",
    ) -> None:
        """Count a request that ended at `at_ms`, until a transcript's record of it replaces it.

        `directory` is where the session was launched. `cache_write_1h` is a part of `cache_write`;
        None goes by `Thread.hour_cache`. The record is known by `request_id`, else by its counts;
        for an estimate by `tool_use_id` or its time. A repeated id, or no tokens, adds nothing.
        An estimate that is `aside` ends when Claude Code's own total is known, unless it has a
        `tool_use_id`: then it is for what that total leaves out, and stays beside it for good.
        It is on the branch that the `BRANCH` note gives, else on `Session.branch`.
        """

    # Spend.
    def session_usage(self, session_id: str, prices: Prices) -> list[Usage]:
        """A session's own requests, by agent and model. Reads rolled-up totals."""
    def session_spend(self, session_id: str, prices: Prices) -> dict[str, int]:
        """The cost of `session_usage` by agent."""
    def side_spend(self, session_id: str, prices: Prices) -> int | None:
        """What Claude Code's own total has beyond the session's requests; None if it gave none."""
    def claim_reported(self, session_id: str, total: int, now_ms: int) -> None:
        """Take `total`, at the built-in prices, for that total. With 0 there is no side spend."""
    def agent_threads(self, session_id: str, also: str = "") -> dict[str, tuple[str, str]]:
        """For `also` and each agent that hooks have seen, its thread and the attribution.

        It lists the session's files.
        """
    def inherited_spend(self, session_id: str, prices: Prices) -> tuple[int, list[str]]:
        """What the requests that a fork copied had cost, and the sessions they came from."""
    def usage_since(
        self,
        since_ms: int,
        prices: Prices,
        roots: Sequence[str] | None = None,
        now_ms: int | None = None,
    ) -> list[Usage]:
        """By model, on the whole machine or in projects at or under `roots`. Rolled up."""
    def branch_usage(self, branch: str, prices: Prices, roots: Sequence[str]) -> list[Usage]:
        """By model: what was spent on a branch in projects at or under `roots`. Rolled up."""
    def usage_by_period(
        self, prices: Prices, since_ms: int = 0, until_ms: int | None = None
    ) -> list[Usage]:
        """By quarter hour (`start_ms`), project and model, oldest first. Rolled up."""
    def usage_by_session(
        self,
        prices: Prices,
        since_ms: int = 0,
        until_ms: int | None = None,
        *,
        session_id: str | None = None,
        by_branch: bool = False,
    ) -> list[Usage]:
        """By session, agent, project and model. A request in several sessions counts in one.

        With `session_id`, it counts if that session paid for it.
        """
    def usage_by_cause(
        self,
        prices: Prices,
        since_ms: int,
        until_ms: int | None,
        *,
        session_id: str | None,
        among: tuple[set[str], set[str]] | None,
        apart: set[str],
    ) -> list[tuple[str, list[Usage]]]:
        """Each cause with its rows: by model, and by session for the sessions that are `apart`.

        It covers what `session_id` paid for, else the projects and sessions `among`, else all.
        """
    def repriced(
        self, prices: Prices, since_ms: int, until_ms: int | None, cheaper: str
    ) -> list[Repriced]:
        """Replay the requests under each cache lifetime, and subagents on the model `cheaper`."""
    def requests(self, session_id: str, prices: Prices, last: int | None = None) -> list[Request]:
        """A session's own requests, all or the `last` few, oldest first."""
    def thread(self, session_id: str, agent_id: str, prices: Prices) -> Thread | None: ...
    def thread_files(self, session_id: str) -> dict[str, str]:
        """The transcript of each agent that has made a request."""
    def survey(self, paths: Sequence[str]) -> Scan:
        """The transcripts among or under `paths`, as far as they have been read."""
    def broken_lines(self, session_id: str) -> int: ...

    # What hooks have seen.
    def session(self, session_id: str) -> Session | None: ...
    def sessions(self, seen_since_ms: int = 0) -> list[Session]:
        """Most lately seen first."""
    def see_session(
        self, session_id: str, transcript: str, root: str, now_ms: int, *, ended: bool = False
    ) -> None: ...
    def report_total(self, session_id: str, own: int, inherited: int) -> None:
        """Set `Session.inherited`, take it out of `Session.reported`, and raise that to `own`."""
    def agent(self, session_id: str, agent_id: str) -> Agent | None: ...
    def agents(self, session_id: str, state: str | None = None) -> list[Agent]:
        """Oldest first."""
    def see_agent(
        self, session_id: str, agent_id: str, kind: str, state: str, now_ms: int
    ) -> None: ...
    def agent_kinds(self, session_id: str) -> dict[str, str]:
        """The type of each subagent whose files gave one, also once they are gone."""
    def count_attempt(self, session_id: str, tool_use_id: str, tool: str) -> None:
        """Count a tool call once, however many hooks see it."""
    def attempts(self, session_id: str) -> dict[str, int]: ...

    # Holds.
    def holds(self, now_ms: int) -> list[Hold]:
        """Those on the machine whose request has not been read yet and whose time is not up."""
    def take_hold(
        self,
        session_id: str,
        agent_id: str,
        *,
        checkpoint: str,
        amount: int,
        share: int,
        until_requests: int,
        taken_ms: int,
        expires_ms: int,
        pid: int,
    ) -> None:
        """Replace the agent's hold. It ends once its thread has `until_requests` requests."""
    def release_holds(self, session_id: str, agent_id: str | None = None) -> None: ...

    # Small JSON values that features keep for a session, or under "" for the machine.
    def note(self, session_id: str, key: str) -> Any:
        """None if there is none."""
    def notes(self, session_id: str, prefix: str = "") -> dict[str, Any]: ...
    def set_note(self, session_id: str, key: str, value: object) -> None:
        """None deletes it."""
    def once(self, session_id: str, key: str) -> bool:
        """Set the note, and return whether it was not set before."""

# Editing JSON text in place. Each raises ValueError, with line and column, for text that is not
# strict JSON after an optional BOM. All but `json_get` raise LookupError for a missing path.
def json_get(text: str, path: Sequence[str | int]) -> str | None:
    """The value at `path` as it is written, or None."""

def json_set(text: str, path: Sequence[str | int], value: str) -> str:
    """Replace a value, or add a key or the index after the last at the end of its container.

    Line feeds and tabs in `value` become the text's own line breaks and indentation.
    """

def json_replace(text: str, path: Sequence[str | int], value: str) -> str:
    """Replace a value with `value` exactly as it is written."""

def json_remove(text: str, path: Sequence[str | int]) -> str:
    """Undoes an addition to the byte, except that an emptied container holds no white space."""
