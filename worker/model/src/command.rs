//! Everything that can be asked of the worker, by chat, click or CLI.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::control::TaskStatus;
use crate::{AskId, Decision, InboxId, OutboxId, ShellId, TurnId};

/// A command and the task that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    /// A task's number, its id, the agent's id for it, or a prefix of either id; in a chat, also its
    /// title. Without one, the command is about the caller's current task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(flatten)]
    pub command: Command,
}

/// Buttons on sent cards hold these, so a variant's stored form must stay readable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Command {
    /// Starts a turn, or steers the running one. A prompt with images never steers.
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<PathBuf>,
    },
    /// Runs as a turn of its own, after the running one.
    Queue {
        text: String,
    },
    /// Sends a message that looked like a mistyped command to the agent after all.
    SendAnyway {
        message: Option<InboxId>,
    },
    ShowQueue,
    ResumeQueue,
    ClearQueue,
    CancelQueued {
        which: Queued,
    },
    /// Takes a prompt out of the queue and steers the running turn with it.
    PromoteQueued {
        which: Queued,
    },
    Compact,
    Goal {
        action: GoalAction,
    },
    /// With a turn, stops only that one: an old card's button cannot stop newer work.
    Stop {
        turn: Option<TurnId>,
    },
    /// Ends the agent's process to stop a turn that ignores being told.
    ForceStop {
        turn: Option<TurnId>,
    },
    /// Without an approval, answers the one that the task's turn waits for.
    Decide {
        ask: Option<AskId>,
        decision: Decision,
    },
    /// Answers an agent's questions, as `typed` or else as the clicked form was filled in.
    Answer {
        ask: Option<AskId>,
        typed: Option<String>,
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

    New(NewTask),
    NewGroup(NewTask),
    Fork {
        title: Option<String>,
    },
    ForkGroup {
        title: Option<String>,
    },
    /// Makes another task current: the previous one if there is no target. The target may be a
    /// conversation that only the agent knows.
    Switch {
        target: Option<String>,
        agent: Option<String>,
    },
    Title {
        text: String,
    },
    Archive,
    Dismiss {
        confirmed: bool,
    },
    Mute {
        on: bool,
    },
    Release {
        step: ReleaseStep,
    },

    Status,
    /// Our own tasks, all of them.
    Tasks(TaskFilter),
    /// A page of our tasks and the agents' other conversations.
    Sessions {
        words: Vec<String>,
        page: usize,
    },
    Turns {
        page: usize,
    },
    /// A turn is named by its place in the history, by its id (`t7`) or by the agent's id for it.
    Turn {
        turn: String,
    },
    /// A page of the steps that a turn's card has no room for.
    Steps {
        turn: TurnId,
        anchor: Anchor,
    },
    Reset {
        turn: String,
    },

    /// Without a value, shows the choices.
    Set {
        setting: Setting,
        value: Option<String>,
    },
    /// Saves `auto` as the default mode of the task's agent.
    AutoByDefault,
    Quiet {
        on: bool,
    },

    Dir {
        path: Option<String>,
        page: usize,
    },
    /// A protected file is sent only when `confirmed`.
    File {
        path: String,
        confirmed: bool,
    },

    Shell {
        line: String,
    },
    /// Lists the shell commands that run.
    Shells,
    /// Without a number, it is about the conversation's latest shell command.
    OnShell {
        shell: Option<ShellId>,
        action: ShellAction,
    },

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
    /// Declines what a card asks to confirm.
    Cancel,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewTask {
    pub title: Option<String>,
    pub folder: Folder,
    pub agent: Option<String>,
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
pub enum Queued {
    /// Counted from 1, as the queue is shown.
    Place(usize),
    /// A button names the prompt itself, since places shift.
    Prompt(InboxId),
}

/// Where a page ends or begins, by a step's index in its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    Before(usize),
    From(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalAction {
    Show,
    Set {
        objective: String,
        budget: Option<u64>,
    },
    Edit(String),
    /// In tokens.
    Budget(Option<u64>),
    Pause,
    Resume,
    Clear,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShellAction {
    Cancel,
    /// Enters this line, or else the one in the clicked form.
    Type(Option<String>),
    SendFile,
    /// Gives the command and its output to the agent, as a prompt.
    HandOver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Agent,
    Provider,
    Model,
    Thinking,
    Permissions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReleaseStep {
    Ask,
    IfIdle,
    /// Stops the agent's turns and clears their queues.
    Now,
    Cancel,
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
    pub agent: AgentRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentRight {
    /// On another task it needs the owner's click.
    OwnTask,
    /// It needs the owner's click, unless the agent has full access anyway.
    Ask,
    Never,
}

impl Setting {
    /// The command that shows and changes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Provider => "provider",
            Self::Model => "model",
            Self::Thinking => "thinking",
            Self::Permissions => "permissions",
        }
    }
}

impl From<Command> for Invocation {
    fn from(command: Command) -> Self {
        Self { task: None, command }
    }
}

impl Command {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Prompt { text: text.into(), images: Vec::new() }
    }

    /// The same command, about this task whichever is current.
    pub fn on(self, task: impl ToString) -> Invocation {
        Invocation { task: Some(task.to_string()), command: self }
    }

    pub fn prompt(&self) -> Option<&str> {
        match self {
            Self::Prompt { text, .. } | Self::Queue { text } => Some(text),
            _ => None,
        }
    }

    pub fn rights(&self) -> Rights {
        use AgentRight::{Ask, Never, OwnTask};
        let (collaborator, agent) = match self {
            // The worker reads the images, and would do so outside the sandbox.
            Self::Prompt { images, .. } if !images.is_empty() => (false, Ask),
            Self::Prompt { .. }
            | Self::Queue { .. }
            | Self::ShowQueue
            | Self::CancelQueued { .. }
            | Self::ClearQueue
            | Self::Stop { .. }
            | Self::Status
            | Self::Steps { .. }
            | Self::Help => (true, OwnTask),
            Self::ResumeQueue | Self::PromoteQueued { .. } => (true, Ask),
            Self::SendAnyway { .. } | Self::Late { .. } => (true, Never),

            Self::New(NewTask { folder: Folder::Inherit, agent: None, .. })
            | Self::NewGroup(NewTask { folder: Folder::Inherit, agent: None, .. })
            | Self::Fork { .. }
            | Self::ForkGroup { .. }
            | Self::Title { .. }
            | Self::Compact
            | Self::Goal { action: GoalAction::Show | GoalAction::Pause }
            | Self::Tasks(_)
            | Self::Turns { .. }
            | Self::Turn { .. }
            | Self::Set { value: None, .. }
            | Self::Dir { .. }
            | Self::File { confirmed: false, .. }
            | Self::Restart(Restart { force: false, .. }) => (false, OwnTask),

            Self::New(_)
            | Self::NewGroup(_)
            | Self::Goal { .. }
            | Self::Switch { .. }
            | Self::Archive
            | Self::Dismiss { .. }
            | Self::Mute { .. }
            | Self::Quiet { .. }
            | Self::Release { .. }
            | Self::Reset { .. }
            | Self::Set { .. }
            | Self::ForceStop { .. }
            | Self::Continue { .. }
            | Self::Shell { .. }
            | Self::OnShell { action: ShellAction::Cancel, .. }
            | Self::Restart(_) => (false, Ask),

            Self::Decide { .. }
            | Self::Answer { .. }
            | Self::AutoByDefault
            | Self::File { .. }
            | Self::Shells
            | Self::OnShell { .. }
            | Self::Sessions { .. }
            | Self::Why { .. }
            | Self::Resend { .. }
            | Self::Logs { .. }
            | Self::Cancel => (false, Never),
        };
        Rights { collaborator, agent }
    }

    /// Whether it only shows things, so that it works with the server down and holds up no other.
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::ShowQueue
                | Self::Goal { action: GoalAction::Show }
                | Self::Status
                | Self::Tasks(_)
                | Self::Sessions { .. }
                | Self::Turns { .. }
                | Self::Turn { .. }
                | Self::Steps { .. }
                | Self::Set { value: None, .. }
                | Self::Dir { .. }
                | Self::Why { .. }
                | Self::Logs { .. }
                | Self::Help
        )
    }

    /// Whether it goes ahead of an earlier command that is waiting for an agent or a platform.
    pub fn is_urgent(&self) -> bool {
        matches!(
            self,
            Self::Stop { .. }
                | Self::ForceStop { .. }
                | Self::Decide { .. }
                | Self::Answer { .. }
                | Self::OnShell { shell: Some(_), action: ShellAction::Cancel | ShellAction::Type(_) }
                | Self::Status
                | Self::Why { .. }
                | Self::Logs { .. }
                | Self::Help
        )
    }

    /// Whether, clicked on a command's card, its reply takes that card's place.
    pub fn redraws(&self) -> bool {
        matches!(
            self,
            Self::ResumeQueue
                | Self::ClearQueue
                | Self::CancelQueued { .. }
                | Self::PromoteQueued { .. }
                | Self::Goal { .. }
                | Self::Release { .. }
                | Self::Sessions { .. }
                | Self::Turns { .. }
                | Self::Steps { .. }
                | Self::Set { .. }
                | Self::AutoByDefault
                | Self::Dir { .. }
                | Self::File { confirmed: true, .. }
                | Self::Cancel
        )
    }
}
