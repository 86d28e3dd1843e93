//! The way in: an event is stored, then acknowledged, then handled.

mod catch_up;
mod click;
mod handle;
mod late;
mod receive;

use agentbot_model::chat::{self, Reading};
use agentbot_model::control::Reply;
use agentbot_model::{Command, Conversation, Failure, InboxId};
use agentbot_store::{Caller, Event, EventState, Input};
pub use catch_up::{catch_up, heard_until};
pub use handle::{discard_overtaken, handle_all, has_suspects, reply_key};
pub use late::{is_late, settle_late};
pub use receive::listen;

use crate::db::Tx;
use crate::error::Result;
use crate::jobs::Job;
use crate::worker::{Setting, Worker};

pub struct Arrival {
    pub key: String,
    pub twin: Option<String>,
    pub conversation: Conversation,
    pub caller: Caller,
    pub input: Input,
}

/// Stores an event unless it is a repeat, and gives the id under which it is known.
pub fn store(tx: &mut Tx, arrival: Arrival) -> Result<InboxId> {
    store_as(tx, arrival, EventState::Pending)
}

fn store_as(tx: &mut Tx, arrival: Arrival, state: EventState) -> Result<InboxId> {
    let Arrival { key, twin, conversation, caller, input } = arrival;
    if let Some(known) = tx.store.event_like(&key, twin.as_deref())? {
        return Ok(known.id);
    }
    tx.wake(Job::Intake(conversation.clone()));
    // An attachment may be waiting for it.
    tx.announce();
    let event = tx.store.add(|id| Event {
        id,
        key,
        twin,
        conversation,
        caller,
        input,
        received_at: tx.now,
        state,
        attempts: 0,
        result: None,
        pinned: None,
        task: None,
        turn: None,
    })?;
    Ok(event.id)
}

/// Waits until a stored event has been handled.
pub async fn result(worker: &Worker, event: InboxId) -> Result<Reply> {
    Ok(worker.db.wait_for(move |tx| Ok(tx.store.get::<Event>(event)?.result)).await??)
}

/// Refuses what safe mode cannot answer.
pub fn admit_in_safe_mode(setting: &Setting, input: &Input) -> std::result::Result<(), Failure> {
    let Some(refusal) = &setting.safe_mode else { return Ok(()) };
    let command = match (input, read(input, &|_| false)) {
        // The CLI's status is that of a task, and safe mode knows of none.
        (Input::Request { .. }, Ok(Reading::Command(invocation))) if invocation.command == Command::Status => None,
        (_, Ok(Reading::Command(invocation))) => Some(invocation.command),
        (_, Ok(Reading::Doubt(_)) | Err(_)) => None,
    };
    match command {
        Some(Command::Status | Command::Logs { .. } | Command::Restart(_)) => Ok(()),
        _ => Err(refusal.clone()),
    }
}

/// An event's words, to show back in a chat.
pub fn gist(tx: &Tx, event: &Event) -> String {
    match (command(event).as_ref().and_then(chat::concealed_form), event.message()) {
        (Some(concealed), _) => concealed.into(),
        (_, Some(message)) => tx.setting.masked(&message.gist()),
        (_, None) => tx.setting.masked(event.text().unwrap_or_default()),
    }
}

/// What an event says, if the agent's own commands are left aside.
pub fn command(event: &Event) -> Option<Command> {
    match read(&event.input, &|_| false) {
        Ok(Reading::Command(invocation)) => Some(invocation.command),
        Ok(Reading::Doubt(_)) | Err(_) => None,
    }
}

fn read(input: &Input, is_native: &dyn Fn(&str) -> bool) -> std::result::Result<Reading, Failure> {
    match input {
        Input::Message(agentbot_model::Message { text, .. }) | Input::Line { text, .. } => chat::read(text, is_native),
        Input::Click(click) => Ok(Reading::Command(click.invocation.clone())),
        Input::Request { invocation, .. } => Ok(Reading::Command(invocation.clone())),
    }
}
