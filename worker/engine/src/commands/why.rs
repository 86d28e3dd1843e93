//! What became of a message, and sending what it caused again.

use agentbot_model::control::{Data, Reply, Trace};
use agentbot_model::text::{self, command as say};
use agentbot_model::{Block, Button, Command, Failure, MessageId, OutboxId, View, headline};
use agentbot_store::{Event, EventState, Input, Item, ItemState, Payload, Prompt, Purpose, Task, Turn};

use super::{Asker, receipt, show_with, turns};
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::Result;

const LAST_FEW: usize = 5;

pub fn run(tx: &Tx, asker: &Asker, message: Option<String>) -> Result<Reply> {
    let quoted = message.map(MessageId).or_else(|| asker.message.as_ref()?.quoted.clone());
    let events = match quoted {
        Some(message) => vec![cause_of(tx, &message)?.ok_or_else(|| Failure::user(say::why_unknown()))?],
        None => {
            let mut events =
                tx.store.recent_events((!asker.is_at_cli()).then_some(&asker.conversation), 20 * LAST_FEW)?;
            events.retain(|event| event.text().is_some() && asker.origin().ok() != Some(event.id));
            events.into_iter().take(LAST_FEW).rev().collect()
        }
    };
    let mut view = View::titled(say::why_title()).extend(events.is_empty().then(|| Block::Text(say::why_nothing())));
    let mut traces = Vec::new();
    for event in events {
        let mut items = tx.store.items_from(Some(event.id), event.turn)?;
        items.retain(|item| match item.payload {
            // One that is dropped was a progress card or a spare, or has been sent again.
            Payload::Post(_) => item.state != ItemState::Dropped,
            Payload::File { .. } => true,
            Payload::Edit(_) | Payload::Mark { .. } | Payload::Unmark { .. } => false,
        });
        let trace = trace(tx, &event, &items)?;
        let resend =
            worth_resending(&items).map(|item| Button::plain(say::resend(), Command::Resend { item: item.id }));
        view = view
            .extend((!trace.text.is_empty()).then(|| Block::Text(format!("“{}”", trace.text))))
            .with(Block::Note(trace.steps.join("\n")))
            .extend(resend.map(|button| Block::Buttons(vec![button])));
        traces.push(trace);
    }
    Ok(show_with(view, Data::Traces(traces)))
}

/// Sends a message again, with all its parts: to the asker's chat, or from the CLI to where it belongs.
pub fn resend(tx: &mut Tx, asker: &Asker, item: OutboxId) -> Result<Reply> {
    let item: Item = tx.store.find(item)?.ok_or_else(|| Failure::user(say::nothing_to_resend()))?;
    let mut parts = tx.store.items_from(item.origin, item.turn)?;
    parts.retain(|part| whole(part) == whole(&item));
    if parts.is_empty() {
        parts.push(item);
    }
    if parts.iter().any(|part| part.post().is_none() || part.state == ItemState::Pending) {
        return Err(Failure::user(say::nothing_to_resend()).into());
    }
    // The file holds all the other parts.
    let only = parts.iter().find(|part| delivery::is_whole(part)).map(|whole| whole.id);
    for part in parts {
        if part.state == ItemState::SetAside {
            tx.store.save(&Item { state: ItemState::Dropped, ..part.clone() })?;
        }
        let Some(post) = part.post().filter(|_| only.is_none_or(|id| id == part.id)).cloned() else { continue };
        let to = if asker.is_at_cli() { post.to } else { tx.store.address(&asker.conversation, None)? };
        let task = part.turn.map(|turn| tx.store.get::<Turn>(turn)).transpose()?.map(|turn| turn.task);
        let letter = Letter::new(format!("resend:{}#{}", asker.origin()?, part.id), to, post.purpose, post.view);
        delivery::post(tx, Letter { origin: part.origin, task, turn: part.turn, ..letter })?;
    }
    Ok(receipt(say::resending()))
}

