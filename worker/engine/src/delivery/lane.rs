//! Sending one lane of the outbox: in order, once each, for as long as it takes.

use agentbot_channels::{Refusal, SendError};
use agentbot_model::text::server as say;
use agentbot_model::{Block, Button, Command, Form, MessageId, OutboxId, Tone, View};
use agentbot_store::{Item, ItemState, Lane, Payload, Post, Purpose};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::{Call, Carrier, Letter, parts, passes};
use crate::db::Tx;
use crate::error::Result;
use crate::faults;
use crate::jobs::{Job, Pauses};
use crate::worker::Worker;

/// An answer that goes out this long after it was written says so.
const DELAYED: SignedDuration = SignedDuration::from_mins(5);
/// An item that fails this often, twice of them after others got through, is itself at fault.
const MOST_FAILURES: u32 = 8;
/// After this many, replies to commands go past it.
const PASSED_AFTER: u32 = 4;
/// An upload that nobody asked for holds up its chat for this many failures, not counting an outage.
const MOST_UPLOADS: u32 = 4;

/// An item, with what is known of the one that it refers to.
struct Next {
    /// As it was before this attempt.
    item: Item,
    target: Option<Target>,
}

enum Target {
    Card { message: MessageId, key: String },
    Mark(String),
}

pub async fn deliver(worker: &Worker, lane: Lane) -> Result<()> {
    let Some(carrier) = worker.setting.carrier(lane.conversation.channel) else { return Ok(()) };
    let (mut pauses, mut trial) = (Pauses::default(), Trial::default());
    loop {
        let lane = lane.clone();
        let first = move |tx: &mut Tx| tx.store.next_item(&lane)?.map_or(Ok(None), |item| begin(tx, item));
        let Some(next) = worker.db.run("send-begun", first).await? else { return Ok(()) };
        let Some(refusal) = try_once(worker, carrier, &next, &mut trial).await? else {
            (pauses, trial) = Default::default();
            continue;
        };
        carrier.rest(refusal, &mut pauses).await;
        // `/why` must work in a chat that is stuck, and a reply that gets through shows where the fault is.
        if trial.failures >= PASSED_AFTER && carrier.is_connected() {
            let reply = move |tx: &mut Tx| tx.store.next_reply(&next.item)?.map_or(Ok(None), |item| begin(tx, item));
            if let Some(reply) = worker.db.run("send-begun", reply).await? {
                try_once(worker, carrier, &reply, &mut Trial::default()).await?;
            }
        }
    }
}

/// How one item's attempts have gone.
#[derive(Default)]
struct Trial {
    /// Those of unknown outcome.
    failures: u32,
    /// Those of them that came after another message got through.
    strikes: u32,
    sent_before: Option<u64>,
    uploads: u32,
}

impl Trial {
    /// Turns a failure that might pass into one for good, once the item itself must be at fault.
    fn judge(&mut self, carrier: &Carrier, item: &Item, error: Option<&mut SendError>) {
        let sent = (!item.lane.side).then(|| carrier.note_sending(&item.lane.conversation, error.as_deref()));
        let Some(error) = error else { return };
        if matches!(error.refusal, Refusal::Unknown | Refusal::Later { wait: None }) {
            self.uploads += u32::from(is_extra_upload(&item.payload) && carrier.is_connected());
        }
        if let (Refusal::Unknown, Some(sent)) = (error.refusal, sent) {
            self.failures += 1;
            self.strikes += u32::from(self.sent_before.replace(sent).is_some_and(|before| before != sent));
        }
        if self.uploads >= MOST_UPLOADS || (self.failures >= MOST_FAILURES && self.strikes >= 2) {
            error.refusal = Refusal::Permanent;
            carrier.note_sending(&item.lane.conversation, Some(error));
        }
    }
}

/// Returns the refusal if it calls for a rest before the next attempt.
async fn try_once(worker: &Worker, carrier: &Carrier, next: &Next, trial: &mut Trial) -> Result<Option<Refusal>> {
    let mut result = attempt(carrier, next).await;
    faults::point("sent");
    trial.judge(carrier, &next.item, result.as_mut().err());
    let (id, doubt_since) = (next.item.id, next.item.doubt_since);
    let (rest, spent) = worker.db.run("send-settled", move |tx| settle(tx, id, doubt_since, result)).await?;
    if let (true, Payload::File { copy, .. }) = (spent, &next.item.payload) {
        let _ = std::fs::remove_file(copy);
    }
    Ok(rest)
}

