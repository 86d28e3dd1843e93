//! What the CLI and the console say to the worker: one request per connection, as lines of JSON.

mod data;
mod health;
mod shell;

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::data::*;
pub use self::health::*;
pub use self::shell::*;
use crate::{AskId, Conversation, Failure, Invocation, Position, TaskId, TurnEvent, TurnId, View};

pub const VERSION: u32 = 1;
/// The longest request line, in bytes.
pub const REQUEST_LIMIT: usize = 4 * 1024 * 1024;
/// The extensions of a request in a spool folder, and of its response.
pub const SPOOL_REQUEST: &str = "request";
pub const SPOOL_REPLY: &str = "reply";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub version: u32,
    /// Made by the client. Asking again under the same id gives the first reply and does nothing twice.
    pub id: String,
    /// The client's folder, from which relative paths start.
    pub cwd: PathBuf,
    /// The id that an agent gave its commands for their conversation, if the client found one.
    pub agent_session: Option<String>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// Answered with [`Response::Done`].
    Run(Invocation),
    /// A line typed in the console, read as a chat message is. Answered with [`Response::Done`].
    Say(String),
    /// Answered with the entries after `after`, then [`Response::CaughtUp`], and again on every
    /// change. Without `after` it begins at the running turn's start, or at the present.
    Watch { scope: Scope, after: Option<Position> },
    /// Answered with [`Data::ShellOutput`] in a [`Response::Done`], once there is something new.
    ShellOutput(ShellCursor),
    /// Answered with [`Response::Health`].
    Health,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Conversation(Conversation),
    Task(TaskId),
    /// Every task, those in chats too.
    Everything,
}

/// Any request may be answered with a failed [`Response::Done`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Done(Result<Reply, Failure>),
    Entry(Entry),
    CaughtUp { position: Position, activity: Activity },
    Health(Health),
}

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub position: Position,
    pub at: Timestamp,
    pub task: Option<TaskId>,
    pub turn: Option<TurnId>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Event(TurnEvent),
    /// An approval, an explanation or a notice. An answer is not repeated here: it is the fold of
    /// its turn's events.
    Message(View),
}

/// Ordered by how much it needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    Working,
    /// Nothing moves until a person answers the last message.
    Waiting,
    Question(AskId),
    Approval(AskId),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub shown: Shown,
    pub data: Data,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    #[default]
    Nothing,
    /// For the CLI, or a toast after a click. A chat and the console see the effect itself.
    Receipt(String),
    View(View),
}
