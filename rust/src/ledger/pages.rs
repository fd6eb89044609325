//! Rows read straight from the pages of a damaged SQLite file. SQLite stops at the first bad page
//! of a table, and reaches no page below a bad one. The layout is that of sqlite.org/fileformat.html.

use std::fs;
use std::path::Path;

use rusqlite::types::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{PAGE_SIZE, with_suffix};

const FILE_HEADER: usize = 100;
const LOG_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;

/// A row as it is stored: a table without row ids has its key's columns first.
pub struct Record {
    pub rowid: Option<i64>,
    pub values: Vec<Value>,
}

pub struct Pages {
    file: Vec<u8>,
    log: Vec<u8>,
    size: usize,
    /// Where the log has the latest version of a page.
    logged: FxHashMap<usize, usize>,
    roots: FxHashMap<String, usize>,
    has_whole_schema: bool,
    /// Pages that are in use, but that no tree leads to any more.
    orphans: Vec<usize>,
}

/// One page of a tree.
struct Node<'a> {
    bytes: &'a [u8],
    header: usize,
    has_rowids: bool,
    is_leaf: bool,
}

impl Pages {
    /// A file that does not exist has no pages.
    pub fn read(path: &Path) -> std::io::Result<Self> {
        let read = |suffix| match fs::read(with_suffix(path, suffix)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
            other => other,
        };
        let file = read("")?;
        let size = number(&file, 16, 2).filter(|_| file.starts_with(b"SQLite format 3\0"));
        let mut pages = Self {
            size: size.filter(|size| *size >= 512 && size.is_power_of_two()).unwrap_or(PAGE_SIZE),
            file,
            log: read("-wal")?,
            logged: FxHashMap::default(),
            roots: FxHashMap::default(),
            has_whole_schema: false,
            orphans: Vec::new(),
        };
        pages.replay_log();
        pages.read_schema();
        pages.find_orphans();
        Ok(pages)
    }

    /// Give `take` the rows of a table, and return whether they were all there and all taken.
    pub fn rows(&self, table: &str, mut take: impl FnMut(Record) -> bool) -> bool {
        let Some(&root) = self.roots.get(table) else { return self.has_whole_schema };
        self.walk(root, &mut FxHashSet::default(), |node| self.records(node, &mut take))
    }

    /// Give `take` the rows whose table is no longer known.
    pub fn orphaned_rows(&self, mut take: impl FnMut(Record) -> bool) {
        for node in self.orphans.iter().filter_map(|&page| self.node(page)) {
            self.records(&node, &mut take);
        }
    }

    /// Checksums are not compared: one bad frame would cost every later transaction.
    fn replay_log(&mut self) {
        let mut uncommitted = Vec::new();
        let frames = self.log.get(LOG_HEADER..).unwrap_or_default();
        for (index, frame) in frames.chunks_exact(FRAME_HEADER + self.size).enumerate() {
            // Frames with another salt are left from before the log was last started anew.
            if frame[8..16] == self.log[16..24] {
                let start = LOG_HEADER + index * frame.len() + FRAME_HEADER;
                uncommitted.extend(number(frame, 0, 4).map(|page| (page, start)));
                if frame[4..8] != [0; 4] {
                    self.logged.extend(uncommitted.drain(..));
                }
            }
        }
    }

    fn read_schema(&mut self) {
        let mut roots = FxHashMap::default();
        self.has_whole_schema = self.walk(1, &mut FxHashSet::default(), |node| {
            self.records(node, &mut |record| match &record.values[..] {
                [_, Value::Text(name), _, Value::Integer(root), _] => {
                    roots.insert(name.clone(), *root as usize).is_none()
                }
                _ => false,
            })
        });
        self.roots = roots;
    }

    fn find_orphans(&mut self) {
        let mut known = FxHashSet::default();
        // A free page still holds the rows that were deleted from it or moved away.
        let mut trunk = self.page(1).and_then(|first| number(first, 32, 4));
        while let Some(list) = trunk.filter(|&page| known.insert(page)).and_then(|n| self.page(n)) {
            let count = number(list, 4, 4).filter(|count| *count < self.size / 4).unwrap_or(0);
            known.extend((0..count).filter_map(|index| number(list, 8 + 4 * index, 4)));
            trunk = number(list, 0, 4);
        }
        for &root in self.roots.values() {
            self.walk(root, &mut known, |_| true);
        }
        let pages = (2..=self.file.len() / self.size).chain(self.logged.keys().copied());
        self.orphans = pages.filter(|&page| known.insert(page)).collect();
    }

