//! Fetching what people wrote while a channel was not connected.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use agentbot_model::{ChannelKind, Conversation};
use agentbot_store::Fact;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::receive::take_message;
use crate::db::Tx;
use crate::delivery::{Call, Carrier, passes};
use crate::error::Result;
use crate::jobs::Pauses;
use crate::worker::Worker;

/// Covers a difference between our clock and the platform's.
const MARGIN: SignedDuration = SignedDuration::from_mins(1);
/// Each conversation costs a metered call, so only those in use are looked at.
const MOST_CONVERSATIONS: usize = 50;
const BRIEF_OUTAGE: SignedDuration = SignedDuration::from_mins(5);
const IN_USE_AT_A_BRIEF_OUTAGE: SignedDuration = SignedDuration::from_hours(24);
const IN_USE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// For each account, the span in which no message can have been missed.
#[derive(Default, Serialize, Deserialize)]
struct Heard(HashMap<String, Span>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Span {
    from: Timestamp,
    until: Timestamp,
}

impl Fact for Heard {
    const NAME: &'static str = "heard";
}

/// The earliest time from which a channel may yet fetch messages.
pub fn heard_until(tx: &Tx) -> Result<Option<Timestamp>> {
    let Heard(spans) = tx.store.fact()?;
    Ok(tx.setting.carriers.iter().filter_map(|carrier| Some(spans.get(&carrier.channel.account())?.until)).min())
}

pub async fn catch_up(worker: &Worker, kind: ChannelKind) -> Result<()> {
    let Some(carrier) = worker.setting.carrier(kind) else { return Ok(()) };
    loop {
        let connection = carrier.connected().await;
        let account = carrier.channel.account();
        let (since, sources) = worker.db.run("read", move |tx| plan(tx, kind, account)).await?;
        tokio::select! {
            fetched = fetch(worker, carrier, sources, since) => fetched?,
            // What has been looked at may be missing something again.
            () = carrier.lost(connection) => continue,
        }
        carrier.note_caught_up();
        // Only now does hearing from the platform show that nothing was missed.
        let mut noted = None;
        while let Some(frame) = carrier.next_frame(connection, noted).await {
            noted = Some(frame);
            let account = carrier.channel.account();
            let note = move |Heard(spans): &mut Heard| spans.get_mut(&account).map(|span| span.until = frame);
            worker.db.run("heard", move |tx| Ok(tx.store.change_fact(note)?)).await?;
            let _ = tokio::time::timeout(Duration::from_secs(10), carrier.lost(connection)).await;
        }
    }
}

/// A conversation to look at.
#[derive(Clone, PartialEq)]
struct Source {
    conversation: Conversation,
    private: bool,
}

/// What is still to be looked at, each once and within bounds.
#[derive(Default)]
struct Sources {
    all: Vec<Source>,
    left: VecDeque<Source>,
}

impl Sources {
    fn add(&mut self, conversation: Conversation, private: bool) {
        let source = Source { conversation, private };
        if self.all.len() < MOST_CONVERSATIONS && !self.all.contains(&source) {
            self.all.push(source.clone());
            self.left.push_back(source);
        }
    }
}

fn plan(tx: &mut Tx, kind: ChannelKind, account: String) -> Result<(Timestamp, Sources)> {
    let first = Span { from: tx.now, until: tx.now };
    let span = tx.store.change_fact(|Heard(spans)| *spans.entry(account).or_insert(first))?;
    let is_brief = tx.now < span.until + BRIEF_OUTAGE;
    // The platform repeats recent events by itself, so this look is only a second safeguard.
    if is_brief && tx.setting.carrier(kind).is_some_and(|carrier| carrier.meter.budget_nearly_spent().is_some()) {
        return Ok((span.until, Sources::default()));
    }
    let in_use = if is_brief { IN_USE_AT_A_BRIEF_OUTAGE } else { IN_USE };
    let mut places = tx.store.places_active_since(span.until - in_use)?;
    places.retain(|place| place.conversation.channel == kind && span.from < tx.now);
    let mut sources = Sources::default();
    for place in places {
        // A new topic shows only in the history of its chat.
        sources.add(place.conversation.whole_chat(), place.private);
        sources.add(place.conversation, place.private);
    }
    Ok((span.from.max(span.until - MARGIN), sources))
}

async fn fetch(worker: &Worker, carrier: &Carrier, mut sources: Sources, since: Timestamp) -> Result<()> {
    let mut pauses = Pauses::default();
    while let Some(source) = sources.left.pop_front() {
        carrier.pace(Call::Read).await;
        match carrier.channel.history(&source.conversation, source.private, since).await {
            Ok(messages) => {
                for message in messages.into_iter().filter(|message| message.sent_at >= since) {
                    sources.add(message.conversation.clone(), source.private);
                    take_message(worker, carrier, message).await?;
                }
            }
            // It goes last, since it may be the only one that fails.
            Err(error) if passes(error.refusal) => {
                sources.left.push_back(source);
                carrier.rest(error.refusal, &mut pauses).await;
            }
            Err(error) => {
                tracing::info!("cannot look for missed messages in {}: {}", source.conversation.key(), error.cause);
            }
        }
    }
    Ok(())
}
