//! Spend by skill or tool, which only transcripts tell. Requests are told apart as in a plain total,
//! and every token goes to one group, so the groups add up to it.

mod carrying;
mod outline;
mod steps;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::files::Found;
use super::request::Request;
use super::scan::Report;
use super::tally::Tally;
use crate::pricing::{Group, Prices, Summary, Usage};
use crate::usage::{Name, Sum, Tokens};
use carrying::Context;
use steps::Step;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Skill,
    Tool,
}

/// Which requests count.
pub struct Scope<'a> {
    pub session: Option<&'a str>,
    pub time_ms: Range<i64>,
}

/// What one group cost. The nameless group has what belongs to no other.
pub struct Share {
    pub name: Name,
    pub rows: Vec<Usage>,
    /// For a tool: what later requests paid for its results, and how many results there were.
    pub carried: Vec<Usage>,
    pub results: i64,
}

pub fn breakdown(
    paths: &[PathBuf],
    prices: &Prices,
    by: By,
    scope: &Scope,
) -> (Vec<Share>, Report) {
    let mut found = Found::default();
    paths.iter().for_each(|path| found.path(path));
    found.sort();
    let (files, unreadable) = (found.files.len(), found.unreadable);
    let mut report = Report { files, complete: true, unreadable, ..Report::default() };
    let mut tally = Tally::default();
    let mut threads = Vec::new();
    for (source, metadata) in &found.files {
        threads.extend(steps::read(source, metadata, &mut tally, &mut report));
    }
    // A subagent's own file knows more of a request than a main transcript's note of it.
    threads.sort_by_key(|thread| !thread.is_conversation);
    let mut books = Books { prices, accounts: BTreeMap::new() };
    let mut billed = FxHashSet::default();
    for thread in &threads {
        let (mut context, mut seen) = (Context::default(), FxHashSet::default());
        for step in &thread.steps {
            let (slot, skill) = match step {
                Step::Request(slot, skill) => (tally.find(*slot), skill),
                Step::Result(tool, size) => {
                    context.receive(tool, *size);
                    continue;
                }
                Step::Compaction => {
                    context = Context::default();
                    continue;
                }
            };
            let Some(request) = tally.request(slot).filter(|_| seen.insert(slot)) else {
                continue;
            };
            if by == By::Tool && thread.is_conversation {
                context.send(&request.charge.tokens);
            }
            if scope.holds(request) && billed.insert(slot) {
                books.bill(request, if by == By::Skill { skill } else { "" }, &context);
            }
        }
    }
    (books.close(), report)
}

impl Scope<'_> {
    fn holds(&self, request: &Request) -> bool {
        let paid = |id| request.places().any(|at| &*at.session == id && at.parent.is_empty());
        self.session.is_none_or(paid) && self.time_ms.contains(&request.at_ms)
    }
}

struct Account<'a> {
    own: Summary<'a>,
    carried: Summary<'a>,
    results: i64,
}

struct Books<'a> {
    prices: &'a Prices,
    accounts: BTreeMap<Name, Account<'a>>,
}

impl<'a> Books<'a> {
    /// Tools pay for their results in `context`, and `name` for the rest.
    fn bill(&mut self, request: &Request, name: &str, context: &Context) {
        let (group, tariff) = (Group::default(), &request.charge.tariff);
        let (first_ms, last_ms) = (request.at_ms, request.at_ms);
        let sum = |tokens| Sum { tokens, first_ms, last_ms, ..Sum::default() };
        let mut rest = request.charge.tokens;
        for (tool, tokens) in context.new_results() {
            let account = self.account(tool);
            account.own.add(&group, tariff, &sum(carrying::take_new(&mut rest, tokens)));
            account.results += 1;
        }
        for (tool, tokens) in context.old_results() {
            let taken = carrying::take_old(&mut rest, tokens);
            if taken != Tokens::default() {
                self.account(tool).carried.add(&group, tariff, &sum(taken));
            }
        }
        let own = &mut self.account(name).own;
        own.add(&group, tariff, &Sum { requests: 1, ..sum(rest) });
        request.sums().skip(1).for_each(|(extra, sum)| own.add(&group, &extra.tariff, &sum));
    }

    fn account(&mut self, name: &str) -> &mut Account<'a> {
        if !self.accounts.contains_key(name) {
            let (own, carried) = (Summary::new(self.prices), Summary::new(self.prices));
            self.accounts.insert(name.into(), Account { own, carried, results: 0 });
        }
        self.accounts.get_mut(name).expect("inserted above")
    }

    fn close(self) -> Vec<Share> {
        let share = |(name, Account { own, carried, results })| Share {
            name,
            rows: own.rows(),
            carried: carried.rows(),
            results,
        };
        self.accounts.into_iter().map(share).collect()
    }
}
