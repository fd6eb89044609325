//! Linux and macOS. The launcher binds the socket and the process inherits it, so callers queue
//! there while Python starts.

use std::ffi::{OsStr, OsString, c_int, c_short};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, thread};

use crate::watchdog::Activity;

/// How long a launcher may take to bind the socket.
pub const LONGEST_START: Duration = Duration::from_secs(1);
/// Of a socket on macOS. Linux allows four bytes more.
const LONGEST_PATH: usize = 103;
const POLLIN: c_short = 1;
const WUNTRACED: c_int = 2;
const SIGKILL: c_int = 9;
const SIGCONT: c_int = if cfg!(target_os = "linux") { 18 } else { 19 };

mod c {
    use std::ffi::{c_int, c_short, c_ulong};

    #[repr(C)]
    pub struct PollFd(pub c_int, pub c_short, pub c_short);

    unsafe extern "C" {
        pub fn poll(descriptors: *mut PollFd, count: c_ulong, timeout: c_int) -> c_int;
        pub safe fn geteuid() -> u32;
        pub safe fn getpgid(pid: c_int) -> c_int;
        pub safe fn kill(pid: c_int, signal: c_int) -> c_int;
        pub safe fn setsid() -> c_int;
        pub fn waitpid(pid: c_int, status: *mut c_int, options: c_int) -> c_int;
        pub fn close(descriptor: c_int) -> c_int;
    }
}

pub struct Stream(UnixStream);

impl Stream {
    /// The caller's environment goes only to a process of the same user.
    pub fn connect(address: &Path) -> io::Result<Self> {
        let socket = UnixStream::connect(address)?;
        match flavour::peer_user(socket.as_raw_fd()) == Some(c::geteuid()) {
            true => Ok(Self(socket)),
            false => Err(io::ErrorKind::PermissionDenied.into()),
        }
    }

    /// The process that listens at `address` now.
    pub fn server(&self, address: &Path) -> Option<u32> {
        listening(address)
    }

    pub fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0).read(buffer)
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// In the first temporary folder where it is short enough and no other user can reach it.
pub fn private_path(name: &str) -> Option<PathBuf> {
    let user = c::geteuid();
    let named = ["XDG_RUNTIME_DIR", "TMPDIR"].into_iter().filter_map(env::var_os);
    named.chain(["/tmp".into()]).find_map(|base| {
        let folder = Path::new(&base).join(format!("brake-{user}"));
        let path = folder.join(name);
        if path.is_relative() || path.as_os_str().len() > LONGEST_PATH {
            return None;
        }
        let _ = DirBuilder::new().mode(0o700).create(&folder);
        let found = fs::symlink_metadata(folder).ok()?;
        (found.is_dir() && found.uid() == user && found.mode() & 0o777 == 0o700).then_some(path)
    })
}

pub fn lock_file(address: &Path) -> io::Result<File> {
    File::open(address.parent().unwrap_or(address))
}

/// Start the keeper, in a session of its own so that no signal for a hook's group reaches it.
pub fn start(mut keeper: Command, address: &Path) -> io::Result<Stream> {
    withdraw(address, listening(address));
    let listener = OwnedFd::from(UnixListener::bind(address)?);
    keeper.current_dir("/").stdin(Stdio::null()).stdout(listener).stderr(Stdio::null());
    let detach = || {
        c::setsid();
        Ok(())
    };
    // SAFETY: setsid is safe to call between fork and exec.
    unsafe { keeper.pre_exec(detach) }.spawn()?;
    Stream::connect(address)
}

pub fn listener_name(address: &Path) -> &OsStr {
    address.as_os_str()
}

/// A hook may have inherited more of Claude Code's pipes than the first three.
pub fn close_inherited() {
    let open = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<c_int> = open.filter_map(|fd| fd.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|&number| number > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { c::close(number) };
    }
}

/// Becomes readable when the process ends, where the system has such a thing.
pub fn exit_notice(pid: u32) -> Stdio {
    flavour::open_process(pid).map_or_else(Stdio::null, Stdio::from)
}

/// For the keeper, whose standard output is the listening socket.
pub fn spawn_process(mut command: Command, address: &Path) -> io::Result<Child> {
    // SAFETY: the keeper prints nothing. It lets go of the socket with `command`, so that
    // connections fail as soon as the process is dead.
    let listener = unsafe { OwnedFd::from_raw_fd(1) };
    let child = command.stdout(listener).spawn().inspect_err(|_| withdraw(address, None))?;
    // A link is made in one step, and needs no room on a full disk.
    let _ = symlink(child.id().to_string(), address.with_extension("pid"));
    Ok(child)
}

fn listening(address: &Path) -> Option<u32> {
    let pid: i32 = fs::read_link(address.with_extension("pid")).ok()?.to_str()?.parse().ok()?;
    (pid > 1).then_some(pid as u32)
}

/// Remove the socket, unless it has become that of another process than `pid`.
pub fn withdraw(address: &Path, pid: Option<u32>) {
    if listening(address) == pid {
        let _ = fs::remove_file(address.with_extension("pid"));
        let _ = fs::remove_file(address);
    }
}

pub fn exec(command: &mut Command) -> io::Result<i32> {
    Err(command.exec())
}

/// A child that, where the system can do so, ends if the launcher is killed.
pub fn spawn_bound(command: &mut Command) -> io::Result<Child> {
    flavour::bind_to_us(command);
    command.spawn()
}

