//! Keeping a turn's progress card up to date. Updates are not queued: the newest state wins.

use std::time::Duration;

use agentbot_channels::Refusal;
use agentbot_model::{ChannelKind, Form, MessageId, Position, Transcript, TurnEvent, TurnId, View};
use agentbot_store::{ItemState, Lane, Purpose, Task, Turn};
use jiff::SignedDuration;
use tokio::time::{Instant, sleep, timeout_at};

use super::progress::{Progress, caption};
use super::{Call, Carrier, Letter, passes};
use crate::db::Tx;
use crate::error::Result;
use crate::jobs::{Bell, Pauses};
use crate::worker::Worker;
use crate::{faults, tasks};

/// Events that come this close together share an update.
const GATHER: Duration = Duration::from_millis(60);
/// Keeps under the platform's limit for one message.
const SHORTEST_GAP: Duration = Duration::from_millis(250);
/// For text or output that only grows.
const GROWTH_GAP: Duration = Duration::from_secs(3);
/// After this many updates nobody is likely to be watching, and they thin out.
const WATCHED: u32 = 30;
const THINNING: Duration = Duration::from_millis(180);
const LONGEST_GAP: Duration = Duration::from_secs(60);

fn key(turn: TurnId) -> String {
    format!("card:{turn}")
}

pub fn open_card(tx: &mut Tx, task: &Task, turn: &mut Turn) -> Result<()> {
    turn.card_open = turn.address.conversation.channel != ChannelKind::Terminal;
    let progress = Progress { transcript: &Transcript::default(), turn, caption: &caption(task), setting: tx.setting };
    let view = progress.draw(SignedDuration::ZERO, &|_| true);
    super::post_to_chat(tx, Letter::about(turn, key(turn.id), Purpose::Card, view))
}

/// How much a change matters to whoever is watching.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    Growth,
    Step,
    /// The turn paused, went on or ended.
    State,
}

/// The least time between an update and the next.
fn gap(news: News, updates: u32) -> Duration {
    let thinned = (THINNING * updates.saturating_sub(WATCHED)).clamp(SHORTEST_GAP, LONGEST_GAP);
    match news {
        News::State => SHORTEST_GAP,
        News::Step => thinned,
        News::Growth => thinned.max(GROWTH_GAP),
    }
}

struct Look {
    turn: Turn,
    caption: String,
    events: Vec<TurnEvent>,
    cursor: Position,
    card: Card,
}

enum Card {
    /// It has yet to be sent, or messages of its chat are waiting, which come first.
    NotNow,
    Never,
    Sent {
        message: MessageId,
        key: String,
        first: View,
    },
}

#[derive(Default)]
struct Painter {
    transcript: Transcript,
    news: Option<News>,
    /// What the card shows, and the elapsed time in it.
    shown: Option<(View, SignedDuration)>,
    updates: u32,
    last_update: Option<Instant>,
    /// Set once the platform has refused a card for its content.
    bare: bool,
    pauses: Pauses,
}

pub async fn follow(worker: &Worker, id: TurnId, mut bell: Bell) -> Result<()> {
    let (mut painter, mut cursor) = (Painter::default(), Position(0));
    loop {
        let Some(look) = worker.db.run("read", move |tx| look(tx, id, cursor)).await? else { return Ok(()) };
        let Some(carrier) = worker.setting.carrier(look.turn.address.conversation.channel) else { return Ok(()) };
        cursor = look.cursor;
        look.events.into_iter().for_each(|event| painter.apply(event));
        let ended = look.turn.ended_at;

        let look_again = match (look.card, painter.due()) {
            (Card::Never, _) => break,
            (Card::NotNow, _) => Some(Instant::now() + GROWTH_GAP),
            (Card::Sent { .. }, None) if ended.is_some() => break,
            (Card::Sent { .. }, None) => None,
            (Card::Sent { .. }, Some(due)) if due > Instant::now() => Some(due),
            (Card::Sent { .. }, Some(_)) if ended.is_none() && carrier.quota_is_spent() => None,
            (Card::Sent { message, key, first }, Some(_)) => {
                // After a crash there is no telling what the card shows.
                if painter.shown.is_none() && look.turn.started_at >= worker.setting.started_at {
                    painter.shown = Some((first, SignedDuration::ZERO));
                }
                if painter.paint(worker, carrier, &look.turn, &look.caption, (&message, &key)).await {
                    continue;
                }
                break;
            }
        };
        let rung = match look_again {
            Some(deadline) => timeout_at(deadline, bell.rung()).await.is_ok(),
            None => {
                bell.rung().await;
                true
            }
        };
        if rung {
            sleep(GATHER).await;
        }
    }
    let close = worker.db.run("card-closed", move |tx| {
        tx.announce();
        Ok(tx.store.change(id, |turn: &mut Turn| turn.card_open = false).map(drop)?)
    });
    close.await
}

