//! The daily backup, and forgetting what can no longer matter.

use std::time::{Duration, SystemTime};

use jiff::SignedDuration;

use crate::db::Tx;
use crate::error::{Error, Result};
use crate::worker::Worker;
use crate::{content, intake, shell};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// Longer than a platform repeats an event, and than a card can be clicked.
const KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);

pub async fn run(worker: &Worker) -> Result<()> {
    // Not while the worker is busy starting.
    tokio::time::sleep(Duration::from_secs(60)).await;
    let mut failed_at = None;
    loop {
        worker.db.run("tidied", forget_old).await?;
        let database = worker.setting.config.database.clone();
        let backup = agentbot_store::daily_backup(&database);
        let last = backup.metadata().and_then(|file| file.modified()).ok().max(failed_at);
        if last.and_then(|last| last.elapsed().ok()).is_none_or(|age| age > DAY) {
            let made = tokio::task::spawn_blocking(move || agentbot_store::back_up(&database, &backup)).await;
            // Trying again soon would keep filling a disk that is nearly full.
            if let Err(error) = made.map_err(Error::bug)? {
                worker.setting.report("making the daily backup", &error.into());
                failed_at = Some(SystemTime::now());
            }
        }
        content::tidy(worker).await?;
        tokio::time::sleep(DAY / 24).await;
    }
}

fn forget_old(tx: &mut Tx) -> Result<()> {
    // What a catch-up may fetch again must still be recognised.
    tx.store.forget_events(intake::heard_until(tx)?.unwrap_or(tx.now) - KEPT)?;
    tx.store.forget_items(tx.now - KEPT)?;
    shell::forget_old(tx)
}
