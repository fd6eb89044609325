//! Fill a new ledger with every row that a damaged one and its backup still have, and make the
//! rows agree again.
//!
//! The tables overlap, so one can stand in for another. Totals and threads are added up anew from
//! the requests. A lost request is read again from its transcript or, if that is gone, made up
//! from the totals. A request whose keys are lost is known again by its counts.

use std::path::Path;
use std::time::Duration;

use rusqlite::types::Value;
use rusqlite::{params, params_from_iter};
use rustc_hash::{FxHashMap, FxHashSet};

use super::backup::BACKED_UP;
use super::intake::{Directory, SessionIds};
use super::keys::{Entry, entries_in};
use super::pages::{Pages, Record};
use super::rollup::{DAY_MS, QUARTER_MS, Rollup, TOTAL, TOTAL_COLUMNS, total_from};
use super::sweep::WALK;
use super::threads::Threads;
use super::{Error, Ledger, Result, queue, with_suffix};
use crate::transcript::files::Source;
use crate::transcript::request::{Place, Request};
use crate::usage::{Charge, Name, Sum, Tariff, Tokens, band};

/// What a sound row holds, in the order it is stored: null, integer, text, blob or anything. After
/// `|` come columns that a migration added. Rows whose table is unknown are told apart by this.
const SHAPES: [(&str, &str); 16] = [
    ("agents", "ttttii"),
    ("attempts", "iit"),
    ("claims", "nitiii"),
    ("confirmed", "n"),
    ("copies", "iitt"),
    ("folders", "ttt"),
    ("keys", "nb"),
    ("notes", "ttb"),
    ("period_totals", "iiititiiiiiiiiii"),
    ("projects", "nttt"),
    ("provisional", "nitiii?"),
    ("requests", "niittii?titiiiiii|ti"),
    ("session_totals", "ittititiiiiiiiiii"),
    ("sessions", "ntittiiiii|ttt"),
    ("side_spend", "iiiti"),
    ("threads", "ittiiiiiiiib"),
];
/// Nothing in these is worth keeping. With no cursors, every transcript is read again.
const MADE_ANEW: [&str; 6] =
    ["branch_totals", "compared", "files", "format", "side_branches", "side_days"];
const TOTALS: [&str; 2] = ["period_totals", "session_totals"];
/// Followed by a hash of the request's owner and counts, and its id. The value is its time.
const KEYLESS: &str = "keyless:";
/// How long before and after a request's stored time its record may be stamped.
const TWIN_WITHIN_MS: [i64; 2] = [3_600_000, 5_000];
const NAMELESS: &str = "lost-";
const WRITERS_WAIT: Duration = Duration::from_millis(500);

pub struct Salvaged {
    /// The time of the backup, if there was one to fill the gaps from.
    pub backup_ms: Option<i64>,
    pub has_every_request: bool,
}

struct Table {
    name: String,
    /// In the order they are stored, each with whether it is the row id.
    columns: Vec<(String, bool)>,
    has_rowids: bool,
    shape: Option<&'static str>,
}

impl Table {
    fn fits(&self, record: &Record) -> bool {
        let shape = self.shape.unwrap_or_default();
        let least = shape.find('|').unwrap_or(shape.len()).max(1);
        let mut kinds = shape.bytes().filter(|&kind| kind != b'|').zip(&record.values);
        record.rowid.is_some() == self.has_rowids
            && record.values.len() >= least
            && kinds.all(|(kind, value)| match value {
                Value::Null => b"n?".contains(&kind),
                Value::Integer(_) => b"i?".contains(&kind),
                Value::Text(_) => b"t?".contains(&kind),
                Value::Blob(_) => kind == b'b',
                Value::Real(_) => false,
            })
    }

    /// Give `take` its rows among `pages`, and return whether that was all of them.
    fn read(&self, pages: &Pages, mut take: impl FnMut(Record) -> bool) -> bool {
        let is_whole = pages.rows(&self.name, |record| self.fits(&record) && take(record));
        if !is_whole && self.shape.is_some() {
            pages.orphaned_rows(|record| {
                self.fits(&record) && record.values.len() <= self.columns.len() && take(record)
            });
        }
        is_whole
    }

    /// Of `notes`: the time of the last backup, and whether every note could be read.
    fn backed_up_ms(&self, pages: &Pages) -> (Option<i64>, bool) {
        let mut time_ms = None;
        let is_whole = self.read(pages, |record| {
            if let [Value::Text(session), Value::Text(key), Value::Blob(json)] = &record.values[..]
                && (&**session, &**key) == ("", BACKED_UP)
            {
                time_ms = time_ms.max(serde_json::from_slice(json).ok());
            }
            true
        });
        (time_ms, is_whole)
    }
}

