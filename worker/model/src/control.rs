//! What the CLI and the console say to the worker: one request per connection, as lines of JSON.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    AskId, ChannelKind, Conversation, Failure, InboxId, Invocation, Position, Protocol, Settings, TaskId, TurnEvent,
    TurnId, View,
};

pub const VERSION: u32 = 1;
/// The longest request line, in bytes.
pub const REQUEST_LIMIT: usize = 4 * 1024 * 1024;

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

/// The facts behind a reply. `--json` prints what a variant holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Data {
    #[default]
    None,
    Task(Box<TaskInfo>),
    Tasks(Vec<TaskInfo>),
    Accepted(Accepted),
    Traces(Vec<Trace>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    pub task: TaskId,
    /// The `origin` of the [`TurnEvent::Prompt`] in the turn that takes the prompt.
    pub prompt: InboxId,
    /// Watching after this shows all of that turn.
    pub position: Position,
    pub queued: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskInfo {
    pub number: TaskId,
    pub local_session_id: String,
    pub context_key: String,
    pub agent_name: String,
    pub cwd: PathBuf,
    pub remote_session_id: Option<String>,
    pub title: Option<String>,
    #[serde(flatten)]
    pub settings: Settings,
    pub last_turn_id: Option<String>,
    pub last_turn_status: Option<TurnStatus>,
    pub status: TaskStatus,
    pub waiting_for_user: bool,
    pub queued: usize,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskStatus {
    Starting,
    Ready,
    Running,
    Closed,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Running,
    Completed,
    Interrupted,
    Failed,
}

/// What became of one message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    pub message_id: Option<String>,
    pub text: String,
    pub received_at: Timestamp,
    pub task: Option<TaskId>,
    pub turn: Option<TurnId>,
    /// Its history, a sentence for each step.
    pub steps: Vec<String>,
    /// Whether everything that it caused has reached the chat.
    pub delivered: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub safe_mode: bool,
    pub channels: Vec<ChannelHealth>,
    pub agents: Vec<AgentHealth>,
    pub running_turns: usize,
    pub waiting_approvals: usize,
    /// Messages that are still to be sent.
    pub undelivered: usize,
    /// Messages that a platform refused for good.
    pub set_aside: usize,
    /// What is wrong, such as a broken configuration or a full disk.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChannelHealth {
    pub channel: ChannelKind,
    /// The app or bot that it connects as.
    pub account: String,
    pub state: LinkState,
    /// Why it is not simply connected.
    pub cause: Option<String>,
    pub last_frame_at: Option<Timestamp>,
    pub last_event_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkState {
    /// The first attempt has not ended.
    Connecting,
    Connected,
    /// Connected, but it may miss some messages.
    Degraded,
    Reconnecting,
    /// The platform rejects the configuration. It is still tried now and then.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentHealth {
    pub name: String,
    pub kind: Protocol,
    /// An agent has no process until it is first needed.
    pub pid: Option<u32>,
    pub running_turns: usize,
}
