//! Which messages make one prompt: attachments and forwards sent in a row, and the caption after them.

use std::time::Duration;

use agentbot_model::{Command, InboxId, Mark, Message};
use agentbot_store::{Event, EventState};
use jiff::SignedDuration;

use crate::db::Tx;
use crate::error::Result;
use crate::intake;
use crate::worker::Worker;

const CAPTION_WAIT: SignedDuration = SignedDuration::from_secs(3);
const MOST_MESSAGES: usize = 30;

/// Gives each message of the batch as it comes, and marks it at once, however long the others take.
pub async fn follow(worker: &Worker, lead: InboxId, mut take: impl FnMut(Event)) -> Result<()> {
    let mut last = worker.db.run("gathering", move |tx| begin(tx, lead)).await?;
    for _ in 1..MOST_MESSAGES {
        let Some(sender) = last.message().filter(|message| awaits_caption(message)).map(|it| it.sender.clone()) else {
            break;
        };
        // A caption that was sent while no worker ran comes only now.
        let due = last.received_at.max(worker.setting.started_at) + CAPTION_WAIT;
        let wait = Duration::try_from(due.duration_since(crate::faults::now()).min(CAPTION_WAIT)).unwrap_or_default();
        let (conversation, after) = (last.conversation.clone(), last.id);
        let next = move |tx: &mut Tx| Ok(tx.store.open_events(&conversation)?.into_iter().find(|it| it.id > after));
        take(last);
        let _ = tokio::time::timeout(wait, worker.db.wait_for(next.clone())).await;
        let joined = worker.db.run("gathering", move |tx| {
            next(tx)?.filter(|event| belongs(tx, event, &sender)).map(|event| begin(tx, event.id)).transpose()
        });
        let Some(joined) = joined.await? else { return Ok(()) };
        last = joined;
    }
    take(last);
    Ok(())
}

fn begin(tx: &mut Tx, id: InboxId) -> Result<Event> {
    let event: Event = tx.store.get(id)?;
    // A stop may have come first.
    if event.state != EventState::Discarded {
        super::mark(tx, &event, Mark::Working)?;
    }
    Ok(event)
}

fn awaits_caption(message: &Message) -> bool {
    message.text.trim().is_empty() && !message.carried().is_empty()
}

fn belongs(tx: &Tx, event: &Event, sender: &str) -> bool {
    let has_substance = |message: &Message| !message.text.trim().is_empty() || super::needs_fetching(message);
    event.message().is_some_and(|message| message.sender == sender && has_substance(message))
        && matches!(intake::command(event), Some(Command::Prompt { .. }))
        && !intake::is_late(tx, event)
}
