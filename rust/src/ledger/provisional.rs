//! Requests known from elsewhere than a transcript, measured or estimated. Each counts like any
//! other until a transcript's record of it takes its place.

use rusqlite::{Row, params};
use rustc_hash::FxHashSet;

use super::intake::{Directory, Origin};
use super::requests::{REQUEST, request_from};
use super::rollup::Rollup;
use super::{Ledger, Result};
use crate::transcript::attribution::is_named_after;
use crate::transcript::files::folder_name;
use crate::transcript::request::{Place, Request};
use crate::transcript::{Key, request_key, tool_key};
use crate::usage::{Charge, ESTIMATE, Tariff, Tokens, band};

const LONGEST_REQUEST_MS: i64 = 3_600_000;
/// How far outside a request's own span its record may be stamped.
const STAMP_SLACK_MS: i64 = 5_000;

pub struct Observed<'a> {
    pub session: &'a str,
    pub agent: &'a str,
    /// Where the session was launched.
    pub directory: &'a str,
    pub sent_ms: Option<i64>,
    pub at_ms: i64,
    pub model: &'a str,
    pub fast: bool,
    /// With the whole cache write as a five-minute one.
    pub tokens: Tokens,
    pub cache_write_1h: Option<i64>,
    pub aside: bool,
    pub estimated: bool,
    pub request_id: &'a str,
    pub tool_use_id: &'a str,
}

impl Observed<'_> {
    fn key(&self) -> Option<Key> {
        let (id, key): (_, fn(&[u8]) -> Key) = match self.estimated {
            true => (self.tool_use_id, tool_key),
            false => (self.request_id, request_key),
        };
        (!id.is_empty()).then(|| key(id.as_bytes()))
    }

    /// An estimated response has only its time to be known by, so that gets no slack.
    fn span(&self) -> (i64, i64) {
        let slack = if self.estimated && !self.aside { 0 } else { STAMP_SLACK_MS };
        (self.sent_ms.unwrap_or(self.at_ms - LONGEST_REQUEST_MS) - slack, self.at_ms + slack)
    }
}

/// A provisional request, its key, and a transcript's request from its session and span.
type Candidate = (i64, Option<Key>, i64);

const CANDIDATES: &str = "p.session = r.session AND r.at_ms BETWEEN p.from_ms AND p.until_ms
    AND p.until_ms >= r.at_ms AND r.aside = p.aside AND r.parent = ''
    AND r.id NOT IN (SELECT request FROM provisional) AND r.id NOT IN confirmed";

