//! Keeping a card up to date. Updates are not queued: the newest state wins.

use std::time::Duration;

use agentbot_channels::Refusal;
use agentbot_model::{ChannelKind, Conversation, Form, MessageId, View};
use agentbot_store::{ItemState, Lane};
use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Call, Carrier, passes};
use crate::db::Tx;
use crate::error::Result;
use crate::faults;
use crate::jobs::{Bell, Pauses};
use crate::worker::{Setting, Worker};

/// Events that come this close together share an update.
const GATHER: Duration = Duration::from_millis(60);
/// Keeps under the platform's limit for one message.
const SHORTEST_GAP: Duration = Duration::from_millis(250);
/// For text or output that only grows.
const GROWTH_GAP: Duration = Duration::from_secs(3);
/// After this many updates nobody is likely to be watching, and they thin out.
const WATCHED: u32 = 30;
const THINNING: Duration = Duration::from_millis(180);
/// Past a busy hour's worth of updates the gap doubles with every few, for a command may log for weeks.
const AN_HOURS_WORTH: u32 = 250;
const DOUBLES_EVERY: u32 = 20;
const LONGEST_GAP: Duration = Duration::from_mins(30);

/// What a card is about: a turn or a shell command.
pub trait Subject {
    /// Catches up with the store. `None` if there is no longer a card to keep.
    async fn look(&mut self, worker: &Worker) -> Result<Option<Look>>;
    fn draw(&self, setting: &Setting, elapsed: SignedDuration, fits: &dyn Fn(&View) -> bool) -> View;
}

/// How much a change matters to whoever is watching.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    Growth,
    Step,
    /// It paused, went on or ended.
    State,
    /// Someone has typed into it, so they are watching again.
    Input,
}

/// The least time between an update and the next.
fn gap(news: News, updates: u32) -> Duration {
    let factor = 2u32.saturating_pow(updates.saturating_sub(AN_HOURS_WORTH) / DOUBLES_EVERY);
    let thinned = (THINNING * updates.saturating_sub(WATCHED)).saturating_mul(factor).clamp(SHORTEST_GAP, LONGEST_GAP);
    match news {
        News::State | News::Input => SHORTEST_GAP,
        News::Step => thinned,
        News::Growth => thinned.max(GROWTH_GAP),
    }
}

pub struct Look {
    pub channel: ChannelKind,
    pub card: Card,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// Since the last look.
    pub news: Option<News>,
}

pub enum Card {
    /// It has yet to be sent, or messages of its chat are waiting, which come first.
    NotNow,
    Never,
    Sent {
        message: MessageId,
        key: String,
        first: View,
    },
}

impl Card {
    /// The one that was posted under this key.
    pub fn find(tx: &Tx, conversation: &Conversation, key: &str) -> Result<Self> {
        let lane = Lane { conversation: conversation.clone(), side: false };
        let stalled = tx.store.next_item(&lane)?.is_some_and(|item| item.error.is_some());
        Ok(match tx.store.item(key)? {
            Some(item) if item.state == ItemState::Pending || stalled => Self::NotNow,
            Some(item) => match (item.card(), item.post()) {
                (Some(message), Some(post)) => {
                    Self::Sent { message, key: item.platform_key(), first: post.view.clone() }
                }
                _ => Self::Never,
            },
            None => Self::Never,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// The card shows how its subject ended.
    Shown,
    /// There is no card that can be updated.
    Unshown,
    /// Its subject is gone, or its channel is not this worker's.
    Gone,
}

#[derive(Default)]
struct Painter {
    news: Option<News>,
    /// What the card shows, and the elapsed time in it.
    shown: Option<(View, SignedDuration)>,
    updates: u32,
    last_update: Option<Instant>,
    /// Set once the platform has refused a card for its content.
    bare: bool,
    pauses: Pauses,
}

pub async fn keep_up(worker: &Worker, mut subject: impl Subject, mut bell: Bell) -> Result<End> {
    // The subject may have changed since its card was drawn.
    let mut painter = Painter { news: Some(News::State), ..Painter::default() };
    loop {
        let Some(look) = subject.look(worker).await? else { return Ok(End::Gone) };
        let carrier = match (&look.card, worker.setting.carrier(look.channel)) {
            (Card::Never, _) => return Ok(End::Unshown),
            (_, None) => return Ok(End::Gone),
            (_, Some(carrier)) => carrier,
        };
        painter.news = painter.news.max(look.news);
        if look.news == Some(News::Input) {
            painter.updates = 0;
        }
        let ended = look.ended_at.is_some();

        let look_again = match (&look.card, painter.due()) {
            (Card::Never | Card::NotNow, _) => Some(Instant::now() + GROWTH_GAP),
            (Card::Sent { .. }, None) if ended => return Ok(End::Shown),
            (Card::Sent { .. }, None) => None,
            (Card::Sent { .. }, Some(due)) if due > Instant::now() => Some(due),
            (Card::Sent { .. }, Some(_)) if !ended && carrier.spares_calls() => None,
            (Card::Sent { message, key, first }, Some(_)) => {
                // After a crash there is no telling what the card shows.
                if painter.shown.is_none() && look.started_at >= worker.setting.started_at {
                    painter.shown = Some((first.clone(), SignedDuration::ZERO));
                }
                if painter.paint(worker, carrier, &subject, &look, (message, key)).await {
                    continue;
                }
                return Ok(End::Unshown);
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
}

impl Painter {
    fn due(&self) -> Option<Instant> {
        let news = self.news?;
        Some(self.last_update.map_or_else(Instant::now, |last| last + gap(news, self.updates)))
    }

    /// Returns whether the card can still be updated.
    async fn paint(
        &mut self,
        worker: &Worker,
        carrier: &Carrier,
        subject: &impl Subject,
        look: &Look,
        (message, key): (&MessageId, &str),
    ) -> bool {
        let fits = |view: &View| !self.bare && carrier.channel.fits(view, Form::Card);
        // A ticking clock alone is no reason to update.
        if self.shown.as_ref().is_some_and(|(shown, elapsed)| *shown == subject.draw(&worker.setting, *elapsed, &fits))
        {
            self.news = None;
            return true;
        }
        carrier.pace(Call::Update).await;
        let elapsed = look.ended_at.unwrap_or_else(faults::now).duration_since(look.started_at);
        let view = subject.draw(&worker.setting, elapsed, &fits);
        let result = carrier.channel.update(message, key, &view).await;
        self.last_update = Some(Instant::now());
        let Err(error) = result else {
            (self.shown, self.news, self.pauses) = (Some((view, elapsed)), None, Pauses::default());
            self.updates += 1;
            return true;
        };
        tracing::warn!("{key} was not updated: {}", error.cause);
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
    fn ceaseless_steps_cost_under_250_updates_in_an_hour_and_700_in_a_week() {
        for (hours, most) in [(1, 250), (7 * 24, 700)] {
            let (mut updates, mut elapsed) = (0, Duration::ZERO);
            while elapsed < Duration::from_hours(hours) {
                elapsed += gap(News::Step, updates);
                updates += 1;
            }
            assert!(updates < most, "{updates}");
        }
    }
}
