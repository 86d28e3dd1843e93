//! Events and listed messages, as Feishu sends them, and their mapping to [`Incoming`].

mod card;
mod content;
mod passage;
mod post;
#[cfg(test)]
mod tests;

use agentbot_model::{ChannelKind, Conversation, Invocation, MessageId};
use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::form::{self, Values};
use crate::{Click, Incoming, Message};
use content::{Content, Mention};
pub use passage::passage;

pub enum Event {
    Incoming(Incoming),
    /// A message in a topic group, whose event does not say in which topic.
    Unplaced(Message),
    /// Of the named type, which means nothing to us.
    Other(String),
}

#[derive(Deserialize)]
struct Envelope<'a> {
    header: Header,
    #[serde(borrow)]
    event: &'a RawValue,
}

#[derive(Deserialize)]
struct Header {
    event_id: String,
    event_type: String,
}

#[derive(Deserialize)]
struct Received {
    sender: ReceivedSender,
    message: ReceivedMessage,
}

#[derive(Deserialize)]
struct ReceivedSender {
    sender_id: User,
    sender_type: String,
}

#[derive(Deserialize)]
struct User {
    open_id: Option<String>,
}

#[derive(Deserialize)]
struct ReceivedMessage {
    #[serde(flatten)]
    common: Common,
    chat_type: String,
    message_type: String,
    content: Option<String>,
}

/// A message as the history lists it.
#[derive(Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    common: Common,
    msg_type: String,
    /// The forward that it is part of.
    upper_message_id: Option<MessageId>,
    #[serde(default)]
    deleted: bool,
    sender: ListedSender,
    body: Option<Body>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListedSender {
    id: String,
    sender_type: String,
}

#[derive(Deserialize)]
struct Body {
    content: Option<String>,
}

/// What the two shapes of a message share.
#[derive(Deserialize)]
struct Common {
    message_id: MessageId,
    chat_id: String,
    root_id: Option<String>,
    parent_id: Option<String>,
    thread_id: Option<String>,
    #[serde(deserialize_with = "milliseconds")]
    create_time: Timestamp,
    mentions: Option<Vec<Mention>>,
}

#[derive(Deserialize)]
struct Recall {
    message_id: MessageId,
}

#[derive(Deserialize)]
struct Trigger {
    operator: User,
    action: Action,
    context: Context,
}

#[derive(Deserialize)]
struct Action {
    /// Read only for a plain button. A form's may send an empty one.
    value: Option<Box<RawValue>>,
    name: Option<String>,
    form_value: Option<Values>,
}

#[derive(Deserialize)]
struct ChatUpdate {
    chat_id: String,
    operator_id: Option<User>,
    before_change: Option<ChatSettings>,
    after_change: Option<ChatSettings>,
}