/// The key that the parts of one message share.
fn whole(item: &Item) -> &str {
    item.key.split('#').next().unwrap_or_default()
}

fn worth_resending(items: &[Item]) -> Option<&Item> {
    let is_answer = |item: &&Item| item.post().is_some_and(|post| post.purpose == Purpose::Answer);
    let set_aside = items.iter().find(|item| item.state == ItemState::SetAside);
    set_aside.or_else(|| items.iter().rfind(is_answer).filter(|item| item.state == ItemState::Sent))
}

/// The event that a message is, or that made the bot send it.
fn cause_of(tx: &Tx, message: &MessageId) -> Result<Option<Event>> {
    let Some(item) = tx.store.item_sent_as(message)? else { return Ok(tx.store.event_of_message(message)?) };
    let turn = item.turn.map(|turn| tx.store.get::<Turn>(turn)).transpose()?;
    Ok(item.origin.or(turn.and_then(|turn| turn.origin)).map(|origin| tx.store.find(origin)).transpose()?.flatten())
}

fn trace(tx: &Tx, event: &Event, items: &[Item]) -> Result<Trace> {
    let received = say::why_received(text::ago(text::duration(tx.now.duration_since(event.received_at))));
    let mut steps = vec![received, fate(tx, event)?];
    steps.extend(items.iter().filter_map(delivery_step));
    steps.dedup();
    Ok(Trace {
        message_id: if let Input::Message(message) = &event.input { Some(message.id.0.clone()) } else { None },
        text: headline(&crate::intake::gist(tx, event), 80),
        received_at: event.received_at,
        task: event.task,
        turn: event.turn,
        steps,
        delivered: items.iter().all(|item| item.state == ItemState::Sent),
    })
}

fn fate(tx: &Tx, event: &Event) -> Result<String> {
    Ok(match (event.state, &event.result, event.task, event.turn) {
        (EventState::Pending | EventState::Waiting | EventState::Released, ..) => say::why_pending(),
        (EventState::Late, ..) => say::why_late(),
        (EventState::Doubted, ..) => say::why_doubted(),
        (EventState::Ignored, ..) => say::why_ignored(),
        (EventState::Discarded, ..) => say::why_discarded(),
        (EventState::Recalled, ..) => say::why_recalled(),
        (EventState::Handled, Some(Err(failure)), ..) => say::why_refused(&failure.message),
        (EventState::Handled, _, Some(task), Some(turn)) => {
            say::why_turn(turn.name(), task, turns::state(tx.store.get::<Turn>(turn)?.status))
        }
        (EventState::Handled, _, Some(task), None) => {
            let work = tx.store.get::<Task>(task)?.work;
            let has_it = |prompt: &Prompt| prompt.events().any(|id| id == event.id);
            let mut waiting = work.queue.iter().chain(work.run.iter().flat_map(|run| &run.steering));
            match work.held.iter().any(has_it) {
                true => say::why_held(task),
                false if waiting.any(has_it) => say::why_queued(task),
                false => say::why_discarded(),
            }
        }
        (EventState::Handled, ..) => say::why_command(),
    })
}

fn delivery_step(item: &Item) -> Option<String> {
    let what = match &item.payload {
        Payload::File { name, .. } => name.clone(),
        _ => match item.post()?.purpose {
            Purpose::Card => say::purpose_card(),
            Purpose::Approval => say::purpose_approval(),
            Purpose::Answer => say::purpose_answer(),
            Purpose::Reply => say::purpose_reply(),
            Purpose::Notice => say::purpose_notice(),
        },
    };
    Some(match (item.state, &item.error) {
        (ItemState::Sent, _) => say::why_sent(what),
        (ItemState::Pending, None) => say::why_unsent(what),
        (ItemState::Pending, Some(cause)) => say::why_retrying(what, cause),
        (ItemState::SetAside | ItemState::Dropped, cause) => {
            say::why_set_aside(what, cause.as_deref().unwrap_or_default())
        }
    })
}
