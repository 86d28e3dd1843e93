//! The SQLite store and its migrations.

mod asks;
mod facts;
mod inbox;
mod journal;
mod keepers;
mod open;
mod outbox;
mod places;
mod records;
mod shells;
mod steps;
mod tasks;
mod turns;

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::path::PathBuf;

pub use asks::*;
pub use facts::Fact;
pub use inbox::*;
pub use keepers::*;
pub use open::{back_up, daily_backup, newest_backup};
pub use outbox::*;
pub use places::*;
pub use records::Record;
use rusqlite::{Connection, ErrorCode};
pub use shells::*;
pub use steps::*;
pub use tasks::*;
pub use turns::*;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file is empty or is no agentbot database")]
    NotOurs,
    #[error("it needs schema version {needs}, and this agentbot has {has}")]
    TooNew { needs: usize, has: usize },
    /// One record is at fault, and the rest of the store is sound.
    #[error("a record in `{table}` is missing or unreadable: {cause}")]
    Record { table: &'static str, cause: String },
}

impl Error {
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Sqlite(error) => {
                matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            }
            Self::NotOurs => true,
            Self::Io(_) | Self::TooNew { .. } | Self::Record { .. } => false,
        }
    }
}

/// A commit outlives a crash of the process at once, and one of the machine after [`Store::sync`].
pub struct Store {
    db: Connection,
    /// The write-ahead log of a store that is on disk.
    log: Option<PathBuf>,
    unsynced: Cell<bool>,
}

impl Store {
    /// Commits all that `work` did, or none of it if it fails or panics.
    pub fn transaction<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let transaction = self.db.unchecked_transaction().map_err(Error::from)?;
        let value = work()?;
        transaction.commit().map_err(Error::from)?;
        Ok(value)
    }

    /// Puts the commits so far on disk, if any touched the inbox, the outbox or an agent's input.
    ///
    /// This is what `synchronous = FULL` does after each commit. Doing it here lets many commits
    /// share one sync, and lets the journal, which a keeper's death makes moot, go without.
    pub fn sync(&self) -> Result<()> {
        if let (true, Some(log)) = (self.unsynced.get(), &self.log) {
            File::options().write(true).open(log)?.sync_data()?;
        }
        self.unsynced.set(false);
        Ok(())
    }
}
