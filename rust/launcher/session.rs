//! Finding the process of this Claude Code, and starting one if none listens.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::keeper;
use crate::program::Program;
use crate::system::{self, Stream};

/// A process takes these from its own environment, so callers that differ in one get a process each.
const FOLDERS: &str = match cfg!(windows) {
    // Git Bash gives the status line a HOME that hooks lack, and Python ignores it.
    true => "USERPROFILE APPDATA LOCALAPPDATA BRAKE_HOME XDG_CONFIG_HOME CLAUDE_CONFIG_DIR",
    false => "HOME BRAKE_HOME XDG_DATA_HOME XDG_CONFIG_HOME CLAUDE_CONFIG_DIR",
};
const SETTINGS: &str = "TZ SSL_CERT_FILE SSL_CERT_DIR ALL_PROXY HTTPS_PROXY HTTP_PROXY NO_PROXY \
                        all_proxy https_proxy http_proxy no_proxy NODE_EXTRA_CA_CERTS \
                        CLAUDE_CODE_CERT_STORE CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY";
/// After a process has failed, each event would otherwise pay for several starts.
const PAUSE: Duration = Duration::from_secs(60);

pub struct Session<'a> {
    program: &'a Program,
    claude: u32,
    /// In a folder that is private to the user. On Windows it gives the pipe its name.
    pub address: PathBuf,
}

impl<'a> Session<'a> {
    /// None if the caller is no Claude Code that a process could end with, or none could serve it.
    pub fn of_caller(program: &'a Program) -> Option<Self> {
        let claude = claude_code()?;
        let values = |names: &str| names.split(' ').map(env::var_os).collect::<Vec<_>>();
        let folders = values(FOLDERS);
        // A process has no working directory of the caller's to find these from.
        let is_relative = |value: &OsString| !value.is_empty() && Path::new(value).is_relative();
        if folders.iter().flatten().any(is_relative) || !program.is_here() {
            return None;
        }
        let namespace = fs::read_link("/proc/self/ns/pid").ok();
        let mut hasher = DefaultHasher::new();
        (&program.launcher, program.written, namespace, folders, values(SETTINGS))
            .hash(&mut hasher);
        let address = system::private_path(&format!("{claude}-{:016x}", hasher.finish()))?;
        Some(Self { program, claude, address })
    }

    pub fn connect(&self) -> Option<Stream> {
        let connect = || Stream::connect(&self.address).ok();
        connect().or_else(|| {
            if self.is_paused() || !system::is_alive(self.claude) {
                return None;
            }
            let mut found = None;
            let _lock = lock(&self.address, || {
                found = connect();
                found.is_some()
            });
            found.or_else(connect).or_else(|| self.start())
        })
    }

    pub fn pause(&self) {
        let _ = fs::remove_file(self.pause_file());
        let _ = File::create(self.pause_file());
    }

    fn start(&self) -> Option<Stream> {
        let mut keeper = Command::new(&self.program.launcher);
        keeper.arg(keeper::FLAG).arg(self.claude.to_string());
        keeper.arg(&self.address).arg(&self.program.folder);
        system::start(keeper, &self.address).inspect_err(|_| self.pause()).ok()
    }

    fn is_paused(&self) -> bool {
        let since = fs::metadata(self.pause_file()).and_then(|file| file.modified());
        since.is_ok_and(|since| since.elapsed().is_ok_and(|age| age < PAUSE))
    }

    fn pause_file(&self) -> PathBuf {
        self.address.with_extension("pause")
    }
}

fn claude_code() -> Option<u32> {
    match env::var("CLAUDE_PID") {
        Ok(pid) => pid.parse::<i32>().ok()?.try_into().ok().filter(|&pid| pid > 0),
        // An old one only marks its hooks, as in `claude-code_2-1-138_harness`.
        Err(_) => env::var("AI_AGENT")
            .is_ok_and(|name| name.starts_with("claude-code") && name.ends_with("harness"))
            .then(system::starter)?,
    }
}

/// Wait for the turn to change what listens at `address`, unless that `is_needless` first.
///
/// The holder may be frozen, so the wait is bounded. Going on without the lock at worst doubles
/// the process.
pub fn lock(address: &Path, mut is_needless: impl FnMut() -> bool) -> Option<File> {
    let file = system::lock_file(address).ok()?;
    let began = Instant::now();
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        thread::sleep(Duration::from_millis(5));
        if is_needless() || began.elapsed() > system::LONGEST_START {
            return None;
        }
    }
    Some(file)
}
