//! What happens in a turn, whichever protocol the agent speaks.

use serde::{Deserialize, Serialize};

use crate::InboxId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEvent {
    /// The prompt that began the turn, or a later message that steered it.
    Prompt {
        origin: InboxId,
        text: String,
    },
    /// The agent's words. Events with the same `item` build one message.
    Message {
        item: String,
        change: Change,
        role: Option<Role>,
    },
    Reasoning {
        item: String,
        change: Change,
    },
    Tool(ToolUpdate),
    Plan(Vec<PlanStep>),
    /// How much of the model's context window is in use, in tokens.
    Context {
        used: u64,
        size: Option<u64>,
    },
    /// A remark from agentbot or the agent's runtime, such as a retry.
    Notice(String),
    /// What the turn is held up by from now on, if anything.
    Paused(Option<Pause>),
    Ended(Outcome),
}

impl TurnEvent {
    /// The agent's id for the message or tool call that this is about.
    pub fn item(&self) -> Option<&str> {
        match self {
            Self::Message { item, .. } | Self::Reasoning { item, .. } | Self::Tool(ToolUpdate { item, .. }) => {
                Some(item)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Append(String),
    Replace(String),
}

/// What a message is for, where the agent says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Commentary,
    Answer,
}

/// What changed about a tool call. Updates with the same `item` merge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolUpdate {
    pub item: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ToolKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// A shell command, whole, without the launcher around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The arguments of a tool that is neither a command nor a patch, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ToolStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<FileChange>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Execute,
    /// Writes, moves or deletes files.
    Edit,
    /// Reads or searches files.
    Read,
    Web,
    /// The agent shortens its own context.
    Compact,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    #[default]
    Running,
    Done,
    Failed,
    /// Denied, or still open when its turn ended.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub kind: FileChangeKind,
    /// Unified diff hunks, without file headers.
    pub diff: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChangeKind {
    Add,
    Update,
    Delete,
    Move { to: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    pub status: PlanStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Pending,
    Running,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    Approval,
    Question,
    /// Told to stop, and not yet stopped.
    Stopping,
    /// Waiting out a temporary failure of the model.
    Retry,
    /// The agent went away, and a person must say whether to continue.
    CutOff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Stopped,
    Failed(Fault),
}

/// Why a turn failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The model is overloaded or unreachable; trying again soon may work.
    Temporary,
    /// The agent is not logged in, or its login was rejected.
    Login,
    /// A quota is spent. The message has the reset time if the agent gave one.
    UsageLimit,
    ContextFull,
    /// Another program is writing the agent's conversation.
    SessionBusy,
    /// The agent could not bring its conversation back.
    SessionLost,
    /// The agent's process could not be started, is too old or keeps dying.
    Process,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// Also allows the same command, or edits to the same files, for the rest of the task.
    AllowForTask,
    Deny,
}
