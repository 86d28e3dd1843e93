//! What replies hold for scripts.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Goal, InboxId, ModelChoice, PermissionMode, Position, RemoteSession, Settings, TaskId, TurnId};

/// The facts behind a reply. `--json` prints what a variant holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Data {
    #[default]
    None,
    Task(Box<TaskInfo>),
    Tasks(Vec<TaskInfo>),
    Accepted(Accepted),
    Stop(StopInfo),
    Traces(Vec<Trace>),
    Branch(Box<Branch>),
    Sessions(Sessions),
    Agents(Agents),
    Settings(Box<SettingsInfo>),
    Goal(GoalInfo),
    Turns(Box<History>),
    Turn(TurnInfo),
    Queue(Vec<QueuedInfo>),
    Mute(MuteInfo),
    Directory(Directory),
    File(FileInfo),
    /// A shell command has started.
    Shell(crate::ShellId),
    ShellOutput(super::ShellOutput),
    /// Nothing was done, and it will be if the owner allows it. Holds what to say.
    Asked(String),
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
    pub chat_id: Option<String>,
    pub thread_id: Option<String>,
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

/// A task that was made from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Branch {
    pub source_local_session_id: Option<String>,
    pub task: TaskInfo,
    pub group: Option<GroupInfo>,
    pub source_turn_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupInfo {
    pub chat_id: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sessions {
    pub page: usize,
    pub total_pages: usize,
    pub tasks: Vec<TaskInfo>,
    pub others: Vec<OtherSession>,
}

/// A conversation that was begun elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OtherSession {
    pub agent_name: String,
    #[serde(flatten)]
    pub session: RemoteSession,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StopInfo {
    /// The turn that was told to stop, if one was running.
    pub turn_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agents {
    /// The one that the conversation's next new task gets.
    pub current: String,
    pub agents: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettingsInfo {
    pub session: TaskInfo,
    pub providers: Vec<String>,
    pub models: Vec<ModelChoice>,
    pub reasoning_options: Vec<String>,
    pub permission_modes: Vec<PermissionMode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GoalInfo {
    pub goal: Option<Goal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    pub session: TaskInfo,
    pub page: usize,
    pub total_pages: usize,
    /// Newest first.
    pub turns: Vec<TurnInfo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnInfo {
    pub turn_id: String,
    pub index: usize,
    pub parent_turn_id: Option<String>,
    pub remote_turn_id: Option<String>,
    pub status: TurnStatus,
    /// Whether the task's next turn follows this one.
    pub current: bool,
    /// Only its beginning, in a list.
    pub prompt: String,
    /// Left out of a list.
    pub answer: Option<String>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueuedInfo {
    pub place: usize,
    pub text: String,
    pub held: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MuteInfo {
    pub context_key: String,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Directory {
    pub directory: PathBuf,
    pub page: usize,
    pub total_pages: usize,
    pub entries: Vec<DirectoryEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryEntry {
    pub name: String,
    pub is_directory: bool,
    pub size: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileInfo {
    pub path: PathBuf,
    pub size: u64,
}
