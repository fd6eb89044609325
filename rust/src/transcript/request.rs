//! One billed request, however many lines and files repeat it.

use jiff::Timestamp;

use crate::usage::{Charge, Name, Sum};

/// No answer takes longer, so a final count that has not come by then never will.
const LONGEST_ANSWER_MS: i64 = 3_600_000;

/// A session that a request appears in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub session: Name,
    /// Empty for the main agent.
    pub agent: Name,
    /// The session that paid, when this one only inherited the request; else empty.
    pub parent: Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub at_ms: i64,
    pub charge: Charge,
    /// Advisor and compaction iterations and declined attempts, which have their own tariffs.
    pub extras: Box<[Charge]>,
    /// The prompt of its last iteration, where `charge` adds up several; else 0.
    pub last_prompt: i64,
    /// Outside the agent's conversation.
    pub aside: bool,
    /// The output count is final, and no placeholder.
    pub settled: bool,
    /// Empty outside a branch, and where it is not known.
    pub branch: Name,
    /// The one session that it counts in when sessions are added up.
    pub home: Place,
    pub copies: Vec<Place>,
}

impl Request {
    /// Take in a later record of the same request. Records are never added up.
    pub fn merge(&mut self, later: Self) {
        self.at_ms = self.at_ms.min(later.at_ms);
        self.settled |= later.settled;
        if self.branch.is_empty() {
            self.branch = later.branch;
        }
        if later.charge.tokens.output >= self.charge.tokens.output {
            (self.charge, self.extras) = (later.charge, later.extras);
            self.last_prompt = later.last_prompt;
        }
        for place in std::iter::once(later.home).chain(later.copies) {
            self.place(place);
        }
        let paid = self.copies.iter_mut().find(|place| place.parent.is_empty());
        if let Some(paid) = paid.filter(|_| !self.home.parent.is_empty()) {
            std::mem::swap(&mut self.home, paid);
        }
    }

    fn place(&mut self, place: Place) {
        let mut known = std::iter::once(&mut self.home).chain(&mut self.copies);
        let Some(known) = known.find(|known| known.session == place.session) else {
            return self.copies.push(place);
        };
        // Side questions and forked agents replay the main agent's requests in their own files.
        if place.agent.is_empty() {
            known.agent = place.agent;
        }
        if known.parent.is_empty() {
            known.parent = place.parent;
        }
    }

    pub fn is_estimate(&self) -> bool {
        self.charge.tariff.is_estimate()
    }

    /// The size of the conversation, which the next request sends again.
    pub fn context(&self) -> i64 {
        if self.last_prompt > 0 { self.last_prompt } else { self.charge.tokens.prompt() }
    }

    pub fn is_unfinished(&self) -> bool {
        !self.settled && self.at_ms < Timestamp::now().as_millisecond() - LONGEST_ANSWER_MS
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        std::iter::once(&self.home).chain(&self.copies)
    }

    /// Its charges; only the first counts as a request.
    pub fn sums(&self) -> impl Iterator<Item = (&Charge, Sum)> {
        std::iter::once(&self.charge).chain(&self.extras).enumerate().map(|(index, charge)| {
            let (first_ms, last_ms) = (self.at_ms, self.at_ms);
            let requests = i64::from(index == 0);
            let unfinished = requests * i64::from(self.is_unfinished());
            (charge, Sum { requests, unfinished, tokens: charge.tokens, first_ms, last_ms })
        })
    }
}
