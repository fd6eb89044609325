//! What the prompt cache did to the bill: spend by cause, and its replay under each lifetime.

use std::collections::HashSet;

use rusqlite::Row;
use rustc_hash::FxHashMap;

use super::requests::{REQUEST, REQUEST_COLUMNS, request_from};
use super::rollup::DAY_MS;
use super::{Ledger, Result};
use crate::pricing::{Group, Money, Prices, Rates, Summary, Usage};
use crate::transcript::request::Request;
use crate::usage::{Name, Sum, Tariff, Tokens};

const FIVE_MINUTES_MS: i64 = 300_000;
const ONE_HOUR_MS: i64 = 3_600_000;

#[derive(Clone, Copy)]
enum Cause {
    Reads,
    Pause,
    OtherMiss,
    NewInput,
    Output,
    First,
}

/// In the order of `Cause`.
const CAUSES: [&str; 6] = ["reads", "pause", "other_miss", "new_input", "output", "first"];

/// Whose requests a query covers.
pub enum Spenders {
    Everyone,
    /// The sessions of these projects, and these others.
    Among {
        projects: HashSet<String>,
        sessions: HashSet<String>,
    },
    /// What one session paid for, wherever its home is.
    Session(String),
}

/// A session's main agent, or all its subagents, priced as it was and as it might have been.
#[derive(Default)]
pub struct Repriced {
    pub project: Name,
    pub session: Name,
    pub subagents: bool,
    pub last_ms: i64,
    pub tokens: Tokens,
    pub estimated: bool,
    pub cost: Money,
    pub cost_5m: Money,
    pub cost_1h: Money,
    pub cost_on_cheaper: Money,
}

/// An agent's latest request, as far as the cache is concerned.
struct Cached {
    at_ms: i64,
    model: Name,
    context: i64,
    /// The part of `context` that was read from the cache or written to it.
    cached: i64,
    lifetime_ms: i64,
}

impl Cached {
    fn after(before: Option<&Self>, request: &Request) -> Self {
        let tokens = request.charge.tokens;
        let lifetime_ms = match (tokens.cache_write_5m, tokens.cache_write_1h) {
            (0, 0) => before.map_or(FIVE_MINUTES_MS, |before| before.lifetime_ms),
            (0, _) => ONE_HOUR_MS,
            _ => FIVE_MINUTES_MS,
        };
        let model = request.charge.tariff.model.clone();
        let context = request.context();
        let cached = context.min(tokens.cache_read + tokens.cache_write());
        Self { at_ms: request.at_ms, model, context, cached, lifetime_ms }
    }

    /// The tokens that the next request sent again and did not find cached.
    fn missed(&self, next: &Tokens) -> i64 {
        // With caching off, all of the last prompt is sent again.
        let sent = if self.cached == 0 { self.context } else { self.cached };
        (sent.min(next.prompt()) - next.cache_read).max(0)
    }

    /// How long the cache lay idle, unless a new model or a compaction made it useless anyway.
    fn idle_ms(&self, next: &Request) -> Option<i64> {
        let goes_on =
            next.charge.tariff.model == self.model && (1..=next.context()).contains(&self.cached);
        goes_on.then_some(next.at_ms - self.at_ms)
    }
}

impl Ledger {
    /// By model, and by session for the sessions that are `apart`. Every token has one cause.
    pub fn usage_by_cause(
        &self,
        prices: &Prices,
        span: [i64; 2],
        spenders: &Spenders,
        apart: &HashSet<String>,
    ) -> Result<Vec<(&'static str, Vec<Usage>)>> {
        let mut summaries = CAUSES.map(|_| Summary::new(prices));
        let (mut group, nobody) = (Group::default(), Name::default());
        self.follow_threads(span, spenders, |_, request, before| {
            let session = &request.home.session;
            group.session.clone_from(if apart.contains(&**session) { session } else { &nobody });
            for (charge, sum) in request.sums() {
                let mut add = |cause: Cause, tokens: Tokens, requests: i64| {
                    if requests != 0 || tokens != Tokens::default() {
                        let unfinished = requests * sum.unfinished;
                        let part = Sum { requests, unfinished, tokens, ..sum };
                        summaries[cause as usize].add(&group, &charge.tariff, &part);
                    }
                };
                let Tokens { cache_read, output, .. } = sum.tokens;
                add(Cause::Reads, Tokens { cache_read, ..Tokens::default() }, 0);
                add(Cause::Output, Tokens { output, ..Tokens::default() }, 0);
                let mut fresh = Tokens { cache_read: 0, output: 0, ..sum.tokens };
                match before {
                    // An advisor's iteration is no part of the agent's cached conversation.
                    _ if sum.requests == 0 => add(Cause::NewInput, fresh, 0),
                    None => add(Cause::First, fresh, 1),
                    Some(before) => {
                        let missed = before.missed(&sum.tokens);
                        let expired = before.idle_ms(request) >= Some(before.lifetime_ms);
                        let cause = if expired { Cause::Pause } else { Cause::OtherMiss };
                        add(cause, take(&mut fresh, missed), i64::from(missed > 0));
                        add(Cause::NewInput, fresh, i64::from(missed == 0));
                    }
                }
            }
        })?;
        Ok(CAUSES.into_iter().zip(summaries.map(Summary::rows)).collect())
    }