fn is_extra_upload(payload: &Payload) -> bool {
    matches!(payload, Payload::File { image: true, .. } | Payload::Post(Post { form: Form::File, .. }))
}

/// Gives nothing for an item that must wait for another, whose settling wakes its lane.
fn begin(tx: &mut Tx, item: Item) -> Result<Option<Next>> {
    let after = item.after.as_deref().map(|key| tx.store.item(key)).transpose()?.flatten();
    if after.as_ref().is_some_and(|after| after.state == ItemState::Pending) {
        return Ok(None);
    }
    let target = match &item.payload {
        Payload::Edit(_) => {
            after.and_then(|card| Some(Target::Card { message: card.card()?, key: card.platform_key() }))
        }
        Payload::Unmark { of, .. } => tx.store.item(of)?.and_then(|mark| mark.receipt).map(Target::Mark),
        Payload::Post(_) | Payload::File { .. } | Payload::Mark { .. } => None,
    };
    // A file cannot be looked for, and has no room for a note.
    if let (Payload::File { to, name, .. }, Some(carrier)) =
        (&item.payload, tx.setting.carrier(item.lane.conversation.channel))
        && key_is_forgotten(carrier, &item, tx.now).is_some()
    {
        let view = View::text(name).with(Block::Note(say::possible_repeat()));
        super::post(tx, Letter::new(format!("repeat:{}", item.key), to.clone(), Purpose::Reply, view))?;
    }
    if !item.lane.side && item.doubt_since.is_none() {
        tx.store.save(&Item { doubt_since: Some(tx.now), ..item.clone() })?;
    }
    Ok(Some(Next { item, target }))
}

async fn attempt(carrier: &Carrier, next: &Next) -> std::result::Result<Option<String>, SendError> {
    let channel = &carrier.channel;
    match (&next.item.payload, &next.target) {
        (Payload::Post(post), _) => send(carrier, &next.item, post).await.map(|message| Some(message.0)),
        (Payload::File { to, name, copy, image }, _) => {
            let unreadable =
                |error: std::io::Error| SendError { refusal: Refusal::Permanent, cause: error.to_string() };
            let bytes = std::fs::read(copy).map_err(unreadable)?;
            carrier.pace_message(&to.conversation.chat).await;
            let key = next.item.platform_key();
            let sent = match image {
                true => channel.send_image(to, &key, &bytes).await,
                false => channel.send_file(to, &key, name, bytes).await,
            };
            sent.map(|message| Some(message.0))
        }
        (Payload::Edit(view), Some(Target::Card { message, key })) => {
            carrier.pace(Call::Update).await;
            channel.update(message, key, view).await.map(|()| None)
        }
        (Payload::Mark { message, mark }, _) if !carrier.spares_calls() => {
            carrier.pace(Call::Mark).await;
            channel.mark(message, *mark).await.map(Some)
        }
        // The reserve pays for this, or the message would look busy for ever.
        (Payload::Unmark { message, .. }, Some(Target::Mark(id))) if !carrier.quota_is_spent() => {
            carrier.pace(Call::Unmark).await;
            channel.unmark(message, id).await.map(|()| None)
        }
        // There is nothing to change, or no call to spare for it.
        _ => Ok(None),
    }
}

/// When an attempt began that may have got through, if the platform no longer knows its key.
fn key_is_forgotten(carrier: &Carrier, item: &Item, now: Timestamp) -> Option<Timestamp> {
    item.doubt_since.filter(|since| now > *since + carrier.channel.limits().key_lifetime)
}

