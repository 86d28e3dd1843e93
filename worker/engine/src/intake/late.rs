//! Messages that come long after they were sent. The world may have moved on, so none runs unasked.

use agentbot_model::text::{self, command as say};
use agentbot_model::{Block, Button, Command, Conversation, Failure, InboxId, Tone, View, headline};
use agentbot_store::{Caller, Event, EventState, Fact, Purpose};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::commands::Asker;
use crate::db::Tx;
use crate::delivery::{self, Letter};
use crate::error::Result;
use crate::jobs::Job;

const FRESH_FOR: SignedDuration = SignedDuration::from_mins(5);
/// Run never covers a message that the card does not show. The rest get the next card.
const LISTED: usize = 20;

/// The outbox key of each conversation's open list.
#[derive(Default, Serialize, Deserialize)]
struct Lists(Vec<(Conversation, String, jiff::Timestamp)>);

impl Fact for Lists {
    const NAME: &'static str = "late_lists";
}

pub fn is_late(tx: &Tx, event: &Event) -> bool {
    event.state == EventState::Pending && event.message().is_some_and(|message| tx.now > message.sent_at + FRESH_FOR)
}

pub fn hold(tx: &mut Tx, mut event: Event) -> Result<()> {
    (event.state, event.attempts) = (EventState::Late, 0);
    tx.store.save(&event)?;
    tx.announce();
    list(tx, &event.conversation, event.id)
}

/// Runs or discards the listed messages, and says which it did. A collaborator settles only their own.
pub fn settle_late(tx: &mut Tx, asker: &Asker, last: Option<InboxId>, run: bool) -> Result<String> {
    let (conversation, cause) = (&asker.conversation, asker.origin()?);
    let mut events = waiting(tx, conversation)?;
    events.truncate(LISTED);
    events.retain(|event| last.is_none_or(|last| event.id <= last));
    events.retain(|event| asker.caller == Caller::Owner || event.caller == asker.caller);
    if events.is_empty() {
        return Err(Failure::user(say::nothing_late()).into());
    }
    for event in &mut events {
        event.state = if run { EventState::Released } else { EventState::Discarded };
        tx.store.save(event)?;
    }
    tx.wake(Job::Intake(conversation.clone()));

    let outcome = if run { say::late_released(events.len()) } else { say::late_discarded(events.len()) };
    if let Some((card, _)) = replace_list(tx, conversation, None)? {
        let view = View::titled(say::late_settled_title()).with(lines(tx, &events)).with(Block::Note(outcome.clone()));
        delivery::edit(tx, &card, format!("late-settled:{cause}"), view)?;
    }
    list(tx, conversation, cause)?;
    Ok(outcome)
}

/// A burst shares one card. A message that comes after it gets a new one, so that it is noticed.
fn list(tx: &mut Tx, conversation: &Conversation, cause: InboxId) -> Result<()> {
    let events = waiting(tx, conversation)?;
    let (listed, rest) = events.split_at(events.len().min(LISTED));
    let Some(last) = listed.last().map(|event| Some(event.id)) else { return Ok(()) };
    let view = View::titled(say::late_title())
        .tone(Tone::Warning)
        .with(lines(tx, listed))
        .extend((!rest.is_empty()).then(|| Block::Note(say::more(rest.len()))))
        .with(Block::Buttons(vec![
            Button::primary(say::late_run(), Command::Late { last, run: true }),
            Button::plain(say::late_discard(), Command::Late { last, run: false }),
        ]));
    let key = format!("late:{cause}");
    match replace_list(tx, conversation, Some((key.clone(), tx.now)))? {
        Some((card, posted_at)) if tx.now < posted_at + FRESH_FOR => {
            replace_list(tx, conversation, Some((card.clone(), posted_at)))?;
            delivery::edit(tx, &card, key, view)
        }
        _ => delivery::post(tx, Letter::new(key, tx.store.address(conversation, None)?, Purpose::Notice, view)),
    }
}

type List = (String, jiff::Timestamp);

fn replace_list(tx: &Tx, conversation: &Conversation, list: Option<List>) -> Result<Option<List>> {
    let replaced = tx.store.change_fact(|Lists(lists)| {
        let old = lists.extract_if(.., |(of, ..)| of == conversation).last();
        lists.extend(list.map(|(card, posted_at)| (conversation.clone(), card, posted_at)));
        old.map(|(_, card, posted_at)| (card, posted_at))
    });
    Ok(replaced?)
}

fn waiting(tx: &Tx, conversation: &Conversation) -> Result<Vec<Event>> {
    Ok(tx.store.events_in_state(conversation, EventState::Late)?)
}

fn lines(tx: &Tx, events: &[Event]) -> Block {
    let fields = events.iter().filter_map(|event| {
        let age = text::ago(text::duration(tx.now.duration_since(event.message()?.sent_at)));
        Some((age, headline(&super::gist(tx, event), 100)))
    });
    Block::Fields(fields.collect())
}
