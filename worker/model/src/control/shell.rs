//! Shell commands, as a terminal follows them.

use serde::{Deserialize, Serialize};

use crate::text::shell as say;
use crate::{ShellId, file_size};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShellEnding {
    Code(i32),
    Signal(i32),
    Cancelled,
    /// The computer went down, or its keeper was killed.
    CutOff,
    NotStarted(String),
}

impl ShellEnding {
    pub fn title(&self) -> String {
        match self {
            Self::Code(code) => say::exit_code(code),
            Self::Signal(signal) => say::signalled(signal),
            Self::Cancelled => say::cancelled(),
            Self::CutOff => say::cut_off(),
            Self::NotStarted(_) => say::not_started(),
        }
    }

    pub fn cause(&self) -> Option<String> {
        match self {
            Self::CutOff => Some(say::cut_off_why()),
            Self::NotStarted(cause) => Some(cause.clone()),
            Self::Code(_) | Self::Signal(_) | Self::Cancelled => None,
        }
    }
}

/// How much of a command's output a reader has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellCursor {
    pub shell: ShellId,
    /// In bytes.
    pub after: u64,
    /// The last line as it stands, which may yet be overwritten.
    pub unfinished: String,
}

impl ShellCursor {
    pub fn start(shell: ShellId) -> Self {
        Self { shell, after: 0, unfinished: String::new() }
    }
}

/// What follows a cursor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellOutput {
    /// How many bytes before `text` are no longer kept.
    pub skipped: u64,
    pub text: String,
    pub next: ShellCursor,
    /// Comes with the last of the output.
    pub ending: Option<ShellEnding>,
}

/// The line that stands for this many bytes of output, after text that may end within a line.
pub fn output_gap(bytes: u64) -> String {
    format!("\n{}\n", say::left_out(file_size(bytes)))
}