/// One row of `session_totals`.
type Share = (Place, i64, Tariff);

impl Ledger {
    /// This ledger is new. Either file may be missing, and neither is changed.
    pub fn salvage(&self, ledger: &Path, backup: &Path) -> Result<Salvaged> {
        let turn = turn_at(ledger);
        let (ledger, backup) = (Pages::read(ledger)?, Pages::read(backup)?);
        drop(turn);
        self.write(|| {
            let tables = self.tables()?;
            let notes = tables.iter().find(|table| table.name == "notes").expect("migration 1");
            let (backup_ms, (own_ms, is_sure)) =
                (notes.backed_up_ms(&backup).0, notes.backed_up_ms(&ledger));
            // A ledger that is behind its backup gives the same ids to other rows.
            let is_behind = own_ms < backup_ms && (is_sure || own_ms.is_some());
            let (mut keys, mut lacking) = (Vec::new(), FxHashSet::default());
            for table in &tables {
                if is_behind || !self.take_rows(table, &ledger, &mut keys, &FxHashSet::default())? {
                    lacking.insert(&*table.name);
                }
            }
            let stale = self.withdrawn_since(&tables, &backup, lacking.contains("provisional"))?;
            for table in tables.iter().filter(|table| lacking.contains(&*table.name)) {
                // The backup's totals would not fit the ledger's later requests.
                if table.shape.is_some() && !TOTALS.contains(&&*table.name) {
                    self.take_rows(table, &backup, &mut keys, &stale)?;
                }
            }
            self.reconcile(keys, &lacking)?;
            Ok(Salvaged { backup_ms, has_every_request: !lacking.contains("requests") })
        })
    }

    /// The stored request that lost its keys and that `fresh` is a record of. Each is found once.
    pub(super) fn take_keyless(&self, fresh: &Request) -> Result<Option<i64>> {
        let sessions = fresh.places().flat_map(|place| [&place.session, &place.parent]);
        let mut twins = Vec::new();
        for owner in sessions.map(Name::to_string).chain([fresh.at_ms.to_string()]) {
            let prefix = keyless_prefix(&owner, fresh);
            for (key, json) in self.notes("", &prefix)? {
                let late_ms = fresh.at_ms - serde_json::from_slice(&json).unwrap_or(0);
                if (-TWIN_WITHIN_MS[0]..=TWIN_WITHIN_MS[1]).contains(&late_ms)
                    && let Ok(id) = key[prefix.len()..].parse::<i64>()
                {
                    twins.push((late_ms.abs(), id, key));
                }
            }
        }
        let Some((_, id, key)) = twins.into_iter().min() else { return Ok(None) };
        self.set_note("", &key, None).map(|()| Some(id))
    }

    pub(super) fn has_keyless(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM notes WHERE session = '' AND key > ?1 AND key < ?1 || 'g'";
        Ok(self.one(sql, [KEYLESS], |_| Ok(()))?.is_some())
    }

    fn tables(&self) -> Result<Vec<Table>> {
        let sql = "SELECT name, NOT wr FROM pragma_table_list
            WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name";
        let mut names: Vec<(String, bool)> = self.all(sql, [], |row| row.try_into())?;
        names.retain(|(name, _)| !MADE_ANEW.contains(&&**name));
        let table = |(name, has_rowids): (String, bool)| {
            let sql = "SELECT '\"' || name || '\"', ?2 AND pk AND type = 'INTEGER'
                FROM pragma_table_info(?1) ORDER BY iif(?2 OR NOT pk, 1000 + cid, pk)";
            let columns = self.all(sql, params![name, has_rowids], |row| row.try_into())?;
            let shape = SHAPES.iter().find(|shape| shape.0 == name).map(|shape| shape.1);
            Ok(Table { name, columns, has_rowids, shape })
        };
        names.into_iter().map(table).collect()
    }

