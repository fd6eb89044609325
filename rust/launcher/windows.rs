//! Windows. The process makes a named pipe, and the launcher that started it waits for that.

use std::ffi::{OsString, c_void};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::watchdog::Activity;

/// How long Python may take to make the pipe, as while a virus scanner reads it.
pub const LONGEST_START: Duration = Duration::from_secs(20);

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x100_0000;
const CREATE_NO_WINDOW: u32 = 0x800_0000;
const ERROR_PIPE_BUSY: i32 = 231;
const ERROR_IO_PENDING: i32 = 997;
const FILE_FLAG_OVERLAPPED: u32 = 0x4000_0000;
const HANDLE_FLAG_INHERIT: u32 = 1;
const JOB_EXTENDED_LIMITS: i32 = 9;
const JOB_KILL_ON_CLOSE: u32 = 0x2000;
const JOB_SILENT_BREAKAWAY: u32 = 0x1000;
const PROCESS_QUERY_LIMITED_INFORMATION: u32 = 0x1000;
const PROCESS_TERMINATE: u32 = 1;
const SECURITY_IDENTIFICATION: u32 = 0x1_0000;
const SYNCHRONIZE: u32 = 0x10_0000;
const TOKEN_QUERY: u32 = 8;
const TOKEN_USER: i32 = 1;
const WAIT_TIMEOUT: u32 = 258;

#[repr(C)]
struct Overlapped([usize; 2], u64, RawHandle);

/// JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64 bits, of which only the flags are set.
#[repr(C)]
struct JobLimits([u64; 2], u32, [u64; 15]);

#[link(name = "kernel32")]
unsafe extern "system" {
    fn AssignProcessToJobObject(job: RawHandle, process: RawHandle) -> i32;
    fn CancelIoEx(file: RawHandle, which: *const Overlapped) -> i32;
    fn CreateEventW(rights: *const c_void, manual: i32, set: i32, name: *const u16) -> RawHandle;
    fn CreateJobObjectW(rights: *const c_void, name: *const u16) -> RawHandle;
    fn GetNamedPipeServerProcessId(pipe: RawHandle, pid: *mut u32) -> i32;
    fn GetOverlappedResult(file: RawHandle, of: *mut Overlapped, size: *mut u32, wait: i32) -> i32;
    fn GetProcessTimes(of: RawHandle, a: *mut u64, b: *mut u64, c: *mut u64, d: *mut u64) -> i32;
    fn OpenProcess(access: u32, inherit: i32, pid: u32) -> RawHandle;
    fn ReadFile(file: RawHandle, to: *mut u8, size: u32, n: *mut u32, o: *mut Overlapped) -> i32;
    fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    fn SetInformationJobObject(job: RawHandle, class: i32, it: *const JobLimits, size: u32) -> i32;
    fn TerminateProcess(process: RawHandle, code: u32) -> i32;
    fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
    fn WriteFile(file: RawHandle, of: *const u8, size: u32, n: *mut u32, o: *mut Overlapped)
    -> i32;
}

#[link(name = "advapi32")]
unsafe extern "system" {
    fn EqualSid(one: *const c_void, other: *const c_void) -> i32;
    fn GetTokenInformation(
        of: RawHandle,
        class: i32,
        to: *mut usize,
        size: u32,
        n: *mut u32,
    ) -> i32;
    fn OpenProcessToken(process: RawHandle, access: u32, token: *mut RawHandle) -> i32;
}

/// Overlapped, since Windows makes a plain write wait for a read on the same handle.
pub struct Stream {
    pipe: File,
    server: u32,
}

