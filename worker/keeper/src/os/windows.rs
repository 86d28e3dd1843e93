#![allow(unsafe_code)]

use std::fs::{self, File, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::{io, ptr};

use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::{self, GenericNamespaced, Name, ToNsName};
use portable_pty::Child;
use windows_sys::Win32::Foundation::{
    ERROR_SHARING_VIOLATION, FILETIME, HANDLE, HANDLE_FLAG_INHERIT, INVALID_HANDLE_VALUE, STILL_ACTIVE,
    SetHandleInformation,
};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Pipes::DisconnectNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, DETACHED_PROCESS, GetCurrentProcess, GetExitCodeProcess,
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_TERMINATE, TerminateProcess,
};

use crate::process::{Identity, Process};
use crate::protocol::ExitStatus;
use crate::socket::Stream;
use crate::tree::{Manner, Root};

/// `FILE_SHARE_READ | FILE_SHARE_DELETE`
const SHARE_ALL_BUT_WRITING: u32 = 0x1 | 0x4;

/// What a new terminal waits to be told: where the cursor is.
pub const TERMINAL_OPENING: &[u8] = b"\x1b[1;1R";

/// The keeper's job. It is never closed before the keeper exits, which ends everything in it.
static JOB: OnceLock<OwnedHandle> = OnceLock::new();

/// Folders and files take the access rules of the profile that holds them.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true).create(true);
    options
}

/// The lock is the sole right to write: unlike a range lock, that passes to a keeper with the handle.
pub fn lock_exclusively(path: &Path) -> io::Result<Option<File>> {
    open_denying_writers(private_file().read(true), path)
}

pub fn is_locked_exclusively(path: &Path) -> io::Result<bool> {
    Ok(open_denying_writers(File::options().read(true), path)?.is_none())
}

fn open_denying_writers(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
    match options.share_mode(SHARE_ALL_BUT_WRITING).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => Ok(None),
        result => result.map(Some),
    }
}

/// A named pipe stands in for the path.
pub fn socket_name(path: &Path) -> io::Result<Name<'static>> {
    path.to_string_lossy().replace('\\', "/").to_ns_name::<GenericNamespaced>()
}

/// Nobody can delete a named pipe.
pub fn socket_is_lost(_path: &Path) -> bool {
    false
}

pub fn peer_pid(stream: &Stream) -> Option<u32> {
    stream.peer_creds().ok()?.pid()
}

/// Ends the connection, and wakes the threads that are blocked on it.
pub fn hang_up(local_socket::Stream::NamedPipe(stream): &local_socket::Stream) {
    let pipe = stream.as_handle().as_raw_handle();
    // SAFETY: the handle is open for as long as `stream` is borrowed.
    unsafe {
        CancelIoEx(pipe, ptr::null());
        DisconnectNamedPipe(pipe);
    }
}

pub fn detach(command: &mut Command) {
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}

/// A child inherits every inheritable handle, and the keeper's stdout is its lock.
pub fn set_apart(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: the call only changes a flag of a handle of this process.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Windows gives a detached process no warning.
pub fn on_termination(_then: impl Fn() + Send + 'static) -> io::Result<()> {
    Ok(())
}

pub fn reap(mut child: Box<dyn Child + Send + Sync>, report: impl Fn(ExitStatus)) {
    report(child.wait().map_or(ExitStatus::Unknown, |status| ExitStatus::Code(status.exit_code().cast_signed())));
}

/// Closing its stdin is the only way to ask a process.
pub fn terminate(process: Identity, manner: Manner) {
    if let (Manner::Force, Some((handle, found))) = (manner, open(process.pid, PROCESS_TERMINATE))
        && found == process
    {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(handle.as_raw_handle(), 1) };
    }
}

/// Start times are dates here, so they tell boots apart by themselves.
pub fn boot() -> String {
    String::new()
}

pub fn processes() -> io::Result<Vec<Process>> {
    Ok(snapshot()?.iter().filter_map(describe).collect())
}

pub fn inspect(pid: u32) -> Option<Process> {
    snapshot().ok()?.iter().find(|entry| entry.th32ProcessID == pid).and_then(describe)
}

pub fn keep_descendants(_mark: u64) -> io::Result<()> {
    // SAFETY: both arguments are optional, and the new handle has no other owner.
    let job = unsafe { own(CreateJobObjectW(ptr::null(), ptr::null())) }?;
    let job = JOB.get_or_init(|| job).as_raw_handle();
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_of_val(&limits) as u32;
    // SAFETY: the job is open, and `limits` has the type and size that go with this class of information.
    let joined = unsafe {
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size) != 0
            && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
    };
    if joined { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Only the keeper can tell, and only it needs to: its job does not outlive it.
pub fn is_kept(process: Identity, _root: &Root, _witnesses: &[Identity]) -> bool {
    let (Some(job), Some((handle, _))) = (JOB.get(), open(process.pid, 0)) else { return false };
    let mut inside = 0;
    // SAFETY: both handles are open.
    unsafe { IsProcessInJob(handle.as_raw_handle(), job.as_raw_handle(), &mut inside) };
    inside != 0
}

fn snapshot() -> io::Result<Vec<PROCESSENTRY32W>> {
    let mut entries = Vec::new();
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the new handle has no other owner, and `entry` states its own size.
    unsafe {
        let snapshot = own(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0))?;
        let mut found = Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while found != 0 {
            entries.push(entry);
            found = Process32NextW(snapshot.as_raw_handle(), &mut entry);
        }
    }
    Ok(entries)
}

fn describe(entry: &PROCESSENTRY32W) -> Option<Process> {
    open(entry.th32ProcessID, 0).map(|(_, id)| Process { id, parent: entry.th32ParentProcessID })
}

/// Opens a running process, with `rights` beyond that of asking about it.
fn open(pid: u32, rights: u32) -> Option<(OwnedHandle, Identity)> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    let mut code = 0;
    // SAFETY: the new handle has no other owner, and the calls write only to the locals above.
    let (handle, answered) = unsafe {
        let handle = own(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | rights, 0, pid)).ok()?;
        let answered = GetProcessTimes(handle.as_raw_handle(), &mut created, &mut exited, &mut kernel, &mut user) != 0
            && GetExitCodeProcess(handle.as_raw_handle(), &mut code) != 0;
        (handle, answered)
    };
    let started = u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime);
    (answered && code == STILL_ACTIVE as u32).then_some((handle, Identity { pid, started }))
}

/// # Safety
///
/// `handle` is what a call has just returned: a sign of failure, or a handle that nothing else will close.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