    /// `cheaper` is the model that subagents might have run on.
    pub fn repriced(
        &self,
        prices: &Prices,
        span: [i64; 2],
        cheaper: &str,
    ) -> Result<Vec<Repriced>> {
        let mut known: FxHashMap<(Tariff, i64), Rates> = FxHashMap::default();
        let mut rates = |tariff: Tariff, at_ms: i64| {
            let entry = known.entry((tariff, at_ms.div_euclid(DAY_MS)));
            entry.or_insert_with_key(|(tariff, _)| prices.rates(tariff, at_ms)).clone()
        };
        let mut rows: FxHashMap<(Name, bool), Repriced> = FxHashMap::default();
        let cheaper = Name::from(cheaper);
        self.follow_threads(span, &Spenders::Everyone, |project, request, before| {
            let (tariff, tokens) = (&request.charge.tariff, &request.charge.tokens);
            let (session, subagents) = (&request.home.session, !request.home.agent.is_empty());
            let row = rows.entry((session.clone(), subagents)).or_insert_with(|| Repriced {
                project: project.clone(),
                session: session.clone(),
                subagents,
                ..Repriced::default()
            });
            let own = rates(tariff.clone(), request.at_ms);
            let cost = own.cost(tokens);
            let [short, long] = under_each_lifetime(request, before);
            row.last_ms = request.at_ms;
            row.tokens.add(tokens, 1);
            row.estimated |= own.estimated || request.is_estimate();
            row.cost += cost;
            row.cost_5m += own.cost(&short);
            row.cost_1h += own.cost(&long);
            row.cost_on_cheaper += if subagents && !own.estimated {
                let other = Tariff { model: cheaper.clone(), fast: false, ..tariff.clone() };
                cost.min(rates(other, request.at_ms).cost(tokens))
            } else {
                cost
            };
        })?;
        Ok(rows.into_values().collect())
    }

    /// Visit each request of the span with its project and what its agent had cached before it.
    fn follow_threads(
        &self,
        [since_ms, until_ms]: [i64; 2],
        spenders: &Spenders,
        mut visit: impl FnMut(&Name, &Request, Option<&Cached>),
    ) -> Result<()> {
        let (mut session, mut threads) = (Name::default(), FxHashMap::<Name, Cached>::default());
        let mut follow = |project: &Name, request: Request| {
            if request.home.session != session {
                session = request.home.session.clone();
                threads.clear();
            }
            let before = threads.get(&request.home.agent);
            if (since_ms..until_ms).contains(&request.at_ms) {
                visit(project, &request, before);
            }
            if !request.aside {
                let cached = Cached::after(before, &request);
                threads.insert(request.home.agent, cached);
            }
        };
        let nowhere = Name::default();
        if let Spenders::Session(session) = spenders {
            self.requests(session, None)?.into_iter().for_each(|each| follow(&nowhere, each));
            return Ok(());
        }
        // Whole sessions are read, since the request before the span decides about its first.
        let active = "s.id IN (SELECT session FROM requests WHERE at_ms >= ?)";
        let sql = format!(
            "SELECT {REQUEST}, s.project FROM sessions s CROSS JOIN requests r ON r.session = s.id
            WHERE {} ORDER BY s.id, r.at_ms, r.id",
            if since_ms > 0 { active } else { "? <= 0" }
        );
        self.read(|| {
            let names = self.project_names()?;
            let read = |row: &Row| {
                let project = names.get(&row.get(REQUEST_COLUMNS)?).unwrap_or(&nowhere);
                let is_wanted = match spenders {
                    Spenders::Among { projects, sessions } => {
                        projects.contains(&**project)
                            || sessions.contains(row.get_ref(1)?.as_str()?)
                    }
                    _ => true,
                };
                if is_wanted {
                    follow(project, request_from(row)?);
                }
                Ok(())
            };
            self.all(&sql, [since_ms], read).map(drop)
        })
    }
}

/// Take so many tokens out of `fresh`, cache writes first.
fn take(fresh: &mut Tokens, mut count: i64) -> Tokens {
    let mut from = |tokens: &mut i64| {
        let taken = count.min(*tokens);
        (count, *tokens) = (count - taken, *tokens - taken);
        taken
    };
    Tokens {
        cache_write_1h: from(&mut fresh.cache_write_1h),
        cache_write_5m: from(&mut fresh.cache_write_5m),
        input: from(&mut fresh.input),
        ..Tokens::default()
    }
}

/// A request's tokens had the cache lasted 5 minutes, and had it lasted an hour. Only a pause
/// between the two lifetimes changes what is read.
fn under_each_lifetime(request: &Request, before: Option<&Cached>) -> [Tokens; 2] {
    let tokens = request.charge.tokens;
    let (read, written) = (tokens.cache_read, tokens.cache_write());
    let paused = before.filter(|before| {
        before.idle_ms(request).is_some_and(|ms| (FIVE_MINUTES_MS..ONE_HOUR_MS).contains(&ms))
    });
    let (lost, kept) = match paused {
        Some(before) if before.lifetime_ms == ONE_HOUR_MS => (read, 0),
        Some(before) => (0, before.missed(&tokens).min(written)),
        None => (0, 0),
    };
    let unwritten = Tokens { cache_write_5m: 0, cache_write_1h: 0, ..tokens };
    [
        Tokens { cache_read: read - lost, cache_write_5m: written + lost, ..unwritten },
        Tokens { cache_read: read + kept, cache_write_1h: written - kept, ..unwritten },
    ]
}
