//! What comes from a chat, and where replies go.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::channel as text;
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
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    #[serde(default)]
    pub enclosure: Option<Enclosure>,
    pub quoted: Option<MessageId>,
    /// The first message of the topic that this one is in.
    pub topic_root: Option<MessageId>,
}

impl Message {
    /// The names of what it carries that has to be fetched.
    pub fn carried(&self) -> Vec<String> {
        self.attachments.iter().map(Attachment::label).chain(self.enclosure.map(Enclosure::label)).collect()
    }

    /// Its text, or else the names of what it carries.
    pub fn gist(&self) -> String {
        if self.text.trim().is_empty() {
            [self.carried(), self.unread.clone()].concat().join(", ")
        } else {
            self.text.clone()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: AttachmentKind,
    /// The platform's id for its bytes.
    pub key: String,
    /// As its sender gave it, so not safe as a path.
    pub name: Option<String>,
    /// The messages through which the platform may give it, the likeliest first.
    pub holders: Vec<MessageId>,
}

impl Attachment {
    pub fn label(&self) -> String {
        self.name.as_deref().map_or_else(|| self.kind.label(), |name| crate::headline(name, 100))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentKind {
    Image,
    File,
    Video,
}

impl AttachmentKind {
    pub fn label(self) -> String {
        match self {
            Self::Image => text::unread_image(),
            Self::File => text::unread_file(),
            Self::Video => text::unread_video(),
        }
    }
}

/// Content that an event only announces, and that comes by fetching its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Enclosure {
    Forward,
    Card,
}

impl Enclosure {
    pub fn label(self) -> String {
        match self {
            Self::Forward => text::unread_forward(),
            Self::Card => text::unread_card(),
        }
    }
}

/// A message that is quoted or forwarded.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub author: Author,
    pub sent_at: Timestamp,
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub unread: Vec<String>,
    pub forwarded: Vec<Passage>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Author {
    Person(String),
    ThisBot,
    OtherBot,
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
