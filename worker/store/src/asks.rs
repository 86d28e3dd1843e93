//! Approvals and questions that were put to the owner.

use std::path::PathBuf;

use agentbot_model::{AskId, Block, ChannelKind, Decision, Invocation, Question, TaskId, TurnId};
use serde::{Deserialize, Serialize};

use crate::records::record;
use crate::{Grant, Result, Store};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub id: AskId,
    pub task: TaskId,
    /// The turn that waits for it, if one does.
    pub turn: Option<TurnId>,
    pub subject: Subject,
    /// What its card goes on showing once it is settled.
    pub summary: Vec<Block>,
    pub verdict: Option<Verdict>,
    pub created_at: jiff::Timestamp,
}
record!(Ask, AskId, "asks", synced: false);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A request of the agent, and what allowing it for the task would grant.
    Request {
        request: String,
        grants: Vec<Grant>,
    },
    /// Working in a folder from which an agent could take over agentbot.
    Folder(PathBuf),
    /// Running somebody else's prompt with full access.
    Prompt,
    Questions {
        request: String,
        questions: Vec<Question>,
    },
    /// A command that the task's agent may not give on its own.
    Command {
        invocation: Invocation,
        cwd: PathBuf,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// By the owner.
    Decided {
        decision: Decision,
        through: ChannelKind,
    },
    Answered {
        through: ChannelKind,
    },
    /// Its turn stopped or ended, or the agent took it back.
    Void,
}

impl Store {
    /// Oldest first.
    pub fn open_asks(&self) -> Result<Vec<Ask>> {
        self.select("WHERE open ORDER BY id", [])
    }
}
