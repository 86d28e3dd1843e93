//! The child's output that no worker has confirmed yet.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::protocol::CHUNK;

/// A place in the child's output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// A worker stops inside a line only while it skips an over-long one, so the next worker must skip the rest.
    pub mid_line: bool,
}

#[derive(Default)]
pub struct Backlog {
    start: Position,
    bytes: VecDeque<u8>,
    /// The offset that follows the last newline.
    lines_end: u64,
}

impl Backlog {
    pub fn starting_at(start: Position) -> Backlog {
        Backlog { start, ..Backlog::default() }
    }

    pub fn start(&self) -> Position {
        self.start
    }

    pub fn end(&self) -> u64 {
        self.start.offset + self.bytes.len() as u64
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn as_slices(&self) -> (&[u8], &[u8]) {
        self.bytes.as_slices()
    }

    /// Whether all of it is the beginning of one line, of which a worker can confirm nothing yet.
    pub fn is_one_unfinished_line(&self) -> bool {
        !self.start.mid_line && self.lines_end <= self.start.offset
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if let Some(newline) = bytes.iter().rposition(|&byte| byte == b'\n') {
            self.lines_end = self.end() + newline as u64 + 1;
        }
        self.bytes.extend(bytes);
    }

    /// Forgets what comes before `offset`.
    pub fn confirm(&mut self, offset: u64) {
        let count = self.index(offset);
        let Some(&last) = count.checked_sub(1).and_then(|last| self.bytes.get(last)) else { return };
        self.start = Position { offset: self.start.offset + count as u64, mid_line: last != b'\n' };
        self.bytes.drain(..count);
        if self.bytes.len() < CHUNK {
            self.bytes.shrink_to(4 * CHUNK);
        }
    }

    /// Up to a chunk of the bytes at `offset`; empty only at the end.
    pub fn chunk_at(&self, offset: u64) -> &[u8] {
        let index = self.index(offset);
        let (front, back) = self.bytes.as_slices();
        let rest = if index < front.len() { &front[index..] } else { &back[index - front.len()..] };
        &rest[..rest.len().min(CHUNK)]
    }

    fn index(&self, offset: u64) -> usize {
        (offset.clamp(self.start.offset, self.end()) - self.start.offset) as usize
    }
}
