//! Looking at and changing a task's queue.

use agentbot_model::command::Queued;
use agentbot_model::control::{Data, QueuedInfo, Reply};
use agentbot_model::text::command as say;
use agentbot_model::{Block, Failure};
use agentbot_store::{Event, Phase, Prompt, Task};

use super::{Asker, show_with};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Happening};

pub fn show(tx: &Tx, asker: &Asker) -> Result<Reply> {
    Ok(reply(tx, &asker.task(tx)?, None))
}

pub fn resume(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    let count = task.work.held.len();
    if count == 0 {
        return Err(Failure::user(say::nothing_held()).into());
    }
    // Whoever sets a prompt going is its author too.
    let rights = asker.rights(tx)?;
    task.work.held.iter_mut().for_each(|prompt| prompt.rights = prompt.rights.min(rights));
    tasks::apply(tx, &mut task, Happening::ResumeQueue)?;
    Ok(reply(tx, &task, Some(say::queue_resumed(count))))
}

pub fn clear(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    let newest = task.work.waiting().map(|prompt| prompt.origin).max().map(|origin| tx.store.find::<Event>(origin));
    asker.must_have_seen(tx, newest.transpose()?.flatten().map(|event| event.received_at))?;
    let count = task.work.waiting().count();
    tasks::apply(tx, &mut task, Happening::ClearQueue)?;
    Ok(reply(tx, &task, Some(say::queue_cleared(count))))
}

pub fn cancel(tx: &mut Tx, asker: &Asker, which: Queued) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    let origin = find(&task, which)?.origin;
    tasks::apply(tx, &mut task, Happening::Cancelled(origin))?;
    Ok(reply(tx, &task, Some(say::queue_cleared(1))))
}

pub fn promote(tx: &mut Tx, asker: &Asker, which: Queued) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    let mut prompt = find(&task, which)?.clone();
    prompt.rights = prompt.rights.min(asker.rights(tx)?);
    let steerable = |phase| matches!(phase, Phase::Running { .. });
    if task.work.run.as_ref().is_some_and(|run| !steerable(run.phase)) || !tasks::may_steer(tx, &task, &prompt)? {
        return Err(Failure::user(say::cannot_promote()).into());
    }
    tasks::apply(tx, &mut task, Happening::Promoted(prompt.origin))?;
    Ok(reply(tx, &task, Some(say::promoted())))
}

fn find(task: &Task, which: Queued) -> std::result::Result<&Prompt, Failure> {
    let found = (1..).zip(task.work.waiting()).find(|(place, prompt)| match which {
        Queued::Place(wanted) => *place == wanted,
        Queued::Prompt(origin) => prompt.origin == origin,
    });
    found.map(|(_, prompt)| prompt).ok_or_else(|| Failure::user(say::not_in_queue()))
}

fn reply(tx: &Tx, task: &Task, done: Option<String>) -> Reply {
    let mut view = tasks::queue_view(tx, task);
    view.blocks.splice(..0, done.map(Block::Text));
    let infos = (1..).zip(task.work.waiting()).map(|(place, prompt)| QueuedInfo {
        place,
        text: prompt.text.clone(),
        held: place > task.work.queue.len(),
    });
    show_with(view, Data::Queue(infos.collect()))
}
