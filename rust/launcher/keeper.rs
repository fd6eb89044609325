//! The parent of a session's process. It sleeps until Claude Code ends and then ends the process,
//! which a frozen process could not do by itself.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use crate::program::Program;
use crate::{session, system};

pub const FLAG: &str = "--keep-process";
/// For the events in hand, such as the session's end.
const GRACE: Duration = Duration::from_secs(1);
const LEFT_OVER: Duration = Duration::from_secs(7 * 24 * 3600);

pub fn keep(arguments: &[OsString]) -> i32 {
    let [claude, address, folder] = arguments else { return 1 };
    let Some(claude) = claude.to_str().and_then(|pid| pid.parse().ok()) else { return 1 };
    let program = Program { folder: folder.into(), ..Program::default() };
    let address = Path::new(address);
    system::close_inherited();
    let started = program.command().and_then(|mut command| {
        command.arg("--process").arg(system::listener_name(address));
        // glibc would otherwise keep tens of megabytes for each thread that has read a long file.
        command.env("MALLOC_TRIM_THRESHOLD_", "1000000").env("MALLOC_MMAP_THRESHOLD_", "1000000");
        // The process ends when its input does, so also if the keeper is killed.
        command.stdin(Stdio::piped()).stderr(system::exit_notice(claude));
        system::spawn_process(command, address)
    });
    let Ok(mut process) = started else { return 1 };
    let (pid, mut lifeline) = (process.id(), process.stdin.take());
    let (ended, has_ended) = mpsc::channel();
    thread::spawn(move || {
        system::wait_for_exit(claude);
        system::resume(pid);
        let _ = lifeline.as_mut().map(|pipe| pipe.write_all(b"Claude Code has ended\n"));
        if has_ended.recv_timeout(GRACE).is_err() {
            system::kill(pid);
        }
    });
    remove_left_overs(address);
    system::wait_for_child(process);
    let _ = ended.send(());
    let _lock = session::lock(address, || false);
    system::withdraw(address, Some(pid));
    0
}

/// What killed keepers and pauses have left. A process that loses its socket is only replaced.
fn remove_left_overs(address: &Path) {
    let entries = address.parent().and_then(|folder| fs::read_dir(folder).ok());
    for entry in entries.into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|file| file.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LEFT_OVER)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