    /// Add the rows that are not here yet, and return whether `pages` had the whole table. Keys
    /// are only gathered, since two files cut them into different runs.
    fn take_rows(
        &self,
        table: &Table,
        pages: &Pages,
        keys: &mut Vec<Entry>,
        stale_requests: &FxHashSet<i64>,
    ) -> Result<bool> {
        let (mut failure, mut statements) = (None, FxHashMap::default());
        let is_whole = table.read(pages, |Record { rowid, mut values }| {
            match (&*table.name, &values[..], rowid) {
                ("keys", [_, Value::Blob(run), ..], _) => keys.extend(entries_in(run)),
                ("requests", _, Some(id)) if stale_requests.contains(&id) => {}
                _ => {
                    values.truncate(table.columns.len());
                    for (value, _) in values.iter_mut().zip(&table.columns).filter(|(_, c)| c.1) {
                        *value = rowid.into();
                    }
                    let sql = statements.entry(values.len()).or_insert_with_key(|&count| {
                        let names: Vec<_> = table.columns[..count].iter().map(|c| &*c.0).collect();
                        let (names, marks) = (names.join(","), vec!["?"; count].join(","));
                        format!("INSERT OR IGNORE INTO {} ({names}) VALUES ({marks})", table.name)
                    });
                    failure = failure.take().or(self.run(sql, params_from_iter(values)).err());
                }
            }
            true
        });
        failure.map_or(Ok(is_whole), Err)
    }

    /// The backup's provisional requests that records have replaced since. They would count twice.
    fn withdrawn_since(
        &self,
        tables: &[Table],
        backup: &Pages,
        is_unknown: bool,
    ) -> Result<FxHashSet<i64>> {
        let mut ids = FxHashSet::default();
        for table in tables.iter().filter(|table| table.name == "provisional" && !is_unknown) {
            table.read(backup, |record| record.rowid.is_some_and(|id| ids.insert(id)));
        }
        Ok(&ids - &self.ids("SELECT request FROM provisional")?.into_iter().collect())
    }

    fn reconcile(&self, mut keys: Vec<Entry>, lacking: &FxHashSet<&str>) -> Result<()> {
        self.run("DELETE FROM notes WHERE session = '' AND key LIKE ? || '%'", [WALK])?;
        self.replace_lost_sessions()?;
        self.replace_lost_projects()?;
        let mut ids = FxHashSet::default();
        for id in self.ids("SELECT id FROM requests")? {
            match self.bare_request(id) {
                Err(Error::Damaged(_)) => self.delete_request(id)?,
                other => ids.extend(other?.map(|_| id)),
            }
        }
        // The id of a lost request will be given to another.
        for table in ["copies", "confirmed", "provisional"] {
            let sql = format!("DELETE FROM {table} WHERE request NOT IN (SELECT id FROM requests)");
            self.run(&sql, [])?;
        }
        keys.retain(|(_, id)| ids.contains(id));
        keys.sort_by_key(|entry| entry.0);
        keys.dedup_by_key(|entry| entry.0);
        self.add_keys(&keys)?;
        let with_keys: FxHashSet<i64> = keys.iter().map(|entry| entry.1).collect();
        let mut provisional = FxHashSet::default();
        for id in self.ids("SELECT request FROM provisional")? {
            match with_keys.contains(&id) {
                true => self.run("DELETE FROM provisional WHERE request = ?", [id]).map(drop)?,
                false => provisional.extend([id]),
            }
        }

        let (shares, days) = (self.shares()?, self.days()?);
        self.db.execute_batch(
            "DELETE FROM session_totals; DELETE FROM period_totals;
            UPDATE threads SET requests = 0, latest = 0, latest_ms = 0, latest_prompt = 0,
                previous_ms = 0, wrote_1h = 0, cache_ttl_ms = 0, has_missed = 0",
        )?;
        let may_lack_keys = lacking.contains("keys") || lacking.contains("provisional");
        let (mut rollup, mut threads) = (Rollup::default(), Threads::new(self));
        let mut directory = Directory::new(self);
        for id in self.ids("SELECT id FROM requests ORDER BY at_ms, id")? {
            let Some(request) = self.stored_request(id)? else { continue };
            rollup.add(&request, 1, &mut directory)?;
            if !provisional.contains(&id) {
                threads.follow(id, &request, &[], &mut directory)?;
                if may_lack_keys && !with_keys.contains(&id) {
                    self.note_keyless(id, &request)?;
                }
            }
        }
        threads.save()?;
        rollup.save(self)?;
        if lacking.contains("requests") {
            self.make_up_requests(shares, (!lacking.contains("period_totals")).then_some(days))?;
        }
        self.run("UPDATE compared SET last_request = ?", [self.newest_request()?])?;

        self.run(
            "INSERT INTO side_days SELECT at_ms - at_ms % ?, project, model, sum(amount)
            FROM side_spend GROUP BY 1, 2, 3",
            [DAY_MS],
        )?;
        for session in self.ids("SELECT DISTINCT session FROM side_spend")? {
            self.lay_side_spend_to_branches(session)?;
        }
        if lacking.contains("side_spend") {
            let sql = "SELECT id, project FROM sessions WHERE id IN (SELECT session FROM claims)";
            for (session, project) in self.all(sql, [], |row| row.try_into())? {
                self.settle_side_spend(SessionIds { session, project })?;
            }
        }
        Ok(())
    }

