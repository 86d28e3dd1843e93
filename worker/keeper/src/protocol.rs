//! What keeper and client say to each other.
//!
//! A frame is a kind (1 byte), a number (8), a length (4) and that many bytes; integers are big-endian. Each side
//! ignores kinds and JSON fields that it does not know, so adding one needs no new version.
//!
//! The exit is not a frame. The keeper leaves it in its folder and goes, and every client reads it there.

use std::ffi::OsString;
use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::backlog::Position;

/// Of the frames and of the folder's files. A keeper outlives an update, so a client must go on speaking old ones.
pub const VERSION: u64 = 1;

/// The most output that one frame carries.
pub const CHUNK: usize = 64 << 10;

const HEADER: usize = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(u8);

impl Kind {
    /// On the keeper's stdin: a [`Plan`], with the version as its number.
    pub const PLAN: Kind = Kind(b'P');
    /// A client's first frame: the offset up to which it has stored the output.
    pub const ATTACH: Kind = Kind(b'A');
    /// Numbered bytes for the child's stdin.
    pub const WRITE: Kind = Kind(b'W');
    /// The offset up to which the output may be forgotten.
    pub const CONFIRM: Kind = Kind(b'C');
    /// Ends the tree. As a first frame, it does so without displacing the attached client.
    pub const KILL: Kind = Kind(b'K');
    /// The keeper's first frame: a [`Greeting`], with the version as its number.
    pub const HELLO: Kind = Kind(b'h');
    /// The next bytes of the child's stdout, and their offset.
    pub const OUTPUT: Kind = Kind(b'o');
    /// The highest number among the writes taken.
    pub const WRITTEN: Kind = Kind(b'w');
}

#[derive(PartialEq, Eq)]
pub struct Frame {
    pub kind: Kind,
    pub number: u64,
    pub bytes: Vec<u8>,
}

impl Frame {
    pub fn bare(kind: Kind, number: u64) -> Frame {
        Frame { kind, number, bytes: Vec::new() }
    }

    pub fn versioned(kind: Kind, body: &impl Serialize) -> io::Result<Frame> {
        Ok(Frame { kind, number: VERSION, bytes: serde_json::to_vec(body)? })
    }

    /// The body of a frame made by [`Frame::versioned`].
    pub fn body<T: for<'a> Deserialize<'a>>(&self, kind: Kind) -> io::Result<T> {
        if self.kind != kind || self.number != VERSION {
            let message = format!("keeper protocol {} is not the supported {VERSION}", self.number);
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        // The parser's own message could quote the child's environment.
        serde_json::from_slice(&self.bytes).map_err(|_| io::ErrorKind::InvalidData.into())
    }

    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let length = u32::try_from(self.bytes.len()).map_err(io::Error::other)?;
        Ok([&[self.kind.0][..], &self.number.to_be_bytes(), &length.to_be_bytes(), &self.bytes].concat())
    }

    /// Reads one whole frame; a part of one is an error.
    pub fn read(mut from: impl Read) -> io::Result<Frame> {
        let mut header = [0; HEADER];
        from.read_exact(&mut header)?;
        let (mut frame, length) = Frame::begin(header);
        if from.take(length as u64).read_to_end(&mut frame.bytes)? < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(frame)
    }

    /// Removes the first frame from `received`, if all of it is there.
    pub fn take(received: &mut Vec<u8>) -> Option<Frame> {
        let (header, rest) = received.split_first_chunk()?;
        let (mut frame, length) = Frame::begin(*header);
        frame.bytes = rest.get(..length)?.to_vec();
        received.drain(..HEADER + length);
        Some(frame)
    }

    fn begin([kind, number @ .., a, b, c, d]: [u8; HEADER]) -> (Frame, usize) {
        (Frame::bare(Kind(kind), u64::from_be_bytes(number)), u32::from_be_bytes([a, b, c, d]) as usize)
    }
}

/// What to run. It holds secrets, so it travels only through a pipe. Paths are `OsString`s, which need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub program: OsString,
    pub args: Vec<String>,
    pub cwd: OsString,
    pub env: Vec<(OsString, OsString)>,
    #[serde(default)]
    pub wiring: Wiring,
    pub socket: OsString,
    pub supervisor_lock: OsString,
    /// How much awake time the child may go on without a supervisor.
    pub patience: Duration,
}

/// What the child's stdin, stdout and stderr are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wiring {
    #[default]
    Pipes,
    /// All three are one terminal, so stderr is part of the output and input is echoed.
    Terminal,
}

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub keeper_pid: u32,
    pub child_pid: Option<u32>,
    pub written: u64,
    /// Where the output that follows begins.
    pub start: Position,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub status: ExitStatus,
    /// The last 8 KiB.
    pub stderr: String,
    /// When the keeper was last known to run.
    pub last_alive: SystemTime,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExitStatus {
    Code(i32),
    Signal(i32),
    /// The path at fault and the operating system's reason.
    NotStarted(String),
    /// The keeper was killed, or the computer went down. The child may still run until `end` is called.
    Unknown,
}