impl Stream {
    /// Any user may make a pipe of any name, so the caller's environment goes only to our own.
    pub fn connect(address: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED);
        options.security_qos_flags(SECURITY_IDENTIFICATION);
        let began = Instant::now();
        let pipe = loop {
            match options.open(listener_name(address)) {
                Err(error)
                    if error.raw_os_error() == Some(ERROR_PIPE_BUSY)
                        && began.elapsed() < LONGEST_START =>
                {
                    thread::sleep(Duration::from_millis(2));
                }
                other => break other?,
            }
        };
        let mut server = 0;
        // SAFETY: the handle is open, and `server` outlives the call.
        unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &mut server) };
        match is_same_user(server) {
            Some(true) => Ok(Self { pipe, server }),
            _ => Err(io::ErrorKind::PermissionDenied.into()),
        }
    }

    pub fn server(&self, _address: &Path) -> Option<u32> {
        Some(self.server)
    }

    pub fn hang_up(&self) {
        // SAFETY: the handle is open.
        unsafe { CancelIoEx(self.pipe.as_raw_handle(), null()) };
    }

    fn complete(&self, begin: impl FnOnce(RawHandle, *mut Overlapped) -> i32) -> io::Result<usize> {
        // SAFETY: an unnamed event needs no pointer.
        let event = owned(unsafe { CreateEventW(null(), 1, 0, null()) });
        let event = event.ok_or_else(io::Error::last_os_error)?;
        let mut overlapped = Overlapped([0; 2], 0, event.as_raw_handle());
        let (pipe, mut size) = (self.pipe.as_raw_handle(), 0);
        let has_begun = begin(pipe, &mut overlapped) != 0
            || io::Error::last_os_error().raw_os_error() == Some(ERROR_IO_PENDING);
        // SAFETY: this waits for the operation, so `overlapped` and the buffer outlive it.
        match has_begun && unsafe { GetOverlappedResult(pipe, &mut overlapped, &mut size, 1) } != 0
        {
            true => Ok(size as usize),
            false => Err(io::Error::last_os_error()),
        }
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (to, size) = (buffer.as_mut_ptr(), buffer.len() as u32);
        // SAFETY: see `complete`.
        self.complete(|pipe, overlapped| unsafe {
            ReadFile(pipe, to, size, null_mut(), overlapped)
        })
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (of, size) = (bytes.as_ptr(), bytes.len() as u32);
        // SAFETY: see `complete`.
        self.complete(|pipe, overlapped| unsafe {
            WriteFile(pipe, of, size, null_mut(), overlapped)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Only the lock and the pause are files. Each user has a temporary folder of their own.
pub fn private_path(name: &str) -> Option<PathBuf> {
    let folder = env::temp_dir().join("brake-processes");
    let _ = fs::create_dir(&folder);
    Some(folder.join(name))
}

pub fn lock_file(address: &Path) -> io::Result<File> {
    File::create(address.with_extension("lock"))
}

pub fn listener_name(address: &Path) -> OsString {
    let mut name = OsString::from(r"\\.\pipe\brake-");
    name.push(address.file_name().unwrap_or_default());
    name
}

pub fn start(mut keeper: Command, address: &Path) -> io::Result<Stream> {
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: a handle that is not open only makes the call fail.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    // A working directory cannot be deleted, so it is none of the user's.
    keeper.current_dir(env::var_os("SYSTEMROOT").unwrap_or_else(|| "\\".into()));
    keeper.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let detached = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    // A job may end the hook's children with the hook, and may also forbid them to leave it.
    let outside = keeper.creation_flags(detached | CREATE_BREAKAWAY_FROM_JOB).spawn();
    let mut child = outside.or_else(|_| keeper.creation_flags(detached).spawn())?;
    let began = Instant::now();
    loop {
        thread::sleep(Duration::from_millis(5));
        let has_failed = child.try_wait()?.is_some() || began.elapsed() > LONGEST_START;
        match Stream::connect(address) {
            Err(_) if !has_failed => {}
            other => return other.inspect_err(|_| drop(child.kill())),
        }
    }
}

/// `start` has kept the hook's pipes from the keeper.
pub fn close_inherited() {}

pub fn exit_notice(_pid: u32) -> Stdio {
    Stdio::null()
}

pub fn spawn_process(mut command: Command, _address: &Path) -> io::Result<Child> {
    spawn_bound(command.stdout(Stdio::null()))
}

/// A pipe goes with its process.
pub fn withdraw(address: &Path, _pid: Option<u32>) {
    let _ = fs::remove_file(address.with_extension("lock"));
}

/// Windows cannot replace a process. Ctrl+C reaches the child too, which decides what it means.
pub fn exec(command: &mut Command) -> io::Result<i32> {
    extern "system" fn ignore(_event: u32) -> i32 {
        1
    }
    // SAFETY: the handler is a plain function.
    unsafe { SetConsoleCtrlHandler(ignore, 1) };
    Ok(spawn_bound(command)?.wait()?.code().unwrap_or(1))
}

/// A child that ends if the launcher is killed. Its own children do not.
pub fn spawn_bound(command: &mut Command) -> io::Result<Child> {
    let child = command.spawn()?;
    let limits = JobLimits([0; 2], JOB_KILL_ON_CLOSE | JOB_SILENT_BREAKAWAY, [0; 15]);
    // SAFETY: `limits` has the size that is given. The job's handle stays open until we exit.
    unsafe {
        let job = CreateJobObjectW(null(), null());
        SetInformationJobObject(job, JOB_EXTENDED_LIMITS, &limits, size_of::<JobLimits>() as u32);
        AssignProcessToJobObject(job, child.as_raw_handle());
    }
    Ok(child)
}

pub fn path_of(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub fn starter() -> Option<u32> {
    None
}

pub fn is_alive(pid: u32) -> bool {
    wait(pid, 0) == Some(WAIT_TIMEOUT)
}

pub fn wait_for_child(mut child: Child) {
    let _ = child.wait();
}

pub fn wait_for_exit(pid: u32) {
    wait(pid, u32::MAX);
}

pub fn kill(pid: u32) {
    if let Some(process) = open(pid, PROCESS_TERMINATE) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(process.as_raw_handle(), 1) };
    }
}

pub fn resume(_pid: u32) {}

pub fn activity(pid: u32) -> Activity {
    let used = || {
        let process = open(pid, PROCESS_QUERY_LIMITED_INFORMATION)?;
        let [mut began, mut ended, mut kernel, mut user] = [0; 4];
        let handle = process.as_raw_handle();
        // SAFETY: the handle is open, and each time has the size of a FILETIME.
        unsafe { GetProcessTimes(handle, &mut began, &mut ended, &mut kernel, &mut user) };
        Some(kernel + user)
    };
    let before = used();
    thread::sleep(Duration::from_millis(100));
    if used() == before { Activity::Asleep } else { Activity::Working }
}

fn wait(pid: u32, milliseconds: u32) -> Option<u32> {
    let process = open(pid, SYNCHRONIZE)?;
    // SAFETY: the handle is open.
    Some(unsafe { WaitForSingleObject(process.as_raw_handle(), milliseconds) })
}

fn is_same_user(pid: u32) -> Option<bool> {
    // A TOKEN_USER begins with a pointer to the user's id, which lies later in the same buffer.
    let user_of = |pid| {
        let process = open(pid, PROCESS_QUERY_LIMITED_INFORMATION)?;
        let (mut token, mut user, mut size) = (null_mut(), vec![0usize; 32], 0);
        // SAFETY: the handle is open, and `token` outlives the call.
        unsafe { OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token) };
        let (token, room) = (owned(token)?, size_of_val(&user[..]) as u32);
        // SAFETY: the handle is open, and the buffer has the size that is given.
        let got = unsafe {
            GetTokenInformation(
                token.as_raw_handle(),
                TOKEN_USER,
                user.as_mut_ptr(),
                room,
                &mut size,
            )
        };
        (got != 0).then_some(user)
    };
    let (theirs, ours) = (user_of(pid)?, user_of(process::id())?);
    // SAFETY: both pointers lead into buffers that are still alive.
    Some(unsafe { EqualSid(theirs[0] as *const c_void, ours[0] as *const c_void) } != 0)
}

fn open(pid: u32, access: u32) -> Option<OwnedHandle> {
    // SAFETY: the call takes no pointer.
    owned(unsafe { OpenProcess(access, 0, pid) })
}

fn owned(handle: RawHandle) -> Option<OwnedHandle> {
    // SAFETY: every caller passes a handle that it has just been given, or null.
    (!handle.is_null()).then(|| unsafe { OwnedHandle::from_raw_handle(handle) })
}