    fn note_keyless(&self, id: i64, request: &Request) -> Result<()> {
        let owner = match request.home.session.starts_with(NAMELESS) {
            true => request.at_ms.to_string(),
            false => request.home.session.to_string(),
        };
        self.set_typed_note("", &format!("{}{id}", keyless_prefix(&owner, request)), &request.at_ms)
    }

    /// A thread's file tells its session's name and folder; the totals tell where it spent.
    fn replace_lost_sessions(&self) -> Result<()> {
        let users = "requests copies session_totals threads attempts claims side_spend";
        let used = users.split(' ').map(|table| format!("SELECT session FROM {table}"));
        let used = used.collect::<Vec<_>>().join(" UNION ");
        for id in self.ids(&format!("{used} EXCEPT SELECT id FROM sessions"))? {
            let sql = "SELECT path FROM threads WHERE session = ? AND path <> '' ORDER BY agent";
            let path = self.one(sql, [id], |row| row.get::<_, String>(0))?.unwrap_or_default();
            let source = Source::new(path.clone().into());
            let is_free = !path.is_empty() && self.known_session(&source.session)?.is_none();
            let name = if is_free { source.session } else { format!("{NAMELESS}{id}").into() };
            self.run(
                "INSERT INTO sessions (id, name, transcript, project) VALUES (?1, ?2, ?3, coalesce(
                    (SELECT t.project FROM requests r JOIN period_totals t ON t.span_ms = ?5
                        AND t.start_ms = r.at_ms - r.at_ms % ?5 AND t.model = r.model
                    LEFT JOIN projects p ON p.id = t.project WHERE r.session = ?1
                    GROUP BY 1 ORDER BY p.folder IS ?4 DESC, count(*) DESC),
                    (SELECT id FROM projects WHERE folder = ?4), 0))",
                params![
                    id,
                    name,
                    if source.agent.is_empty() { &path } else { "" },
                    source.folder,
                    QUARTER_MS
                ],
            )?;
        }
        Ok(())
    }

    /// A session's transcript lies in its project's folder, and its hooks ran under the root.
    fn replace_lost_projects(&self) -> Result<()> {
        let sql = "SELECT project, max(transcript), max(root) FROM sessions
            WHERE project <> 0 AND project NOT IN (SELECT id FROM projects) GROUP BY project";
        for (id, transcript, root) in
            self.all(sql, [], |row| <(i64, String, String)>::try_from(row))?
        {
            let folder = Source::new(transcript.into()).folder;
            self.run(
                "INSERT INTO projects (id, folder, path, root) VALUES (?1, ?2, iif(?3 = '', ?2, ?3), ?3)",
                params![id, folder, root],
            )?;
        }
        Ok(())
    }

    /// Make up requests for what the earlier totals have beyond the present ones, where no
    /// transcript will bring it back. A copied request is in the totals of several sessions, so
    /// no more is made up than each day lacks.
    fn make_up_requests(
        &self,
        mut shares: FxHashMap<Share, Sum>,
        mut days: Option<FxHashMap<(i64, Tariff), Sum>>,
    ) -> Result<()> {
        for (share, sum) in self.shares()? {
            shares.entry(share).and_modify(|earlier| earlier.add(&sum, -1));
        }
        for (day, sum) in self.days()? {
            days.iter_mut().flat_map(|days| days.get_mut(&day)).for_each(|was| was.add(&sum, -1));
        }
        let mut lost = Vec::new();
        for ((place, day, tariff), sum) in shares {
            if least(&sum, &sum).tokens != Tokens::default() {
                let (comes_back, is_own) = (self.has_file(&place)?, place.parent.is_empty());
                let parent = Place { session: place.parent.clone(), ..place.clone() };
                if is_own || days.is_some() && !self.has_file(&parent)? {
                    lost.push(((!comes_back, !is_own, sum.last_ms), place, (day, tariff), sum));
                }
            }
        }
        lost.sort_by_key(|(order, place, ..)| (*order, place.session.clone(), place.agent.clone()));

        let (mut rollup, mut directory) = (Rollup::default(), Directory::new(self));
        let (mut made, mut id) = (Vec::new(), self.newest_request()?);
        for ((is_gone, ..), place, day, sum) in lost {
            let left = days.as_mut().map(|days| days.entry(day.clone()).or_default());
            let sum = least(&sum, left.as_deref().unwrap_or(&sum));
            left.into_iter().for_each(|left| left.add(&sum, -1));
            if !is_gone || sum.tokens == Tokens::default() {
                continue;
            }
            let branch = self.session(&place.session)?.map_or_else(String::new, |own| own.branch);
            for (at_ms, tokens) in spread(&sum) {
                let tariff = Tariff { band: band(tokens.prompt()), ..day.1.clone() };
                let request = Request {
                    at_ms,
                    charge: Charge { tariff, tokens },
                    extras: Box::default(),
                    last_prompt: 0,
                    aside: false,
                    settled: true,
                    branch: branch.as_str().into(),
                    home: place.clone(),
                    copies: Vec::new(),
                };
                rollup.add(&request, 1, &mut directory)?;
                id += 1;
                made.push((id, request));
            }
        }
        self.insert_requests(&made, &mut directory)?;
        rollup.save(self)
    }

    fn has_file(&self, place: &Place) -> Result<bool> {
        let threads = self.thread_files(&place.session)?;
        let path = match threads.into_iter().find(|(agent, _)| *agent == *place.agent) {
            Some((_, path)) => Some(path),
            None => self.session(&place.session)?.map(|session| session.transcript),
        };
        Ok(path.is_some_and(|path| Path::new(&path).is_file()))
    }

    fn shares(&self) -> Result<FxHashMap<Share, Sum>> {
        let sql = format!(
            "SELECT {TOTAL}, name, agent, parent, day FROM session_totals JOIN sessions s ON s.id = session"
        );
        let rows = self.all(&sql, [], |row| {
            let ((tariff, sum), text) = (total_from(row)?, |index| row.get(TOTAL_COLUMNS + index));
            let place = Place { session: text(0)?, agent: text(1)?, parent: text(2)? };
            Ok(((place, row.get(TOTAL_COLUMNS + 3)?, tariff), sum))
        })?;
        Ok(rows.into_iter().collect())
    }

    fn days(&self) -> Result<FxHashMap<(i64, Tariff), Sum>> {
        let sql = format!("SELECT {TOTAL}, start_ms FROM period_totals WHERE span_ms = ?");
        let mut days = FxHashMap::<_, Sum>::default();
        self.all(&sql, [DAY_MS], |row| {
            let (tariff, sum) = total_from(row)?;
            days.entry((row.get(TOTAL_COLUMNS)?, tariff)).or_default().add(&sum, 1);
            Ok(())
        })?;
        Ok(days)
    }

    fn ids(&self, sql: &str) -> Result<Vec<i64>> {
        self.all(sql, [], |row| row.get(0))
    }
}