async fn send(carrier: &Carrier, item: &Item, post: &Post) -> std::result::Result<MessageId, SendError> {
    let (channel, key, now) = (&carrier.channel, item.platform_key(), faults::now());
    let mut view = post.view.clone();

    if let Some(since) = key_is_forgotten(carrier, item, now) {
        carrier.pace(Call::Read).await;
        match (channel.find(&post.to, &key, since).await, post.form) {
            (Ok(Some(message)), _) => return Ok(message),
            (Ok(None), Form::Card) => {}
            (Err(error), _) if passes(error.refusal) => return Err(error),
            _ => view.blocks.push(Block::Note(say::possible_repeat())),
        }
    }
    if post.purpose == Purpose::Answer && now > item.created_at + DELAYED {
        let written = item.created_at.to_zoned_datetime(TimeZone::system());
        view.blocks.push(Block::Note(say::written_at(written.strftime("%Y-%m-%d %H:%M %Z"))));
    }
    carrier.pace_message(&post.to.conversation.chat).await;
    channel.send(&post.to, &key, &view, post.form).await
}

/// Records how an attempt went. Returns the refusal if it calls for a rest before the next, and
/// whether the item is done with.
fn settle(
    tx: &mut Tx,
    id: OutboxId,
    earlier_doubt: Option<Timestamp>,
    result: std::result::Result<Option<String>, SendError>,
) -> Result<(Option<Refusal>, bool)> {
    // An edit is deleted when a newer one comes.
    let Some(mut item) = tx.store.find::<Item>(id)? else { return Ok((None, true)) };
    let mut rest = None;
    match result {
        Ok(receipt) => {
            (item.state, item.receipt, item.error) = (ItemState::Sent, receipt, None);
            parts::drop_spares(tx, &item)?;
        }
        Err(SendError { refusal, cause }) => {
            tracing::warn!("{} was not delivered: {cause}", item.key);
            item.error = Some(cause);
            if refusal != Refusal::Unknown {
                item.doubt_since = earlier_doubt;
            }
            if passes(refusal) {
                rest = Some(refusal);
            } else if !step_down(&mut item.payload, refusal) {
                give_up(tx, &mut item)?;
            }
        }
    }
    tx.store.save(&item)?;
    if item.state != ItemState::Pending && !item.lane.side {
        tx.wake(Job::Deliver(Lane { side: true, ..item.lane }));
        item.turn.into_iter().for_each(|turn| tx.wake(Job::Card(turn)));
        crate::shell::wake_card(tx, item.origin)?;
    }
    tx.announce();
    Ok((rest, item.state != ItemState::Pending))
}

/// Changes a refused message into one that may be accepted, if there is such a one. Its key stays,
/// so that it cannot double an earlier attempt of unknown outcome.
fn step_down(payload: &mut Payload, refusal: Refusal) -> bool {
    match (payload, refusal) {
        (Payload::Post(Post { to, .. }) | Payload::File { to, .. }, Refusal::AnchorGone) => {
            to.reply_to.take().or_else(|| to.topic_root.take()).is_some()
        }
        (Payload::Post(post), Refusal::Content) => {
            post.form = match (post.form, post.purpose) {
                (Form::Card, _) => Form::Text,
                (Form::Text, Purpose::Answer) => Form::File,
                _ => return false,
            };
            true
        }
        _ => false,
    }
}

fn give_up(tx: &mut Tx, item: &mut Item) -> Result<()> {
    if let Payload::File { to, name, .. } = &item.payload {
        let view = View::text(say::file_refused(name, item.error.as_deref().unwrap_or_default())).tone(Tone::Danger);
        let letter = Letter::new(format!("refused:{}", item.key), to.clone(), Purpose::Reply, view);
        super::post(tx, Letter { origin: item.origin, turn: item.turn, ..letter })?;
    }
    let Some(post) = item.post().filter(|post| post.purpose != Purpose::Card && !parts::is_whole(item)) else {
        item.state = ItemState::Dropped;
        return Ok(());
    };
    // Telling the owner that they cannot be told could go on for ever.
    if post.purpose != Purpose::Notice || post.to.conversation != super::owner_chat(tx)? {
        let cause = item.error.as_deref().unwrap_or_default();
        let view = View::text(say::undeliverable(post.to.conversation.key(), cause))
            .tone(Tone::Warning)
            .with(Block::Buttons(vec![Button::plain(say::send_here(), Command::Resend { item: item.id })]));
        super::tell_owner(tx, format!("undeliverable:{}", item.id), view)?;
    }
    item.state = ItemState::SetAside;
    Ok(())
}
