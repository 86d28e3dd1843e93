//! Tasks. [`decide`] says what must be done, and [`perform`] stores it in the same transaction.

mod approvals;
mod asks;
mod create;
mod decide;
mod images;
mod perform;
mod questions;
mod rights;
mod unreadable;
mod views;

use std::time::Duration;

use agentbot_model::TaskId;
use agentbot_store::{KeeperState, Task, Turn};
pub use approvals::{agent_asks, ask_command, decide_on};
pub use asks::{void_commands, withdraw};
pub use create::{Draft, bind, create, make_folder, unbind};
pub use decide::Happening;
pub use images::{read_image, sniff_image};
use jiff::Timestamp;
pub use perform::blank_turn;
pub use questions::{Given, agent_questions, answer_questions};
pub use rights::{may_steer, mode_in_force};
pub use unreadable::{fail_unreadable, read};
pub use views::{goal_view, name_tasks, queue_view};

use crate::db::Tx;
use crate::error::{Error, Result};
use crate::jobs::{Bell, Job};
use crate::worker::Worker;
use crate::{commands, faults, processes};

/// A timer does not run while the computer sleeps, so the time is looked at this often.
const LONGEST_NAP: Duration = Duration::from_secs(30);

/// Lets a task decide on what happened, does as it says, and saves it.
pub fn apply(tx: &mut Tx, task: &mut Task, happening: Happening) -> Result<()> {
    let mut turn: Option<Turn> = task.work.run.as_ref().map(|run| tx.store.get(run.turn)).transpose()?;
    let (mut next, running) = (Some(happening), turn.as_ref().map(|turn| turn.id));
    while let Some(happening) = next.take() {
        for effect in decide::decide(&mut task.work, happening, tx.now) {
            next = perform::perform(tx, task, &mut turn, effect)?.or(next);
        }
    }
    let wake_at = decide::wake_at(&task.work);
    if let Some(mut turn) = turn.filter(|turn| turn.wake_at != wake_at) {
        turn.wake_at = wake_at;
        tx.store.save(&turn)?;
        tx.wake(Job::Timers);
    }
    task.updated_at = tx.now;
    tx.announce();
    tx.store.save(task)?;
    if running != task.work.run.as_ref().map(|run| run.turn) {
        commands::refresh_release(tx, &task.agent)?;
    }
    Ok(())
}

pub fn apply_to(tx: &mut Tx, task: TaskId, happening: Happening) -> Result<()> {
    apply(tx, &mut tx.store.get(task)?, happening)
}

/// Stops every turn and shell command, and ends every agent's process.
pub fn end_all(tx: &mut Tx) -> Result<()> {
    crate::shell::cancel_all(tx)?;
    for mut task in tx.store.running_tasks()? {
        apply(tx, &mut task, Happening::Stop)?;
    }
    tx.store.keepers()?.into_iter().try_for_each(|keeper| processes::advance(tx, keeper.id, KeeperState::Ending))
}

/// Wakes each turn when it has asked to be, and ends processes that have long been idle.
pub async fn keep_time(worker: &Worker, mut bell: Bell) -> Result<()> {
    loop {
        for turn in worker.db.run("read", |tx| Ok(tx.store.turns_due(tx.now)?)).await? {
            let id = turn.id;
            match worker.db.run("timer", move |tx| wake(tx, tx.store.get(id)?)).await {
                // One broken task must not stop the clock for the others.
                Err(error @ Error::Refused(_)) => {
                    worker.setting.report("waking a turn", &error);
                    let forget = move |tx: &mut Tx| Ok(tx.store.change(id, |turn: &mut Turn| turn.wake_at = None)?);
                    worker.db.run("timer", forget).await?;
                }
                result => result?,
            }
        }
        let next = worker.db.run("timer", |tx| {
            let times = [tx.store.next_turn_wake()?, processes::end_idle(tx)?];
            Ok(times.into_iter().flatten().min())
        });
        let Some(next): Option<Timestamp> = next.await? else { return Ok(()) };
        let nap = Duration::try_from(next.duration_since(faults::now())).unwrap_or_default();
        let _ = tokio::time::timeout(nap.clamp(Duration::from_millis(1), LONGEST_NAP), bell.rung()).await;
    }
}

fn wake(tx: &mut Tx, turn: Turn) -> Result<()> {
    if turn.wake_at.is_some_and(|at| at <= tx.now) { apply_to(tx, turn.task, Happening::Wake) } else { Ok(()) }
}
