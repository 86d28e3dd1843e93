//! Giving a task a prompt.

use std::path::PathBuf;

use agentbot_model::command::NewTask;
use agentbot_model::control::{Accepted, Data, Reply};
use agentbot_model::text::command as say;
use agentbot_model::{Failure, InboxId, Mark, headline};
use agentbot_store::{Event, EventState, Prompt, PromptKind, Task, Turn};

use super::{Asker, archive, fork, new, receipt};
use crate::db::Tx;
use crate::error::Result;
use crate::tasks::{self, Happening};
use crate::{content, delivery};

/// In characters. Codex takes no more, and a continued turn's prompt adds a little.
const LONGEST_PROMPT: usize = 1_000_000;
const LONGEST_QUEUE: usize = 200;
const LONGEST_TITLE: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// It steers the running turn if it can.
    Now,
    OwnTurn,
}

pub fn steer(tx: &mut Tx, asker: &Asker, text: String, images: Vec<PathBuf>) -> Result<Reply> {
    images.iter().try_for_each(|path| tasks::read_image(path).map(drop))?;
    if images.is_empty() {
        return give(tx, asker, &tx.store.get(asker.origin()?)?, text, Timing::Now);
    }
    let task = task_for(tx, asker, &text)?;
    submit(tx, asker, task, text, PromptKind::Words { images }, Timing::OwnTurn)
}

pub fn queue(tx: &mut Tx, asker: &Asker, text: String) -> Result<Reply> {
    give(tx, asker, &tx.store.get(asker.origin()?)?, text, Timing::OwnTurn)
}

pub fn compact(tx: &mut Tx, asker: &Asker) -> Result<Reply> {
    let task = asker.task(tx)?;
    if task.session_id().is_none() {
        return Err(Failure::user(say::nothing_to_compact()).into());
    }
    submit(tx, asker, task, "/compact".into(), PromptKind::Compact, Timing::OwnTurn)
}

pub fn anyway(tx: &mut Tx, asker: &Asker, message: Option<InboxId>) -> Result<Reply> {
    let mut doubted = tx.store.events_in_state(&asker.conversation, EventState::Doubted)?;
    doubted.retain(|event| event.caller == asker.caller && message.is_none_or(|id| event.id == id));
    let event = doubted.pop().ok_or_else(|| Failure::user(say::nothing_doubted()))?;
    let event = tx.store.change(event.id, |event: &mut Event| event.state = EventState::Handled)?;
    let text = event.text().unwrap_or_default().to_owned();
    give(tx, asker, &event, text, Timing::Now)
}

/// Submits the words of an event, with whatever came with them.
fn give(tx: &mut Tx, asker: &Asker, event: &Event, words: String, timing: Timing) -> Result<Reply> {
    let root = event.message().map(|message| fork::unknown_root(tx, asker, message)).transpose()?.flatten();
    let Some(whole) = content::whole(tx, asker, event, &words, root)? else {
        let task = task_for(tx, asker, &words)?;
        return submit(tx, &Asker::of(event, None), task, words, PromptKind::Words { images: Vec::new() }, timing);
    };
    whole.settle(tx)?;
    let Some((last, earlier)) = whole.events.split_last().filter(|_| !whole.text.is_empty()) else {
        return Ok(receipt(say::empty_prompt()));
    };
    must_be_usable(&whole.text)?;
    let task = task_for(tx, asker, &whole.gist)?;
    let joined = earlier.iter().filter_map(|event| Some((event.id, event.message()?.id.clone()))).collect();
    let prompt = draft(tx, &Asker::of(last, None), whole.text, PromptKind::Words { images: whole.images })?;
    hand_over(tx, asker, task, Prompt { joined, ..prompt }, timing)
}

fn must_be_usable(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Failure::user(say::empty_prompt()).into());
    }
    if text.chars().count() > LONGEST_PROMPT {
        return Err(Failure::user(say::prompt_too_long(LONGEST_PROMPT)).hint(say::prompt_too_long_hint()).into());
    }
    Ok(())
}

/// The task that is to get this text, made now if the conversation has none.
pub fn task_for(tx: &mut Tx, asker: &Asker, text: &str) -> Result<Task> {
    must_be_usable(text)?;
    let mut task = match asker.task_if_any(tx)? {
        Some(task) => task,
        None if asker.is_at_cli() => asker.task(tx)?,
        None => match fork::for_topic(tx, asker)? {
            Some(task) => task,
            None => tasks::create(tx, new::draft(tx, asker, NewTask::default())?)?,
        },
    };
    task.title.get_or_insert_with(|| headline(&tx.setting.masked(text), LONGEST_TITLE));
    Ok(task)
}

pub fn submit(tx: &mut Tx, asker: &Asker, task: Task, text: String, kind: PromptKind, timing: Timing) -> Result<Reply> {
    hand_over(tx, asker, task, draft(tx, asker, text, kind)?, timing)
}

fn draft(tx: &Tx, asker: &Asker, text: String, kind: PromptKind) -> Result<Prompt> {
    let message = asker.message.as_ref().map(|message| (message.conversation.clone(), message.id.clone()));
    Ok(Prompt { origin: asker.origin()?, text, kind, rights: asker.rights(tx)?, message, joined: Vec::new() })
}

fn hand_over(tx: &mut Tx, asker: &Asker, mut task: Task, prompt: Prompt, timing: Timing) -> Result<Reply> {
    archive::must_not_be_archived(asker, &task)?;
    let work = &task.work;
    if work.queue.len() + work.held.len() + work.run.as_ref().map_or(0, |run| run.steering.len()) >= LONGEST_QUEUE {
        return Err(Failure::user(say::queue_full(LONGEST_QUEUE)).into());
    }
    let origin = prompt.origin;
    for event in prompt.events() {
        tx.store.change(event, |event: &mut Event| event.task = Some(task.id))?;
    }
    delivery::mark(tx, &prompt, Mark::Working, None)?;

    let running = task.work.run.as_ref().map(|run| tx.store.get::<Turn>(run.turn)).transpose()?;
    let position = running.map_or_else(|| tx.store.journal_end(), |turn| Ok(turn.after))?;
    let steer = timing == Timing::Now && tasks::may_steer(tx, &task, &prompt)?;
    tasks::apply(tx, &mut task, Happening::Submitted { prompt, steer })?;

    let queued = task.work.queue.iter().any(|prompt| prompt.origin == origin);
    let reply = receipt(if queued { say::accepted_queued(task.id) } else { say::accepted(task.id) });
    Ok(Reply { data: Data::Accepted(Accepted { task: task.id, prompt: origin, position, queued }), ..reply })
}
