//! Everything that can be asked of the worker, by chat, click or CLI.

use serde::{Deserialize, Serialize};

use crate::control::TaskStatus;
use crate::{AskId, Decision, InboxId, OutboxId, TaskId, TurnId};

/// A command and the task that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    /// A task's number, its id, the agent's id for it, or a prefix of either id.
    /// Without one, the command is about the caller's current task.
    pub task: Option<String>,
    pub command: Command,
}

/// Buttons on sent cards hold these, so a variant's stored form must stay readable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn, or steers the running one.
    Prompt {
        text: String,
    },
    /// Runs as a turn of its own, after the running one.
    Queue {
        text: String,
    },
    /// Sends a message that looked like a mistyped command to the agent after all.
    SendAnyway { message: Option<InboxId> },
    ShowQueue,
    ResumeQueue {
        task: Option<TaskId>,
    },
    ClearQueue {
        task: Option<TaskId>,
    },
    New {
        title: Option<String>,
        folder: Folder,
        agent: Option<String>,
    },
    /// With a turn, stops only that one: an old card's button cannot stop newer work.
    Stop {
        turn: Option<TurnId>,
    },
    /// Ends the agent's process to stop a turn that ignores being told.
    ForceStop {
        turn: Option<TurnId>,
    },
    /// Without an approval, answers the task's oldest.
    Decide {
        ask: Option<AskId>,
        decision: Decision,
    },
    /// Takes up a turn that was cut off or failed.
    Continue {
        turn: Option<TurnId>,
        how: Continuation,
    },
    /// Runs or discards the messages that arrived late, up to and including `last`.
    Late {
        last: Option<InboxId>,
        run: bool,
    },
    Status,
    Tasks(TaskFilter),
    /// What became of a message, named by its platform id; or of the last few.
    Why {
        message: Option<String>,
    },
    Resend {
        item: OutboxId,
    },
    Restart(Restart),
    Logs {
        lines: usize,
    },
    Help,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Folder {
    /// The current task's project, or else the configured default.
    #[default]
    Inherit,
    Dir(String),
    Projectless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Continuation {
    /// In the agent's own conversation.
    Same,
    /// In a copy of it.
    Fork,
    /// In a new one that knows nothing of earlier turns.
    Blank,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskFilter {
    pub status: Option<TaskStatus>,
    pub context: Option<String>,
    /// Each must occur in the task's title, folder, agent or ids.
    pub words: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restart {
    /// Also ends running work.
    pub force: bool,
    pub reason: Option<String>,
}

/// Who may use a command, besides the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    /// In their own conversations.
    pub collaborator: bool,
    /// On its own task.
    pub agent: bool,
}

impl From<Command> for Invocation {
    fn from(command: Command) -> Self {
        Self { task: None, command }
    }
}

impl Command {
    pub fn prompt(&self) -> Option<&str> {
        match self {
            Self::Prompt { text } | Self::Queue { text } => Some(text),
            _ => None,
        }
    }

    pub fn rights(&self) -> Rights {
        let (collaborator, agent) = match self {
            Self::Prompt { .. }
            | Self::Queue { .. }
            | Self::ShowQueue
            | Self::Stop { .. }
            | Self::Status
            | Self::Help => (true, true),
            Self::SendAnyway { .. } | Self::ResumeQueue { .. } | Self::ClearQueue { .. } => (true, false),
            Self::Tasks(_) | Self::Restart(Restart { force: false, .. }) => (false, true),
            Self::New { .. }
            | Self::ForceStop { .. }
            | Self::Decide { .. }
            | Self::Continue { .. }
            | Self::Late { .. }
            | Self::Why { .. }
            | Self::Resend { .. }
            | Self::Restart(_)
            | Self::Logs { .. } => (false, false),
        };
        Rights { collaborator, agent }
    }

    /// Whether it changes nothing, so that it needs no place in the inbox and works with the server down.
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::ShowQueue | Self::Status | Self::Tasks(_) | Self::Why { .. } | Self::Logs { .. } | Self::Help
        )
    }
}
