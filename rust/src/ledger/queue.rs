//! Writers are served in the order they came. SQLite's waiting is polling, and a plain file lock
//! goes to any of its waiters; with dozens of hooks at once, both starve the unlucky.
//!
//! The queue's file is always that of the last in line, who keeps it locked until done. A newcomer
//! puts its own in that place and waits for the one it replaced. The queue only orders: if it is
//! broken by a race, a timeout or a kill, SQLite's lock still protects the ledger.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Dropping it lets the next writer in.
pub struct Turn(File);

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the lock.
        let _ = self.0.unlock();
    }
}

/// None if the turn did not come in time, or there can be no queue.
pub fn wait_for_turn(path: &Path, within: Duration) -> Option<Turn> {
    let last = open_private(path).ok()?;
    match last.try_lock() {
        Ok(()) => return Some(Turn(last)),
        Err(TryLockError::WouldBlock) if !within.is_zero() => {}
        Err(_) => return None,
    }
    let own = Turn(join(path)?);
    // The system's wait has no time limit, and the one ahead may have been suspended.
    let (done, ahead) = mpsc::channel();
    thread::Builder::new().stack_size(64 << 10).spawn(move || done.send(last.lock())).ok()?;
    ahead.recv_timeout(within).ok()?.ok().map(|()| own)
}

fn join(path: &Path) -> Option<File> {
    let temporary = super::temporary_beside(path);
    let own = open_private(&temporary).ok()?;
    if own.try_lock().is_ok() && fs::rename(&temporary, path).is_ok() {
        return Some(own);
    }
    fs::remove_file(temporary).ok().and(None)
}

pub fn open_private(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).write(true).truncate(false).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writer_that_gave_up_keeps_nobody_out() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("queue");
        let first = wait_for_turn(&path, Duration::ZERO).unwrap();
        assert!(wait_for_turn(&path, Duration::from_millis(20)).is_none());
        drop(first);
        assert!(wait_for_turn(&path, Duration::from_secs(30)).is_some());
    }
}