/// Keeps writers from changing the file and its log while they are read.
fn turn_at(ledger: &Path) -> Option<queue::Turn> {
    let queue = Some(with_suffix(ledger, "-queue")).filter(|queue| queue.exists())?;
    queue::wait_for_turn(&queue, WRITERS_WAIT)
}

/// The output is left out, since an early record of a request holds only a placeholder for it.
fn keyless_prefix(owner: &str, request: &Request) -> String {
    let tokens = &request.charge.tokens;
    let counts = format!("{owner} {} {} {}", tokens.input, tokens.cache_read, tokens.cache_write());
    format!("{KEYLESS}{:016x}:", xxhash_rust::xxh3::xxh3_64(counts.as_bytes()))
}

/// `sum` with no count above that of `most`, or below zero.
fn least(sum: &Sum, most: &Sum) -> Sum {
    let least = |own: i64, most: i64| own.min(most).max(0);
    let tokens = each_count(&sum.tokens, &most.tokens, least);
    Sum { requests: least(sum.requests, most.requests), tokens, ..*sum }
}

/// Requests of equal size at equal intervals, which add up to `sum`.
fn spread(sum: &Sum) -> impl Iterator<Item = (i64, Tokens)> {
    // No session makes a request a second all day; a larger count is damage.
    let count = sum.requests.clamp(1, DAY_MS / 1000);
    (0..count).map(move |index| {
        let part = |whole: i64, _| whole / count + i64::from(index < whole % count);
        let at_ms = sum.first_ms + (sum.last_ms - sum.first_ms) * index / (count - 1).max(1);
        (at_ms, each_count(&sum.tokens, &sum.tokens, part))
    })
}

fn each_count(a: &Tokens, b: &Tokens, join: impl Fn(i64, i64) -> i64) -> Tokens {
    Tokens {
        input: join(a.input, b.input),
        output: join(a.output, b.output),
        cache_read: join(a.cache_read, b.cache_read),
        cache_write_5m: join(a.cache_write_5m, b.cache_write_5m),
        cache_write_1h: join(a.cache_write_1h, b.cache_write_1h),
        web_searches: join(a.web_searches, b.web_searches),
    }
}
