//! Locks that the operating system releases when their holder dies.

use std::fs::File;
use std::io;
use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::os;

/// Takes the lock until the file is dropped, or gives `None` if it has a holder. No child inherits it unasked.
pub fn try_take(path: &Path) -> io::Result<Option<File>> {
    loop {
        if let Some(file) = os::lock_exclusively(path)? {
            return Ok(Some(file));
        }
        if probe(path)? {
            return Ok(None);
        }
        // Only a probe was in the way. The pause varies so that it cannot fall into step with the next one.
        thread::sleep(Duration::from_micros(fastrand::u64(..200)));
    }
}

/// Whether the lock has a holder. Creates nothing, and never makes a concurrent [`try_take`] fail.
pub fn is_held(path: &Path) -> bool {
    probe(path).unwrap_or(false)
}

/// As [`is_held`], for a caller that must not mistake an error for a free lock.
pub(crate) fn probe(path: &Path) -> io::Result<bool> {
    match os::is_locked_exclusively(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        answer => answer,
    }
}
