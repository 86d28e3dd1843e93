//! A strict fake of Feishu's API and long connection, on loopback.

mod api;
mod card;
mod chat;
mod content;
mod downloads;
mod faults;
mod form;
mod frame;
mod groups;
mod http;
mod link;
mod markdown;
mod message;
mod messages;
mod proxy;
#[cfg(test)]
mod tests;
mod uploads;
mod world;

use std::time::Duration;

use serde_json::Value;

pub use api::{Call, Kind};
pub use chat::{Chat, Draft};
pub use content::{Button, Version};
pub use faults::Fault;
pub use form::Form;
pub use message::{Click, Message, Place};
pub use proxy::Proxy;
pub use uploads::File;
use world::{Mode, World};

use crate::server::{Server, Shared};
use crate::wait::{show, wait_for, wait_until};

pub const APP_SECRET: &str = "kQ7vFakeAppSecret0123456789abcde";
/// The open ids that exist. Whatever a test writes or clicks comes from the owner unless it says otherwise.
pub const OWNER: &str = "ou_owner";
pub const STRANGER: &str = "ou_stranger";
pub const BOT: &str = "ou_bot";
pub const OTHER_BOT: &str = "ou_other_bot";

/// One app in one tenant.
pub struct Feishu {
    server: Server,
    world: Shared<World>,
}

/// What differs between tenants and apps. See [`Feishu::set`].
#[derive(Clone, Debug)]
pub struct Rules {
    /// In seconds, for the endpoint and pongs.
    pub ping_interval: u64,
    /// How long an event may stay unacknowledged before it comes again.
    pub redelivery: Duration,
    /// Added to every call.
    pub round_trip: Duration,
    pub token_lifetime: Duration,
    /// The HTTP status that goes with 99991663: 400 or 200.
    pub bad_token_status: u16,
    /// Whether the app has `im:message.group_msg`. Without it only mentions arrive from groups, and none can be read.
    pub reads_groups: bool,
    /// Whether the app has `im:chat:delete`.
    pub dissolves_groups: bool,
    pub card_tables: usize,
    pub card_bytes: usize,
    pub rate_limits: bool,
    /// Closes every connection that does not come through a [`Proxy`].
    pub proxy_only: bool,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules {
            ping_interval: 120,
            redelivery: Duration::from_secs(3),
            round_trip: Duration::ZERO,
            token_lifetime: Duration::from_secs(7200),
            bad_token_status: 400,
            reads_groups: true,
            dissolves_groups: true,
            card_tables: 5,
            card_bytes: 30 * 1024,
            rate_limits: true,
            proxy_only: false,
        }
    }
}

/// Setting up.
impl Feishu {
    pub fn start() -> Feishu {
        let world = Shared::<World>::default();
        let served = world.clone();
        let server = Server::start(async move |listener| {
            tokio::spawn(link::redeliver(served.clone()));
            http::serve(listener, served).await;
        });
        world.lock().address = server.address.to_string();
        world.lock().app_id = format!("cli_{:016x}", fastrand::u64(..));
        Feishu { server, world }
    }

    /// The value for `feishu.domain`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Different for each fake.
    pub fn app_id(&self) -> String {
        self.world.lock().app_id.clone()
    }

    pub fn set(&self, change: impl FnOnce(&mut Rules)) {
        change(&mut self.world.lock().rules);
    }

    /// The owner's private chat with the bot.
    pub fn private_chat(&self) -> Chat {
        self.private_chat_of(OWNER)
    }

    pub fn private_chat_of(&self, user: &str) -> Chat {
        let id = self.world.lock().private_chat(user);
        Chat::new(&self.world, id)
    }

    pub fn new_group(&self) -> Chat {
        let id = self.world.lock().new_chat(Mode::Group);
        Chat::new(&self.world, id)
    }

    /// A group in which every top-level message opens a topic.
    pub fn new_topic_group(&self) -> Chat {
        let id = self.world.lock().new_chat(Mode::Topics);
        Chat::new(&self.world, id)
    }

    /// Sends any other event.
    pub fn emit(&self, event_type: &str, event: Value) {
        self.world.lock().emit(event_type, event, None, 1);
    }

    /// An HTTP proxy that leads to this fake and nowhere else.
    pub fn proxy(&self, password: Option<&str>) -> Proxy {
        Proxy::start(self.world.clone(), password)
    }
}

/// What happened.
impl Feishu {
    /// Everything that the bot has sent, in all chats, oldest first.
    pub fn sent(&self) -> Vec<Message> {
        Message::sent(&self.world, |_| true)
    }

