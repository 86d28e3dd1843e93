use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::net::Shutdown;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{io, thread};

use interprocess::local_socket::{GenericFilePath, Name, Stream, ToFsName};
use portable_pty::Child;
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::process::Identity;
use crate::protocol::ExitStatus;
use crate::tree::Manner;

/// What a new terminal waits to be told.
pub const TERMINAL_OPENING: &[u8] = b"";

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true).create(true).mode(0o600);
    options
}

pub fn lock_exclusively(path: &Path) -> io::Result<Option<File>> {
    let file = private_file().read(true).open(path)?;
    Ok(was_granted(file.try_lock())?.then_some(file))
}

pub fn is_locked_exclusively(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let free = was_granted(file.try_lock_shared())?;
    // Closing is not enough while another thread's fork has a copy of the descriptor.
    file.unlock()?;
    Ok(!free)
}

fn was_granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub fn socket_name(path: &Path) -> io::Result<Name<'static>> {
    path.to_owned().to_fs_name::<GenericFilePath>()
}

pub fn socket_is_lost(path: &Path) -> bool {
    !path.exists()
}

/// Ends the connection, and wakes the threads that are blocked on it.
pub fn hang_up(Stream::UdSocket(stream): &Stream) {
    let _ = stream.inner().shutdown(Shutdown::Both);
}

#[allow(unsafe_code)]
pub fn detach(command: &mut Command) {
    // SAFETY: between fork and exec the closure makes one async-signal-safe call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
}

/// Gives the child a process group of its own, so that its `kill 0` spares the keeper.
pub fn set_apart(command: &mut Command) {
    command.process_group(0);
}

pub fn on_termination(then: impl Fn() + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    thread::Builder::new().spawn(move || signals.forever().for_each(|_| then())).map(drop)
}

/// Reports the child's exit, and returns when there is no adopted orphan left to reap either.
pub fn reap(child: Box<dyn Child + Send + Sync>, report: impl Fn(ExitStatus)) {
    let mut child = child.process_id().and_then(pid);
    while let Ok(Some((pid, status))) = retry_on_intr(|| wait(WaitOptions::empty())) {
        if child.take_if(|child| *child == pid).is_some() {
            let signal = status.terminating_signal().map(ExitStatus::Signal);
            report(status.exit_status().map(ExitStatus::Code).or(signal).unwrap_or(ExitStatus::Unknown));
        }
    }
}

pub fn terminate(process: Identity, manner: Manner) {
    let signals: &[Signal] = match manner {
        // A stopped process handles nothing until it is continued.
        Manner::Ask => &[Signal::TERM, Signal::CONT],
        Manner::Force => &[Signal::KILL],
    };
    if Identity::of(process.pid) == Some(process) {
        let _: Result<(), Errno> =
            signals.iter().try_for_each(|&signal| kill_process(pid(process.pid).ok_or(Errno::SRCH)?, signal));
    }
}

pub(super) fn pid(number: u32) -> Option<Pid> {
    Pid::from_raw(number.try_into().ok()?)
}
