//! Ends a process that is frozen while an answer is due.
//!
//! Silence proves nothing, since an agent may wait for minutes. So the watchdog pings the process
//! on a connection of its own, and asks the system about one that leaves the ping unanswered.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::session;
use crate::system::{self, Stream};

/// Ticks are counted, and not the clock, so that a computer's sleep is not held against anyone.
const TICK: Duration = Duration::from_millis(250);
const MOST_TICKS_ASLEEP: u32 = 6;
const MOST_TICKS: u32 = 120;

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    /// By a signal or a debugger. Windows does not tell this from sleep.
    Stopped,
    Asleep,
    /// Running, or waiting for a processor or a disk.
    Working,
}

#[derive(Default)]
struct Count {
    due: usize,
    is_over: bool,
}

/// Watches one connection until it is dropped.
pub struct Watchdog(Arc<(Mutex<Count>, Condvar)>);

impl Watchdog {
    /// One answer is due from the start.
    pub fn new(stream: &Arc<Stream>, address: &Path) -> Self {
        let shared = Arc::new((Mutex::new(Count { due: 1, is_over: false }), Condvar::new()));
        let (own, stream, address) = (Self(shared.clone()), stream.clone(), address.to_owned());
        // Where no thread can start, the event still has its answer.
        let _ = thread::Builder::new().spawn(move || own.watch(&stream, &address));
        Self(shared)
    }

    /// Returns whether no other answer is due.
    pub fn expect(&self) -> bool {
        let mut count = self.count();
        count.due += 1;
        self.0.1.notify_one();
        count.due == 1
    }

    pub fn answered(&self) {
        let mut count = self.count();
        count.due = count.due.saturating_sub(1);
    }

    fn count(&self) -> MutexGuard<'_, Count> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn watch(&self, stream: &Stream, address: &Path) {
        let mut pid = None;
        loop {
            drop(self.0.1.wait_while(self.count(), |count| count.due == 0));
            thread::sleep(TICK);
            pid = pid.or_else(|| stream.server(address));
            if self.count().is_over {
                return;
            }
            if self.count().due > 0 && is_frozen(address, pid) && !self.count().is_over {
                let _lock = session::lock(address, || false);
                system::withdraw(address, pid);
                if let Some(pid) = pid {
                    system::resume(pid);
                    system::kill(pid);
                }
                return stream.hang_up();
            }
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.count().is_over = true;
    }
}

fn is_frozen(address: &Path, pid: Option<u32>) -> bool {
    let (sender, reply) = mpsc::channel();
    let (to, activity) = (address.to_owned(), || pid.map(system::activity));
    let _ = thread::Builder::new().spawn(move || sender.send(ping(&to, pid)));
    let mut asleep = 0;
    for _ in 0..MOST_TICKS {
        match reply.recv_timeout(TICK) {
            Ok(true) => return false,
            Err(RecvTimeoutError::Timeout) => {}
            // Its socket is gone or is another's, so only the system can tell.
            _ => return activity() == Some(Activity::Stopped),
        }
        match activity() {
            Some(Activity::Stopped) => return true,
            Some(Activity::Working) => asleep = 0,
            _ if asleep == MOST_TICKS_ASLEEP => return true,
            _ => asleep += 1,
        }
    }
    true
}

/// An empty frame, which the process answers with a byte.
fn ping(address: &Path, pid: Option<u32>) -> bool {
    Stream::connect(address).is_ok_and(|stream| {
        (pid.is_none() || stream.server(address) == pid)
            && (&stream).write_all(&[0; 4]).and_then(|()| (&stream).read_exact(&mut [0])).is_ok()
    })
}
