//! Commands run in `cmd`.

use std::process::Stdio;

use tokio::process::Command;

/// Its errors go to stdout too, in the order in which they are written.
pub fn shell(command: &str) -> Command {
    let mut shell = Command::new("cmd");
    shell.raw_arg(format!("/D /S /C \"({command}) 2>&1\""));
    shell
}

pub fn kill_tree(pid: u32) {
    let mut kill = std::process::Command::new("taskkill");
    let _ = kill.args(["/T", "/F", "/PID", &pid.to_string()]).stdout(Stdio::null()).stderr(Stdio::null()).status();
}
