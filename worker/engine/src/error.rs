//! Why a transaction was rolled back.

use std::path::Path;

use agentbot_model::Failure;
use agentbot_model::text::{self, server as say};
use agentbot_store as store;
use jiff::Timestamp;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// The store as a whole is at fault. The same work may succeed later.
    Store(store::Error),
    /// This work is at fault, and would fail again.
    Refused(Failure),
    /// A command needs this first; see [`crate::steps`].
    Wants(Box<store::Want>),
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::Record { .. } => Self::bug(error),
            _ => Self::Store(error),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::bug(error)
    }
}

impl Error {
    pub fn bug(cause: impl std::fmt::Display) -> Self {
        Self::Refused(Failure::system(say::bug(cause)))
    }

    pub fn explain(&self, database: &Path) -> Failure {
        let error = match self {
            Self::Refused(failure) => return failure.clone(),
            Self::Wants(_) => return Failure::system(say::bug("a step outside a command")),
            Self::Store(error) => error,
        };
        if error.is_damage() {
            return Failure::system(say::store_damaged(database.display(), error)).hint(way_back(database));
        }
        let hint = match error {
            store::Error::TooNew { .. } => say::store_too_new_hint(),
            _ => say::store_failed_hint(),
        };
        Failure::system(say::store_failed(database.display(), error)).hint(hint)
    }
}

fn way_back(database: &Path) -> String {
    store::newest_backup(database).map_or_else(say::store_no_backup, |(backup, made)| {
        let age = Timestamp::now().duration_since(Timestamp::try_from(made).unwrap_or_default());
        say::store_restore(backup.display(), text::ago(text::duration(age)))
    })
}
