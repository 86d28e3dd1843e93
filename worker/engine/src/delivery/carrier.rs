//! A channel, with what the engine keeps for it: who may speak, its pace and its health.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agentbot_channels::feishu::Feishu;
use agentbot_channels::{Channel, Pace, Refusal, SendError};
use agentbot_model::control::{ChannelHealth, LinkState};
use agentbot_model::text::server as say;
use agentbot_model::{Address, Conversation, Failure, Form, View};
use agentbot_profile::{AppClaim, Config, Profile};
use agentbot_store::Caller;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

use super::meter::Meter;
use crate::faults;
use crate::jobs::Pauses;
use crate::worker::lock;

/// How long to leave a platform alone whose monthly quota is spent.
const QUOTA_REST: Duration = Duration::from_secs(60);

/// Less than a platform waits for an acknowledgement.
const CATCH_UP_FIRST: Duration = Duration::from_secs(2);

pub struct Carrier {
    pub channel: Arc<dyn Channel>,
    pub policy: Policy,
    /// The bot's own user id, once the platform has told it.
    pub bot_id: Box<dyn Fn() -> Option<String> + Send + Sync>,
    pub meter: Meter,
    link: watch::Sender<Link>,
    sending: Mutex<Sending>,
    per_chat: DefaultKeyedRateLimiter<String>,
    overall: DefaultKeyedRateLimiter<Call>,
    _claim: AppClaim,
}

pub struct Policy {
    owner: Option<String>,
    owner_only: bool,
    pub all_group_messages: bool,
}

