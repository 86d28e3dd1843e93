//! How an agent is spoken to and how it may work.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    #[serde(alias = "codex")]
    AppServer,
    Acp,
}

/// Ordered from the narrowest to the widest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PermissionMode {
    Readonly,
    /// Writes inside the task's folder, and asks for the rest.
    #[default]
    Confirm,
    /// Full access, never asks.
    Auto,
}

impl fmt::Display for PermissionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Readonly => "readonly",
            Self::Confirm => "confirm",
            Self::Auto => "auto",
        })
    }
}

/// What is `None` is left to the agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub model_provider: Option<String>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub permission_mode: PermissionMode,
}

/// The agent's own conversation, by the agent's id for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Session {
    New,
    Resume(String),
    Fork(String),
}

/// How a progress card arranges a turn's steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Each stretch of reasoning and tool calls is one folded group.
    #[default]
    Grouped,
    Timeline,
}
