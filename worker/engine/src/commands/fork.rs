//! Going on from a completed turn: in a new task, or in the same one.

use agentbot_model::control::{Branch, Data, GroupInfo, Reply, TurnStatus};
use agentbot_model::text::{command as common, task as say};
use agentbot_model::{Block, Failure, Finding, Message, MessageId, Query, Session, Settings, Tone, TurnId, View};
use agentbot_store::{Caller, Purpose, Task, Turn};

use super::{Asker, archive, new, show_with, status, switch, title, turns};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::steps;
use crate::tasks::{self, Draft};

pub fn run(tx: &mut Tx, asker: &Asker, title: Option<String>) -> Result<Reply> {
    let (source, draft) = draft(tx, asker, title)?;
    let task = tasks::create(tx, draft)?;
    let view = new::introduce(tx, asker, &task, View::titled(say::forked(task.id, source.id)))?;
    Ok(show_with(view, branch(Some(&source), &task, None)))
}

pub fn branch(source: Option<&Task>, task: &Task, group: Option<GroupInfo>) -> Data {
    Data::Branch(Box::new(Branch {
        source_local_session_id: source.map(|source| source.uuid.clone()),
        task: status::info(task, &[]),
        group,
        source_turn_id: task.base.map(TurnId::name),
    }))
}

/// The asker's task, and a copy of it up to its last completed turn.
pub fn draft(tx: &mut Tx, asker: &Asker, title: Option<String>) -> Result<(Task, Draft)> {
    let mut source = asker.task(tx)?;
    turns::learn_of_others(tx, asker, &mut source)?;
    let turn = completed_at_or_before(tx, source.head)?;
    // Of an adopted conversation no turn may be known, and all of it is copied.
    if turn.is_none() && !source.adopted {
        return Err(Failure::user(say::nothing_to_fork(source.id)).into());
    }
    let session = copy(tx, asker, &source, turn.as_ref())?;
    let title = title.and_then(|text| title::clean(tx, &text));
    let draft = Draft {
        conversation: asker.place(Some(&source)),
        named: title.is_some(),
        title: title.or_else(|| source.title.as_ref().map(say::fork_title)),
        session: Session::Resume(session),
        base: turn.map(|turn| turn.id),
        current: new::may_take_over(tx, asker, Some(&source))?,
        ..Draft::like(&source)
    };
    Ok((source, draft))
}

pub fn reset(tx: &mut Tx, asker: &Asker, name: &str) -> Result<Reply> {
    let mut task = asker.task(tx)?;
    archive::must_be_idle(&task)?;
    turns::learn_of_others(tx, asker, &mut task)?;
    let (_, turn) = turns::find(tx, &task, name)?;
    if turn.status != TurnStatus::Completed {
        return Err(Failure::user(say::not_completed(turn.id.name())).into());
    }
    // Whoever resets in a chat means to go on there.
    if asker.is_at_cli() {
        archive::must_not_be_archived(asker, &task)?;
    } else {
        switch::make_current(tx, asker, &mut task, &asker.conversation)?;
    }
    if task.head != Some(turn.id) {
        task.session = Session::Resume(copy(tx, asker, &task, Some(&turn))?);
        (task.head, task.goal, task.work.failed) = (Some(turn.id), None, None);
        tx.store.save(&task)?;
    }
    let view = View::titled(say::was_reset(task.id, turn.id.name()))
        .tone(Tone::Success)
        .extend([Block::Text(turn.title), Block::Note(say::reset_keeps())]);
    Ok(show_with(view, Data::Task(Box::new(status::info(&task, &[])))))
}

/// The turn from one of whose messages the asker's new topic grew, and its task.
fn topic_source(tx: &Tx, asker: &Asker) -> Result<Option<(Task, TurnId)>> {
    let place = tx.store.place(&asker.conversation)?.filter(|place| !place.used);
    let Some(root) = place.and_then(|place| place.topic_root) else { return Ok(None) };
    let sent = tx.store.item_sent_as(&root)?.and_then(|item| item.turn);
    let Some(from) = sent.or(tx.store.event_of_message(&root)?.and_then(|event| event.turn)) else { return Ok(None) };
    let source: Task = tx.store.get(tx.store.get::<Turn>(from)?.task)?;
    // A collaborator reaches only what this chat could.
    let within_reach = asker.caller == Caller::Owner || source.conversation.chat == asker.conversation.chat;
    Ok(within_reach.then_some((source, from)))
}

