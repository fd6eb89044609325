//! Which request each key belongs to. A request has about four keys, and a row for each would be
//! half the work of a first read, so a row holds a sorted run of them.

use rusqlite::params;

use super::{Ledger, Result};
use crate::transcript::Key;

/// A key and its request's id, stored as eight and six little-endian bytes.
pub type Entry = (Key, i64);
const ENTRY_BYTES: usize = 14;
/// A longer run is split. At this length four still fit in a page.
const LONGEST_RUN: usize = 34;

struct Run {
    /// It covers the keys above the previous run's `last`, up to its own.
    last: Key,
    entries: Vec<Entry>,
}

impl Ledger {
    /// The stored entries for `wanted`, which is sorted by key.
    pub(super) fn known_keys(&self, wanted: &[Entry]) -> Result<Vec<Entry>> {
        let mut known = Vec::new();
        self.each_run(wanted, |run, own| {
            let place = |(key, _): &Entry| run.entries.binary_search_by_key(key, |entry| entry.0);
            known.extend(own.iter().flat_map(place).map(|index| run.entries[index]));
            Ok(())
        })?;
        Ok(known)
    }

    /// `entries` is sorted by key. A key that is already stored keeps its request.
    pub(super) fn add_keys(&self, entries: &[Entry]) -> Result<()> {
        self.each_run(entries, |mut run, own| {
            let before = run.entries.len();
            run.entries.extend_from_slice(own);
            run.entries.sort_by_key(|entry| entry.0);
            run.entries.dedup_by_key(|entry| entry.0);
            if run.entries.len() == before { Ok(()) } else { self.save_run(&run) }
        })
    }

    /// Rare enough to look through every run.
    pub(super) fn move_keys(&self, from: i64, to: i64) -> Result<()> {
        let sql = "SELECT last, entries FROM keys WHERE instr(entries, ?)";
        for mut run in self.all(sql, [&from.to_le_bytes()[..ENTRY_BYTES - 8]], run_from)? {
            run.entries.iter_mut().filter(|entry| entry.1 == from).for_each(|entry| entry.1 = to);
            self.save_run(&run)?;
        }
        Ok(())
    }

    /// Visit each run that covers some of `sorted`, with that part.
    fn each_run(
        &self,
        mut sorted: &[Entry],
        mut visit: impl FnMut(Run, &[Entry]) -> Result<()>,
    ) -> Result<()> {
        while let Some((first, _)) = sorted.first() {
            let sql = "SELECT last, entries FROM keys WHERE last >= ? ORDER BY last LIMIT 1";
            let run = self.one(sql, [first], run_from)?;
            let run = run.unwrap_or(Run { last: Key::MAX, entries: Vec::new() });
            let (own, rest) = sorted.split_at(sorted.partition_point(|entry| entry.0 <= run.last));
            visit(run, own)?;
            sorted = rest;
        }
        Ok(())
    }

    fn save_run(&self, run: &Run) -> Result<()> {
        let count = run.entries.len();
        let mut pieces = run.entries.chunks(count.div_ceil(count.div_ceil(LONGEST_RUN))).peekable();
        while let Some(piece) = pieces.next() {
            let last = if pieces.peek().is_some() { piece[piece.len() - 1].0 } else { run.last };
            let mut bytes = Vec::with_capacity(piece.len() * ENTRY_BYTES);
            for (key, request) in piece {
                bytes.extend_from_slice(&key.to_le_bytes());
                bytes.extend_from_slice(&request.to_le_bytes()[..ENTRY_BYTES - 8]);
            }
            self.run(
                "INSERT OR REPLACE INTO keys (last, entries) VALUES (?, ?)",
                params![last, bytes],
            )?;
        }
        Ok(())
    }
}

fn run_from(row: &rusqlite::Row) -> rusqlite::Result<Run> {
    Ok(Run { last: row.get(0)?, entries: entries_in(&row.get::<_, Vec<u8>>(1)?).collect() })
}

pub fn entries_in(run: &[u8]) -> impl Iterator<Item = Entry> {
    let number = |bytes: &[u8]| {
        let mut whole = [0; 8];
        whole[..bytes.len()].copy_from_slice(bytes);
        i64::from_le_bytes(whole)
    };
    let entries = run.as_chunks::<ENTRY_BYTES>().0.iter();
    entries.map(move |entry| (number(&entry[..8]), number(&entry[8..])))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::time::Duration;

    use super::*;
    use crate::transcript::tool_key;

    #[test]
    fn runs_hold_what_a_map_would_however_they_were_split() {
        let ledger = Ledger::open(None, Duration::ZERO).unwrap();
        let key = |number: i64| tool_key(&number.to_le_bytes());
        let mut expected = BTreeMap::new();
        for (batch, numbers) in (1..).zip([0..1, 0..40, 30..900, 900..901, 500..3000]) {
            let mut entries: BTreeMap<Key, i64> = numbers.map(|n| (key(n), batch << 33)).collect();
            entries.extend([(Key::MIN, batch), (Key::MAX, batch)]);
            ledger.add_keys(&Vec::from_iter(entries.clone())).unwrap();
            entries.extend(expected);
            expected = entries;
        }
        ledger.move_keys(3 << 33, 7).unwrap();
        expected.values_mut().filter(|request| **request == 3 << 33).for_each(|moved| *moved = 7);

        let mut wanted = expected.clone();
        wanted.extend((3000..4000).map(|number| (key(number), 0)));
        assert_eq!(ledger.known_keys(&Vec::from_iter(wanted)).unwrap(), Vec::from_iter(expected));
    }
}
