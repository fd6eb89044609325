//! Stream files as lines, in stretches that threads can share and a deadline can stop between.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use super::cursor::Stamp;
use super::files::Source;
use super::record::{Chunk, Recorder};
use crate::json::{Marks, Reader};

/// A longer line is skipped and counted as broken.
pub const MAX_LINE: usize = 64 << 20;
const BUFFER: usize = 256 << 10;
/// Read past a stretch's end, for the rest of its last line.
const OVERHANG: usize = 16 << 10;
const STRETCH: u64 = 4 << 20;
/// Below this, starting threads costs more than it saves.
const WORTH_THREADS: u64 = 2 << 20;
const MOST_THREADS: usize = 8;
/// How many stretches may lie scanned while the ledger is being written.
const MOST_AHEAD: usize = 96;

/// A file to read from `from`, which is the start of a line.
pub struct Job {
    pub source: Source,
    pub stamp: Stamp,
    pub from: u64,
}

/// The lines of one job that start within `start..end`.
pub struct Stretch {
    pub job: usize,
    start: u64,
    pub end: u64,
}

pub struct Scanned {
    pub chunk: Chunk,
    /// Where the first line not yet taken starts, if a line started in the stretch.
    pub next: Option<u64>,
}

impl Stretch {
    pub fn bytes(&self) -> u64 {
        self.end - self.start
    }
}

/// Give `take` every stretch in order, while threads scan ahead. Returns whether it took them all.
pub fn scan_all(
    jobs: &[Job],
    mut take: impl FnMut(&Stretch, io::Result<Scanned>) -> ControlFlow<()>,
) -> bool {
    let stretches = stretches(jobs);
    let threads = match stretches.iter().map(Stretch::bytes).sum() {
        0..WORTH_THREADS => 0,
        _ => thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS),
    };
    let unclaimed = Mutex::new(stretches.iter());
    thread::scope(|scope| {
        let (queue, results) = sync_channel(MOST_AHEAD);
        for queue in std::iter::repeat_n(queue, threads) {
            let unclaimed = &unclaimed;
            // Under a memory or process cap there may be no thread; `results` is then closed.
            let _ = thread::Builder::new()
                .spawn_scoped(scope, move || scan_ahead(jobs, unclaimed, &queue));
        }
        let stopped_at = stretches.iter().position(|stretch| {
            let ready = results.recv().and_then(|result| result.recv()).ok();
            take(stretch, ready.unwrap_or_else(|| scan_stretch(jobs, stretch))).is_break()
        });
        stopped_at.is_none_or(|index| index + 1 == stretches.len())
    })
}

/// Threads claim stretches as they come free, since the one that shares a core with `take` lags.
fn scan_ahead<'a>(
    jobs: &[Job],
    unclaimed: &Mutex<impl Iterator<Item = &'a Stretch>>,
    queue: &SyncSender<Receiver<io::Result<Scanned>>>,
) -> Option<()> {
    loop {
        let (done, result) = sync_channel(1);
        // Queued under the lock, results stay in the order of their stretches.
        let mut rest = unclaimed.lock().ok()?;
        let stretch = rest.next()?;
        queue.send(result).ok()?;
        drop(rest);
        done.send(scan_stretch(jobs, stretch)).ok()?;
    }
}

fn stretches(jobs: &[Job]) -> Vec<Stretch> {
    let mut all = Vec::new();
    for (job, Job { stamp, from, .. }) in jobs.iter().enumerate() {
        let size = stamp.size as u64;
        // An empty file gets an empty stretch, and so a cursor.
        for start in (*from..size.max(from + 1)).step_by(STRETCH as usize) {
            all.push(Stretch { job, start, end: size.clamp(start, start + STRETCH) });
        }
    }
    all
}

fn scan_stretch(jobs: &[Job], stretch: &Stretch) -> io::Result<Scanned> {
    let job = &jobs[stretch.job];
    let scanned = scan(job, stretch.start, stretch.end, stretch.start == job.from)?;
    if !scanned.chunk.lacks_context || stretch.start == 0 {
        return Ok(scanned);
    }
    let mut whole = scan(job, 0, stretch.end, true)?;
    whole.chunk.broken_lines = scanned.chunk.broken_lines;
    Ok(whole)
}

fn scan(job: &Job, start: u64, end: u64, at_line_start: bool) -> io::Result<Scanned> {
    let mut recorder = Recorder::new(&job.source, job.stamp.modified_ms());
    // Growing it would copy every record several times; one takes a few kilobytes of lines.
    recorder.chunk.records.reserve((end - start) as usize / 6000);
    // `position` is where the buffer starts in the file.
    let mut position = if at_line_start { start } else { start - 1 };
    let mut file = File::open(&job.source.path)?;
    file.seek(SeekFrom::Start(position))?;
    let mut file = file.take((job.stamp.size as u64).saturating_sub(position));
    let mut buffer = vec![0; BUFFER.min(file.limit() as usize + 1)];
    let (mut filled, mut marks) = (0, Marks::default());
    let mut next = at_line_start.then_some(start);
    let mut overlong = false;
    loop {
        let wanted = (end.saturating_sub(position) as usize + OVERHANG).max(2 * filled);
        let wanted = wanted.min(buffer.len());
        let count = file.read(&mut buffer[filled..wanted])?;
        filled += count;
        marks.mark(&buffer[..filled]);
        let mut taken = 0;
        for newline in marks.newlines() {
            let line = Reader::within(&buffer, &marks, taken..newline);
            // Until `next` is set, we are in the tail of a line that an earlier stretch owns.
            if next.is_some() && (overlong || !recorder.line(line, position + taken as u64)) {
                recorder.chunk.broken_lines += 1;
            }
            (taken, overlong) = (newline + 1, false);
            next = Some(position + taken as u64);
            if next >= Some(end) {
                return Ok(Scanned { chunk: recorder.chunk, next });
            }
        }
        if count == 0 {
            // With no newline yet, a line counts if it is whole and waits if it is not.
            let rest = &buffer[..filled];
            if next.is_some()
                && !overlong
                && rest.trim_ascii_end().ends_with(b"}")
                && recorder.line(Reader::within(&buffer, &marks, 0..filled), position)
            {
                next = Some(position + filled as u64);
            }
            return Ok(Scanned { chunk: recorder.chunk, next });
        }
        overlong |= filled - taken >= MAX_LINE;
        if overlong || next.is_none() {
            taken = filled;
        }
        buffer.copy_within(taken..filled, 0);
        (position, filled) = (position + taken as u64, filled - taken);
        if next.is_none() && position >= end {
            return Ok(Scanned { chunk: recorder.chunk, next });
        }
        if filled == buffer.len() {
            // A long line is marked anew at each read, so reads grow with it.
            buffer.resize((filled + BUFFER.max(filled / 4)).min(MAX_LINE), 0);
        }
    }
}

/// What a read of some files came to.
#[derive(Clone, Default)]
pub struct Report {
    pub files: usize,
    pub bytes: u64,
    pub broken_lines: i64,
    pub complete: bool,
    pub unreadable: Vec<String>,
}

impl Report {
    pub fn failed(&mut self, job: &Job, error: &io::Error) {
        let message = format!("{}: {error}", job.source.path.display());
        if error.kind() != io::ErrorKind::NotFound && self.unreadable.last() != Some(&message) {
            self.unreadable.push(message);
        }
    }
}
