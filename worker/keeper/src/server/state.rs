//! What the keeper's threads share. None of them holds the lock while it waits on the child or a client.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use interprocess::local_socket::Stream;

use crate::LINE_LIMIT;
use crate::backlog::Backlog;
use crate::folder::Folder;
use crate::protocol::{Exit, ExitStatus};

/// The child waits when this much of its output is unconfirmed.
const BACKLOG_LIMIT: usize = 4 << 20;
const STDERR_TAIL: usize = 8 << 10;

pub struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    end: Sender<()>,
}

#[derive(Default)]
pub struct State {
    pub child_pid: Option<u32>,
    pub status: Option<ExitStatus>,
    pub output: Backlog,
    stderr: VecDeque<u8>,
    /// Leads to the child's stdin, which closes when this is dropped.
    pub input: Option<Sender<Vec<u8>>>,
    pub written: u64,
    /// The tree is gone, and what is still in the pipe must be taken even if the backlog is full.
    pub draining: bool,
    /// Threads that have yet to see the end of a pipe, or of the last process.
    pub attendants: usize,
    /// How many connections have been accepted, which gives each its rank.
    pub connections: u64,
    pub client: Option<Client>,
}

#[derive(Clone)]
pub struct Client {
    pub rank: u64,
    pub stream: Arc<Stream>,
}

impl Shared {
    pub fn new(end: Sender<()>) -> Shared {
        Shared { state: Mutex::default(), changed: Condvar::new(), end }
    }

    /// Tells the main thread to wind up.
    pub fn end(&self) {
        let _ = self.end.send(());
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    pub fn wait(&self, until: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.changed.wait_while(self.lock(), |state| !until(state)).unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait_at_most(&self, limit: Duration, until: impl Fn(&State) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), limit, |state| !until(state));
        until(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}

impl State {
    pub fn has_room(&self) -> bool {
        let limit = if self.draining {
            LINE_LIMIT + BACKLOG_LIMIT
        } else if self.output.is_one_unfinished_line() {
            // The worker can confirm nothing until the line ends or proves too long.
            LINE_LIMIT
        } else {
            BACKLOG_LIMIT
        };
        self.output.len() <= limit
    }

    pub fn push_stderr(&mut self, bytes: &[u8]) {
        self.stderr.extend(bytes);
        self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_TAIL));
    }

    pub fn write(&mut self, number: u64, bytes: Vec<u8>) {
        if number > self.written && self.input.as_ref().is_some_and(|input| input.send(bytes).is_ok()) {
            self.written = number;
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn serves(&self, client: &Client) -> bool {
        self.client.as_ref().is_some_and(|served| served.rank == client.rank)
    }

    pub fn leave_in(&mut self, folder: &Folder) -> io::Result<()> {
        let exit = Exit {
            status: self.status.clone().unwrap_or(ExitStatus::Unknown),
            stderr: String::from_utf8_lossy(self.stderr.make_contiguous()).into_owned(),
            last_alive: SystemTime::now(),
        };
        folder.leave(exit, self.written, &self.output)
    }
}