impl Ledger {
    pub fn observe(&self, observed: &Observed) -> Result<()> {
        if observed.tokens == Tokens::default() {
            return Ok(());
        }
        self.write(|| {
            let origin = Origin {
                folder: folder_name(observed.directory).into(),
                directory: observed.directory.into(),
                transcript: None,
            };
            let ids = self.locate_session(observed.session, &origin)?;
            let session = ids.session;
            self.replace_provisional()?;
            if self.is_repeat(session, observed)? {
                return Ok(());
            }
            let request = self.request_for(session, observed)?;
            let (id, (from_ms, until_ms)) = (self.newest_request()? + 1, observed.span());
            self.run(
                "INSERT INTO provisional VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![
                    id,
                    session,
                    request.home.agent,
                    request.aside,
                    from_ms,
                    until_ms,
                    observed.key()
                ],
            )?;
            self.exchange(id, None, Some(request))?;
            let sql = format!(
                "SELECT p.request, p.key, r.id FROM provisional p CROSS JOIN requests r
                WHERE p.request = ? AND {CANDIDATES} ORDER BY r.at_ms DESC"
            );
            self.pair_off(self.all(&sql, [id], candidate_from)?)?;
            self.settle_side_spend(ids)
        })
    }

    /// Goes by request ids and not by batch, since an older brake takes in records without it.
    pub(super) fn replace_provisional(&self) -> Result<()> {
        if self.one("SELECT 1 FROM provisional", [], |_| Ok(()))?.is_none() {
            return Ok(());
        }
        let sql = format!(
            "SELECT p.request, p.key, r.id FROM requests r CROSS JOIN provisional p
            WHERE r.id > (SELECT last_request FROM compared) AND {CANDIDATES}
            ORDER BY r.id, p.request"
        );
        self.pair_off(self.all(&sql, [], candidate_from)?)
    }

    /// Drop the estimates for responses whose tool calls a transcript has now shown.
    pub(super) fn drop_estimates(&self, session: i64, tools: &[Key]) -> Result<()> {
        let sql = "SELECT request, key FROM provisional WHERE session = ? AND key IS NOT NULL
            ORDER BY until_ms DESC LIMIT 256";
        for (id, key) in self.all(sql, [session], |row| <(i64, Key)>::try_from(row))? {
            if tools.contains(&key) {
                self.withdraw(id)?;
            }
        }
        Ok(())
    }

    /// Drop the estimates for side requests, now that their true total is known.
    pub(super) fn drop_side_estimates(&self, session: i64, until_ms: i64) -> Result<()> {
        let sql = "SELECT id FROM provisional p CROSS JOIN requests r ON r.id = p.request
            WHERE p.session = ? AND p.aside AND p.key IS NULL AND region = ? AND at_ms <= ?";
        for id in self.all(sql, params![session, ESTIMATE, until_ms], |row| row.get(0))? {
            self.withdraw(id)?;
        }
        Ok(())
    }

    /// An estimate that is aside and has a key is for what no transcript will ever show, and
    /// Claude Code's own total leaves out: the thinking of an attempt that broke off, say.
    pub(super) fn uncounted_estimates(&self, session: i64, until_ms: i64) -> Result<Vec<Request>> {
        let sql = format!(
            "SELECT {REQUEST} FROM provisional p CROSS JOIN requests r ON r.id = p.request
            JOIN sessions s ON s.id = r.session
            WHERE p.session = ? AND p.aside AND p.key IS NOT NULL AND region = ? AND at_ms <= ?"
        );
        self.all(&sql, params![session, ESTIMATE, until_ms], request_from)
    }

    /// Those in an agent's conversation, oldest first.
    pub(super) fn provisional_requests(&self, session: i64, agent: &str) -> Result<Vec<Request>> {
        let sql = format!(
            "SELECT {REQUEST} FROM provisional p CROSS JOIN requests r ON r.id = p.request
            JOIN sessions s ON s.id = r.session
            WHERE p.session = ? AND p.agent = ? AND NOT p.aside ORDER BY p.until_ms, p.request"
        );
        self.all(&sql, params![session, agent], request_from)
    }

    fn is_repeat(&self, session: i64, observed: &Observed) -> Result<bool> {
        let Some(key) = observed.key() else { return Ok(false) };
        let sql = "SELECT 1 FROM provisional WHERE session = ? AND until_ms >= ? AND key = ?
            UNION ALL SELECT 1 FROM confirmed WHERE request = ?";
        let values = params![session, observed.span().0, key, self.request_with(key)?];
        Ok(self.one(sql, values, |_| Ok(()))?.is_some())
    }

    fn request_with(&self, key: Key) -> Result<Option<i64>> {
        Ok(self.known_keys(&[(key, 0)])?.first().map(|entry| entry.1))
    }

    fn request_for(&self, session: i64, observed: &Observed) -> Result<Request> {
        let agent = self.thread_name(session, observed.agent)?;
        let mut tokens = observed.tokens;
        let written = tokens.cache_write();
        tokens.cache_write_1h = match observed.cache_write_1h {
            Some(known) => known.min(written),
            None => {
                let thread = self.thread(observed.session, &agent)?.map(|(thread, _)| thread);
                if thread.unwrap_or_default().hour_cache(&agent) { written } else { 0 }
            }
        };
        tokens.cache_write_5m = written - tokens.cache_write_1h;
        let tariff = Tariff {
            model: observed.model.into(),
            fast: observed.fast,
            region: if observed.estimated { ESTIMATE } else { "" }.into(),
            band: band(tokens.prompt()),
        };
        Ok(Request {
            at_ms: observed.at_ms,
            charge: Charge { tariff, tokens },
            extras: Box::default(),
            last_prompt: 0,
            aside: observed.aside,
            settled: true,
            branch: match self.noted_branch(observed.session, observed.agent)? {
                Some(branch) => branch,
                None => self.session(observed.session)?.map_or("".into(), |own| own.branch.into()),
            },
            home: Place {
                session: observed.session.into(),
                agent: agent.into(),
                parent: "".into(),
            },
            copies: Vec::new(),
        })
    }

    /// One for one, the surest pairs first.
    fn pair_off(&self, candidates: Vec<Candidate>) -> Result<()> {
        let mut pairs = Vec::new();
        for (provisional, key, recorded) in candidates {
            let named = key.map(|key| self.request_with(key)).transpose()?.flatten();
            let doubt = match named {
                Some(named) => (named == recorded).then_some(0),
                None => self.doubt(provisional, key.is_some(), recorded)?,
            };
            pairs.extend(doubt.map(|doubt| (doubt, provisional, recorded)));
        }
        pairs.sort_by_key(|pair| pair.0);
        let mut taken = FxHashSet::default();
        for (_, provisional, recorded) in pairs {
            if !taken.contains(&provisional) && taken.insert(recorded) {
                taken.insert(provisional);
                self.confirm(provisional, recorded)?;
            }
        }
        self.run("UPDATE compared SET last_request = ?", [self.newest_request()?]).map(drop)
    }

    /// None if the two cannot be one request.
    fn doubt(&self, provisional: i64, has_key: bool, recorded: i64) -> Result<Option<u8>> {
        let (Some(own), Some(theirs)) =
            (self.bare_request(provisional)?, self.bare_request(recorded)?)
        else {
            return Ok(None);
        };
        let (a, b) = (&own.charge.tokens, &theirs.charge.tokens);
        let same_prompt =
            (a.input, a.cache_read, a.cache_write()) == (b.input, b.cache_read, b.cache_write());
        let same_output = a.output == b.output;
        let alike = match (own.is_estimate(), own.aside) {
            (true, true) => !has_key && own.charge.tariff.model == theirs.charge.tariff.model,
            (true, false) => true,
            // Compaction is reported without its input.
            (false, true) => same_prompt || same_output,
            (false, false) => same_prompt,
        };
        let (agent, file) = (&*own.home.agent, &*theirs.home.agent);
        let same_agent = own.aside || is_named_after(file, agent);
        // A file may be named after no agent that hooks know.
        let may_be_its_file = || -> Result<bool> {
            let unknown = self.agent(&own.home.session, file)?.is_none();
            Ok(unknown && same_output && !agent.is_empty() && !file.is_empty())
        };
        Ok((alike && (same_agent || may_be_its_file()?)).then(|| {
            1 + u8::from(!same_output) + 2 * u8::from(!same_agent) + 4 * u8::from(own.is_estimate())
        }))
    }

    fn confirm(&self, provisional: i64, recorded: i64) -> Result<()> {
        let measured = self.withdraw(provisional)?.filter(|own| !own.is_estimate());
        self.run("INSERT INTO confirmed VALUES (?)", [recorded])?;
        // A record may hold only a placeholder for its output.
        if let Some(measured) = measured
            && let Some(early) = self.stored_request(recorded)?.filter(|request| !request.settled)
        {
            let mut whole = Request { settled: true, ..early.clone() };
            let output = &mut whole.charge.tokens.output;
            *output = measured.charge.tokens.output.max(*output);
            self.exchange(recorded, Some(&early), Some(whole))?;
        }
        Ok(())
    }

    fn withdraw(&self, id: i64) -> Result<Option<Request>> {
        let request = self.bare_request(id)?;
        self.run("DELETE FROM provisional WHERE request = ?", [id])?;
        self.exchange(id, request.as_ref(), None)?;
        // The id of the newest request may be used again.
        let sql = "UPDATE compared SET last_request = min(last_request, ?)";
        self.run(sql, [self.newest_request()?])?;
        Ok(request)
    }

    /// Change one row of `requests`, and the totals with it.
    fn exchange(&self, id: i64, old: Option<&Request>, new: Option<Request>) -> Result<()> {
        let (mut rollup, mut directory) = (Rollup::default(), Directory::new(self));
        if let Some(old) = old {
            rollup.add(old, -1, &mut directory)?;
            self.delete_request(id)?;
        }
        if let Some(new) = new {
            rollup.add(&new, 1, &mut directory)?;
            self.insert_requests(&[(id, new)], &mut directory)?;
        }
        rollup.save(self)
    }
}

fn candidate_from(row: &Row) -> rusqlite::Result<Candidate> {
    row.try_into()
}
