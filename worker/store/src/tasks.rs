//! Tasks, with their queue and running turn.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use agentbot_model::control::TurnStatus;
use agentbot_model::{Conversation, Goal, InboxId, MessageId, PermissionMode, Session, Settings, TaskId, TurnId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::records::record;
use crate::{Result, Store};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub uuid: String,
    /// Where its cards and answers go.
    pub conversation: Conversation,
    pub agent: String,
    pub cwd: PathBuf,
    /// Whether `cwd` was made for it.
    pub projectless: bool,
    pub title: Option<String>,
    /// Whether a person or an agent chose the title.
    pub named: bool,
    pub archived: bool,
    pub settings: Settings,
    /// What the agent says that it uses, where `settings` leaves the choice to it.
    pub model_in_use: Option<String>,
    pub session: Session,
    /// Whether its conversation holds turns from before it was ours.
    pub adopted: bool,
    /// What the owner has allowed for the rest of the task.
    pub grants: BTreeSet<Grant>,
    pub work: Work,
    pub goal: Option<Goal>,
    /// The turn that the next one follows. It may be one of the task that this was forked from.
    pub head: Option<TurnId>,
    /// The turn that it was forked from.
    pub base: Option<TurnId>,
    pub last_turn: Option<(TurnId, TurnStatus)>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}
record!(Task, TaskId, "tasks", synced: false);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Command(String),
    Edit(String),
    Tool { title: String, input: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub run: Option<Run>,
    pub queue: VecDeque<Prompt>,
    /// What was queued when a turn was stopped or failed. It waits for Resume or Clear.
    pub held: Vec<Prompt>,
    /// The last turn, if it failed, so that it can be tried again.
    pub failed: Option<Run>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub origin: InboxId,
    pub text: String,
    pub kind: PromptKind,
    /// The mode that its author has the rights of. The owner has all.
    pub rights: PermissionMode,
    /// The chat message to react and reply to.
    pub message: Option<(Conversation, MessageId)>,
    /// Earlier messages of that conversation that are part of it.
    #[serde(default)]
    pub joined: Vec<(InboxId, MessageId)>,
}

impl Prompt {
    pub fn events(&self) -> impl Iterator<Item = InboxId> {
        self.joined.iter().map(|(event, _)| *event).chain([self.origin])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    Words {
        images: Vec<PathBuf>,
    },
    Compact,
    /// With no objective, it resumes the goal there is.
    Goal {
        objective: Option<String>,
        budget: Option<u64>,
    },
}

/// A turn that has not ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub turn: TurnId,
    pub phase: Phase,
    /// The prompt that began it, then the steers that it took.
    pub prompts: Vec<Prompt>,
    /// Steers that the agent has neither taken nor refused.
    pub steering: Vec<Prompt>,
    /// Whether an agent may have seen the prompt.
    pub sent: bool,
    pub retries: u8,
    pub continuations: u8,
    pub tried_new_login: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// It waits for the owner's leave to begin.
    Asking,
    /// With the time at which to ask the agent whether it is really still running.
    Running {
        probe_at: Option<Timestamp>,
    },
    /// With the time at which to stop waiting for the agent to comply.
    Stopping {
        escalate_at: Option<Timestamp>,
    },
    Retrying {
        at: Timestamp,
    },
    /// Its agent went away too long ago to go on unasked.
    CutOff,
}

impl Work {
    /// In the order in which they are shown.
    pub fn waiting(&self) -> impl Iterator<Item = &Prompt> {
        self.queue.iter().chain(&self.held)
    }

    /// Removes a waiting prompt.
    pub fn take(&mut self, origin: InboxId) -> Option<Prompt> {
        let is_it = |prompt: &Prompt| prompt.events().any(|event| event == origin);
        let queued = self.queue.iter().position(is_it).and_then(|at| self.queue.remove(at));
        queued.or_else(|| Some(self.held.remove(self.held.iter().position(is_it)?)))
    }
}

impl Run {
    pub fn new(turn: TurnId, prompts: Vec<Prompt>, sent: bool) -> Self {
        let phase = Phase::Asking;
        Self { turn, phase, prompts, steering: Vec::new(), sent, retries: 0, continuations: 0, tried_new_login: false }
    }
}

impl Task {
    pub fn session_id(&self) -> Option<&str> {
        match &self.session {
            Session::Resume(id) => Some(id),
            Session::New | Session::Fork(_) => None,
        }
    }
}

impl Store {
    /// The most recently used first.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        let mut tasks: Vec<Task> = self.select("", [])?;
        tasks.sort_unstable_by_key(|task| std::cmp::Reverse((task.updated_at, task.id)));
        Ok(tasks)
    }

    pub fn running_tasks(&self) -> Result<Vec<Task>> {
        self.select("WHERE turn IS NOT NULL ORDER BY turn", [])
    }

    /// Those whose id, or the agent's id for them, begins so.
    pub fn tasks_with_prefix(&self, prefix: &str) -> Result<Vec<Task>> {
        let end = format!("{prefix}{}", char::MAX);
        self.select("WHERE uuid BETWEEN ?1 AND ?2 OR session BETWEEN ?1 AND ?2", [prefix, &end])
    }
}
