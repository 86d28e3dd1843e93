//! One profile per app: a platform deals an app's events among all who connect with it.

use std::fs::{self, File, TryLockError};
use std::time::{Duration, Instant};

use agentbot_model::Failure;
use agentbot_model::text::config as text;

use crate::{Profile, files, os};

/// A killed worker keeps its lock until the system has taken the process down.
const PATIENCE: Duration = Duration::from_secs(1);

/// Holds the app until it is dropped or the process ends.
#[derive(Debug)]
pub struct AppClaim {
    _lock: File,
}

impl Profile {
    /// Blocks for up to a second if the app is taken.
    pub fn claim_app(&self, account: &str) -> Result<AppClaim, Failure> {
        let path = os::user_folder()?.join(files::digest(account.as_bytes())).with_extension("lock");
        // Windows lets nobody else read a locked file, so the holder's name lies beside it.
        let holder = path.with_extension("holder");
        let cannot_write = |error| files::cannot_write(&path, error);
        let lock = File::options().create(true).write(true).truncate(false).open(&path).map_err(cannot_write)?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(cannot_write(error)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                Err(TryLockError::WouldBlock) => {
                    let other = fs::read_to_string(&holder).map_err(|error| files::cannot_read(&holder, error))?;
                    return Err(Failure::user(text::app_taken(other)).hint(text::one_app_each()));
                }
            }
        }
        files::save(&holder, &self.home().to_string_lossy())?;
        Ok(AppClaim { _lock: lock })
    }
}
