//! Signals, file modes and restarting in place.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use agentbot_model::Failure;
use agentbot_model::text::cli as text;
use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

pub struct Termination {
    terminate: unix::Signal,
    interrupt: unix::Signal,
}

impl Termination {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            terminate: unix::signal(SignalKind::terminate())?,
            interrupt: unix::signal(SignalKind::interrupt())?,
        })
    }

    pub async fn requested(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// Becomes `successor`, and returns only if it cannot. The lock passes as stdin, which no child
/// inherits, so the profile is never without a supervisor.
pub fn hand_over(mut successor: Command, lock: &File) -> io::Error {
    let error = match lock.try_clone() {
        Ok(lock) => successor.stdin(lock).stdout(Stdio::null()).exec(),
        Err(error) => error,
    };
    ignore_broken_pipes();
    error
}

/// A failed `exec` leaves SIGPIPE fatal, and a worker or caller that hangs up must not end the supervisor.
#[allow(unsafe_code)]
fn ignore_broken_pipes() {
    // SAFETY: ignoring a signal installs no handler, and is the state that every Rust program starts in.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
}

pub async fn inherit_lock(path: &Path) -> Result<Option<File>, Failure> {
    let lock = io::stdin().as_fd().try_clone_to_owned();
    lock.map(|lock| Some(lock.into())).map_err(|error| Failure::system(text::cannot_lock(path.display(), error)))
}

/// Whether another process ended it.
pub fn was_killed(status: ExitStatus) -> bool {
    let from_outside = [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP];
    from_outside.iter().any(|signal| status.signal() == Some(signal.as_raw()))
}

pub fn make_private(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(if path.is_dir() { 0o700 } else { 0o600 }))
}

pub fn without_window(command: &mut tokio::process::Command) -> &mut tokio::process::Command {
    command
}
