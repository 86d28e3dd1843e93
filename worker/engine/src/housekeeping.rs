//! The daily backup, and forgetting what can no longer matter.

use std::time::Duration;

use jiff::SignedDuration;

use crate::error::{Error, Result};
use crate::intake;
use crate::worker::Worker;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// Longer than a platform repeats an event, and than a card can be clicked.
const KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);

pub async fn run(worker: &Worker) -> Result<()> {
    // Not while the worker is busy starting.
    tokio::time::sleep(Duration::from_secs(60)).await;
    loop {
        let database = worker.setting.config.database.clone();
        let backup = agentbot_store::daily_backup(&database);
        let age = backup.metadata().and_then(|file| file.modified()).ok().and_then(|made| made.elapsed().ok());
        if age.is_none_or(|age| age > DAY) {
            tokio::task::spawn_blocking(move || agentbot_store::back_up(&database, &backup))
                .await
                .map_err(Error::bug)??;
            let forget = worker.db.run("tidied", |tx| {
                // What a catch-up may fetch again must still be recognised.
                tx.store.forget_events(intake::heard_until(tx)?.unwrap_or(tx.now) - KEPT)?;
                Ok(tx.store.forget_items(tx.now - KEPT)?)
            });
            forget.await?;
        }
        worker.db.run("tidied", |tx| crate::shell::forget_old(tx)).await?;
        tokio::time::sleep(DAY / 24).await;
    }
}
