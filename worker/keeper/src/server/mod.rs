//! The keeper process. Whatever can block has a thread of its own, so reading, writing and killing never wait on
//! each other. The main thread keeps watch, and then winds everything up.

mod child;
mod clients;
mod state;
mod terminal;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use self::state::Shared;
use crate::folder::{Folder, Record};
use crate::protocol::{Frame, Kind, Plan};
use crate::tree::{Root, Tree};
use crate::{lock, os, socket};

/// How often the keeper looks around and shows that it is alive.
const TICK: Duration = Duration::from_secs(5);
/// How long to wait for the pipes to close, which a process outside the tree can prevent for ever.
const DRAIN_STEP: Duration = Duration::from_millis(100);
const DRAIN_STEPS: u32 = 20;

/// Runs a keeper in this process, which must exit when it returns. `args` follow `agentbot keeper`.
///
/// Stdin brings the plan, stdout is the locked file, and stderr takes one line: empty, or why nothing was started.
pub fn serve(args: Vec<OsString>) -> ExitCode {
    let started = match args.as_slice() {
        [folder] => Keeper::start(Folder::at(Path::new(folder))),
        _ => Err(io::Error::other("a keeper is started by the agentbot server")),
    };
    // The spawner may be dead by now, which is no reason to stop.
    let _ = writeln!(io::stderr(), "{}", started.as_ref().err().map(ToString::to_string).unwrap_or_default());
    let Ok(mut keeper) = started else { return ExitCode::FAILURE };
    keeper.watch();
    keeper.end_tree();
    keeper.leave();
    ExitCode::SUCCESS
}

struct Keeper {
    folder: Folder,
    record: Record,
    tree: Tree,
    shared: Arc<Shared>,
    told_to_end: Receiver<()>,
    supervisor_lock: PathBuf,
    patience: Duration,
}

#[derive(PartialEq)]
enum Tenure {
    Ours,
    Deleted,
    /// Deleted, and made again for another keeper.
    Replaced,
}

impl Keeper {
    fn start(folder: Folder) -> io::Result<Keeper> {
        let plan: Plan = Frame::read(io::stdin())?.body(Kind::PLAN)?;
        let (end, told_to_end) = mpsc::channel();
        let shared = Arc::new(Shared::new(end));
        os::on_termination({
            let shared = shared.clone();
            move || shared.end()
        })?;
        let record = Record { socket: plan.socket.clone(), root: Root::plant()? };
        let listener = socket::listen_blocking(Path::new(&record.socket))?;
        folder.mark_started(&record)?;
        let child = child::start(&plan, &shared)?;
        if let Some(child) = child {
            // Only a help to whoever sweeps up after a killed keeper, and not worth the child's life.
            let _ = folder.note_child(child);
        }
        clients::accept(listener, &shared)?;
        let tree = Tree::new(record.root.clone(), child);
        let supervisor_lock = plan.supervisor_lock.into();
        Ok(Keeper { folder, record, tree, shared, told_to_end, supervisor_lock, patience: plan.patience })
    }

    fn tick(&self) -> Duration {
        TICK.min(self.patience / 4)
    }

    /// Returns when it is time to end.
    fn watch(&self) {
        // Ticks are counted, not read off a clock, so that time asleep does not count.
        let mut alone = Duration::ZERO;
        while alone <= self.patience
            && self.told_to_end.recv_timeout(self.tick()).is_err()
            && self.tenure() == Tenure::Ours
        {
            alone = if lock::is_held(&self.supervisor_lock) { Duration::ZERO } else { alone + self.tick() };
            // What fails here is tried again at the next tick.
            let _ = self.folder.beat();
            let _ = self.restore_socket();
        }
    }

    /// Cleaners of temporary folders delete old sockets, and no new worker could attach without it.
    fn restore_socket(&self) -> io::Result<()> {
        let path = Path::new(&self.record.socket);
        if os::socket_is_lost(path) { clients::accept(socket::listen_blocking(path)?, &self.shared) } else { Ok(()) }
    }

    fn tenure(&self) -> Tenure {
        match self.folder.record() {
            Ok(None) => Tenure::Deleted,
            Ok(Some(record)) if record != self.record => Tenure::Replaced,
            Ok(Some(_)) | Err(_) => Tenure::Ours,
        }
    }

    fn end_tree(&mut self) {
        self.shared.update(|state| state.close_input());
        let mut ended = self.tree.end();
        self.shared.update(|state| state.draining = true);
        for _ in 0..DRAIN_STEPS {
            if self.shared.wait_at_most(DRAIN_STEP, |state| state.attendants == 0) {
                break;
            }
            // A process that forks and exits at the right moment slips through one search.
            ended = ended.and_then(|()| self.tree.end());
        }
    }

    fn leave(&self) {
        // On a full disk the only copy of the output stays here, and on offer, until there is room.
        while self.tenure() == Tenure::Ours && self.shared.lock().leave_in(&self.folder).is_err() {
            thread::sleep(self.tick());
        }
        if self.tenure() != Tenure::Replaced {
            let _ = fs::remove_file(&self.record.socket);
        }
    }
}
