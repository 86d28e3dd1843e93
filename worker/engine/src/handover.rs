//! What safe mode did, kept in a file for the next worker that uses the database.
//!
//! Without it that worker would fetch and answer the same commands again, and would not know who asked for the
//! restart, or how. Safe mode must work on a full disk too, so a note that cannot be written is only logged.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use agentbot_store::Event;
use serde::{Deserialize, Serialize};

use crate::db::Tx;
use crate::error::Result;
use crate::restart::Asked;
use crate::worker::Setting;

#[derive(Serialize, Deserialize)]
pub enum Note {
    Handled(Box<Event>),
    Restart(Asked),
}

/// Does nothing outside safe mode.
pub fn keep(setting: &Setting, note: impl FnOnce() -> Note) {
    let append = || -> io::Result<()> {
        // The newline comes first, to end a line that a full disk has cut short.
        let line = format!("\n{}", serde_json::to_string(&note())?);
        File::options().create(true).append(true).open(file(setting))?.write_all(line.as_bytes())
    };
    if let Some(Err(error)) = setting.safe_mode.is_some().then(append) {
        tracing::warn!("cannot note what safe mode did: {error}");
    }
}

/// Stores the events as handled, and gives the restarts that were asked for.
pub fn take_over(tx: &mut Tx) -> Result<Vec<Asked>> {
    let notes = fs::read(file(tx.setting)).unwrap_or_default();
    let mut restarts = Vec::new();
    for note in notes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice) {
        match note {
            Note::Handled(event) if tx.store.event_like(&event.key, event.twin.as_deref())?.is_some() => {}
            Note::Handled(event) => drop(tx.store.add(|id| Event { id, ..*event })?),
            Note::Restart(asked) => restarts.push(asked),
        }
    }
    Ok(restarts)
}

/// For when what was taken over is committed.
pub fn discard(setting: &Setting) {
    let _ = fs::remove_file(file(setting));
}

fn file(setting: &Setting) -> PathBuf {
    setting.profile.data().join("safe-mode.jsonl")
}
