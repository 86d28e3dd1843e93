//! A keeper's folder, from which anyone can tell at any instant what became of it.
//!
//! | File | Meaning |
//! |---|---|
//! | `lock` | Taken before the keeper is spawned, inherited by it, and held until it is gone |
//! | `started` | A [`Record`], on disk before the child starts. Its modification time is the keeper's heartbeat |
//! | `child` | The child's identity |
//! | `remains` | A line of JSON with the exit, then the unconfirmed output |

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::backlog::{Backlog, Position};
use crate::process::Identity;
use crate::protocol::{Exit, ExitStatus};
use crate::tree::Root;
use crate::{lock, os};

const LOCK: &str = "lock";
const STARTED: &str = "started";
const CHILD: &str = "child";
const REMAINS: &str = "remains";

#[derive(Clone)]
pub struct Folder(PathBuf);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    NeverStarted,
    /// A keeper is on its way. It falls back to `NeverStarted` if its spawner dies before handing it the plan.
    Starting,
    Alive,
    Gone,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub socket: OsString,
    pub root: Root,
}

pub struct Remains {
    pub exit: Exit,
    pub written: u64,
    pub output: Backlog,
}

#[derive(Serialize, Deserialize)]
struct RemainsHeader {
    exit: Exit,
    written: u64,
    start: Position,
    end: u64,
}

impl Folder {
    pub fn at(path: &Path) -> Folder {
        Folder(path.to_owned())
    }

    /// Creates the folder if need be, and takes its lock unless a keeper has it or ever started.
    pub fn claim(&self) -> io::Result<Option<File>> {
        os::create_private_folder(&self.0)?;
        let lock = lock::try_take(&self.0.join(LOCK))?;
        Ok(if self.has_started()? { None } else { lock })
    }

    pub fn stage(&self) -> io::Result<Stage> {
        // The probe says something about a keeper only if `started` is the same before and after it.
        loop {
            let started = self.has_started()?;
            let held = lock::probe(&self.0.join(LOCK))?;
            if started == self.has_started()? {
                return Ok(match (started, held) {
                    (false, false) => Stage::NeverStarted,
                    (false, true) => Stage::Starting,
                    (true, true) => Stage::Alive,
                    (true, false) => Stage::Gone,
                });
            }
        }
    }

    pub fn has_started(&self) -> io::Result<bool> {
        self.0.join(STARTED).try_exists()
    }

    pub fn mark_started(&self, record: &Record) -> io::Result<()> {
        self.write(STARTED, &[&serde_json::to_vec(record)?])?;
        // If a power cut undid the name, a command could run twice. The content is of no use after one.
        // Not every file system can sync a folder, and that is no reason to refuse to work there.
        for folder in self.0.ancestors().take(2) {
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }

    pub fn record(&self) -> io::Result<Option<Record>> {
        self.read(STARTED)
    }

    pub fn note_child(&self, child: Identity) -> io::Result<()> {
        self.write(CHILD, &[&serde_json::to_vec(&child)?])
    }

    pub fn child(&self) -> io::Result<Option<Identity>> {
        self.read(CHILD)
    }

    pub fn beat(&self) -> io::Result<()> {
        File::options().write(true).open(self.0.join(STARTED))?.set_modified(SystemTime::now())
    }

    pub fn leave(&self, exit: Exit, written: u64, output: &Backlog) -> io::Result<()> {
        let header = serde_json::to_vec(&RemainsHeader { exit, written, start: output.start(), end: output.end() })?;
        let (front, back) = output.as_slices();
        self.write(REMAINS, &[&header, b"\n", front, back])
    }

    /// What the keeper left. A file that a power cut has cut short counts as none.
    pub fn remains(&self) -> io::Result<Option<Remains>> {
        let Some(file) = if_found(File::open(self.0.join(REMAINS)))? else { return Ok(None) };
        let mut file = BufReader::new(file);
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line)?;
        let Ok(RemainsHeader { exit, written, start, end }) = serde_json::from_slice(&line) else { return Ok(None) };
        let mut output = Backlog::starting_at(start);
        while let bytes @ [_, ..] = file.fill_buf()? {
            output.push(bytes);
            let count = bytes.len();
            file.consume(count);
        }
        Ok((output.end() == end).then_some(Remains { exit, written, output }))
    }

    /// What can be said of a keeper that left nothing.
    pub fn unknown_remains(&self) -> io::Result<Remains> {
        let last_alive = fs::metadata(self.0.join(STARTED))?.modified()?;
        let exit = Exit { status: ExitStatus::Unknown, stderr: String::new(), last_alive };
        Ok(Remains { exit, written: 0, output: Backlog::default() })
    }

    /// `started` outlasts the rest, so that a half-deleted folder never passes old remains to a new keeper.
    pub fn delete(&self) -> io::Result<()> {
        if let Some(record) = self.record()? {
            if_found(fs::remove_file(record.socket))?;
        }
        for name in [REMAINS, CHILD] {
            if_found(fs::remove_file(self.0.join(name)))?;
        }
        if_found(fs::remove_dir_all(&self.0)).map(drop)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<Option<T>> {
        Ok(if_found(fs::read(self.0.join(name)))?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    /// The file appears whole or not at all.
    fn write(&self, name: &str, parts: &[&[u8]]) -> io::Result<()> {
        let path = self.0.join(name);
        let draft = path.with_extension("new");
        let mut file = os::private_file().truncate(true).open(&draft)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        fs::rename(draft, path)
    }
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
