//! The messages that carry a view.

use agentbot_model::text::server as say;
use agentbot_model::{Block, Form, View};
use agentbot_store::{Item, ItemState, Purpose};

use crate::db::Tx;
use crate::error::Result;

/// An answer of more parts is sent as its first part and a file.
const MOST_PARTS: usize = 5;
const WHOLE: &str = "#whole";

pub struct Part {
    pub key: String,
    pub view: View,
    pub form: Form,
    /// Makes it a spare, which goes out only if the part with this key does not.
    pub unless: Option<String>,
}

/// The last part has `key` itself, so that what waits for it waits for all.
pub fn plan(key: &str, view: View, purpose: Purpose, fits: &dyn Fn(&View) -> bool) -> Vec<Part> {
    let views = agentbot_channels::split(&view, fits);
    let count = views.len();
    let part = |(number, view)| {
        let key = if number == count { key.to_owned() } else { format!("{key}#{number}") };
        Part { key, view, form: Form::Card, unless: None }
    };
    let mut parts: Vec<_> = (1..).zip(views).map(part).collect();
    if purpose != Purpose::Answer || count <= MOST_PARTS {
        return parts;
    }
    // The spares are queued now, so that they keep their place before later messages.
    let whole = Part { key: format!("{key}{WHOLE}"), view, form: Form::File, unless: None };
    parts[0].view.blocks.push(Block::Note(say::rest_in_file()));
    parts[1].view.blocks.insert(0, Block::Note(say::rest_in_messages()));
    parts[1..].iter_mut().for_each(|spare| spare.unless = Some(whole.key.clone()));
    parts.insert(1, whole);
    parts
}

/// Whether it is the file that holds all of a long answer.
pub fn is_whole(item: &Item) -> bool {
    item.key.ends_with(WHOLE)
}

pub fn drop_spares(tx: &Tx, sent: &Item) -> Result<()> {
    if !is_whole(sent) {
        return Ok(());
    }
    for item in tx.store.items_from(sent.origin, sent.turn)? {
        if item.after.as_ref() == Some(&sent.key) {
            tx.store.save(&Item { state: ItemState::Dropped, ..item })?;
        }
    }
    Ok(())
}
