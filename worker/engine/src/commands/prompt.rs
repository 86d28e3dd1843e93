//! Giving a task a prompt.

use agentbot_model::command::Folder;
use agentbot_model::control::{Accepted, Data, Reply};
use agentbot_model::text::command as say;
use agentbot_model::{Failure, InboxId, Mark, headline};
use agentbot_store::{Event, EventState, Prompt, Turn};

use super::{Asker, new, receipt};
use crate::db::Tx;
use crate::delivery;
use crate::error::Result;
use crate::tasks::{self, Happening};

/// In characters. Codex takes no more, and a continued turn's prompt adds a little.
const LONGEST_PROMPT: usize = 1_000_000;
const LONGEST_QUEUE: usize = 200;
const LONGEST_TITLE: usize = 60;

pub fn steer(tx: &mut Tx, asker: &Asker, text: String) -> Result<Reply> {
    submit(tx, asker, text, true)
}

pub fn queue(tx: &mut Tx, asker: &Asker, text: String) -> Result<Reply> {
    submit(tx, asker, text, false)
}

pub fn anyway(tx: &mut Tx, asker: &Asker, message: Option<InboxId>) -> Result<Reply> {
    let mut doubted = tx.store.events_in_state(&asker.conversation, EventState::Doubted)?;
    doubted.retain(|event| event.caller == asker.caller && message.is_none_or(|id| event.id == id));
    let event = doubted.pop().ok_or_else(|| Failure::user(say::nothing_doubted()))?;
    let event = tx.store.change(event.id, |event: &mut Event| event.state = EventState::Handled)?;
    steer(tx, &Asker::of(&event, None), event.text().unwrap_or_default().to_owned())
}

fn submit(tx: &mut Tx, asker: &Asker, text: String, steer: bool) -> Result<Reply> {
    if text.trim().is_empty() {
        return Err(Failure::user(say::empty_prompt()).into());
    }
    if text.chars().count() > LONGEST_PROMPT {
        return Err(Failure::user(say::prompt_too_long(LONGEST_PROMPT)).hint(say::prompt_too_long_hint()).into());
    }
    let mut task = match asker.task_if_any(tx)? {
        Some(task) => task,
        None if asker.is_at_cli() => asker.task(tx)?,
        None => new::make(tx, asker, None, Folder::Inherit, None)?,
    };
    let work = &task.work;
    if work.queue.len() + work.held.len() + work.run.as_ref().map_or(0, |run| run.steering.len()) >= LONGEST_QUEUE {
        return Err(Failure::user(say::queue_full(LONGEST_QUEUE)).into());
    }
    task.title.get_or_insert_with(|| headline(&tx.setting.masked(&text), LONGEST_TITLE));

    let origin = asker.origin()?;
    tx.store.change(origin, |event: &mut Event| event.task = Some(task.id))?;
    let message = asker.message.as_ref().map(|message| message.id.clone());
    let prompt = Prompt { origin, text, author: asker.caller.clone(), message };
    delivery::mark(tx, &task.conversation, &prompt, Mark::Working, None)?;

    let running = task.work.run.as_ref().map(|run| tx.store.get::<Turn>(run.turn)).transpose()?;
    let position = running.map_or_else(|| tx.store.journal_end(), |turn| Ok(turn.after))?;
    // A prompt that needs the owner's leave gets it as a turn of its own.
    let steer = steer && tasks::leave_needed(tx, &task, std::slice::from_ref(&prompt))?.is_none();
    tasks::apply(tx, &mut task, Happening::Submitted { prompt, steer })?;

    let queued = task.work.queue.iter().any(|prompt| prompt.origin == origin);
    let reply = receipt(if queued { say::accepted_queued(task.id) } else { say::accepted(task.id) });
    Ok(Reply { data: Data::Accepted(Accepted { task: task.id, prompt: origin, position, queued }), ..reply })
}