    /// Returns whether every page of the tree was sound, also in the eyes of `visit`.
    fn walk(
        &self,
        root: usize,
        seen: &mut FxHashSet<usize>,
        mut visit: impl FnMut(&Node) -> bool,
    ) -> bool {
        let (mut to_do, mut is_whole) = (vec![Some(root)], true);
        while let Some(page) = to_do.pop() {
            match page.filter(|&page| seen.insert(page)).and_then(|page| self.node(page)) {
                None => is_whole = false,
                Some(node) => {
                    is_whole &= visit(&node);
                    if !node.is_leaf {
                        to_do.push(number(node.bytes, node.header + 8, 4));
                        to_do.extend(node.cells().rev().map(|cell| number(cell?, 0, 4)));
                    }
                }
            }
        }
        is_whole
    }

    fn page(&self, page: usize) -> Option<&[u8]> {
        match self.logged.get(&page) {
            Some(&start) => self.log.get(start..)?.get(..self.size),
            None => self.file.get(page.checked_sub(1)?.checked_mul(self.size)?..)?.get(..self.size),
        }
    }

    fn node(&self, page: usize) -> Option<Node<'_>> {
        let (bytes, header) = (self.page(page)?, if page == 1 { FILE_HEADER } else { 0 });
        let (has_rowids, is_leaf) = match bytes[header] {
            2 => (false, false),
            5 => (true, false),
            10 => (false, true),
            13 => (true, true),
            _ => return None,
        };
        Some(Node { bytes, header, has_rowids, is_leaf })
    }

    fn records(&self, node: &Node, take: &mut impl FnMut(Record) -> bool) -> bool {
        if node.has_rowids && !node.is_leaf {
            return true;
        }
        let records = node.cells().map(|cell| self.record(node, cell?));
        records.map(|record| record.is_some_and(&mut *take)).filter(|taken| !taken).count() == 0
    }

    fn record(&self, node: &Node, cell: &[u8]) -> Option<Record> {
        let mut cell = cell.get(if node.is_leaf { 0 } else { 4 }..)?;
        let length = usize::try_from(varint(&mut cell)?).ok()?;
        let rowid = if node.has_rowids { Some(varint(&mut cell)?) } else { None };
        let share = |parts: usize| (self.size - 12) * parts / 255 - 23;
        let most = if node.has_rowids { self.size - 35 } else { share(64) };
        if length <= most {
            return Some(Record { rowid, values: values(cell.get(..length)?)? });
        }
        // The rest of a long row lies in a chain of pages.
        let local = share(32) + (length - share(32)) % (self.size - 4);
        let local = if local <= most { local } else { share(32) };
        let mut payload = cell.get(..local)?.to_vec();
        let (mut next, mut seen) = (number(cell, local, 4)?, FxHashSet::default());
        while payload.len() < length {
            let page = self.page(next).filter(|_| seen.insert(next))?;
            payload.extend_from_slice(&page[4..]);
            next = number(page, 0, 4)?;
        }
        Some(Record { rowid, values: values(&payload[..length])? })
    }
}

impl Node<'_> {
    /// Each from its start to the end of the page.
    fn cells(&self) -> impl DoubleEndedIterator<Item = Option<&[u8]>> {
        let first = self.header + if self.is_leaf { 8 } else { 12 };
        (0..number(self.bytes, self.header + 3, 2).unwrap_or(0)).map(move |index| {
            let start = number(self.bytes, first + 2 * index, 2).filter(|start| *start > first)?;
            self.bytes.get(start..)
        })
    }
}

fn values(payload: &[u8]) -> Option<Vec<Value>> {
    let mut types = payload;
    let header = usize::try_from(varint(&mut types)?).ok()?;
    let mut body = payload.get(header..)?;
    let mut types = payload.get(payload.len() - types.len()..header)?;
    let mut values = Vec::new();
    while !types.is_empty() {
        let kind = usize::try_from(varint(&mut types)?).ok()?;
        let length = match kind {
            0..=9 => [0, 1, 2, 3, 4, 6, 8, 8, 0, 0][kind],
            _ => kind.checked_sub(12)? / 2,
        };
        let bytes = body.split_off(..length)?;
        let integer = || {
            let sign = i64::from(bytes[0] as i8 >> 7);
            bytes.iter().fold(sign, |high, &byte| high << 8 | i64::from(byte))
        };
        values.push(match kind {
            0 => Value::Null,
            1..=6 => Value::Integer(integer()),
            7 => Value::Real(f64::from_bits(integer() as u64)),
            8 | 9 => Value::Integer(kind as i64 - 8),
            _ if kind % 2 == 0 => Value::Blob(bytes.to_vec()),
            _ => Value::Text(String::from_utf8(bytes.to_vec()).ok()?),
        });
    }
    body.is_empty().then_some(values)
}

fn varint(bytes: &mut &[u8]) -> Option<i64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        value = value << 7 | i64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value << 8 | i64::from(*bytes.split_off_first()?))
}

/// Big-endian.
fn number(bytes: &[u8], start: usize, length: usize) -> Option<usize> {
    let bytes = bytes.get(start..start + length)?;
    Some(bytes.iter().fold(0, |high, &byte| high << 8 | usize::from(byte)))
}
