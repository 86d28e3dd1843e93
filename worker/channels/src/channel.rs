//! What the engine needs from a chat platform. Retry, pacing and fallback are the engine's.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use agentbot_model::control::LinkState;
pub use agentbot_model::{Address, Addressee, Click, Form, Mark, Message};
use agentbot_model::{Attachment, ChannelKind, Conversation, MessageId, Passage, View};
use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::Offset;
use tokio::sync::watch;

#[async_trait]
pub trait Channel: Send + Sync {
    fn kind(&self) -> ChannelKind;

    /// The app or bot that it connects as.
    fn account(&self) -> String;

    fn limits(&self) -> Limits;

    /// How many of its calls so far count against a monthly quota.
    fn metered_calls(&self) -> watch::Receiver<u64>;

    /// Where to write to a user in private.
    fn private_chat(&self, user: &str) -> Conversation;

    /// Stays connected for ever, reconnecting as needed.
    async fn listen(&self, inbox: Arc<dyn Inbox>);

    /// Whether one message can hold the view in this form.
    fn fits(&self, view: &View, form: Form) -> bool;

    async fn send(&self, to: &Address, key: &str, view: &View, form: Form) -> Result<MessageId, SendError>;

    /// Replaces a message that was sent as a card.
    async fn update(&self, message: &MessageId, key: &str, view: &View) -> Result<(), SendError>;

    async fn send_file(&self, to: &Address, key: &str, name: &str, bytes: Vec<u8>) -> Result<MessageId, SendError>;

    async fn send_image(&self, to: &Address, key: &str, bytes: &[u8]) -> Result<MessageId, SendError>;

    /// Makes a private group that the bot owns, once for each key. `avatar` is a PNG.
    async fn create_group(&self, key: &str, name: &str, avatar: &[u8], member: &str)
    -> Result<Conversation, SendError>;

    /// One that is already dissolved is no error.
    async fn dissolve_group(&self, group: &Conversation) -> Result<(), SendError>;

    /// Returns the id with which to remove the mark.
    async fn mark(&self, message: &MessageId, mark: Mark) -> Result<String, SendError>;

    async fn unmark(&self, message: &MessageId, mark_id: &str) -> Result<(), SendError>;

    /// Looks for the card that was sent under `key`. Fails with [`Refusal::Permanent`] where the
    /// platform does not let us look.
    async fn find(&self, to: &Address, key: &str, since: Timestamp) -> Result<Option<MessageId>, SendError>;

    /// A message's whole content, with what is forwarded in it.
    async fn fetch(&self, message: &MessageId) -> Result<Passage, SendError>;

    /// Writes the bytes as they come. One of more than `largest` bytes is refused as soon as that is known.
    async fn download(&self, what: &Attachment, largest: u64, to: &mut (dyn Write + Send)) -> Result<(), SendError>;

    /// People's messages in a conversation since a time, oldest first.
    async fn history(&self, of: &Conversation, private: bool, since: Timestamp) -> Result<Vec<Message>, SendError>;
}

/// Where a channel hands over what it receives.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Returns once the event is on disk. Only then may it be acknowledged.
    async fn receive(&self, event: Incoming) -> Receipt;

    fn link_changed(&self, state: LinkState, cause: Option<String>);

    /// Something, if only a pong, came from the platform.
    fn heard(&self);
}

#[derive(Clone, Debug, PartialEq)]
pub enum Receipt {
    Taken,
    /// Taken, with a word for the person who clicked.
    Toast {
        text: String,
        failed: bool,
    },
    /// The platform should deliver it again.
    NotStored,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Incoming {
    Message(Message),
    Click(Click),
    Recalled(MessageId),
    /// `event` is the same for each delivery of one renaming.
    Renamed {
        event: String,
        group: Conversation,
        by: String,
        name: String,
    },
}

/// A pace that is safe to keep up: `burst` calls at once, then one for each `refill`.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub burst: u32,
    pub refill: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of new messages in one chat.
    pub per_chat: Pace,
    /// Of each kind of call, over all chats.
    pub overall: Pace,
    /// For how long the platform recognises a repeated key.
    pub key_lifetime: Duration,
    /// In bytes.
    pub largest_file: u64,
    /// The time zone in which the quota's months begin.
    pub quota_zone: Offset,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SendError {
    pub refusal: Refusal,
    /// For people, and free of secrets.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Nothing was done; try again, no sooner than `wait` if it is given.
    Later {
        wait: Option<Duration>,
    },
    /// It may have been done; try again under the same key.
    Unknown,
    /// The month's calls are spent.
    Quota,
    /// This content, in this form, will never be accepted.
    Content,
    /// The message replied to, updated or marked is gone or out of reach.
    AnchorGone,
    Permanent,
}
