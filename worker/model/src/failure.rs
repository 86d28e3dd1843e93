//! The one error that people see, in a terminal, as JSON or on a card.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Block, Tone, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureKind {
    /// The command was typed wrongly.
    Usage,
    /// It was understood but cannot be done as asked.
    User,
    /// The machine, the store or agentbot itself is at fault.
    System,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// What to do next.
    pub hints: Vec<String>,
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Usage, message.into())
    }

    pub fn user(message: impl Into<String>) -> Self {
        Self::new(FailureKind::User, message.into())
    }

    pub fn system(message: impl Into<String>) -> Self {
        Self::new(FailureKind::System, message.into())
    }

    fn new(kind: FailureKind, message: String) -> Self {
        Self { kind, message, hints: Vec::new() }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub fn view(&self) -> View {
        View::text(&self.message).tone(Tone::Danger).extend(self.hints.iter().cloned().map(Block::Note))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, " {hint}"))
    }
}

impl std::error::Error for Failure {}

/// The candidate that `typed` most likely was meant to be, ignoring case.
pub fn nearest<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let typed = typed.to_lowercase();
    candidates.into_iter().min_by_key(|name| strsim::damerau_levenshtein(&typed, &name.as_ref().to_lowercase()))
}
