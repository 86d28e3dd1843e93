//! What comes from a chat, and where replies go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Conversation, Invocation, MessageId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub conversation: Conversation,
    pub private: bool,
    pub sender: String,
    pub from_bot: bool,
    pub sent_at: Timestamp,
    pub addressee: Addressee,
    /// Without leading mentions of the bot. Other mentions read `@Name`.
    pub text: String,
    /// The kinds of content that could not be put into `text`, named for people.
    pub unread: Vec<String>,
    pub quoted: Option<MessageId>,
    /// The first message of the topic that this one is in.
    pub topic_root: Option<MessageId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addressee {
    Nobody,
    Bot,
    /// It mentions others, and not the bot as far as is known.
    Others,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Click {
    /// The same for each delivery of one click.
    pub event: String,
    pub chat: String,
    pub message: MessageId,
    pub sender: String,
    pub invocation: Invocation,
    /// What was filled in, where the button submits a form, by the question's place in it.
    #[serde(default)]
    pub filled: Vec<Filled>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filled {
    /// Places among the question's options, from 0.
    pub chosen: Vec<usize>,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub conversation: Conversation,
    pub reply_to: Option<MessageId>,
    /// Keeps a message in its topic when there is nothing else to reply to.
    pub topic_root: Option<MessageId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Card,
    /// For a view whose card was refused. Buttons become what to type instead.
    Text,
    /// The text, as an attached Markdown file.
    File,
}

/// A reaction that says how a message is getting on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Working,
    Done,
    Failed,
    Stopped,
}
