//! The month's count of a channel's metered calls, and the budget for them.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use agentbot_channels::Channel;
use agentbot_model::text::server as say;
use agentbot_model::{ChannelKind, Tone, View};
use agentbot_store::Fact;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::db::Tx;
use crate::error::Result;
use crate::faults;
use crate::jobs::Job;
use crate::worker::{Worker, lock};

/// One call in this many of a budget is kept for answers, approvals and replies.
const RESERVE: u64 = 10;

pub struct Meter {
    made: watch::Receiver<u64>,
    zone: Offset,
    budget: Option<u64>,
    reading: Mutex<Reading>,
}

#[derive(Default)]
struct Reading {
    tally: Tally,
    /// How many of the channel's calls have been tallied.
    seen: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    month: (i16, i8),
    calls: u64,
}

/// For each account. Facts cost no sync, so a power cut may lose the last few calls.
#[derive(Default, Serialize, Deserialize)]
struct Counts(HashMap<String, Count>);

#[derive(Default, Serialize, Deserialize)]
struct Count {
    tally: Tally,
    /// The key of the last warning to the owner.
    warned: Option<String>,
}

impl Fact for Counts {
    const NAME: &'static str = "calls";
}

impl Meter {
    pub fn new(channel: &dyn Channel, budget: Option<u64>) -> Self {
        Self { made: channel.metered_calls(), zone: channel.limits().quota_zone, budget, reading: Mutex::default() }
    }

    pub fn calls(&self) -> u64 {
        self.read().tally.calls
    }

    /// The budget, once only its reserve is left.
    pub fn budget_nearly_spent(&self) -> Option<u64> {
        self.budget.filter(|budget| self.calls() >= budget - budget / RESERVE)
    }

    fn read(&self) -> MutexGuard<'_, Reading> {
        let (mut reading, today) = (lock(&self.reading), self.zone.to_datetime(faults::now()));
        let (month, made) = ((today.year(), today.month()), *self.made.borrow());
        let earlier = if reading.tally.month == month { reading.tally.calls } else { 0 };
        *reading = Reading { tally: Tally { month, calls: earlier + made - reading.seen }, seen: made };
        reading
    }
}

/// Must come before any call is made.
pub fn recall_counts(tx: &mut Tx) -> Result<()> {
    let Counts(mut counts) = tx.store.fact()?;
    for carrier in &tx.setting.carriers {
        lock(&carrier.meter.reading).tally = counts.remove(&carrier.channel.account()).unwrap_or_default().tally;
        tx.wake(Job::Count(carrier.channel.kind()));
    }
    Ok(())
}

pub async fn keep_count(worker: &Worker, kind: ChannelKind) -> Result<()> {
    let Some(mut made) = worker.setting.carrier(kind).map(|carrier| carrier.meter.made.clone()) else { return Ok(()) };
    while made.changed().await.is_ok() {
        worker.db.run("counted", move |tx| record(tx, kind)).await?;
    }
    Ok(())
}

fn record(tx: &mut Tx, kind: ChannelKind) -> Result<()> {
    let Some(carrier) = tx.setting.carrier(kind) else { return Ok(()) };
    let (account, tally) = (carrier.channel.account(), carrier.meter.read().tally.clone());
    let (year, month) = tally.month;
    let warning = carrier
        .meter
        .budget_nearly_spent()
        .map(|budget| (format!("budget:{account}:{year}-{month}:{budget}"), say::budget_near(kind, budget)));
    let count = Count { tally, warned: warning.as_ref().map(|(key, _)| key.clone()) };
    let before = tx.store.change_fact(|Counts(counts)| counts.insert(account, count))?.unwrap_or_default();
    match warning.filter(|(key, _)| before.warned.as_ref() != Some(key)) {
        Some((key, text)) => super::tell_owner(tx, key, View::text(text).tone(Tone::Warning)),
        None => Ok(()),
    }
}
