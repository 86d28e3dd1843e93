//! Commands run in a process group of their own.

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;

/// Its errors go to stdout too, in the order in which they are written.
pub fn shell(command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"exec /bin/sh -c "$0" 2>&1"#, command]).process_group(0);
    shell
}

pub fn kill_tree(pid: u32) {
    if let Some(group) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}
