//! Cutting the output into lines, and keeping count of the offset that follows them.

use std::mem;

use crate::backlog::Position;

/// The longest line that is delivered, not counting its newline.
pub const LINE_LIMIT: usize = 16 << 20;
const HEAD: usize = 1 << 10;
const BATCH_BYTES: u64 = 1 << 20;
/// Very short lines take far more memory than their bytes.
const BATCH_LINES: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// Without its newline. From an [uncut](super::Reader::uncut) reader, any piece of the output.
    Whole(Vec<u8>),
    /// The first 1 KiB of a line over [`LINE_LIMIT`]. The rest is skipped.
    TooLong { head: Vec<u8> },
}

pub struct Splitter {
    lines: Vec<Line>,
    unfinished: Vec<u8>,
    skipping: bool,
    pub cuts: bool,
    /// The offset that follows all bytes pushed.
    received: u64,
    /// The offset that follows the last batch.
    taken: u64,
}

impl Splitter {
    pub fn starting_at(Position { offset, mid_line }: Position) -> Splitter {
        Splitter {
            lines: Vec::new(),
            unfinished: Vec::new(),
            skipping: mid_line,
            cuts: true,
            received: offset,
            taken: offset,
        }
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.received += bytes.len() as u64;
        if !self.cuts {
            return self.lines.push(Line::Whole(bytes.to_vec()));
        }
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let ended = piece.strip_suffix(b"\n");
            if !self.skipping {
                self.extend_line(ended.unwrap_or(piece));
            }
            if ended.is_some() && !mem::take(&mut self.skipping) {
                self.end_line();
            }
        }
    }

    /// There is no more output, so a last line needs no newline.
    pub fn finish(&mut self) {
        if !self.unfinished.is_empty() {
            self.end_line();
        }
    }

    pub fn has_batch(&self) -> bool {
        self.offset() > self.taken
    }

    pub fn is_full(&self) -> bool {
        self.offset() - self.taken >= BATCH_BYTES || self.lines.len() >= BATCH_LINES
    }

    pub fn take_batch(&mut self) -> (Vec<Line>, u64) {
        self.taken = self.offset();
        (mem::take(&mut self.lines), self.taken)
    }

    fn offset(&self) -> u64 {
        self.received - self.unfinished.len() as u64
    }

    fn extend_line(&mut self, bytes: &[u8]) {
        if self.unfinished.len() + bytes.len() <= LINE_LIMIT {
            self.unfinished.extend_from_slice(bytes);
        } else {
            let head = mem::take(&mut self.unfinished).iter().chain(bytes).take(HEAD).copied().collect();
            self.lines.push(Line::TooLong { head });
            self.skipping = true;
        }
    }

    fn end_line(&mut self) {
        self.lines.push(Line::Whole(mem::take(&mut self.unfinished)));
    }
}
