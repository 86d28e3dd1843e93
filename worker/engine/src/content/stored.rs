//! Quoted messages that need no call: those that we sent, and those that we received whole.

use agentbot_model::{Author, MessageId, Passage, Step, Transcript, abridge};
use agentbot_store::{EventState, Item, Payload, Purpose};

use crate::db::Tx;
use crate::error::Result;

/// In bytes, of what a progress card stands for.
const LONGEST_PROGRESS: usize = 20_000;

pub fn passage(tx: &Tx, id: &MessageId) -> Result<Option<Passage>> {
    if let Some(item) = tx.store.item_sent_as(id)? {
        let (sent_at, (attachments, unread, forwarded)) = (item.created_at, Default::default());
        let passage = |text| Passage { author: Author::ThisBot, sent_at, text, attachments, unread, forwarded };
        return Ok(shown(tx, &item)?.map(passage));
    }
    let event = tx.store.event_of_message(id)?;
    let event = event.filter(|event| !matches!(event.state, EventState::Ignored | EventState::Recalled));
    let message = event.as_ref().and_then(|event| event.message()).filter(|message| message.enclosure.is_none());
    Ok(message.cloned().map(|message| Passage {
        author: Author::Person(message.sender),
        sent_at: message.sent_at,
        text: message.text,
        attachments: message.attachments,
        unread: message.unread,
        forwarded: Vec::new(),
    }))
}

/// Nothing for a file, or for a card that is kept up to date from elsewhere than the journal.
fn shown(tx: &Tx, item: &Item) -> Result<Option<String>> {
    let Some(post) = item.post() else { return Ok(None) };
    Ok(match (post.purpose, item.turn) {
        (Purpose::Card, Some(turn)) => {
            Some(abridge(&tx.setting.masked(&progress(&tx.store.transcript(turn)?)), LONGEST_PROGRESS))
        }
        (Purpose::Card, None) => None,
        _ => Some(match tx.store.last_edit_of(&item.key)?.map(|edit| edit.payload) {
            Some(Payload::Edit(view)) => agentbot_channels::plain(&view),
            _ => agentbot_channels::plain(&post.view),
        }),
    })
}

fn progress(transcript: &Transcript) -> String {
    let said = transcript.steps.iter().filter_map(|step| match step {
        Step::Prompt(text) | Step::Message { text, .. } | Step::Notice(text) => Some(text.as_str()),
        Step::Tool(tool) => Some(tool.command.as_deref().unwrap_or(&tool.title)),
        Step::Reasoning(_) => None,
    });
    said.collect::<Vec<_>>().join("\n\n")
}