#[derive(Deserialize)]
struct ChatSettings {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Context {
    open_message_id: MessageId,
    open_chat_id: String,
}

/// Reads an event's payload. `bot` is the bot's own open id, if it is known.
pub fn event(payload: &[u8], bot: Option<&str>) -> serde_json::Result<Event> {
    let Envelope { header, event } = serde_json::from_slice(payload)?;
    Ok(Event::Incoming(match header.event_type.as_str() {
        "im.message.receive_v1" => return Ok(serde_json::from_str::<Received>(event.get())?.into_event(bot)),
        "im.message.recalled_v1" => Incoming::Recalled(serde_json::from_str::<Recall>(event.get())?.message_id),
        "card.action.trigger" => {
            Incoming::Click(serde_json::from_str::<Trigger>(event.get())?.into_click(header.event_id)?)
        }
        "im.chat.updated_v1" => match serde_json::from_str::<ChatUpdate>(event.get())?.into_renaming(header.event_id) {
            Some(renaming) => renaming,
            None => return Ok(Event::Other(header.event_type)),
        },
        _ => return Ok(Event::Other(header.event_type)),
    }))
}

impl Trigger {
    fn into_click(self, event: String) -> serde_json::Result<Click> {
        let Self { operator, action, context } = self;
        let submitted = action.name.and_then(|name| form::submitted(&name, action.form_value.unwrap_or_default()));
        let (invocation, filled): (Invocation, _) = match (submitted, action.value) {
            (Some(submitted), _) => submitted,
            (None, Some(value)) => (serde_json::from_str(value.get())?, Vec::new()),
            (None, None) => return Err(Error::missing_field("value")),
        };
        let sender = operator.open_id.ok_or_else(|| Error::missing_field("open_id"))?;
        Ok(Click { event, chat: context.open_chat_id, message: context.open_message_id, sender, invocation, filled })
    }
}

impl ChatUpdate {
    /// The event comes for any setting, and may list those that have not changed.
    fn into_renaming(self, event: String) -> Option<Incoming> {
        let before = self.before_change.and_then(|settings| settings.name);
        let name = self.after_change?.name.filter(|name| !name.is_empty() && Some(name) != before.as_ref())?;
        let group = Conversation { channel: ChannelKind::Feishu, chat: self.chat_id, thread: None };
        Some(Incoming::Renamed {
            event,
            group,
            by: self.operator_id.and_then(|user| user.open_id).unwrap_or_default(),
            name,
        })
    }
}

impl Received {
    fn into_event(self, bot: Option<&str>) -> Event {
        let Self { sender, message } = self;
        let (private, in_topic) = (message.chat_type == "p2p", message.chat_type == "topic_group");
        let body = message.content.unwrap_or_default();
        let sender_id = sender.sender_id.open_id.unwrap_or_default();
        let message = message.common.into_message(sender_id, private, &message.message_type, &body, bot);
        let message = Message { from_bot: sender.sender_type != "user", ..message };
        if in_topic && message.conversation.thread.is_none() {
            Event::Unplaced(message)
        } else {
            Event::Incoming(Incoming::Message(message))
        }
    }
}

impl Listed {
    pub fn sent_at(&self) -> Timestamp {
        self.common.create_time
    }

    /// Nothing unless it is a person's, and still there.
    pub fn into_message(self, private: bool, bot: Option<&str>) -> Option<Message> {
        let body = self.body?.content.filter(|_| !self.deleted && self.sender.sender_type == "user")?;
        Some(self.common.into_message(self.sender.id, private, &self.msg_type, &body, bot))
    }

    /// Its id and content, if it is a card of this app's that is still there.
    pub fn card_from(&self, app_id: &str) -> Option<(&MessageId, &str)> {
        let content = self.body.as_ref().and_then(|body| body.content.as_deref()).unwrap_or_default();
        (self.msg_type == "interactive" && self.sender.id == app_id && !self.deleted)
            .then_some((&self.common.message_id, content))
    }
}

impl Common {
    fn into_message(self, sender: String, private: bool, kind: &str, body: &str, bot: Option<&str>) -> Message {
        let [root, parent, thread] =
            [self.root_id, self.parent_id, self.thread_id].map(|id| id.filter(|id| !id.is_empty()));
        let (root, parent) = (root.map(MessageId), parent.map(MessageId));
        let topic_root = thread.is_some().then(|| root.unwrap_or_else(|| self.message_id.clone()));
        let mentions = self.mentions.unwrap_or_default();
        let mut content = Content::new(&mentions, bot, private, vec![self.message_id.clone()]);
        content.read(kind, body);
        Message {
            id: self.message_id,
            conversation: Conversation { channel: ChannelKind::Feishu, chat: self.chat_id, thread },
            private,
            sender,
            from_bot: false,
            sent_at: self.create_time,
            addressee: content.addressee(),
            text: content.text,
            unread: content.unread,
            attachments: content.attachments,
            enclosure: content.enclosure,
            // Every reply in a topic names the topic's first message as its parent.
            quoted: parent.filter(|parent| Some(parent) != topic_root.as_ref()),
            topic_root,
        }
    }
}

fn milliseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    let count = String::deserialize(deserializer)?.parse().map_err(Error::custom)?;
    Timestamp::from_millisecond(count).map_err(Error::custom)
}
