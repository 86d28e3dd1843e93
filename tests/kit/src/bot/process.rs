//! The processes of one bot, read from Linux's `/proc`.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// Its command line, the program first.
    pub args: Vec<String>,
}

impl Process {
    /// The `NAME=value` entries that it was started with.
    pub fn environment(&self) -> Vec<String> {
        strings(self.pid, "environ")
    }
}

/// A zombie has no environment, so it is not listed.
pub(super) fn with_home(home: &Path) -> Vec<Process> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| has_home(pid, home)).map(|pid| Process { pid, args: strings(pid, "cmdline") }).collect()
}

/// A keeper has no environment, so its folder tells whose it is.
pub(super) fn has_home(pid: u32, home: &Path) -> bool {
    match strings(pid, "cmdline").as_slice() {
        [_, role, folder] if role == "keeper" => Path::new(folder).starts_with(home),
        _ => strings(pid, "environ").contains(&format!("HOME={}", home.display())),
    }
}

/// Whether it runs. One that is dying has lost its environment, but may still hold its locks and sockets.
pub fn is_alive(pid: u32) -> bool {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let mut stats = threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
    stats.any(|stat| stat.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with(['Z', 'X'])))
}

/// A process that has just ended by itself is no error.
pub(super) fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

fn strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
}