    /// The groups that the bot has made, dissolved ones too, oldest first.
    pub fn groups(&self) -> Vec<Chat> {
        let world = self.world.lock();
        let made = world.groups.iter().filter(|(_, group)| group.made_by_bot);
        made.map(|(id, _)| Chat::new(&self.world, id.clone())).collect()
    }

    /// Waits for a group of the bot's with these words in its name, and gives the newest.
    #[track_caller]
    pub fn wait_group(&self, words: &str) -> Chat {
        wait_for(&format!("a group named {words:?}"), || {
            self.groups().into_iter().rfind(|group| group.name().contains(words))
        })
    }

    /// Every call that has been answered or dropped, in that order.
    pub fn calls(&self) -> Vec<Call> {
        self.world.lock().calls.clone()
    }

    pub fn calls_of(&self, kind: Kind) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.kind == kind).collect()
    }

    /// What the client got wrong: bad requests, cards, frames and acknowledgements. What it could not have known
    /// (a fault, a recall, an expired token, a missing scope, a rate limit) is only in [`Feishu::calls`].
    pub fn refusals(&self) -> Vec<String> {
        self.world.lock().refusals.clone()
    }

    /// Whom the bot's messages notified with a live `<at>` tag.
    pub fn mentions(&self) -> Vec<String> {
        self.world.lock().mentions.clone()
    }

    /// Asserts that nothing was refused and nobody was mentioned.
    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!((self.refusals(), self.mentions()), (vec![], vec![]), "refusals and mentions");
    }

    /// The long connections that are open, silent ones too.
    pub fn sockets(&self) -> usize {
        self.world.lock().link.open()
    }

    /// The long connections that were ever opened.
    pub fn connections(&self) -> usize {
        self.world.lock().link.connections
    }

    /// The pings that were answered.
    pub fn pings(&self) -> usize {
        self.world.lock().link.pings
    }

    /// How often the bot has answered an event with a failure, so that it comes again.
    pub fn refused_events(&self) -> usize {
        self.world.lock().link.refused
    }

    /// Waits until every event so far, repeats included, is acknowledged.
    #[track_caller]
    pub fn wait_acknowledged(&self) {
        wait_until("every event to be acknowledged", || self.world.lock().link.unacknowledged() == 0);
    }
}

/// Trouble.
impl Feishu {
    pub fn inject(&self, fault: Fault) {
        self.world.lock().faults.planned.push(fault);
    }

    /// From now on this share of calls and events, from 0 to 1, meets a random fault: a 5xx, a lost reply, a lost
    /// acknowledgement, a repeated event or a dropped socket.
    pub fn chaos(&self, seed: u64, share: f64) {
        self.world.lock().faults.chaos = Some((fastrand::Rng::with_seed(seed), share));
    }

    /// Cuts the open long connections, with no close frame.
    pub fn drop_sockets(&self) {
        self.world.lock().link.drop_sockets();
    }

    /// The open long connections stay open but never carry anything again. New ones work.
    pub fn go_silent(&self) {
        self.world.lock().link.go_silent();
    }

    /// Cuts every connection and answers no call until [`Feishu::recover`]. Events wait.
    pub fn go_down(&self) {
        let mut world = self.world.lock();
        world.faults.down = true;
        world.link.drop_sockets();
    }

    /// Ends an outage, the chaos and all injected faults.
    pub fn recover(&self) {
        self.world.lock().faults = faults::Faults::default();
    }

    /// Every token given out so far gets 99991663.
    pub fn invalidate_tokens(&self) {
        self.world.lock().tokens.clear();
    }

    /// Makes every idempotency key older. A message's lasts an hour, and a group's ten.
    pub fn age_keys(&self, by: Duration) {
        let world = &mut *self.world.lock();
        let of_groups = world.groups.values_mut().filter_map(|group| Some(&mut group.key.as_mut()?.1));
        for expires_ms in world.keys.values_mut().map(|key| &mut key.expires_ms).chain(of_groups) {
            *expires_ms -= by.as_millis() as u64;
        }
    }
}

impl Drop for Feishu {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let line =
                |call: Call| format!("{:?} {:?} {} {} {}", call.kind, call.status, call.code, call.target, call.body);
            show("calls of Feishu", self.calls().into_iter().map(line));
            show("messages of the bot", self.sent().iter().map(|message| format!("{message:?}")));
            show("clicks", self.world.lock().link.clicks());
            show("refusals of Feishu", self.refusals());
        }
    }
}