pub fn path_of(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// Our parent, or its parent if it is a shell that Linux shows to have stayed for our sake.
pub fn starter() -> Option<u32> {
    let parent = parent_id();
    let line = fs::read_to_string(format!("/proc/{parent}/stat")).unwrap_or_default();
    match line.rsplit_once(") ") {
        Some((name, fields)) if name.ends_with("sh") => fields.split(' ').nth(1)?.parse().ok(),
        _ => Some(parent),
    }
    .filter(|&pid| pid > 1)
}

pub fn is_alive(pid: u32) -> bool {
    let is_there = c::kill(pid as c_int, 0) == 0
        || io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied;
    // In a container a killed process may never be reaped.
    is_there && !(cfg!(target_os = "linux") && flavour::states(pid) == "Z")
}

pub fn kill(pid: u32) {
    c::kill(pid as c_int, SIGKILL);
}

/// Let a process and its keeper, which share a group, go on if they were stopped.
pub fn resume(pid: u32) {
    if let group @ 2.. = c::getpgid(pid as c_int) {
        c::kill(-group, SIGCONT);
    }
}

/// Kills a child that stays stopped. It may hold the ledger's lock while no launcher waits for it.
pub fn wait_for_child(child: Child) {
    let (pid, mut status) = (child.id(), 0);
    // SAFETY: `status` outlives the call.
    while unsafe { c::waitpid(pid as c_int, &mut status, WUNTRACED) } > 0
        && ExitStatus::from_raw(status).stopped_signal().is_some()
    {
        thread::sleep(Duration::from_millis(500));
        if activity(pid) == Activity::Stopped {
            kill(pid);
        }
    }
}

pub fn wait_for_exit(pid: u32) {
    if let Some(process) = flavour::open_process(pid) {
        // SAFETY: this is one `struct pollfd`.
        unsafe { c::poll(&mut c::PollFd(process.as_raw_fd(), POLLIN, 0), 1, -1) };
    }
    while is_alive(pid) {
        thread::sleep(Duration::from_millis(500));
    }
}

pub fn activity(pid: u32) -> Activity {
    match flavour::states(pid) {
        states if states.contains(['T', 't']) => Activity::Stopped,
        states if states.contains(['R', 'D', 'U']) => Activity::Working,
        _ => Activity::Asleep,
    }
}

#[cfg(target_os = "linux")]
mod flavour {
    use std::ffi::{c_int, c_long, c_ulong};
    use std::fs;
    use std::os::fd::{FromRawFd, OwnedFd};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    const SOL_SOCKET: c_int = 1;
    const SO_PEERCRED: c_int = if cfg!(target_arch = "powerpc64") { 21 } else { 17 };
    const PR_SET_PDEATHSIG: c_int = 1;
    const SYS_PIDFD_OPEN: c_long = 434;

    unsafe extern "C" {
        fn getsockopt(fd: c_int, level: c_int, name: c_int, to: *mut u32, size: *mut u32) -> c_int;
        fn prctl(option: c_int, ...) -> c_int;
        fn syscall(number: c_long, ...) -> c_long;
    }

    pub fn peer_user(socket: c_int) -> Option<u32> {
        let (mut ids, mut size) = ([0; 3], 12);
        // SAFETY: `ids` has the layout of `struct ucred`: process, user and group.
        let got =
            unsafe { getsockopt(socket, SOL_SOCKET, SO_PEERCRED, ids.as_mut_ptr(), &mut size) };
        (got == 0).then_some(ids[1])
    }

    pub fn bind_to_us(command: &mut Command) {
        // SAFETY: prctl is safe to call between fork and exec.
        unsafe {
            command.pre_exec(|| {
                prctl(PR_SET_PDEATHSIG, super::SIGKILL as c_ulong);
                Ok(())
            })
        };
    }

    /// None before Linux 5.3.
    pub fn open_process(pid: u32) -> Option<OwnedFd> {
        // SAFETY: pidfd_open takes a process id and flags, and returns a new descriptor.
        unsafe {
            let descriptor = syscall(SYS_PIDFD_OPEN, pid as c_long, 0 as c_long) as c_int;
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor))
        }
    }

    /// A letter for each thread, as `ps` shows them.
    pub fn states(pid: u32) -> String {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lines =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
        lines.filter_map(|line| line.rsplit_once(") ")?.1.chars().next()).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod flavour {
    use std::ffi::c_int;
    use std::os::fd::OwnedFd;
    use std::process::Command;

    unsafe extern "C" {
        fn getpeereid(socket: c_int, user: *mut u32, group: *mut u32) -> c_int;
    }

    pub fn peer_user(socket: c_int) -> Option<u32> {
        let (mut user, mut group) = (0, 0);
        // SAFETY: both pointers are to ids that outlive the call.
        (unsafe { getpeereid(socket, &mut user, &mut group) } == 0).then_some(user)
    }

    pub fn bind_to_us(_command: &mut Command) {}

    pub fn open_process(_pid: u32) -> Option<OwnedFd> {
        None
    }

    pub fn states(pid: u32) -> String {
        let listed =
            Command::new("/bin/ps").args(["-o", "state=", "-p", &pid.to_string()]).output();
        listed.map(|listed| String::from_utf8_lossy(&listed.stdout).into()).unwrap_or_default()
    }
}
