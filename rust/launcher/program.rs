//! The Python program beside the launcher, as `brake.install.bundle` lays it out.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::SystemTime;
use std::{env, fs};

use crate::system;

const NAME: &str = "brake-python";
/// A copy of the launcher on PATH ends in this and a runtime's path: see `install/path_command.py`.
const FORWARD: &[u8] = b"\0runs\0";

#[derive(Default)]
pub struct Program {
    /// The launcher's own file, with links followed.
    pub launcher: PathBuf,
    /// Its folder as the caller spelled it, which tells `brake.base.paths` the state folder.
    pub folder: PathBuf,
    /// When the launcher's file was written. The installers replace a runtime in place.
    pub written: Option<SystemTime>,
}

impl Program {
    pub fn find() -> Self {
        let own = env::current_exe().unwrap_or_default();
        let called = env::args_os().next().and_then(|word| path::absolute(word).ok());
        let called = called.filter(|_| cfg!(unix)).unwrap_or_else(|| own.clone());
        let launcher = fs::canonicalize(if own.is_absolute() { &own } else { &called });
        let launcher = launcher.unwrap_or(own);
        let real = launcher.parent().unwrap_or(&launcher);
        let spelled = called.parent().filter(|folder| {
            cfg!(windows) || fs::canonicalize(folder).is_ok_and(|found| found == real)
        });
        Self { folder: spelled.unwrap_or(real).to_owned(), written: written(&launcher), launcher }
    }

    /// Whether an upgrade has put another runtime at the path that we were called by.
    pub fn is_replaced(&self) -> bool {
        let called = self.folder.join(self.launcher.file_name().unwrap_or_default());
        fs::canonicalize(called)
            .is_ok_and(|now| now != self.launcher || written(&now) != self.written)
    }

    /// False for a copy of the launcher on PATH, which may be older than the runtime that it runs.
    pub fn is_here(&self) -> bool {
        self.file(EXE_SUFFIX).exists() || self.file(".py").exists()
    }

    pub fn command(&self) -> io::Result<Command> {
        let (frozen, script) = (self.file(EXE_SUFFIX), self.file(".py"));
        // Python exits 2 for a missing script, which Claude Code would take for a refusal.
        if !self.is_here() {
            let missing = || io::Error::other(format!("{NAME} is missing"));
            return forwarded(&self.launcher).map(Command::new).ok_or_else(missing);
        }
        if frozen.exists() {
            return Ok(Command::new(frozen));
        }
        let mut python = Command::new(system::path_of(fs::read(self.folder.join("PYTHON"))?));
        python.args(["-I", "-S"]).arg(script);
        Ok(python)
    }

    /// Returns the exit code only where a process cannot be replaced, or if the program is missing.
    pub fn replace_us(&self, arguments: &[OsString]) -> i32 {
        let ran = self.command().and_then(|mut command| system::exec(command.args(arguments)));
        ran.unwrap_or_else(|error| {
            eprintln!("{}", self.cannot_run(&error.to_string()));
            1
        })
    }

    /// Run it for one event, whose input is `head` and then the rest of ours.
    pub fn run_once(mut command: Command, head: &[u8]) -> io::Result<ExitStatus> {
        let mut child = system::spawn_bound(command.stdin(Stdio::piped()))?;
        if let Some(mut input) = child.stdin.take() {
            // A program that stops reading says why by itself.
            let _ = io::copy(&mut head.chain(io::stdin()), &mut input);
        }
        child.wait()
    }

    pub fn cannot_run(&self, cause: &str) -> String {
        format!(
            "brake cannot run from {} ({cause}), so no budget was checked. \
             Download or install brake again, and run `brake init` with that.",
            self.folder.display()
        )
    }

    fn file(&self, suffix: &str) -> PathBuf {
        self.folder.join(format!("{NAME}{suffix}"))
    }
}

fn written(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).ok()?.modified().ok()
}

fn forwarded(launcher: &Path) -> Option<PathBuf> {
    let bytes = fs::read(launcher).ok()?;
    let start = bytes.iter().rposition(|&byte| byte == 0)? + 1;
    bytes[..start].ends_with(FORWARD).then(|| system::path_of(bytes[start..].to_vec()))
}
