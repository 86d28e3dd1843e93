//! Finding and ending everything that a keeper started, from inside the keeper or after its death.

use std::collections::HashSet;
use std::time::{Duration, Instant};
use std::{io, process, thread};

use serde::{Deserialize, Serialize};

use crate::os;
use crate::process::{Identity, Process};

/// Between asking and forcing.
const GRACE: Duration = Duration::from_secs(1);
/// A process stuck in the kernel survives even being killed.
const GIVE_UP: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Manner {
    Ask,
    Force,
}

/// What identifies a tree, known before its child starts.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Root {
    pub boot: String,
    pub keeper: Identity,
    /// A random number, which every descendant carries where the operating system has a place for it.
    pub mark: u64,
}

impl Root {
    /// Makes this process the root of a tree.
    pub fn plant() -> io::Result<Root> {
        let keeper = Identity::of(process::id()).ok_or_else(|| io::Error::other("cannot inspect processes"))?;
        let mark = fastrand::u64(1 << 32..1 << 62);
        os::keep_descendants(mark)?;
        Ok(Root { boot: os::boot(), keeper, mark })
    }
}

pub struct Tree {
    root: Root,
    /// Everyone ever seen in it: the death of a parent hides where its children came from.
    known: HashSet<Identity>,
}

impl Tree {
    pub fn new(root: Root, child: Option<Identity>) -> Tree {
        Tree { known: child.into_iter().chain([root.keeper]).collect(), root }
    }

    /// Returns when every member but the caller is gone.
    pub fn end(&mut self) -> io::Result<()> {
        if self.root.boot != os::boot() {
            return Ok(());
        }
        let began = Instant::now();
        let mut members = self.members()?;
        // Only once: what a process starts in order to clean up is left to finish within the grace.
        members.iter().for_each(|&member| os::terminate(member, Manner::Ask));
        while !members.is_empty() {
            let waited = began.elapsed();
            if waited > GRACE {
                members.iter().for_each(|&member| os::terminate(member, Manner::Force));
            }
            thread::sleep((waited / 4).clamp(Duration::from_millis(1), LONGEST_PAUSE));
            members = self.members()?;
            if waited > GIVE_UP && !members.is_empty() {
                let pids: Vec<u32> = members.iter().map(|member| member.pid).collect();
                return Err(io::Error::new(io::ErrorKind::TimedOut, format!("processes {pids:?} cannot be ended")));
            }
        }
        Ok(())
    }

    fn members(&mut self) -> io::Result<Vec<Identity>> {
        let mut others = os::processes()?;
        others.retain(|process| process.id.started >= self.root.keeper.started);
        let mut members = extract(&mut others, |process| self.known.contains(&process.id));
        let witnesses = members.clone();
        members.extend(extract(&mut others, |process| os::is_kept(process.id, &self.root, &witnesses)));
        let mut next = 0;
        while let Some(&parent) = members.get(next) {
            members.extend(extract(&mut others, |process| process.is_child_of(parent)));
            next += 1;
        }
        self.known.extend(&members);
        members.retain(|member| member.pid != process::id());
        Ok(members)
    }
}

fn extract(processes: &mut Vec<Process>, wanted: impl Fn(&Process) -> bool) -> Vec<Identity> {
    processes.extract_if(.., |process| wanted(process)).map(|process| process.id).collect()
}
