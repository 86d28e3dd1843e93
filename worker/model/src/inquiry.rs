//! What can be asked of an agent outside a turn, and what an agent can ask of a person.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::control::TurnStatus;

/// Each names the [`Finding`] that answers it. None starts a turn or disturbs a running one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Query {
    /// [`Finding::Sessions`], the most recently used first, of every folder and provider.
    Sessions { search: Option<String>, most: usize },
    /// [`Finding::Turns`], newest first.
    Turns { session: String, most: usize },
    /// [`Finding::Choices`], for the provider in `settings`.
    Choices { session: Option<String>, cwd: PathBuf, settings: Settings },
    /// [`Finding::Forked`]: a stored copy up to and including the turn marked `at`, or else of all.
    /// The copy uses the provider and model in `settings`.
    Fork { session: String, at: Option<String>, cwd: PathBuf, settings: Settings },
    /// [`Finding::Goal`], as it is after the change.
    Goal { session: String, change: GoalChange },
    /// [`Finding::Done`].
    Rename { session: String, title: String },
    /// [`Finding::Done`], also if it was so already.
    Archive { session: String, archived: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Sessions(Vec<RemoteSession>),
    Turns(Vec<RemoteTurn>),
    Choices(Choices),
    Forked {
        session: String,
        model: Option<String>,
    },
    Goal(Option<Goal>),
    Done,
    /// The agent does not offer this.
    Unsupported,
    Failed(String),
}

/// A conversation in the agent's own records, wherever it was begun.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RemoteSession {
    pub id: String,
    pub cwd: PathBuf,
    /// Its name, or else the beginning of its first prompt.
    pub title: Option<String>,
    pub model_provider: Option<String>,
    pub updated_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteTurn {
    /// What [`Query::Fork`] takes as `at`.
    pub mark: String,
    pub prompt: String,
    pub answer: String,
    pub status: TurnStatus,
    pub started_at: Option<Timestamp>,
}

/// An empty list means that the agent offers no such choice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub providers: Vec<String>,
    /// The one in force.
    pub provider: Option<String>,
    pub models: Vec<ModelChoice>,
    /// The one in force, which is the agent's default where the settings name none.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Where the provider in force lists its own models, if the agent's list is not for it.
    pub model_list: Option<ModelList>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelChoice {
    pub id: String,
    pub is_default: bool,
    pub efforts: Vec<String>,
}

/// An OpenAI-compatible service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelList {
    pub base_url: String,
    /// The variable in the agent's environment that holds its key.
    pub key_variable: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Goal {
    pub objective: String,
    pub status: GoalStatus,
    pub token_budget: Option<u64>,
    pub tokens_used: u64,
    pub time_used_seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum GoalStatus {
    Active,
    Paused,
    BudgetLimited,
    UsageLimited,
    Blocked,
    Complete,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalChange {
    None,
    /// Keeps its status and what it has used.
    Objective(String),
    Budget(Option<u64>),
    /// The agent's turn in progress runs to its end.
    Pause,
    Clear,
}

/// A command or skill of the agent's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NativeCommand {
    /// Without the slash.
    pub name: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub text: String,
    /// With none, the answer is free text.
    pub options: Vec<QuestionOption>,
    pub multiple: bool,
    /// Whether free text may stand beside, or for, the options.
    pub other: bool,
    pub required: bool,
    /// The answer is never shown again.
    pub secret: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionOption {
    pub label: String,
    pub description: Option<String>,
}

/// By question id: the chosen labels, then any free text.
pub type Answers = BTreeMap<String, Vec<String>>;