impl Policy {
    pub fn admits_nobody(&self) -> bool {
        self.owner.is_none() && self.owner_only
    }

    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// `None` for a stranger.
    pub fn caller(&self, user: &str) -> Option<Caller> {
        if self.owner.as_deref() == Some(user) {
            return Some(Caller::Owner);
        }
        (!self.owner_only).then(|| Caller::Collaborator(user.to_owned()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Send,
    Update,
    Mark,
    Unmark,
    Read,
    Group,
}

struct Link {
    health: ChannelHealth,
    /// Counts the connections made.
    connection: u64,
    /// Until when new messages wait for those that were missed before this connection.
    catching_up_until: Option<Instant>,
}

impl Link {
    fn is_up(&self) -> bool {
        matches!(self.health.state, LinkState::Connected | LinkState::Degraded)
    }

    fn is(&self, connection: u64) -> bool {
        self.is_up() && self.connection == connection
    }
}

#[derive(Default)]
struct Sending {
    /// Counts the messages sent.
    sent: u64,
    /// Why each conversation's first message is still waiting.
    trouble: HashMap<Conversation, String>,
    /// From a call of any kind that is refused for it, until a message goes out.
    quota_is_spent: bool,
}

impl Carrier {
    pub fn configured(profile: &Profile, config: &Config) -> Result<Vec<Arc<Self>>, Failure> {
        let Some(settings) = &config.feishu else { return Ok(Vec::new()) };
        let feishu = Arc::new(Feishu::new(settings)?);
        let health = ChannelHealth {
            channel: feishu.kind(),
            account: feishu.account(),
            state: LinkState::Connecting,
            cause: None,
            last_frame_at: None,
            last_event_at: None,
            calls_this_month: 0,
            monthly_call_budget: settings.monthly_call_budget,
        };
        Ok(vec![Arc::new(Self {
            _claim: profile.claim_app(&health.account)?,
            policy: Policy {
                owner: settings.owner.clone(),
                owner_only: settings.owner_only,
                all_group_messages: settings.all_group_messages,
            },
            link: watch::Sender::new(Link { health, connection: 0, catching_up_until: None }),
            meter: Meter::new(&*feishu, settings.monthly_call_budget),
            sending: Mutex::default(),
            per_chat: RateLimiter::keyed(quota(feishu.limits().per_chat)),
            overall: RateLimiter::keyed(quota(feishu.limits().overall)),
            channel: feishu.clone(),
            bot_id: Box::new(move || feishu.bot_open_id()),
        })])
    }

    pub fn owner_chat(&self) -> Option<Conversation> {
        self.policy.owner.as_deref().map(|owner| self.channel.private_chat(owner))
    }

    /// Writes to the owner once, past the outbox.
    pub fn alarm(&self, view: View) {
        let Some(conversation) = self.owner_chat() else { return };
        let (channel, to) = (self.channel.clone(), Address { conversation, reply_to: None, topic_root: None });
        tokio::spawn(async move { channel.send(&to, &format!("alarm@{}", faults::now()), &view, Form::Card).await });
    }

    pub async fn pace(&self, call: Call) {
        self.overall.until_key_ready(&call).await;
    }

    pub async fn pace_message(&self, chat: &String) {
        self.per_chat.retain_recent();
        self.per_chat.until_key_ready(chat).await;
        self.pace(Call::Send).await;
    }

    /// Waits before another attempt. A new connection ends a wait that the platform did not ask for.
    pub async fn rest(&self, refusal: Refusal, pauses: &mut Pauses) {
        let pause = match refusal {
            Refusal::Later { wait: Some(wait) } => return tokio::time::sleep(wait).await,
            Refusal::Quota => {
                lock(&self.sending).quota_is_spent = true;
                QUOTA_REST
            }
            _ => pauses.longer(),
        };
        let connection = self.link.borrow().connection;
        let _ = tokio::time::timeout(pause, self.until(|link| (link.connection != connection).then_some(()))).await;
    }

    /// Notes how sending a message went, and returns how many have been sent.
    pub fn note_sending(&self, to: &Conversation, error: Option<&SendError>) -> u64 {
        let mut sending = lock(&self.sending);
        sending.sent += u64::from(error.is_none());
        sending.quota_is_spent &= error.is_some();
        match error.filter(|error| passes(error.refusal) && error.refusal != Refusal::Quota) {
            Some(error) => sending.trouble.insert(to.clone(), error.cause.clone()),
            None => sending.trouble.remove(to),
        };
        sending.sent
    }

    /// While it does, calls that only decorate are not made.
    pub fn spares_calls(&self) -> bool {
        self.quota_is_spent() || self.meter.budget_nearly_spent().is_some()
    }

    pub(super) fn quota_is_spent(&self) -> bool {
        lock(&self.sending).quota_is_spent
    }

    pub fn note_link(&self, state: LinkState, cause: Option<String>) {
        self.link.send_modify(|link| {
            let was_up = link.is_up();
            (link.health.state, link.health.cause) = (state, cause);
            if link.is_up() && !was_up {
                (link.connection, link.catching_up_until) =
                    (link.connection + 1, Some(Instant::now() + CATCH_UP_FIRST));
            }
        });
    }

    pub fn note_caught_up(&self) {
        self.link.send_modify(|link| link.catching_up_until = None);
    }

    pub async fn caught_up(&self) {
        let Some(deadline) = self.link.borrow().catching_up_until else { return };
        let _ =
            tokio::time::timeout_at(deadline, self.until(|link| link.catching_up_until.is_none().then_some(()))).await;
    }

    pub fn note_frame(&self) {
        self.link.send_modify(|link| link.health.last_frame_at = Some(faults::now()));
    }

    pub fn note_event(&self) {
        self.link.send_modify(|link| link.health.last_event_at = Some(faults::now()));
    }

    pub fn is_connected(&self) -> bool {
        self.link.borrow().is_up()
    }

    /// Waits for a connection, and gives its number.
    pub async fn connected(&self) -> u64 {
        self.until(|link| link.is_up().then_some(link.connection)).await
    }

    pub async fn lost(&self, connection: u64) {
        self.until(|link| (!link.is(connection)).then_some(())).await;
    }

    /// The time of a frame later than `after`, or `None` once the connection is lost.
    pub async fn next_frame(&self, connection: u64, after: Option<Timestamp>) -> Option<Timestamp> {
        let frame = |link: &Link| link.health.last_frame_at.filter(|frame| Some(*frame) != after);
        self.until(|link| if link.is(connection) { frame(link).map(Some) } else { Some(None) }).await
    }

    pub fn health(&self) -> ChannelHealth {
        ChannelHealth { calls_this_month: self.meter.calls(), ..self.link.borrow().health.clone() }
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        let (kind, sending) = (self.channel.kind(), lock(&self.sending));
        let failing: BTreeSet<_> = sending.trouble.values().map(|cause| say::sending_fails(kind, cause)).collect();
        let no_owner = self.policy.admits_nobody().then(say::no_owner);
        let budget = self.meter.budget_nearly_spent().map(|budget| say::budget_near(kind, budget));
        no_owner.into_iter().chain(budget).chain(sending.quota_is_spent.then(|| say::quota_spent(kind))).chain(failing)
    }

    async fn until<T>(&self, look: impl Fn(&Link) -> Option<T>) -> T {
        let mut link = self.link.subscribe();
        loop {
            if let Some(found) = look(&link.borrow_and_update()) {
                return found;
            }
            // The sender is ours, so this cannot fail.
            let _ = link.changed().await;
        }
    }
}

/// Whether the same call may succeed later.
pub fn passes(refusal: Refusal) -> bool {
    matches!(refusal, Refusal::Later { .. } | Refusal::Unknown | Refusal::Quota)
}

fn quota(pace: Pace) -> Quota {
    let quota = Quota::with_period(pace.refill).unwrap_or(Quota::per_second(NonZeroU32::MAX));
    quota.allow_burst(NonZeroU32::new(pace.burst).unwrap_or(NonZeroU32::MIN))
}
