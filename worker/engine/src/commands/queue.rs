//! Looking at, resuming and clearing a task's queue.

use agentbot_model::control::Reply;
use agentbot_model::text::command as say;
use agentbot_model::{Failure, View};
use agentbot_store::Task;

use super::{Asker, receipt};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Happening};

pub fn show(tx: &Tx, asker: &Asker) -> Result<Reply> {
    Ok(super::show(tasks::queue_view(tx, &asker.task(tx)?)))
}

pub fn resume(tx: &mut Tx, mut task: Task) -> Result<Reply> {
    let count = task.work.held.len();
    if count == 0 {
        return Err(Failure::user(say::nothing_held()).into());
    }
    tasks::apply(tx, &mut task, Happening::ResumeQueue)?;
    Ok(receipt(say::queue_resumed(count)))
}

pub fn clear(tx: &mut Tx, mut task: Task) -> Result<Reply> {
    let count = task.work.held.len() + task.work.queue.len();
    if count == 0 {
        return Err(Failure::user(say::queue_empty()).into());
    }
    tasks::apply(tx, &mut task, Happening::ClearQueue)?;
    Ok(super::show(View::text(say::queue_cleared(count))))
}
