//! What comes with a prompt's words: attachments, quotes and forwards.
//!
//! One step gathers it all ([`gather`]), for a message and for those that belong with it
//! ([`batch`]). The handler then makes one prompt of them.

mod batch;
mod cache;
mod gather;
mod stored;
mod wording;

use std::path::PathBuf;

use agentbot_model::text::content as say;
use agentbot_model::{Failure, InboxId, Mark, Message, MessageId, Tone, View};
use agentbot_store::{Event, EventState, Got, Piece, Purpose, Want};
pub use cache::tidy;
pub use gather::{PATIENCE, gather};

use crate::commands::Asker;
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::{Error, Result};
use crate::handover::{self, Note};
use crate::jobs::Job;
use crate::steps;

/// One prompt's worth of messages.
pub struct Whole {
    /// Oldest first. The last has the words, if there are any.
    pub events: Vec<Event>,
    /// The words as they were written, then the rest. Empty if nothing of it could be read.
    pub text: String,
    /// What to call it.
    pub gist: String,
    pub images: Vec<PathBuf>,
    left_out: Vec<String>,
}

/// Nothing for plain text. `words` are those of `lead`, less any command before them.
pub fn whole(tx: &Tx, asker: &Asker, lead: &Event, words: &str, root: Option<MessageId>) -> Result<Option<Whole>> {
    if lead.message().is_none_or(|message| !needs_fetching(message) && root.is_none()) {
        return Ok(None);
    }
    let Got::Content(pieces) = steps::need(tx, asker, Want::Content { lead: lead.id, root })? else {
        return Err(Error::bug("a step's result of another kind"));
    };
    let mut found: Vec<(Event, Piece)> = Vec::new();
    for piece in pieces {
        let event: Event = tx.store.get(piece.event)?;
        // One may have been recalled meanwhile.
        if event.id == lead.id || matches!(event.state, EventState::Pending | EventState::Released) {
            found.push((event, piece));
        }
    }
    let (events, pieces): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let words = events.last().filter(|last| last.id != lead.id).and_then(Event::text).unwrap_or(words);
    let (opening, gist) = if words.trim().is_empty() {
        let names: Vec<_> = events.iter().filter_map(Event::message).flat_map(Message::carried).collect();
        let gist = if names.is_empty() { say::quoted_message() } else { names.join(", ") };
        (say::no_comment(&gist), gist)
    } else {
        (words.to_owned(), words.to_owned())
    };
    let mut paragraphs = vec![opening.as_str()];
    paragraphs.extend(pieces.iter().map(|piece| piece.text.as_str()).filter(|text| !text.is_empty()));
    let readable = !words.trim().is_empty() || pieces.iter().any(|piece| piece.readable);
    Ok(Some(Whole {
        text: if readable { paragraphs.join("\n\n") } else { String::new() },
        gist,
        images: pieces.iter().flat_map(|piece| piece.images.clone()).collect(),
        left_out: pieces.iter().flat_map(|piece| piece.left_out.clone()).collect(),
        events,
    }))
}

pub fn needs_fetching(message: &Message) -> bool {
    !message.carried().is_empty() || message.quoted.is_some()
}

impl Whole {
    /// Takes its messages out of the inbox, and tells their sender what is left out.
    pub fn settle(&self, tx: &mut Tx) -> Result<()> {
        let failure = Failure::user(say::left_out(self.left_out.join("; ")));
        for event in &self.events {
            let event = &tx.store.change(event.id, |event: &mut Event| {
                event.state = EventState::Handled;
                event.result = self.text.is_empty().then(|| Err(failure.clone()));
            })?;
            handover::keep(tx.setting, || Note::Handled(Box::new(event.clone())));
            if self.text.is_empty() {
                mark(tx, event, Mark::Failed)?;
            }
        }
        match self.events.last() {
            Some(last) if !self.left_out.is_empty() => warn(tx, last, failure.view()),
            _ => Ok(()),
        }
    }
}

/// For a message that turns out to be a command.
pub fn leave_out(tx: &mut Tx, event: &Event) -> Result<()> {
    let names = event.message().map(Message::carried).unwrap_or_default();
    if names.is_empty() {
        return Ok(());
    }
    warn(tx, event, Failure::user(say::left_out(say::because(names.join(", "), say::not_for_commands()))).view())
}

fn warn(tx: &mut Tx, event: &Event, view: View) -> Result<()> {
    let to = tx.store.address(&event.conversation, event.message().map(|message| message.id.clone()))?;
    let letter = Letter::new(format!("left-out:{}", event.id), to, Purpose::Reply, view.tone(Tone::Warning));
    delivery::post(tx, Letter { origin: Some(event.id), ..letter })
}

/// The message whose content an event waits for: its own, or the one that it sends anyway.
pub fn lead_of(tx: &Tx, event: InboxId) -> Result<Option<InboxId>> {
    let lead = |want| if let Want::Content { lead, .. } = want { Some(lead) } else { None };
    Ok(tx.store.steps_of(event)?.into_iter().find_map(|step| lead(step.want)))
}

/// Ends the gathering that an event waits for, if there is one.
pub fn abandon(tx: &mut Tx, event: InboxId) -> Result<()> {
    let steps = tx.store.steps_of(event)?;
    let Some(step) = steps.iter().rfind(|step| matches!(step.want, Want::Content { .. })) else { return Ok(()) };
    tx.wake(Job::Step(step.id));
    Ok(tx.store.forget_steps(event)?)
}

/// A message that was marked while its content was gathered must not stay so when it is refused.
pub fn refused(tx: &mut Tx, event: &Event) -> Result<()> {
    if delivery::marks(tx, event.id)?.is_empty() { Ok(()) } else { mark(tx, event, Mark::Failed) }
}

fn mark(tx: &mut Tx, event: &Event, mark: Mark) -> Result<()> {
    let Some(message) = event.message() else { return Ok(()) };
    delivery::mark_message(tx, event.id, &event.conversation, &message.id, mark, None)
}
