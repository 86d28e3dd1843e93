//! Windows has no `exec`, so a restart is a new process.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use agentbot_model::Failure;
use tokio::signal::windows::{self, CtrlC, CtrlShutdown};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub struct Termination {
    interrupt: CtrlC,
    shutdown: CtrlShutdown,
}

impl Termination {
    pub fn new() -> io::Result<Self> {
        Ok(Self { interrupt: windows::ctrl_c()?, shutdown: windows::ctrl_shutdown()? })
    }

    pub async fn requested(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.shutdown.recv() => {}
        }
    }
}

/// Starts `successor` and exits, which frees the lock. Returns only if it cannot be started.
pub fn hand_over(mut successor: Command, _lock: &File) -> io::Error {
    agentbot_keeper::process::detach(&mut successor);
    match successor.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(_) => std::process::exit(0),
        Err(error) => error,
    }
}

pub async fn inherit_lock(path: &Path) -> Result<Option<File>, Failure> {
    super::wait_for_lock(path, Duration::from_secs(5)).await
}

/// Whether another process ended it. `taskkill` gives 1 and `Stop-Process` -1; a panic or fault gives neither.
pub fn was_killed(status: ExitStatus) -> bool {
    matches!(status.code(), Some(1 | -1))
}

/// Files take their access rights from the user's folder.
pub fn make_private(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn without_window(command: &mut tokio::process::Command) -> &mut tokio::process::Command {
    command.creation_flags(CREATE_NO_WINDOW)
}