/// The message that a topic began with, if this is its first prompt and no fork will know of that message.
pub fn unknown_root(tx: &Tx, asker: &Asker, message: &Message) -> Result<Option<MessageId>> {
    let Some(root) = message.topic_root.clone().filter(|root| *root != message.id) else { return Ok(None) };
    let is_first = tx.store.place(&asker.conversation)?.is_none_or(|place| !place.used);
    let from = topic_source(tx, asker)?.map(|(_, turn)| tx.store.get::<Turn>(turn)).transpose()?;
    Ok((is_first && from.is_none_or(|turn| turn.status != TurnStatus::Completed)).then_some(root))
}

/// The task for a topic's first prompt, if the topic grew from one of a turn's messages.
pub fn for_topic(tx: &mut Tx, asker: &Asker) -> Result<Option<Task>> {
    let Some((source, from)) = topic_source(tx, asker)? else { return Ok(None) };
    let mut draft = Draft { conversation: asker.conversation.clone(), ..Draft::like(&source) };
    if let Some(turn) = completed_at_or_before(tx, Some(from))? {
        match try_copy(tx, asker, &source, Some(&turn))? {
            Ok(session) => (draft.session, draft.base) = (Session::Resume(session), Some(turn.id)),
            Err(reason) => {
                let (to, view) =
                    (tx.store.address(&asker.conversation, None)?, View::text(say::topic_starts_blank(reason)));
                delivery::post(tx, Letter::new(format!("blank:{}", asker.origin()?), to, Purpose::Notice, view))?;
            }
        }
    }
    tasks::create(tx, draft).map(Some)
}

fn completed_at_or_before(tx: &Tx, mut next: Option<TurnId>) -> Result<Option<Turn>> {
    while let Some(id) = next {
        let turn: Turn = tx.store.get(id)?;
        if turn.status == TurnStatus::Completed {
            return Ok(Some(turn));
        }
        next = turn.parent;
    }
    Ok(None)
}

fn copy(tx: &Tx, asker: &Asker, task: &Task, turn: Option<&Turn>) -> Result<String> {
    try_copy(tx, asker, task, turn)?.map_err(|reason| Failure::user(reason).into())
}

/// Has the agent copy its conversation up to a turn. The inner error says that it does not offer that.
fn try_copy(tx: &Tx, asker: &Asker, task: &Task, turn: Option<&Turn>) -> Result<std::result::Result<String, String>> {
    let marked = turn.and_then(|turn| turn.session.clone().zip(turn.mark.clone()));
    let is_latest = turn.map(|turn| turn.id) == completed_at_or_before(tx, task.head)?.map(|turn| turn.id);
    let (session, at) = match (marked, task.session_id()) {
        (Some((session, mark)), _) => (session, Some(mark)),
        (None, Some(session)) if is_latest && task.work.run.is_none() => (session.to_owned(), None),
        (None, _) => return Ok(Err(say::forks_only_whole(&task.agent))),
    };
    match fork_session(tx, asker, task, session, at, task.settings.clone())? {
        Finding::Forked { session, .. } => Ok(Ok(session)),
        Finding::Failed(cause) => Err(Error::from(Failure::user(common::agent_failed(cause)))),
        _ => Ok(Err(say::cannot_fork(&task.agent))),
    }
}

pub fn fork_session(
    tx: &Tx,
    asker: &Asker,
    task: &Task,
    session: String,
    at: Option<String>,
    settings: Settings,
) -> Result<Finding> {
    steps::ask(tx, asker, &task.agent, Query::Fork { session, at, cwd: task.cwd.clone(), settings })
}
