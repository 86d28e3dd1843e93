//! A restart, from the worker that asks for it to the worker that says it is done.

use std::time::Duration;

use agentbot_model::command::Restart;
use agentbot_model::text::server as say;
use agentbot_model::{Address, Block, InboxId, Tone, View};
use agentbot_store::{Fact, Purpose};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::Result;
use crate::handover::{self, Note};
use crate::jobs::Job;
use crate::worker::Worker;
use crate::{Signal, processes, tasks};

#[derive(Default, Serialize, Deserialize)]
struct Restarts {
    /// The supervisor that the last worker ran under.
    instance: String,
    /// When it took over, if that was by a restart.
    restarted_at: Option<Timestamp>,
    asked: Vec<Asked>,
}

#[derive(Serialize, Deserialize)]
pub struct Asked {
    origin: Option<InboxId>,
    restart: Restart,
    notify: Address,
}

impl Fact for Restarts {
    const NAME: &'static str = "restarts";
}

pub fn request(tx: &mut Tx, origin: InboxId, restart: Restart, notify: Address) -> Result<()> {
    handover::keep(tx.setting, || {
        Note::Restart(Asked { origin: None, restart: restart.clone(), notify: notify.clone() })
    });
    tx.store
        .change_fact(|restarts: &mut Restarts| restarts.asked.push(Asked { origin: Some(origin), restart, notify }))?;
    tx.wake(Job::Restart);
    Ok(())
}

pub fn happened_since(tx: &Tx, time: Timestamp) -> Result<bool> {
    Ok(tx.store.fact::<Restarts>()?.restarted_at.is_some_and(|at| at > time))
}

pub async fn ask_supervisor(worker: &Worker) -> Result<()> {
    if worker.db.run("restart-due", |tx| Ok(!tx.store.fact::<Restarts>()?.asked.is_empty())).await? {
        // Lets the acknowledgement or reply leave first. If it does not, the request comes again
        // and is recognised.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let _ = worker.signals.send(Signal::Restart);
    }
    Ok(())
}

/// Does what the first worker of a new supervisor must.
pub fn conclude(tx: &mut Tx, restarted: Option<Restart>) -> Result<()> {
    let instance = &tx.setting.instance;
    if tx.store.fact::<Restarts>()?.instance == *instance {
        return Ok(());
    }
    let restarted_at = restarted.is_some().then_some(tx.now);
    let fresh = Restarts { instance: instance.clone(), restarted_at, asked: Vec::new() };
    let mut asked = tx.store.change_fact(|restarts| std::mem::replace(restarts, fresh))?.asked;
    asked.extend(handover::take_over(tx)?);
    if let Some(restart) = restarted.filter(|_| asked.is_empty()) {
        asked.push(Asked { origin: None, restart, notify: tx.store.address(&delivery::owner_chat(tx)?, None)? });
    }

    if asked.iter().any(|asked| asked.restart.force) {
        tasks::end_all(tx)?;
    }
    for keeper in tx.store.keepers()? {
        processes::retire(tx, keeper.id)?;
    }
    for (index, Asked { origin, restart, notify }) in asked.into_iter().enumerate() {
        let view = View::text(say::restarted(env!("CARGO_PKG_VERSION")))
            .tone(Tone::Success)
            .extend(restart.reason.map(|reason| Block::Text(say::restart_reason(reason))))
            .extend(restart.force.then(|| Block::Note(say::restart_forced())));
        let letter = Letter::new(format!("restart:{instance}:{index}"), notify, Purpose::Notice, view);
        delivery::post(tx, Letter { origin, ..letter })?;
    }
    Ok(())
}
