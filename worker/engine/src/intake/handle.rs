//! Handling a conversation's stored events, each in one transaction with all that follows from it.

use agentbot_model::chat::Reading;
use agentbot_model::control::{Reply, Shown};
use agentbot_model::text::{command as say, server};
use agentbot_model::{Block, Button, Command, Conversation, Failure, InboxId, Tone, View};
use agentbot_store::{Event, EventState, Input, Purpose};
use tokio::sync::{Mutex, MutexGuard};

use super::late;
use crate::commands::{self, Asker};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::handover::{self, Note};
use crate::worker::Worker;

/// An event that the worker has died of this often is set aside.
const MOST_ATTEMPTS: u32 = 4;

pub async fn handle_all(worker: &Worker, conversation: Conversation) -> Result<()> {
    loop {
        let conversation = conversation.clone();
        let next = worker.db.run("event-begun", move |tx| {
            let event = tx.store.next_event(&conversation)?;
            if let Some(event @ Event { attempts: 0, .. }) = &event {
                tx.store.count_attempt(event, 1)?;
            }
            Ok(event)
        });
        let Some(event) = next.await? else { return Ok(()) };
        let id = event.id;
        let _alone = if event.attempts > 0 { Some(begin_again(worker, event.clone()).await?) } else { None };
        let handled = match event.attempts {
            ..MOST_ATTEMPTS => worker.db.run("event-handled", move |tx| handle(tx, id)).await,
            _ => Err(Failure::system(server::poison()).into()),
        };
        match handled {
            Ok(()) => {}
            Err(Error::Refused(failure)) => {
                worker.db.run("event-refused", move |tx| conclude(tx, id, EventState::Handled, Err(failure))).await?;
            }
            Err(error) => {
                // A full disk is not the event's fault.
                let _ = worker.db.run("read", move |tx| Ok(tx.store.count_attempt(&event, event.attempts)?)).await;
                return Err(error);
            }
        }
    }
}

/// Events that a worker died over are tried one at a time, so that one's crashes do not count against another.
async fn begin_again(worker: &Worker, event: Event) -> Result<MutexGuard<'static, ()>> {
    static SUSPECT: Mutex<()> = Mutex::const_new(());
    let alone = SUSPECT.lock().await;
    worker.db.run("event-retried", move |tx| Ok(tx.store.count_attempt(&event, event.attempts + 1)?)).await?;
    Ok(alone)
}

/// Whether an event is unhandled that an earlier worker had begun on.
pub fn has_suspects(tx: &Tx) -> Result<bool> {
    let events = tx.store.unhandled_events()?;
    Ok(events.iter().any(|event| event.attempts > 0 && event.received_at < tx.setting.started_at))
}

fn handle(tx: &mut Tx, id: InboxId) -> Result<()> {
    let event: Event = tx.store.get(id)?;
    if !matches!(event.state, EventState::Pending | EventState::Released) {
        return Ok(());
    }
    if late::is_late(tx, &event) {
        return late::hold(tx, event);
    }
    if let Some(message) = event.message().filter(|message| !message.unread.is_empty()) {
        let note = Failure::user(say::unread(message.unread.join(", ")));
        if message.text.trim().is_empty() {
            return Err(note.into());
        }
        answer(tx, &event, "unread", note.view().tone(Tone::Warning))?;
    }
    match super::read(&event.input)? {
        Reading::Command(invocation) => {
            let reply = commands::run(tx, &Asker::of(&event, invocation.task), invocation.command)?;
            conclude(tx, id, EventState::Handled, Ok(reply))
        }
        Reading::Doubt(names) => {
            let candidates: Vec<_> = names.iter().map(|name| format!("/{name}")).collect();
            let anyway = Button::plain(say::send_anyway(), Command::SendAnyway { message: Some(id) });
            let view = View::text(say::did_you_mean(candidates.join(", "))).with(Block::Buttons(vec![anyway]));
            conclude(tx, id, EventState::Doubted, Ok(commands::show(view)))
        }
    }
}

fn conclude(tx: &mut Tx, id: InboxId, state: EventState, result: std::result::Result<Reply, Failure>) -> Result<()> {
    let mut event: Event = tx.store.get(id)?;
    // A terminal and a toast take the result from the event itself.
    match (&event.input, &result) {
        (Input::Message(_) | Input::Click(_), Ok(Reply { shown: Shown::View(view), .. })) => {
            answer(tx, &event, "reply", view.clone())?;
        }
        (Input::Message(_), Err(failure)) => answer(tx, &event, "reply", failure.view())?,
        _ => {}
    }
    event.state = state;
    event.result = Some(result);
    handover::keep(tx.setting, || Note::Handled(Box::new(event.clone())));
    tx.announce();
    Ok(tx.store.save(&event)?)
}

fn answer(tx: &mut Tx, event: &Event, what: &str, view: View) -> Result<()> {
    let to = tx.store.address(&event.conversation, event.message().map(|message| message.id.clone()))?;
    let letter = Letter::new(format!("{what}:{}", event.id), to, Purpose::Reply, view);
    delivery::post(tx, Letter { origin: Some(event.id), ..letter })
}
