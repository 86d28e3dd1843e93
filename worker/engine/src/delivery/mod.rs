//! The way out: what is to be sent is stored first, under a key that comes from its cause.

mod card;
mod carrier;
mod images;
mod lane;
pub mod live;
mod meter;
mod owner;
mod parts;
mod progress;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use agentbot_model::{Address, Conversation, Failure, Form, InboxId, Mark, MessageId, TaskId, TurnId, View, text};
use agentbot_store::{Item, ItemState, Lane, Payload, Post, Prompt, Purpose, Turn};
pub use card::{follow, open_card, style};
pub use carrier::{Call, Carrier, passes};
pub use images::{has_images, post_embedded, post_generated};
pub use lane::deliver;
pub use meter::{keep_count, recall_counts};
pub use owner::{note_owner_chat, owner_chat};
use parts::Part;
pub use parts::is_whole;
pub use progress::Progress;

use crate::db::Tx;
use crate::error::Result;
use crate::jobs::Job;
use crate::tasks;

/// A new message.
pub struct Letter {
    pub key: String,
    pub to: Address,
    pub purpose: Purpose,
    pub view: View,
    pub origin: Option<InboxId>,
    pub task: Option<TaskId>,
    pub turn: Option<TurnId>,
}

impl Letter {
    pub fn new(key: String, to: Address, purpose: Purpose, view: View) -> Self {
        Self { key, to, purpose, view, origin: None, task: None, turn: None }
    }

    pub fn about(turn: &Turn, key: String, purpose: Purpose, view: View) -> Self {
        Self { task: Some(turn.task), turn: Some(turn.id), ..Self::new(key, turn.address.clone(), purpose, view) }
    }
}

/// Tells a conversation, and whoever watches it from a terminal.
pub fn post(tx: &mut Tx, letter: Letter) -> Result<()> {
    if letter.purpose != Purpose::Reply {
        tx.store.append_message(&letter.to.conversation, letter.task, letter.turn, tx.now, letter.view.clone())?;
        tx.announce();
    }
    post_to_chat(tx, letter)
}

/// For what a terminal draws from the journal by itself. The last part is stored under the letter's key.
pub fn post_to_chat(tx: &mut Tx, letter: Letter) -> Result<()> {
    let Letter { key, to, purpose, mut view, origin, turn, .. } = letter;
    if to.conversation.channel == agentbot_model::ChannelKind::Terminal {
        return Ok(());
    }
    mask(tx, &mut view);
    let carrier = tx.setting.carrier(to.conversation.channel);
    if purpose == Purpose::Card && turn.is_some() && carrier.is_some_and(|carrier| carrier.spares_calls()) {
        return Ok(());
    }
    let fits = |part: &View| carrier.is_none_or(|carrier| carrier.channel.fits(part, Form::Card));
    for Part { key, view, form, unless } in parts::plan(&key, view, purpose, &fits) {
        let payload = Payload::Post(Post { to: to.clone(), view, form, purpose });
        enqueue(tx, &to.conversation, key, payload, |item| {
            (item.origin, item.turn, item.after) = (origin, turn, unless);
        })?;
    }
    Ok(())
}

/// Sends the bytes as they are now, however long the platform is away.
pub fn post_file(tx: &mut Tx, origin: InboxId, to: Address, name: String, bytes: &[u8]) -> Result<()> {
    let copy = keep_copy(tx, &origin.to_string(), bytes)?;
    let conversation = to.conversation.clone();
    enqueue(tx, &conversation, format!("file:{origin}"), Payload::File { to, name, copy, image: false }, |item| {
        item.origin = Some(origin)
    })
}

fn keep_copy(tx: &Tx, name: &str, bytes: &[u8]) -> std::result::Result<PathBuf, Failure> {
    let copy = tasks::make_folder(&tx.setting.profile.data().join("outgoing"))?.join(name);
    let kept = File::create(&copy).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_data()));
    kept.map(|()| copy).map_err(|error| Failure::system(text::task::file_not_kept(error)))
}

pub fn tell_owner(tx: &mut Tx, key: String, view: View) -> Result<()> {
    post(tx, Letter::new(key, tx.store.address(&owner_chat(tx)?, None)?, Purpose::Notice, view))
}

pub fn fits(tx: &Tx, conversation: &Conversation, view: &View) -> bool {
    tx.setting.carrier(conversation.channel).is_some_and(|carrier| carrier.channel.fits(view, Form::Card))
}

/// Replaces the card that was posted under the key `card`.
pub fn edit(tx: &mut Tx, card: &str, key: String, mut view: View) -> Result<()> {
    let Some(mut card) = tx.store.item(card)? else { return Ok(()) };
    card.redrawn_at = Some(tx.now);
    tx.store.save(&card)?;
    mask(tx, &mut view);
    tx.store.drop_edits_of(&card.key)?;
    enqueue(tx, &card.lane.conversation, key, Payload::Edit(view), |item| item.after = Some(card.key.clone()))
}

/// Puts a reaction on each of a prompt's messages in place of the one before, once the item `after` is out.
pub fn mark(tx: &mut Tx, prompt: &Prompt, mark: Mark, after: Option<String>) -> Result<()> {
    let Some((conversation, message)) = &prompt.message else { return Ok(()) };
    let mut messages = prompt.joined.iter().map(|(event, message)| (*event, message)).chain([(prompt.origin, message)]);
    messages.try_for_each(|(event, message)| mark_message(tx, event, conversation, message, mark, after.clone()))
}

pub fn marks(tx: &Tx, origin: InboxId) -> Result<Vec<Item>> {
    let mut marks = tx.store.items_from(Some(origin), None)?;
    marks.retain(|item| matches!(item.payload, Payload::Mark { .. }));
    Ok(marks)
}

pub fn mark_message(
    tx: &mut Tx,
    origin: InboxId,
    conversation: &Conversation,
    message: &MessageId,
    mark: Mark,
    after: Option<String>,
) -> Result<()> {
    let mut marks = marks(tx, origin)?;
    let key = format!("mark:{origin}:{}", marks.len());
    let previous = marks.pop();
    if previous.as_ref().is_some_and(|item| matches!(item.payload, Payload::Mark { mark: last, .. } if last == mark)) {
        return Ok(());
    }
    enqueue(tx, conversation, key, Payload::Mark { message: message.clone(), mark }, |item| {
        (item.origin, item.after) = (Some(origin), after);
    })?;
    let Some(Item { key: of, .. }) = previous else { return Ok(()) };
    enqueue(tx, conversation, format!("un{of}"), Payload::Unmark { message: message.clone(), of }, |_| {})
}

fn mask(tx: &Tx, view: &mut View) {
    view.each_text(&mut |text| tx.setting.config.secrets.mask(text));
}

fn enqueue(
    tx: &mut Tx,
    conversation: &Conversation,
    key: String,
    payload: Payload,
    fill: impl FnOnce(&mut Item),
) -> Result<()> {
    if tx.store.item(&key)?.is_some() {
        return Ok(());
    }
    let lane =
        Lane { conversation: conversation.clone(), side: !matches!(payload, Payload::Post(_) | Payload::File { .. }) };
    tx.wake(Job::Deliver(lane.clone()));
    tx.store.add(|id| {
        let mut item = Item {
            id,
            key,
            lane,
            payload,
            after: None,
            origin: None,
            turn: None,
            state: ItemState::Pending,
            receipt: None,
            doubt_since: None,
            error: None,
            created_at: tx.now,
            redrawn_at: None,
        };
        fill(&mut item);
        item
    })?;
    Ok(())
}
