//! How far a file has been read, and whether it is still the file that was read.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use xxhash_rust::xxh3::xxh3_64;

const SAMPLE_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub size: i64,
    pub modified_ns: i64,
    pub changed_ns: i64,
    pub inode: i64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (changed_ns, inode) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime() * 1_000_000_000 + metadata.ctime_nsec(), metadata.ino() as i64)
        };
        #[cfg(not(unix))]
        let (changed_ns, inode) = (0, unix_ns(metadata.created()));
        Self {
            size: metadata.len() as i64,
            modified_ns: unix_ns(metadata.modified()),
            changed_ns,
            inode,
        }
    }

    pub fn modified_ms(&self) -> i64 {
        self.modified_ns / 1_000_000
    }
}

pub fn unix_ns(time: io::Result<SystemTime>) -> i64 {
    let since = time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since.map_or(0, |since| since.as_nanos() as i64)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// The file as it was; its size is where the reading got to if time ran out.
    pub stamp: Stamp,
    pub offset: i64,
    pub sample: i64,
    pub broken_lines: i64,
}

impl Cursor {
    /// Whether a file that has changed to `now` has only grown.
    pub fn still_holds(&self, path: &Path, now: &Stamp) -> bool {
        now.inode == self.stamp.inode
            && now.size > self.stamp.size
            && sample(path, self.offset).is_ok_and(|sample| sample == self.sample)
    }
}

/// A hash of the file's first bytes and of those just before `offset`.
pub fn sample(path: &Path, offset: i64) -> io::Result<i64> {
    let length = SAMPLE_BYTES.min(offset as u64);
    let mut bytes = vec![0; 2 * length as usize];
    let (head, tail) = bytes.split_at_mut(length as usize);
    let mut file = File::open(path)?;
    file.read_exact(head)?;
    file.seek(SeekFrom::Start(offset as u64 - length))?;
    file.read_exact(tail)?;
    Ok(xxh3_64(&bytes) as i64)
}
