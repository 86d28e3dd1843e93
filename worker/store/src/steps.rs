//! What a command waits for, and what came of it.

use std::path::PathBuf;

use agentbot_model::{Conversation, Finding, InboxId, KeeperId, MessageId, ModelList, Query, StepId};
use serde::{Deserialize, Serialize};

use crate::records::record;
use crate::{Result, Store};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub id: StepId,
    pub event: InboxId,
    pub want: Want,
    /// The process that was asked, until it has answered.
    pub keeper: Option<KeeperId>,
    pub got: Option<Got>,
    pub created_at: jiff::Timestamp,
}
record!(Step, StepId, "steps", synced: true);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Want {
    Finding {
        agent: String,
        query: Query,
    },
    Models {
        agent: String,
        list: ModelList,
    },
    /// With the owner as its member.
    Group {
        name: String,
    },
    Dissolve(Conversation),
    /// What comes with the words of this message and of those that belong with it.
    Content {
        lead: InboxId,
        /// A topic's first message, as context.
        root: Option<MessageId>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Got {
    Finding(Finding),
    Models(Vec<String>),
    Group(Conversation),
    Content(Vec<Piece>),
    Done,
    Failed(String),
}

/// What one message adds to a prompt, apart from its words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub event: InboxId,
    pub text: String,
    pub images: Vec<PathBuf>,
    /// Whether `text` says more than what is missing.
    pub readable: bool,
    /// Named for the sender.
    pub left_out: Vec<String>,
}

impl Store {
    pub fn steps_of(&self, event: InboxId) -> Result<Vec<Step>> {
        self.select("WHERE event = ?", [event.0])
    }

    pub fn open_steps(&self) -> Result<Vec<Step>> {
        self.select("WHERE open", [])
    }

    pub fn forget_steps(&self, event: InboxId) -> Result<()> {
        self.execute("DELETE FROM steps WHERE event = ?", [event.0])?;
        Ok(())
    }
}