fn look(tx: &mut Tx, id: TurnId, mut cursor: Position) -> Result<Option<Look>> {
    let Some(turn) = tx.store.find::<Turn>(id)?.filter(|turn| turn.card_open) else { return Ok(None) };
    let mut events = Vec::new();
    tx.store.fold_turn(id, &mut cursor, |event| events.push(event))?;

    let lane = Lane { conversation: turn.address.conversation.clone(), side: false };
    let stalled = tx.store.next_item(&lane)?.is_some_and(|item| item.error.is_some());
    let card = match tx.store.item(&key(id))? {
        Some(item) if item.state == ItemState::Pending || stalled => Card::NotNow,
        Some(item) => match (item.card(), item.post()) {
            (Some(message), Some(post)) => Card::Sent { message, key: item.platform_key(), first: post.view.clone() },
            _ => Card::Never,
        },
        None => Card::Never,
    };
    let caption = tasks::read(tx, turn.task)?.map_or_else(|_| format!("#{}", turn.task), |task| caption(&task));
    Ok(Some(Look { caption, turn, events, cursor, card }))
}

impl Painter {
    fn apply(&mut self, event: TurnEvent) {
        let news = match &event {
            TurnEvent::Paused(_) | TurnEvent::Ended(_) => Some(News::State),
            TurnEvent::Plan(_) => Some(News::Step),
            TurnEvent::Tool(update) if update.status.is_some() => Some(News::Step),
            TurnEvent::Context { .. } => None,
            _ => Some(News::Growth),
        };
        let steps = self.transcript.steps.len();
        let added = (self.transcript.apply(event) == Some(steps)).then_some(News::Step);
        self.news = self.news.max(news).max(added);
    }

    fn due(&self) -> Option<Instant> {
        let news = self.news?;
        Some(self.last_update.map_or_else(Instant::now, |last| last + gap(news, self.updates)))
    }

    /// Returns whether the card can still be updated.
    async fn paint(
        &mut self,
        worker: &Worker,
        carrier: &Carrier,
        turn: &Turn,
        caption: &str,
        (message, key): (&MessageId, &str),
    ) -> bool {
        let progress = Progress { transcript: &self.transcript, turn, caption, setting: &worker.setting };
        let fits = |view: &View| !self.bare && carrier.channel.fits(view, Form::Card);
        // A ticking clock alone is no reason to update.
        if self.shown.as_ref().is_some_and(|(shown, elapsed)| *shown == progress.draw(*elapsed, &fits)) {
            self.news = None;
            return true;
        }
        carrier.pace(Call::Update).await;
        let elapsed = turn.ended_at.unwrap_or_else(faults::now).duration_since(turn.started_at);
        let view = progress.draw(elapsed, &fits);
        let result = carrier.channel.update(message, key, &view).await;
        self.last_update = Some(Instant::now());
        let Err(error) = result else {
            (self.shown, self.news, self.pauses) = (Some((view, elapsed)), None, Pauses::default());
            self.updates += 1;
            return true;
        };
        tracing::warn!("the card of turn {} was not updated: {}", turn.id, error.cause);
        self.shown = Some((View::default(), elapsed));
        if passes(error.refusal) {
            carrier.rest(error.refusal, &mut self.pauses).await;
            return true;
        }
        error.refusal == Refusal::Content && !std::mem::replace(&mut self.bare, true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_of_ceaseless_steps_costs_under_250_updates() {
        let (mut updates, mut elapsed) = (0, Duration::ZERO);
        while elapsed < Duration::from_secs(3600) {
            elapsed += gap(News::Step, updates);
            updates += 1;
        }
        assert!(updates < 250, "{updates}");
    }
}
