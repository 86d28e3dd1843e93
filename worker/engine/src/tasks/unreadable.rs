//! Tasks whose record cannot be read. It is left as it is, and nothing else may depend on it.

use agentbot_agents::Order;
use agentbot_model::control::TurnStatus;
use agentbot_model::text::server as say;
use agentbot_model::{Failure, Fault, FaultKind, Mark, Outcome, TaskId, TurnEvent};
use agentbot_store::{Purpose, Task, Turn};

use super::asks;
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::processes;
use crate::worker::Worker;

/// The inner failure says that the record cannot be read.
pub fn read(tx: &Tx, id: TaskId) -> Result<std::result::Result<Task, Failure>> {
    match tx.store.get(id) {
        Err(agentbot_store::Error::Record { .. }) => {
            Ok(Err(Failure::system(say::task_unreadable(id)).hint(say::task_unreadable_hint())))
        }
        task => Ok(Ok(task?)),
    }
}

/// Ends their turns, which would otherwise hold a process that other tasks share for ever.
pub async fn fail_unreadable(worker: &Worker) -> Result<()> {
    let look = worker.db.run("read", |tx| {
        let mut found = Vec::new();
        for turn in tx.store.running_turns()? {
            found.extend(read(tx, turn.task)?.err().map(|failure| (turn, failure)));
        }
        Ok(found)
    });
    for (turn, failure) in look.await? {
        match worker.db.run("unreadable-failed", move |tx| fail(tx, turn, &failure)).await {
            Err(error @ Error::Refused(_)) => drop(worker.setting.report("ending an unreadable task's turn", &error)),
            result => result?,
        }
    }
    Ok(())
}

fn fail(tx: &mut Tx, mut turn: Turn, failure: &Failure) -> Result<()> {
    let fault = Fault { kind: FaultKind::Other, message: failure.message.clone() };
    tx.journal(turn.id, TurnEvent::Ended(Outcome::Failed(fault)))?;
    let keeper = turn.keeper.take();
    (turn.status, turn.ended_at, turn.wake_at) = (TurnStatus::Failed, Some(tx.now), None);
    tx.store.save(&turn)?;
    if let Some(keeper) = keeper {
        processes::order(tx, keeper, Order::Interrupt { turn: turn.id })?;
        processes::retire(tx, keeper)?;
    }
    asks::void_all(tx, turn.id)?;
    let key = format!("answer:{}", turn.id);
    delivery::post(tx, Letter::about(&turn, key.clone(), Purpose::Answer, failure.view()))?;

    let (Some(origin), Some(message)) = (turn.origin, turn.address.reply_to) else { return Ok(()) };
    delivery::mark_message(tx, origin, &turn.address.conversation, &message, Mark::Failed, Some(key))
}
