//! One billed request, however many lines and files repeat it.

use crate::usage::{Charge, Name, Sum};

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
    /// Advisor and compaction iterations, which have their own tariffs.
    pub extras: Box<[Charge]>,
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

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        std::iter::once(&self.home).chain(&self.copies)
    }

    /// Its charges; only the first counts as a request.
    pub fn sums(&self) -> impl Iterator<Item = (&Charge, Sum)> {
        std::iter::once(&self.charge).chain(&self.extras).enumerate().map(|(index, charge)| {
            let (first_ms, last_ms) = (self.at_ms, self.at_ms);
            (
                charge,
                Sum { requests: i64::from(index == 0), tokens: charge.tokens, first_ms, last_ms },
            )
        })
    }
}
