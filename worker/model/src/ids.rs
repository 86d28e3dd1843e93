//! Names for tasks, turns, messages and conversations.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

numbers! {
    /// A task's number, which never changes.
    TaskId,
    TurnId,
    /// An approval that was put to a person.
    AskId,
    /// A message, click or request, as stored.
    InboxId,
    OutboxId,
    KeeperId,
    /// A shell command.
    ShellId,
    /// Something that a command waits for.
    StepId,
    /// A place in the journal. Later entries have higher positions.
    Position,
}

impl TurnId {
    /// What people see and type. A bare number is a place in a task's history.
    pub fn name(self) -> String {
        format!("t{self}")
    }

    pub fn from_name(name: &str) -> Option<Self> {
        name.strip_prefix(['t', 'T'])?.parse().ok().map(Self)
    }
}

/// A platform's own id for a message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MessageId(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChannelKind {
    Feishu,
    /// The console and the CLI, which read the journal instead of being sent messages.
    Terminal,
}

impl fmt::Display for ChannelKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Feishu => "feishu",
            Self::Terminal => "terminal",
        })
    }
}

/// A private chat, a group, a topic or a terminal. Each has its own current task.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conversation {
    pub channel: ChannelKind,
    pub chat: String,
    pub thread: Option<String>,
}

impl Conversation {
    pub fn console() -> Self {
        Self::terminal("console")
    }

    /// The home of tasks that `agentbot task new` makes from nothing.
    pub fn cli() -> Self {
        Self::terminal("cli")
    }

    fn terminal(name: &str) -> Self {
        Self { channel: ChannelKind::Terminal, chat: name.to_owned(), thread: None }
    }

    /// The chat that a topic is in.
    pub fn whole_chat(&self) -> Self {
        Self { thread: None, ..self.clone() }
    }

    /// The `contextKey` that users and scripts see.
    pub fn key(&self) -> String {
        match (self.channel, &self.thread) {
            (ChannelKind::Feishu, None) => format!("chat_id:{}", self.chat),
            (ChannelKind::Feishu, Some(thread)) => format!("chat_id:{}:thread_id:{thread}", self.chat),
            (ChannelKind::Terminal, _) => self.chat.clone(),
        }
    }
}
