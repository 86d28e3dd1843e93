//! Processes: who they are, where they come from, and how to start one that outlives its parent.

use std::iter;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::os;

/// Names one process within one boot. A pid alone does not, because pids are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub pid: u32,
    /// In the operating system's own unit; a later process has a greater or equal one.
    pub started: u64,
}

impl Identity {
    /// `None` once the process has exited, even if nobody has reaped it.
    pub fn of(pid: u32) -> Option<Identity> {
        os::inspect(pid).map(|process| process.id)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Process {
    pub id: Identity,
    pub parent: u32,
}

impl Process {
    pub fn is_child_of(&self, parent: Identity) -> bool {
        self.parent == parent.pid && self.id.started >= parent.started
    }
}

/// The parent of `pid`, that one's parent, and so on.
pub fn ancestors(pid: u32) -> Vec<u32> {
    /// Pids reused during the walk could close a loop.
    const DEEPEST: usize = 1024;
    let parent = |child: &Process| os::inspect(child.parent).filter(|parent| child.is_child_of(parent.id));
    iter::successors(os::inspect(pid), parent).skip(1).take(DEEPEST).map(|process| process.id.pid).collect()
}

/// Makes the command start apart from this process's terminal, session and process group.
pub fn detach(command: &mut Command) {
    os::detach(command);
}
